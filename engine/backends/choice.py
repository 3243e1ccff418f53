"""Choosing a backend. The choice is always the user's: nothing here falls back to another."""

import threading
from functools import cache
from typing import Literal

from ..substrate.documents import Document
from ..substrate.errors import InputError, Stopped, TaskError
from ..substrate.workspace import Workspace
from .address import Address, address_of
from .anthropic_api import AnthropicBackend
from .api_backend import ApiBackend
from .backend import Backend, Call
from .faults import Fault, Unusable
from .handoff import HandoffBackend, withdraw_requests
from .messages import Message, Request, Role
from .ollama import checked_context
from .openai_api import OpenAIBackend
from .prices import DEFAULT_MODEL
from .replay import ReplayBackend, find_example
from .vision import check_vision, is_text_only, no_vision_error

BackendName = Literal["anthropic", "claude-cli", "openai", "gemini", "handoff", "replay"]
DEFAULT_MODELS = {
    "anthropic": DEFAULT_MODEL,
    "claude-cli": DEFAULT_MODEL,
    "openai": "gpt-6.2-sol",
    "gemini": "gemini-3.8-flash",
}


class BackendChoice(Document):
    backend: BackendName = "anthropic"
    model: str | None = None
    base_url: str | None = None
    example: str | None = None


def open_backend(
    choice: BackendChoice, workspace: Workspace, role: Role, cancel: threading.Event | None = None
) -> Backend:
    """Call once for each role, when a run starts."""
    backend: Backend
    if choice.backend == "handoff":
        backend = HandoffBackend(workspace, choice.model)
    elif choice.backend == "replay":
        if not choice.example:
            raise InputError("A replay needs an example: see `opentopos demo --list`.")
        backend = ReplayBackend(find_example(choice.example), workspace)
    else:
        backend = open_service(choice, role, cancel)
    withdraw_requests(workspace, role)
    return backend


def open_service(choice: BackendChoice, role: Role, cancel: threading.Event | None = None) -> Backend:
    """A backend that needs no workspace. Raises InputError if it isn't set up, or can't take the role."""
    model = choice.model or DEFAULT_MODELS[choice.backend]
    if choice.backend == "claude-cli":
        from .claude_cli import ClaudeCliBackend

        if choice.base_url:
            raise InputError("The claude-cli backend takes no base URL; the `claude` command has its own settings.")
        return ClaudeCliBackend(model)
    address = address_of(choice.backend, choice.base_url)
    if choice.backend == "openai" and not address.own and not choice.model:
        raise InputError(f"Name the model that {address.service} serves, with --model.")
    backend = _api_backend(choice.backend, model, address)
    if role == "judge" and is_text_only(model):
        raise no_vision_error(model)
    cancel = cancel or threading.Event()
    if backend.local and backend.context_tokens is None:
        backend.context_tokens = checked_context(backend, address, cancel)
    if role == "judge" and choice.backend == "openai" and not address.own:
        _check_vision_once(backend, cancel)
    return backend


@cache
def _api_backend(name: str, model: str, address: Address) -> ApiBackend:
    """One for all the assets of a process, which so share its connections and what it learns about the model."""
    return AnthropicBackend(model, address) if name == "anthropic" else OpenAIBackend(name, model, address)


def _check_vision_once(backend: ApiBackend, cancel: threading.Event) -> None:
    try:
        if not backend.vision_checked:
            check_vision(backend, cancel)
            backend.vision_checked = True
    except TaskError as error:
        raise InputError(f"Couldn't find out whether {backend.model} can judge images: {error}") from None


def check_connection(choice: BackendChoice) -> str:
    """Make one tiny call, and say how it went. A failure is an InputError."""
    if choice.backend in ("handoff", "replay"):
        return f"The {choice.backend} backend needs no connection."
    backend = open_service(choice, "agent")
    request = Request("connection", 0, "agent", "Be brief.", (Message("user", "Reply with OK."),), "json", 64)
    try:
        backend.complete(request, Call(threading.Event()))
    except Unusable:
        pass  # A model that thinks first may not finish in so few tokens, but it did answer.
    except (Fault, TaskError, Stopped) as error:
        raise InputError(str(error)) from None
    return f"{backend.model} answered through the {backend.name} backend."
