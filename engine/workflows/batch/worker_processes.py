"""A pool of our own processes, for jobs that keep Python busy. Jobs and their results cross a pipe as pickles."""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

from ...substrate.blender import Blender
from ...substrate.cache import PRODUCT
from ...substrate.errors import InputError, Stopped, TaskError
from ...substrate.processes import start_process, wait_for_tree
from ..host import Host
from .jobs import Job
from .one_job import Delivery, Terms, failure, make_asset, stoppage

COMMAND = "worker"


class ProcessPool:
    def __init__(self, terms: Terms, threads: ThreadPoolExecutor, capacity: int) -> None:
        self._terms, self._threads, self._capacity = terms, threads, capacity
        self._workers: dict[int, subprocess.Popen[Any]] = {}  # by the thread that feeds it
        self._lock = threading.Lock()
        self._cancelled = False

    def capacity(self) -> int:
        return self._capacity

    def submit(self, job: Job) -> Future[Delivery]:
        return self._threads.submit(self._hand_over, job)

    def spent(self) -> float:
        return 0.0

    def cancel(self) -> None:
        with self._lock:
            self._cancelled = True
        for worker in self._workers.values():
            worker.kill()
            wait_for_tree(worker)

    def _hand_over(self, job: Job) -> Delivery:
        with self._lock:
            worker = self._workers.get(threading.get_ident())
            if not self._cancelled and (worker is None or worker.poll() is not None):
                sites = [f"--site={entry}" for entry in sys.path if entry]
                command = [sys.executable, "-I", PRODUCT / "launch.py", *sites, "--", COMMAND]
                worker = start_process(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)  # type: ignore[arg-type]
                self._workers[threading.get_ident()] = worker
        if worker and worker.stdin and worker.stdout:
            with suppress(OSError, EOFError, pickle.UnpicklingError):
                worker.stdin.write(pickle.dumps((job, self._terms)))
                worker.stdin.flush()
                delivery: Delivery = pickle.load(worker.stdout)
                return delivery
            worker.kill()
            wait_for_tree(worker)
        if self._cancelled:
            return stoppage(job, self._terms, Stopped("cancel", "Cancelled."))
        return failure(job, self._terms, TaskError("Its process ended. Is the computer short of memory?"))


@contextmanager
def process_pool(terms: Terms, capacity: int) -> Iterator[ProcessPool]:
    with ThreadPoolExecutor(capacity, "opentopos-feeder") as threads:
        pool = ProcessPool(terms, threads, capacity)
        try:
            yield pool
        finally:
            pool.cancel()


def serve() -> None:
    """A worker's life. It is killed when the batch ends."""
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints
    job, terms = pickle.load(sys.stdin.buffer)
    with Blender(terms.options["blender"], jobs=1) as blender, suppress(EOFError):
        while True:
            try:
                blender.probe()
            except InputError as error:
                delivery = Delivery(failure(job, terms, error).result, "all")
            else:
                delivery = make_asset(job, terms, Host(blender=blender))
            results.write(pickle.dumps(delivery))
            results.flush()
            job, terms = pickle.load(sys.stdin.buffer)
