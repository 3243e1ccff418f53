"""A batch on a Dask cluster. The budget and the pace live on the scheduler, which outlasts any worker."""

import threading
import uuid
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any

from distributed import Client, SchedulerPlugin, get_worker
from distributed.utils import sync

from ...backends.budget import Pace
from ...backends.faults import NoAccess
from ...substrate.blender import Blender
from ...substrate.errors import InputError, Stopped
from ..host import Host
from ..settings import resolve_settings
from .jobs import Job
from .one_job import Delivery, Terms, failure, make_asset, stoppage
from .pools import Limits, Pool

HANDLER = "opentopos_batch"
CONNECT_SECONDS = 10
WATCH_SECONDS = 0.5


class Office(SchedulerPlugin):  # type: ignore[misc]
    """On the scheduler: one batch's budget and pace, for as long as its client is there."""

    def __init__(self, name: str, client: str, limits: Limits, spent: Mapping[str, float]) -> None:
        self.name = name
        self._client = client
        self._limits = limits
        self._spent = spent

    def start(self, scheduler: Any) -> None:
        self._budget = self._limits.budget(self._spent)
        self._pace = Pace(self._limits.calls_per_minute)
        self._worker_of: dict[str, str] = {}
        self._open = True

        def answer(batch: str, caller: str, action: str, arguments: list[Any]) -> Any:
            office = scheduler.plugins.get(batch)
            return office.answer(caller, action, arguments) if office else {"stop": ["cancel", "Cancelled."]}

        scheduler.handlers[HANDLER] = answer

    def answer(self, caller: str, action: str, arguments: list[Any]) -> dict[str, Any]:
        if action == "open_account":
            self._worker_of[arguments[0]] = caller
        if action == "cancel":
            self._open = False
        if action in ("is_open", "cancel", "spent"):
            return {"value": self._budget.spent if action == "spent" else self._open}
        try:
            return {"value": getattr(self._pace if action in ("admit", "hold") else self._budget, action)(*arguments)}
        except Stopped as stop:
            return {"stop": [stop.reason, stop.message]}

    def remove_worker(self, scheduler: Any, worker: str, **_: Any) -> None:
        for account in [account for account, address in self._worker_of.items() if address == worker]:
            self._budget.release(account)

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self._client:
            scheduler.remove_plugin(self.name)


class Line:
    """The office as a worker or the client reaches it, from any thread. Serves as a Cap and as Pacing."""

    def __init__(self, node: Any, batch: str, caller: str) -> None:
        self._node = node
        self._envelope = {"batch": batch, "caller": caller}

    def ask(self, action: str, *arguments: Any) -> Any:
        try:
            handler = getattr(self._node.scheduler, HANDLER)
            reply = sync(self._node.loop, handler, action=action, arguments=list(arguments), **self._envelope)
        except (OSError, RuntimeError, AttributeError):
            raise Stopped("backend", "The Dask scheduler can't be reached.") from None
        if "stop" in reply:
            raise Stopped(*reply["stop"])
        return reply["value"]

    def open_account(self, account: str, spent: float) -> None:
        self.ask("open_account", account, spent)

    def reserve(self, account: str, amount: float) -> bool:
        return bool(self.ask("reserve", account, amount))

    def settle(self, account: str, reserved: float, spent: float) -> None:
        self.ask("settle", account, reserved, spent)

    def admit(self) -> float:
        return float(self.ask("admit"))

    def hold(self, seconds: float) -> None:
        self.ask("hold", seconds)


_hosts: dict[str, Host] = {}
_hosts_lock = threading.Lock()


def _worker_host(batch: str, terms: Terms) -> Host:
    """One set of Blender children for a batch's jobs in this process. They end when the batch does, however it does."""
    with _hosts_lock:
        if batch in _hosts:
            return _hosts[batch]
        worker = get_worker()
        line = Line(worker, batch, worker.address)
        if not line.ask("is_open"):
            raise Stopped("cancel", "Cancelled.")
        blender = Blender(resolve_settings(dict(terms.options)).blender)
        try:
            blender.probe()
        except InputError:
            blender.close()
            raise
        host = _hosts[batch] = Host(blender=blender, budget=line, pace=line)

    def watch() -> None:
        with blender, suppress(Stopped):
            while line.ask("is_open"):
                host.cancel.wait(WATCH_SECONDS)
        host.cancel.set()
        with _hosts_lock:
            del _hosts[batch]

    threading.Thread(target=watch, name="opentopos-batch-watch", daemon=True).start()
    return host


def opentopos_asset(batch: str, job: Job, terms: Terms) -> Delivery:
    """The Dask task. If its worker dies, Dask runs it again elsewhere, and that resumes the workspace."""
    try:
        if not (terms.out / f".{batch}").exists():
            raise InputError(f"it doesn't see {terms.out}, which must be shared under the same path")
        host = _worker_host(batch, terms)
    except Stopped as stop:
        return stoppage(job, terms, stop)
    except InputError as error:
        return failure(job, terms, NoAccess(f"The worker {get_worker().address} can't work: {error}"))
    return make_asset(job, terms, host)


class ClusterPool:
    def __init__(self, client: Any, batch: str, terms: Terms, limits: Limits) -> None:
        self._client = client
        self._batch = batch
        self._terms = terms
        self._limits = limits
        self._executor = client.get_executor(pure=False)
        self._line = Line(client, batch, client.id)

    def capacity(self) -> int:
        # One job more than there are threads, so that an adaptive cluster sees a reason to grow.
        return self._limits.assets_at_once or int(self._client.scheduler_info(n_workers=0)["total_threads"]) + 1

    def submit(self, job: Job) -> Future[Delivery]:
        future: Future[Delivery] = self._executor.submit(opentopos_asset, self._batch, job, self._terms)
        return future

    def spent(self) -> float:
        return float(self._line.ask("spent"))

    def cancel(self) -> None:
        with suppress(Stopped):
            self._line.ask("cancel")


@contextmanager
def cluster_pool(address: str, terms: Terms, limits: Limits, spent: Mapping[str, float]) -> Iterator[Pool]:
    batch = f"opentopos-{uuid.uuid4().hex}"
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from None
    # How a worker knows that its folder of this name is the same folder.
    marker = terms.out / f".{batch}"
    try:
        marker.touch()
        try:
            client.register_plugin(Office(batch, client.id, limits, spent), name=batch)
        except ImportError as error:
            raise InputError(f"The scheduler at {address} needs OpenTopos installed too: {error}") from None
        yield ClusterPool(client, batch, terms, limits)
    finally:
        client.close()
        marker.unlink(missing_ok=True)
