"""Sorting what goes wrong with a service by what can be done about it."""

import math
import os
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

from ..substrate.errors import InputError, TaskError

KEY_VARIABLE = re.compile(r"(ANTHROPIC|CLAUDE|OPENAI|GEMINI|GOOGLE|OPENTOPOS)_.*(KEY|TOKEN)")
MAX_MESSAGE_CHARACTERS = 500
# The error codes with which OpenAI and Anthropic tell a 429 for money from one for speed.
_OUT_OF_CREDIT = r"insufficient_quota|credit_balance_exhausted|(spend|usage)_limit_(exceeded|reached)"
_TOKEN_LIMIT = r"max_?\w*tokens|(output|completion) tokens"
_CONTEXT_LIMIT = r"context[ _](length|size|window|limit)|max_model_len|max_new_tokens|request too large"


class Fault(Exception):
    """A try failed, and another may help."""


class Busy(Fault):
    """The service is failing or can't be reached: back off."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Throttled(Busy):
    """A rate limit or an overload: the service wants fewer calls."""


class Dropped(Busy):
    """The connection broke after the request was sent, so the service may bill it."""


class Stalled(Fault):
    """Nothing came for too long."""


class Unusable(Fault):
    """A refusal, or an empty answer."""


class CutOff(Unusable):
    """The answer reached its token limit."""


class TooManyTokens(Fault):
    """The service rejects the request's token limit, by itself or on top of the prompt."""

    def __init__(self, message: str, with_prompt: bool) -> None:
        super().__init__(message)
        self.with_prompt = with_prompt


class NoAccess(InputError):
    """No call to this service can succeed until its key, address or credit is fixed."""


class UnknownModel(InputError):
    pass


def without_keys(text: str, shortest: int = 8) -> str:
    """Services and HTTP libraries quote the key that they reject."""
    for name, value in list(os.environ.items()):
        if KEY_VARIABLE.fullmatch(name) and len(value.strip()) >= shortest:
            text = text.replace(value.strip(), "[key]")
    return text


def quoted(text: object) -> str:
    """A service's own words, fit for a terminal and a report."""
    printable = "".join(c if c.isprintable() else " " for c in without_keys(str(text)))
    return " ".join(printable.split())[:MAX_MESSAGE_CHARACTERS]


def error_text(body: object) -> str:
    """The message in an error body, as Anthropic, OpenAI, Google or Ollama nest it."""
    if isinstance(body, list) and body:
        return error_text(body[0])
    if isinstance(body, dict) and (inner := body.get("error") or body.get("message")):
        return error_text(inner)
    return quoted(body or "no details")


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Retry-After is a number of seconds or an HTTP date."""
    value = headers.get("retry-after", "")
    try:
        seconds = float(value)
    except ValueError:
        try:
            seconds = parsedate_to_datetime(value).timestamp() - time.time()
        except ValueError:
            return None
    return max(0.0, seconds) if math.isfinite(seconds) else None


def status_fault(service: str, model: str, key_hint: str, status: int, body: object, wait: float | None) -> Exception:
    detail = error_text(body)
    said = f"({status}: {detail})"

    def says(words: str) -> bool:
        return re.search(words, detail, re.IGNORECASE) is not None

    # Google answers a bad key with 400.
    if status in (401, 403) or (status == 400 and says(r"api[ _-]?key")):
        return NoAccess(f"{service} refused the key {said}. {key_hint}")
    if (
        status == 402
        or (status == 400 and says("credit balance|usage limit|billing"))
        or (status == 429 and re.search(_OUT_OF_CREDIT, str(body)))
    ):
        advice = "Add credit or raise the spending limit, then resume, or start again if nothing was made."
        return NoAccess(f"{service} wants payment {said}. {advice}")
    if status == 404 or (status == 400 and says(r"(invalid|unknown|not a valid) model")):
        return UnknownModel(f"{service} doesn't know the model {model!r}, or the address is wrong {said}.")
    if 300 <= status < 400:
        return NoAccess(f"{service} redirects elsewhere ({status}), and a key never follows. Give the final address.")
    # OpenAI answers 429 to a single request that is larger than a minute's allowance.
    invalid = status in (400, 413, 416, 422) or (status == 429 and says("request too large"))
    if invalid and says(f"{_TOKEN_LIMIT}|{_CONTEXT_LIMIT}") and not says("unsupported parameter"):
        return TooManyTokens(f"{service} rejected the request's size {said}", with_prompt=says(_CONTEXT_LIMIT))
    if status in (408, 504, 524):
        return Stalled(f"{service} timed out {said}")
    if status in (429, 503, 529):
        return Throttled(f"{service} is busy {said}", wait)
    if status == 409 or status >= 500:
        return Busy(f"{service} is busy {said}", wait)
    return TaskError(f"{service} rejected the request {said}")


def connection_fault(service: str, error: BaseException) -> Fault:
    """For an error of httpx2, or an SDK's wrapper around one."""
    import httpx2

    cause = error if isinstance(error, httpx2.HTTPError) else error.__cause__ or error
    if isinstance(cause, httpx2.ReadTimeout | httpx2.WriteTimeout):
        return Stalled(f"{service} stopped answering")
    if isinstance(cause, httpx2.ReadError | httpx2.RemoteProtocolError | httpx2.DecodingError):
        return Dropped(f"The connection to {service} broke ({quoted(cause)})")
    return Busy(f"No connection to {service} ({quoted(cause)})")
