"""How often, and how soon, a failed call is tried again."""

import threading
from dataclasses import replace

from ..substrate.errors import Stopped, TaskError
from .backend import Backend, Call
from .faults import Busy, Fault, Stalled, TooManyTokens
from .messages import Request

FIRST_BACK_OFF_SECONDS = 1.0
MAX_BUSY_TRIES = 7
MAX_STALLED_TRIES = 2
MAX_UNUSABLE_TRIES = 3
MIN_OUTPUT_TOKENS = 1000
MAX_WAIT_SECONDS = 600


class Retries:
    def __init__(self) -> None:
        self._busy = self._stalled = self._unusable = 0

    def wait_after(self, fault: Fault) -> float:
        """Seconds until the next try. Raises when there is to be none."""
        if isinstance(fault, Busy):
            self._busy += 1
            wait = FIRST_BACK_OFF_SECONDS * 2 ** (self._busy - 1) if fault.retry_after is None else fault.retry_after
            if wait > MAX_WAIT_SECONDS:
                raise Stopped("backend", f"{fault}. It asks for a wait of {wait / 60:.0f} minutes; resume after that.")
            if self._busy == MAX_BUSY_TRIES:
                raise Stopped("backend", f"{fault}. Tried {self._busy} times; resume later.")
            return float(wait)
        if isinstance(fault, Stalled):
            self._stalled += 1
            if self._stalled == MAX_STALLED_TRIES:
                raise Stopped("backend", f"{fault}. Tried {self._stalled} times; resume later.")
            return 0.0
        self._unusable += 1
        if self._unusable == MAX_UNUSABLE_TRIES:
            raise TaskError(f"No usable answer in {self._unusable} tries: {fault}")
        return 0.0


def too_small(fault: TooManyTokens) -> TaskError:
    return TaskError(f"{fault}. Give the model a larger context, or choose another.")


def ask_with_retries(backend: Backend, request: Request, cancel: threading.Event) -> str:
    """For the small calls that test a server before a run has a ledger."""
    retries = Retries()
    while True:
        try:
            return backend.complete(request, Call(cancel))
        except TooManyTokens as fault:
            if request.max_tokens <= MIN_OUTPUT_TOKENS:
                raise too_small(fault) from None
            request = replace(request, max_tokens=request.max_tokens // 2)
        except Fault as fault:
            cancel.wait(retries.wait_after(fault))
