"""How many calls a service gets at once, when the user has not fixed the number."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from .backend import CANCEL_POLL_SECONDS, Call
from .faults import Throttled

INITIAL_CONCURRENCY = 4
MAX_CONCURRENCY = 16
# A rate limit is answered at once, so a call that has lasted this long was accepted.
ACCEPTED_AFTER_SECONDS = 1.0
COOLDOWN_SECONDS = 30.0


class ConcurrencyLimit:
    """First come, first served. Each accepted call makes room for one more, and a rate limit halves the room."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._base = INITIAL_CONCURRENCY
        self._calls: list[Call] = []
        self._narrowed_at = float("-inf")
        self._lock = threading.Lock()

    @contextmanager
    def slot(self, call: Call) -> Iterator[None]:
        with self._lock:
            self._calls.append(call)
        try:
            while not self._has_room_for(call):
                call.sleep(CANCEL_POLL_SECONDS)
            yield
            with self._lock:
                self._base = min(self._base + 1, self._most)
        except Throttled:
            with self._lock:
                # Calls that were sent together are refused together, and count once.
                if call.sent_at is not None and call.sent_at >= self._narrowed_at:
                    self._base, self._narrowed_at = max(self._limit() // 2, 1), time.monotonic()
            raise
        finally:
            with self._lock:
                self._calls.remove(call)

    def _has_room_for(self, call: Call) -> bool:
        with self._lock:
            return self._calls.index(call) < self._limit()

    def _limit(self) -> int:
        now = time.monotonic()
        if now - self._narrowed_at < COOLDOWN_SECONDS:
            return self._base  # only finished calls widen it
        accepted = sum(
            call.last_event_at is not None or (call.sent_at is not None and now - call.sent_at > ACCEPTED_AFTER_SECONDS)
            for call in self._calls
        )
        return min(self._base + accepted, self._most)
