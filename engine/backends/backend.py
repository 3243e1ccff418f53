"""What the gateway needs of a backend."""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from ..substrate.errors import Stopped
from .estimates import TokenSplit, text_tokens
from .faults import Stalled
from .messages import Request, Usage

T = TypeVar("T")
CANCEL_POLL_SECONDS = 0.05
# Keep-alive pings would let a dead stream outlast any idle limit.
MAX_CALL_SECONDS = 3600


@dataclass(eq=False)
class Call:
    """One try. The backend fills it in as the reply streams, so a try that breaks off is still accounted for."""

    cancel: threading.Event
    usage: Usage = field(default_factory=Usage)
    cost_usd: float | None = None  # where the service states it
    estimated: bool = False
    split: TokenSplit | None = None  # where it was recorded earlier
    notes: list[str] = field(default_factory=list)
    sent_at: float | None = None
    last_event_at: float | None = None
    has_output: bool = False  # the model has begun to think or to write
    ended: bool = False

    def check_cancel(self) -> None:
        if self.cancel.is_set() or self.ended:
            raise Stopped("cancel", "Cancelled.")

    def sleep(self, seconds: float) -> None:
        self.cancel.wait(seconds)
        self.check_cancel()

    def note_event(self) -> None:
        self.check_cancel()
        self.last_event_at = time.monotonic()

    def note_output(self, text: str) -> None:
        self.has_output = True
        self.usage += Usage(output=text_tokens(text))

    def interruptible(self, work: Callable[[], T], max_silence: float | None = None) -> T:
        """Wait for `work` until cancelled. A blocked socket read can't be interrupted, so it is left to its thread.

        With `max_silence` the call may wait and take any time, but its reply may not pause for longer than that.
        """
        outcome: Future[T] = Future()

        def run() -> None:
            try:
                outcome.set_result(work())
            except BaseException as error:
                outcome.set_exception(error)

        threading.Thread(target=run, name="model call", daemon=True).start()
        deadline = time.monotonic() + MAX_CALL_SECONDS
        try:
            while not wait([outcome], CANCEL_POLL_SECONDS).done:
                self.check_cancel()
                if max_silence is None and time.monotonic() > deadline:
                    raise Stalled(f"The model had not finished after {MAX_CALL_SECONDS / 60:g} minutes")
                if max_silence and self.has_output and time.monotonic() - (self.last_event_at or 0) > max_silence:
                    raise Stalled("The model stopped answering")
            return outcome.result()
        finally:
            self.ended = True


class Priced(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def model(self) -> str: ...

    @property
    def paid(self) -> bool:
        """Whether its calls count against the cost cap."""

    @property
    def local(self) -> bool:
        """Whether its calls share the user's own hardware, so that more of them at once gain nothing."""

    def price(self, usage: Usage) -> float | None: ...


class Backend(Priced, Hashable, Protocol):
    def complete(self, request: Request, call: Call) -> str:
        """The whole answer, or a `faults.Fault` if another try may help."""
