"""What the backends that stream from an HTTP API have in common."""

import re
import threading
import time
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Literal

from ..substrate.errors import InputError, TaskError
from .address import Address
from .backend import CANCEL_POLL_SECONDS, Call
from .estimates import text_tokens
from .faults import Busy
from .messages import Request, Usage
from .ollama import check_fits
from .prices import MIN_CACHED_TOKENS

if TYPE_CHECKING:
    import httpx2

CONNECT_SECONDS = 15.0
IDLE_SECONDS = 300.0
CACHE_LIFE_SECONDS = 300
MAX_WAIT_FOR_CACHE_SECONDS = 3.0

Feature = Literal["effort", "schema", "cache_breakpoint", "max_tokens", "images"]
# Servers differ in the status with which they reject a feature, so only the words tell.
_REJECTIONS: dict[Feature, str] = {
    "cache_breakpoint": r"prompt_cache",
    "max_tokens": r"use .?max_completion_tokens",
    "schema": r"response_format|output_config\.format|schema|grammar|structured output",
    "effort": r"reasoning|effort|think|output_config",
    "images": r"\A(?=.*(image|vision|multi-?modal))(?=.*(support|unknown variant|not enabled|not a |missing data))",
}


def timeout(local: bool) -> "httpx2.Timeout":
    """A local server is silent for as long as a call waits in its queue."""
    import httpx2

    return httpx2.Timeout(None if local else IDLE_SECONDS, connect=CONNECT_SECONDS)


class ApiBackend(ABC):
    paid = True

    def __init__(self, name: str, model: str, address: Address) -> None:
        self.name = name
        self.model = model
        self.address = address
        # A provider's model at a private address comes through a gateway.
        self.local = address.private and not (address.own and self.price(Usage(input=1)) is not None)
        self.context_tokens: int | None = None  # known for a server that truncates without an error
        self.vision_checked = False
        self._rejected: set[Feature] = set()
        self._prefixes: dict[int, tuple[float, Call]] = {}
        self._lock = threading.Lock()

    @abstractmethod
    def price(self, usage: Usage) -> float | None: ...

    @abstractmethod
    def _wanted(self, request: Request) -> set[Feature]:
        """The features that this request can use, and can do without."""

    @abstractmethod
    def _stream(self, request: Request, call: Call, features: set[Feature]) -> str: ...

    def complete(self, request: Request, call: Call) -> str:
        if self.context_tokens:
            check_fits(request, self.model, self.context_tokens)
        return call.interruptible(lambda: self._complete(request, call), IDLE_SECONDS if self.local else None)

    def _complete(self, request: Request, call: Call) -> str:
        if not self.local and text_tokens(request.system) >= MIN_CACHED_TOKENS:
            self._await_cached_prefix(request.system, call)
        while True:
            features = self._wanted(request) - self._rejected
            try:
                return self._stream(request, call, features)
            except (TaskError, InputError, Busy) as error:
                if call.has_output or not (feature := self._rejected_feature(error, features)):
                    raise
                self._rejected.add(feature)

    def _rejected_feature(self, error: Exception, features: set[Feature]) -> Feature | None:
        said, invalid = re.sub(rf"(?<!\w){re.escape(self.model)}(?!\w)", "", str(error)), isinstance(error, TaskError)
        for feature, words in _REJECTIONS.items():
            if feature in features and (invalid or feature != "effort") and re.search(words, said, re.IGNORECASE):
                return feature
        return "schema" if invalid and "schema" in features else None

    def _await_cached_prefix(self, system: str, call: Call) -> None:
        """A prefix is cached only once a reply to it has begun, so calls that start together let one go first."""
        with self._lock:
            now = time.monotonic()
            last_used, first = self._prefixes.get(hash(system), (float("-inf"), call))
            first = call if now - last_used > CACHE_LIFE_SECONDS else first
            self._prefixes[hash(system)] = (now, first)
        deadline = (first.sent_at or now) + MAX_WAIT_FOR_CACHE_SECONDS
        while first is not call and not (first.last_event_at or first.ended) and time.monotonic() < deadline:
            call.sleep(CANCEL_POLL_SECONDS)
