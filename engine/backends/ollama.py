"""Ollama cuts a prompt down to its context without an error, and its compatible API can't ask for a larger one."""

import threading
from contextlib import suppress
from urllib.parse import urljoin

from .address import Address
from .backend import Backend, Call
from .estimates import estimate_split
from .faults import Fault, NoAccess
from .messages import Message, Request
from .proxies import client_options

# A part's prompt, or the design's, with an answer and one correction.
MIN_CONTEXT_TOKENS = 16_000
ADVISED_CONTEXT_TOKENS = 32_768
MIN_ANSWER_TOKENS = 2000
PROBE_SECONDS = 10


def _too_small(model: str, context: int, needed: int) -> NoAccess:
    advised = max(ADVISED_CONTEXT_TOKENS, 2 * context)
    return NoAccess(
        f"Ollama runs {model} with a context of {context:,} tokens, and would silently cut prompts that need "
        f"{needed:,}. Raise Context Length to {advised:,} in the Ollama app's settings, or restart the server with "
        f"OLLAMA_CONTEXT_LENGTH={advised}. `ollama ps` shows the context in use."
    )


def _loaded_contexts(address: Address) -> dict[str, int] | None:
    """By model. None if the server is not Ollama."""
    import httpx2

    try:
        with httpx2.Client(timeout=PROBE_SECONDS, **client_options(address.url)) as client:
            url = urljoin(address.url.removesuffix("/v1") + "/", "api/ps")
            loaded = client.get(url, headers={"Authorization": f"Bearer {address.key}"}).json()["models"]
        return {entry["name"].lower(): int(entry.get("context_length", 0)) for entry in loaded or ()}
    except (httpx2.HTTPError, ValueError, LookupError, TypeError, AttributeError):
        return None


def checked_context(backend: Backend, address: Address, cancel: threading.Event) -> int | None:
    """The model's context in tokens, if Ollama serves it. Raises NoAccess if no run could work with it."""
    if _loaded_contexts(address) is None:
        return None
    # Only a loaded model's context is told, and another program may have loaded it with its own.
    with suppress(Fault):
        backend.complete(Request("context", 0, "agent", "", (Message("user", "Hi"),), "json", 1), Call(cancel))
    contexts, name = _loaded_contexts(address) or {}, backend.model.lower()
    context = contexts.get(name) or contexts.get(f"{name}:latest")
    if context and context < MIN_CONTEXT_TOKENS:
        raise _too_small(backend.model, context, MIN_CONTEXT_TOKENS)
    return context


def check_fits(request: Request, model: str, context: int) -> None:
    if (needed := estimate_split(request).uncached().input + MIN_ANSWER_TOKENS) > context:
        raise _too_small(model, context, needed)
