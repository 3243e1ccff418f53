"""Runs a plan: each task starts the moment that what it needs is done."""

import os
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Literal

from ..asset.design import MAX_PARTS
from ..substrate.errors import Stopped, TaskError
from .plan import Plan, Task

# "idle": there was nothing to do. "waiting": it, or a task that it needs, was stopped and can be resumed.
Status = Literal["running", "done", "idle", "failed", "skipped", "waiting"]


@dataclass(frozen=True)
class Result:
    status: Status
    message: str = ""
    seconds: float = 0.0
    stop: Stopped | None = None
    expanded: Plan | None = None


# Returns what the task did, None if it had nothing to do, or the plan that a subgraph expands to.
Execute = Callable[[Task], str | Plan | None]


class Scheduler:
    def __init__(
        self, execute: Execute, observe: Callable[[Task, Result], None], workers: int, cancel: threading.Event
    ) -> None:
        self._execute = execute
        self._observe = observe
        self._cancel = cancel
        # Waiting for a model or a person must not keep local work from starting, nor the other way round.
        self._lanes = {"agent": workers, "tool": (os.cpu_count() or 1) + 1, "judge": 1, "review": MAX_PARTS}

    def run(self, plan: Plan) -> dict[str, Result]:
        results: dict[str, Result] = {}
        running: set[str] = set()
        finished: queue.SimpleQueue[tuple[Task, Future[Result]]] = queue.SimpleQueue()
        with ExitStack() as stack:
            pools = {lane: stack.enter_context(ThreadPoolExecutor(size)) for lane, size in self._lanes.items()}

            def start(task: Task) -> None:
                """Or pass on to it the fate of one that it needs."""
                fates = {results[need].status: need for need in reversed(task.needs)}
                broken = fates.get("failed") or fates.get("skipped")
                future: Future[Result] = Future()
                if broken or "waiting" in fates:
                    future.set_result(Result("skipped", f"needs {broken}") if broken else Result("waiting"))
                else:
                    lane = task.action if task.action in pools else "agent" if task.kind == "agent" else "tool"
                    future = pools[lane].submit(self._attempt, task)
                running.add(task.id)
                future.add_done_callback(lambda done: finished.put((task, done)))

            try:
                expanded: Plan | None = plan
                while True:
                    if expanded:
                        tasks, order, begun = {task.id: task for task in expanded.tasks}, expanded.sorter(), set[str]()
                        order.prepare()
                    while ready := order.get_ready():
                        begun.update(ready)
                        order.done(*(name for name in ready if name in results))
                        for name in (name for name in ready if name not in results and name not in running):
                            start(tasks[name])
                    if not running:
                        return results
                    task, future = _next(finished)
                    running.remove(task.id)
                    result = results[task.id] = future.result()
                    self._observe(task, result)
                    order.done(*{task.id} & begun)
                    expanded = result.expanded
            except BaseException:
                self._cancel.set()
                raise

    def _attempt(self, task: Task) -> Result:
        started = time.monotonic()
        try:
            if self._cancel.is_set():
                raise Stopped("cancel", "Cancelled.")
            self._observe(task, Result("running"))
            outcome = self._execute(task)
        except TaskError as error:
            return Result("failed", str(error), time.monotonic() - started)
        except Stopped as stop:
            return Result("waiting", stop.message, time.monotonic() - started, stop)
        if isinstance(outcome, Plan):
            return Result("done", f"{len(outcome.tasks)} tasks", time.monotonic() - started, expanded=outcome)
        return Result("idle" if outcome is None else "done", outcome or "", time.monotonic() - started)


def _next(finished: "queue.SimpleQueue[tuple[Task, Future[Result]]]") -> tuple[Task, Future[Result]]:
    while True:
        with suppress(queue.Empty):
            return finished.get(timeout=0.1)  # Windows delivers no Ctrl-C to an endless wait
