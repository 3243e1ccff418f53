"""The batch workflow. Its only state is the workspaces, so running it again goes on where it stopped."""

import math
import shutil
import threading
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ...backends.ledger import Ledger
from ...critic.rubric import Rubric
from ...orchestrator.planning import read_plan
from ...substrate.documents import read_document
from ...substrate.errors import InputError, explaining_file_errors
from ...substrate.events import Listener
from ...substrate.processes import usable_cores
from ...substrate.workspace import Workspace
from ..settings import resolve_settings
from .dispatch import Dispatcher, Halt
from .gallery import cost_text, tally
from .jobs import Job, refuse
from .one_job import Terms
from .pools import Limits, Pool, local_pool
from .result_tables import FINISHED, Result
from .tally import Progress
from .worker_processes import process_pool

JOBS_PER_PROCESS = 8
LOCK = ".batch.lock"
# Says that the tables in this folder are ours to replace.
MARK = ".batch"
OUTPUTS = ("results.jsonl", "results.csv", "index.html")


@dataclass(frozen=True)
class BatchResult:
    exit_status: int
    message: str
    results: list[Result]


def checked_terms(out: Path, options: dict[str, Any], rubrics: Mapping[str, Path], plan: Path | None) -> Terms:
    """With the config file read and every path absolute, so that a worker elsewhere does the same."""
    settings = resolve_settings(options)
    given = {name: value for name, value in options.items() if value is not None and name != "config"}
    chosen: dict[str, Any] = settings.model_dump(exclude_defaults=True) | given | {"config": False}
    chosen["skills"] = [folder.expanduser().resolve() for folder in settings.skills]
    refuse([f"{folder}: no such folder of skills" for folder in chosen["skills"] if not folder.is_dir()])
    if plan:
        read_plan(plan)
    for path in rubrics.values():
        read_document(path, Rubric)
    absolute = {name: path.resolve() for name, path in rubrics.items()}
    return Terms(out.expanduser().resolve(), chosen, absolute, plan.resolve() if plan else None)


def check_batch(jobs: list[Job], terms: Terms, limits: Limits) -> None:
    """Everything that can be refused without a model or Blender. Writes nothing."""
    faults = [fault for job in jobs if (fault := terms.folder_fault(job))]
    if not (terms.out / MARK).exists():
        faults += [
            f"{terms.out / name} is no batch's, and would be replaced"
            for name in OUTPUTS
            if (terms.out / name).exists()
        ]
    if limits.assets_at_once is not None and limits.assets_at_once < 1:
        faults.append("--assets must be 1 or more")
    if limits.calls_per_minute is not None and not 0 < limits.calls_per_minute < math.inf:
        faults.append("--calls-per-minute must be above 0")
    if not limits.max_total_cost >= 0:
        faults.append("--max-total-cost must be 0 or more")
    refuse(faults)


def run_batch(
    jobs: list[Job],
    terms: Terms,
    limits: Limits,
    scheduler: str | None,
    listener: Listener,
    cancel: threading.Event,
    prepare: Callable[[], None] = lambda: None,
) -> BatchResult:
    """`prepare` is called once the folder is ours."""
    with explaining_file_errors(terms.out):
        check_batch(jobs, terms, limits)
        with _only_batch_in(terms.out):
            standing = [terms.standing(job) for job in jobs]
            spent = {str(Workspace(terms.out / result.name).root): charged for result, charged in standing}
            spent |= _spent_by_former_rows(terms.out, spent)
            progress = Progress(terms.out, [result for result, _ in standing], listener)
            open_jobs = [job for job in jobs if progress.results[job.name].status not in FINISHED]
            halt = None
            if open_jobs:
                prepare()
                with _pool(scheduler, terms, limits, spent, open_jobs) as pool:
                    halt = Dispatcher(pool, terms, progress, cancel).run(open_jobs)
            progress.write()
    return _ending(list(progress.results.values()), halt)


def _spent_by_former_rows(out: Path, current: Container[str]) -> dict[str, float]:
    spent = {}
    for workspace in (Workspace(state.parent) for state in out.glob("*/state.json")):
        if str(workspace.root) not in current:
            with suppress(InputError):
                spent[str(workspace.root)] = Ledger(workspace).charged()
    return spent


def _pool(
    scheduler: str | None, terms: Terms, limits: Limits, spent: Mapping[str, float], jobs: list[Job]
) -> AbstractContextManager[Pool]:
    if scheduler is None:
        # Jobs that wait for no model need a process for each core, once there are enough to repay its start.
        processes = min(limits.assets_at_once or usable_cores(), len(jobs) // JOBS_PER_PROCESS)
        if processes > 1 and not terms.calls_models:
            return process_pool(terms, processes)
        return local_pool(terms, limits, spent, jobs)
    if find_spec("distributed") is None:
        raise InputError("--scheduler needs Dask: install OpenTopos with its `cluster` extra.")
    from .cluster import cluster_pool

    return cluster_pool(scheduler, terms, limits, spent)


@contextmanager
def _only_batch_in(out: Path) -> Iterator[None]:
    out.mkdir(parents=True, exist_ok=True)
    lock = FileLock(out / LOCK)
    try:
        lock.acquire(timeout=2)
    except Timeout:
        raise InputError(f"{out}: another batch is working in this folder") from None
    try:
        (out / MARK).touch()
        _remove_scratch(out)  # a killed batch's
        yield
        _remove_scratch(out)
    finally:
        lock.release()


def _remove_scratch(out: Path) -> None:
    for leftover in (*out.glob(".opentopos-*"), *out.glob(".partial-*")):
        if leftover.is_dir():
            shutil.rmtree(leftover, ignore_errors=True)
        else:
            leftover.unlink()


def _ending(results: list[Result], halt: Halt | None) -> BatchResult:
    statuses = {result.status for result in results}
    status = (
        halt.exit_status if halt else 3 if statuses & {"stopped", "waiting"} else 0 if statuses == {"passed"} else 1
    )
    lines = [*([halt.message] if halt else []), f"{tally(results)}; {cost_text(results)}."]
    if any(result.stop_reason == "handoff" for result in results):
        lines.append("Requests are waiting in the workspaces: see handoff/README.md in any of them.")
    if statuses - set(FINISHED):
        lines.append("Run the same command again to go on with those that are not finished.")
    return BatchResult(status, "\n".join(lines), results)
