"""How long work says how far it is, and learns that it is cancelled. With nobody watching, both do nothing."""

import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from .errors import Stopped

TICK_SECONDS = 0.15

T = TypeVar("T")
Report = Callable[[str, int, int], None]  # a title, how many items are done, and how many there are

_watcher: ContextVar[tuple[threading.Event, Report] | None] = ContextVar("watcher", default=None)


@contextmanager
def watching(cancel: threading.Event, report: Report) -> Iterator[None]:
    """For the work that this thread does within the block."""
    token = _watcher.set((cancel, report))
    try:
        yield
    finally:
        _watcher.reset(token)


def checkpoint() -> None:
    if (watcher := _watcher.get()) and watcher[0].is_set():
        raise Stopped("cancel", "Cancelled.")


def counting(title: str, items: Collection[T]) -> Iterator[T]:
    """The items, with a checkpoint and a report before each, and a last report once the loop has ended."""
    report = watcher[1] if (watcher := _watcher.get()) else lambda *_: None
    try:
        for done, item in enumerate(items):
            checkpoint()
            report(title, done, len(items))
            yield item
    finally:
        report(title, len(items), len(items))


@contextmanager
def ticking(tick: Callable[[], object]) -> Iterator[None]:
    """Calls `tick` again and again on a thread of its own, beside the block."""
    over = threading.Event()

    def repeat() -> None:
        while not over.wait(TICK_SECONDS):
            tick()

    ticker = threading.Thread(target=repeat, name="opentopos-ticker")
    ticker.start()
    try:
        yield
    finally:
        over.set()
        ticker.join()
