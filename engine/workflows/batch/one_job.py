"""One job, made or resumed. The same code runs in a thread here and on a cluster's worker."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Literal

from ...backends.faults import NoAccess, UnknownModel, without_keys
from ...backends.ledger import Ledger
from ...orchestrator.state import StateFile
from ...substrate.errors import InputError, Stopped, TaskError
from ...substrate.workspace import Workspace
from ..host import Host
from ..make import make, resume
from ..new_workspace import Order, images_digest
from .jobs import Job
from .result_tables import Result, read_result


@dataclass(frozen=True)
class Delivery:
    result: Result
    # A fault that other jobs would meet too: all of them, or those with the same model.
    dooms: Literal["all", "model"] | None = None


@dataclass(frozen=True)
class Terms:
    """What all the jobs of a batch have in common, and how one is done. Never a key."""

    calls_models: ClassVar[bool] = True

    out: Path
    options: Mapping[str, Any]
    rubrics: Mapping[str, Path] = field(default_factory=dict)
    plan: Path | None = None

    def options_for(self, job: Job) -> dict[str, Any]:
        return {**self.options, **({"model": job.model} if job.model else {})}

    def folder_fault(self, job: Job) -> str | None:
        folder = self.out / job.name
        if (folder / "state.json").is_file():
            # A damaged workspace fails by itself, later.
            with suppress(InputError):
                state = StateFile(Workspace(folder)).state
                if (state.prompt, state.given_images) != (job.prompt, images_digest(job.images)):
                    return f"{job.place}: {folder} was made from another prompt or image. Give the row another name."
        elif folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            return f"{job.place}: {folder} exists, and is not a workspace."
        return None

    def standing(self, job: Job) -> tuple[Result, float]:
        return read_result(job, self.out)

    def work(self, job: Job, host: Host) -> Delivery | None:
        """None if the job's workspace says how it went."""
        folder, options = self.out / job.name, self.options_for(job)
        if (folder / "state.json").is_file():
            # A model that never answered may have been misspelt, and is not kept.
            resume(folder, options if Ledger(Workspace(folder)).entries else {"model": "", **options}, host)
        else:
            make(Order(job.prompt, job.images, self.rubrics, self.plan), folder, options, host)
        return None


def make_asset(job: Job, terms: Terms, host: Host) -> Delivery:
    """Whatever goes wrong is this job's result, and never the batch's end."""
    try:
        return terms.work(job, host) or Delivery(terms.standing(job)[0])
    except Stopped as stop:
        return stoppage(job, terms, stop)
    except Exception as error:
        return failure(job, terms, error)


def stoppage(job: Job, terms: Terms, stop: Stopped) -> Delivery:
    result = terms.standing(job)[0]
    return Delivery(replace(result, status="stopped", passed=False, stop_reason=stop.reason, message=stop.message))


def failure(job: Job, terms: Terms, error: BaseException) -> Delivery:
    message = without_keys(str(error) if isinstance(error, InputError | TaskError) else repr(error))
    result = replace(terms.standing(job)[0], status="failed", passed=False, stop_reason="failed", message=message)
    return Delivery(
        result, "all" if isinstance(error, NoAccess) else "model" if isinstance(error, UnknownModel) else None
    )
