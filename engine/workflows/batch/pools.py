"""Where a batch's jobs run."""

import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

from ...backends.budget import Budget, Pace
from ...backends.choice import open_service
from ...backends.image_models import ImageModel
from ...substrate.blender import Blender
from ...substrate.processes import usable_cores
from ..host import Host
from ..settings import resolve_settings
from .jobs import Job
from .one_job import Delivery, Terms, make_asset

TOTAL_CAP = "The batch's total cap"


@dataclass(frozen=True)
class Limits:
    assets_at_once: int | None
    max_total_cost: float
    calls_per_minute: float | None

    def budget(self, spent: Mapping[str, float]) -> Budget:
        budget = Budget(self.max_total_cost, title=TOTAL_CAP)
        for account, amount in spent.items():
            budget.open_account(account, amount)
        return budget


class Pool(Protocol):
    def capacity(self) -> int: ...

    def submit(self, job: Job) -> Future[Delivery]: ...

    def spent(self) -> float: ...

    def cancel(self) -> None: ...


@dataclass(frozen=True)
class LocalPool:
    _terms: Terms
    _host: Host
    _budget: Budget
    _threads: ThreadPoolExecutor
    _capacity: int

    def capacity(self) -> int:
        return self._capacity

    def submit(self, job: Job) -> Future[Delivery]:
        return self._threads.submit(make_asset, job, self._terms, self._host)

    def spent(self) -> float:
        return self._budget.spent

    def cancel(self) -> None:
        self._host.cancel.set()
        if self._host.blender:
            self._host.blender.close()


@contextmanager
def local_pool(terms: Terms, limits: Limits, spent: Mapping[str, float], jobs: list[Job]) -> Iterator[Pool]:
    settings = resolve_settings(dict(terms.options))
    # An asset mostly waits for its model, so there are more of them than cores.
    capacity = limits.assets_at_once or (min(16, max(4, usable_cores())) if terms.calls_models else 2)
    with ThreadPoolExecutor(capacity, "opentopos-asset") as threads, Blender(settings.blender) as blender:
        blender.warm_up(trusted=terms.calls_models)
        for job in {job.model: job for job in jobs if terms.calls_models}.values():
            _check_models(terms, job)
        blender.probe()
        budget = limits.budget(spent)
        host = Host(cancel=threading.Event(), blender=blender, budget=budget, pace=Pace(limits.calls_per_minute))
        pool = LocalPool(terms, host, budget, threads, capacity)
        try:
            yield pool
        finally:
            pool.cancel()


def _check_models(terms: Terms, job: Job) -> None:
    settings = resolve_settings(terms.options_for(job))
    for role in ("agent", "judge"):
        if (choice := settings.choice(role)).backend != "handoff":
            open_service(choice, role)
    if settings.image_choice:
        ImageModel(settings.image_choice)
