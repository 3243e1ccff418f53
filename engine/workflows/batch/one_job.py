"""One job, made or resumed. The same code runs in a thread here and on a cluster's worker."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from ...backends.faults import NoAccess, UnknownModel, without_keys
from ...backends.ledger import Ledger
from ...substrate.errors import InputError, Stopped, TaskError
from ...substrate.workspace import Workspace
from ..host import Host
from ..make import make, resume
from ..new_workspace import Order
from .jobs import Job
from .result_tables import Result, read_result


@dataclass(frozen=True)
class Terms:
    """What all the jobs of a batch have in common. Never a key."""

    out: Path
    options: Mapping[str, Any]
    rubrics: Mapping[str, Path]
    plan: Path | None

    def options_for(self, job: Job) -> dict[str, Any]:
        return {**self.options, **({"model": job.model} if job.model else {})}


@dataclass(frozen=True)
class Delivery:
    result: Result
    # A fault that other jobs would meet too: all of them, or those with the same model.
    dooms: Literal["all", "model"] | None = None


def make_asset(job: Job, terms: Terms, host: Host) -> Delivery:
    """Whatever goes wrong is this job's result, and never the batch's end."""
    folder, options = terms.out / job.name, terms.options_for(job)
    try:
        if (folder / "state.json").is_file():
            # A model that never answered may have been misspelt, and is not kept.
            resume(folder, options if Ledger(Workspace(folder)).entries else {"model": "", **options}, host)
        else:
            make(Order(job.prompt, job.images, terms.rubrics, terms.plan), folder, options, host)
    except Stopped as stop:
        return stoppage(job, terms, stop)
    except Exception as error:
        return failure(job, terms, error)
    return Delivery(read_result(job, terms.out)[0])


def stoppage(job: Job, terms: Terms, stop: Stopped) -> Delivery:
    result = read_result(job, terms.out)[0]
    return Delivery(replace(result, status="stopped", passed=False, stop_reason=stop.reason, message=stop.message))


def failure(job: Job, terms: Terms, error: BaseException) -> Delivery:
    message = without_keys(str(error) if isinstance(error, InputError | TaskError) else repr(error))
    result = replace(
        read_result(job, terms.out)[0], status="failed", passed=False, stop_reason="failed", message=message
    )
    return Delivery(
        result, "all" if isinstance(error, NoAccess) else "model" if isinstance(error, UnknownModel) else None
    )
