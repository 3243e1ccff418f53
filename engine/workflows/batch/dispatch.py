"""Feeding jobs to a pool, and deciding when going on is pointless."""

import threading
import time
from collections import deque
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from dataclasses import dataclass

from ...substrate.errors import Stopped
from .jobs import Job
from .one_job import Delivery, Terms, failure
from .pools import TOTAL_CAP, Pool
from .tally import Progress

POLL_SECONDS = 0.2
WIND_DOWN_SECONDS = 8
MAX_OUTAGES_RUNNING = 8


@dataclass(frozen=True)
class Halt:
    exit_status: int
    message: str


class Dispatcher:
    def __init__(self, pool: Pool, terms: Terms, progress: Progress, cancel: threading.Event) -> None:
        self._pool, self._terms, self._progress, self._cancel = pool, terms, progress, cancel
        self._halt: Halt | None = None
        self._running: dict[Future[Delivery], Job] = {}
        self._queue: deque[Job] = deque()
        self._outages = 0

    def run(self, jobs: list[Job]) -> Halt | None:
        self._queue.extend(jobs)
        try:
            while (self._queue or self._running) and not self._cancel.is_set():
                for _ in range(min(len(self._queue), self._pool.capacity() - len(self._running))):
                    job = self._queue.popleft()
                    self._running[self._pool.submit(job)] = job
                self._progress.tick(self._pool.spent())
                self._collect()
        except Stopped as stop:
            self._stop_all(3, stop.message)
        if self._queue or self._running:
            self._stop_all(3, "Cancelled.")
            self._pool.cancel()
            deadline = time.monotonic() + WIND_DOWN_SECONDS
            while self._running and time.monotonic() < deadline:
                self._collect()
        return self._halt

    def _collect(self) -> None:
        for future in wait(self._running, POLL_SECONDS, FIRST_COMPLETED).done:
            job = self._running.pop(future)
            if future.cancelled():
                self._stop_all(3, "The cluster dropped the batch's tasks.")
                continue
            error = future.exception()
            delivery = failure(job, self._terms, error) if error else future.result()
            self._weigh(job, delivery)
            with suppress(Stopped):
                self._progress.spent = self._pool.spent()
            self._progress.add(delivery.result)

    def _weigh(self, job: Job, delivery: Delivery) -> None:
        result = delivery.result
        self._outages = self._outages + 1 if result.stop_reason == "backend" else 0
        out_of_means = result.stop_reason == "disk" or result.message.startswith(TOTAL_CAP)
        if delivery.dooms == "all":
            self._stop_all(2, result.message)
        elif delivery.dooms == "model":
            self._queue = deque(other for other in self._queue if other.model != job.model)
            self._halt = self._halt or Halt(2, result.message)
        elif out_of_means or self._outages >= MAX_OUTAGES_RUNNING:
            self._stop_all(3, result.message)

    def _stop_all(self, exit_status: int, message: str) -> None:
        """Start no more jobs. Those that are running end by themselves."""
        self._queue.clear()
        self._halt = self._halt or Halt(exit_status, message)
