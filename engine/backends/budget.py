"""The cost cap and the rate limit. One of each can be shared by all the assets of a batch."""

import math
import random
import threading
import time
from typing import Protocol

from ..substrate.errors import InputError, Stopped


class Cap(Protocol):
    """An account is one workspace. Its spending is always stated whole, so stating it again counts nothing twice."""

    def open_account(self, account: str, spent: float) -> None: ...

    def reserve(self, account: str, amount: float) -> bool: ...

    def settle(self, account: str, reserved: float, spent: float) -> None: ...


class Budget:
    def __init__(self, max_cost_usd: float, parent: Cap | None = None, title: str = "The cost cap") -> None:
        if math.isnan(max_cost_usd) or max_cost_usd < 0:
            raise InputError(f"{title} must be zero or more, not {max_cost_usd}")
        self.max_cost_usd = max_cost_usd
        self._parent = parent
        self._title = title
        self._spent: dict[str, float] = {}
        self._in_flight: list[tuple[str, float]] = []
        self._lock = threading.RLock()

    @property
    def spent(self) -> float:
        with self._lock:
            return sum(self._spent.values())

    def open_account(self, account: str, spent: float) -> None:
        """Start from a workspace's ledger, dropping what a process that died there had reserved."""
        with self._lock:
            self._spent[account] = spent
            self._in_flight = [held for held in self._in_flight if held[0] != account]
            if self._parent:
                self._parent.open_account(account, spent)

    def release(self, account: str) -> None:
        """Drop the reservations of a workspace whose process died."""
        with self._lock:
            self.open_account(account, self._spent.get(account, 0.0))

    def reserve(self, account: str, amount: float) -> bool:
        """Set aside the most that a call can cost. False means that calls in flight are in the way: ask again."""
        with self._lock:
            left = self.max_cost_usd - self.spent
            if amount > left:
                raise Stopped(
                    "budget",
                    f"{self._title} of ${self.max_cost_usd:.2f} is reached: ${self.spent:.2f} is spent, "
                    f"and the next call could cost ${amount:.2f}. Raise it to go on.",
                )
            if amount + sum(held for _, held in self._in_flight) > left:
                return False
            if self._parent and not self._parent.reserve(account, amount):
                return False
            self._in_flight.append((account, amount))
            return True

    def settle(self, account: str, reserved: float, spent: float) -> None:
        with self._lock:
            self._spent[account] = max(spent, self._spent.get(account, 0.0))
            if (account, reserved) in self._in_flight:
                self._in_flight.remove((account, reserved))
            if self._parent:
                self._parent.settle(account, reserved, spent)


class Pacing(Protocol):
    def admit(self) -> float: ...

    def hold(self, seconds: float) -> None: ...


class Pace:
    """Spaces calls out, and holds everyone's back once a service has told one of them to wait."""

    def __init__(self, calls_per_minute: float | None = None) -> None:
        self._spacing = 60 / calls_per_minute if calls_per_minute else 0.0
        self._next_start = 0.0
        self._lock = threading.Lock()

    def admit(self) -> float:
        """Zero if a call may start now, and otherwise the seconds to wait before asking again."""
        with self._lock:
            now = time.monotonic()
            if now < self._next_start:
                # The jitter keeps those who waited from all calling at once.
                return (self._next_start - now) * random.uniform(1.0, 1.2)
            self._next_start = now + self._spacing
            return 0.0

    def hold(self, seconds: float) -> None:
        with self._lock:
            self._next_start = max(self._next_start, time.monotonic() + seconds)
