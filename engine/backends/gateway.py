"""The one way to a model: stored answers, then the concurrency limit, cost cap and rate limit, then the call."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Literal

from ..substrate.documents import read_bytes
from ..substrate.errors import InputError, Stopped, TaskError
from ..substrate.files import digest, write_file
from ..substrate.images import MAX_IMAGE_BYTES
from ..substrate.workspace import Workspace
from .backend import CANCEL_POLL_SECONDS, Backend, Call, Priced
from .budget import Budget, Pace, Pacing
from .concurrency import INITIAL_CONCURRENCY, MAX_CONCURRENCY, ConcurrencyLimit
from .estimates import TokenSplit, estimate_split, text_tokens
from .faults import (
    Busy,
    CutOff,
    Dropped,
    Fault,
    NoAccess,
    Stalled,
    TooManyTokens,
    UnknownModel,
    Unusable,
    quoted,
    without_keys,
)
from .image_models import MAX_IMAGE_TOKENS, ImageChoice, ImageModel
from .ledger import Entry, Ledger, Totals
from .messages import Answer, Request, Usage
from .prices import charge
from .retries import MIN_OUTPUT_TOKENS, Retries, too_small

# The input is only estimated, and a cap must err on the safe side.
INPUT_MARGIN = 1.5
MAX_OUTPUT_TOKENS = 64_000
# Several times what the providers' models reach, as a bound on thinking that a service bills without showing it.
MAX_TOKENS_PER_SECOND = 400


@dataclass(frozen=True)
class _CallSpec:
    task: str
    turn: int
    role: Literal["agent", "judge", "image"]
    digest: str
    split: TokenSplit
    max_tokens: int
    with_schema: bool = True


class Gateway:
    def __init__(
        self,
        workspace: Workspace,
        agents: Backend,
        judge: Backend,
        budget: Budget,
        cancel: threading.Event,
        pace: Pacing | None = None,
        workers: int | None = None,
    ) -> None:
        """`workers` fixes how many agents work at once. Without it, each service gets what it will take."""
        ceilings = {backend: INITIAL_CONCURRENCY if backend.local else MAX_CONCURRENCY for backend in (agents, judge)}
        self.workers = workers or max(ceilings.values())
        self._concurrency = {
            backend: ConcurrencyLimit(most) for backend, most in ceilings.items() if backend.paid and not workers
        }
        self.on_retry: Callable[[str], None] = lambda _: None
        self.agents = agents
        self.judge = judge
        self._workspace = workspace
        self._budget = budget
        self._cancel = cancel
        self._pace = pace or Pace()
        self._ledger = Ledger(workspace)
        self._account = str(workspace.root)
        self._refused: dict[tuple[str, str], InputError] = {}
        self._token_limits: dict[tuple[str, str], int] = {}
        self._image_locks: dict[str, threading.Lock] = {}
        budget.open_account(self._account, self._ledger.charged())

    def totals(self, task: str | None = None) -> Totals:
        return self._ledger.totals(task)

    def notes(self) -> list[str]:
        """What the user should know about the calls, such as images that a model could not be shown."""
        return list(dict.fromkeys(note for entry in self._ledger.entries for note in entry.notes))

    def ask(self, request: Request) -> Answer:
        backend = self.judge if request.role == "judge" else self.agents
        key = request.digest()
        if stored := self._ledger.answer_to(key):
            return stored.answer()
        spec = _CallSpec(request.task, request.turn, request.role, key, estimate_split(request), request.max_tokens)

        def complete(spec: _CallSpec, call: Call) -> str:
            schema = request.schema if spec.with_schema else None
            return backend.complete(replace(request, max_tokens=spec.max_tokens, schema=schema), call)

        return self._call_with_retries(backend, spec, complete, self._concurrency.get(backend)).answer()

    def generate_image(self, task: str, choice: ImageChoice, prompt: str) -> bytes:
        """An image model's picture. Equal prompts are paid for once. Any failure of that model is a TaskError."""
        key = digest("image", choice.model_dump(), prompt)
        path = self._workspace.path("trajectories", "images", key)

        def generate(_spec: _CallSpec, call: Call) -> str:
            write_file(path, model.generate(prompt, call))
            return self._workspace.relative(path)

        with self._image_locks.setdefault(key, threading.Lock()):
            if not path.is_file():
                model = ImageModel(choice)
                spec = _CallSpec(task, 0, "image", key, TokenSplit(input=text_tokens(prompt)), MAX_IMAGE_TOKENS)
                try:
                    self._call_with_retries(model, spec, generate)
                except (NoAccess, UnknownModel, Stopped) as error:
                    if isinstance(error, Stopped) and error.reason != "backend":
                        raise
                    self._refused[model.name, model.model] = NoAccess(str(error))
                    raise TaskError(str(error)) from None
        return read_bytes(path, MAX_IMAGE_BYTES)

    def _call_with_retries(
        self,
        backend: Priced,
        spec: _CallSpec,
        attempt: Callable[[_CallSpec, Call], str],
        limit: ConcurrencyLimit | None = None,
    ) -> Entry:
        retries, service = Retries(), (backend.name, backend.model)
        most = MAX_OUTPUT_TOKENS
        while True:
            call = Call(self._cancel)
            call.check_cancel()
            most = min(most, self._token_limits.get(service, most))
            spec = replace(spec, max_tokens=min(spec.max_tokens, most))
            try:
                with limit.slot(call) if limit else nullcontext(), self._admitted(backend, spec, call):
                    return self._try(backend, spec, call, attempt)
            except TooManyTokens as fault:
                # Halving lands just under the usual limits, whose wording differs from server to server.
                if (most := spec.max_tokens // 2) < MIN_OUTPUT_TOKENS:
                    raise too_small(fault) from None
                if not fault.with_prompt:
                    self._token_limits[service] = most
            except Fault as fault:
                wait = retries.wait_after(fault)
                self.on_retry(f"{fault}. Trying again{f' in {wait:.0f} s' if wait >= 1 else ''}.")
                if spec.role == "image":
                    self._cancel.wait(wait)  # its limits are not the agents'
                elif isinstance(fault, Busy):
                    self._pace.hold(wait)
                elif isinstance(fault, CutOff):
                    spec = replace(spec, max_tokens=2 * spec.max_tokens)
                elif isinstance(fault, Unusable):
                    spec = replace(spec, with_schema=False)  # a service may fail to enforce one
            except (NoAccess, UnknownModel) as error:
                self._refused[service] = error
                raise

    @contextmanager
    def _admitted(self, backend: Priced, spec: _CallSpec, call: Call) -> Iterator[None]:
        if not backend.paid:
            yield
            return
        worst = Usage(input=round(INPUT_MARGIN * (spec.split.system + spec.split.input)), output=spec.max_tokens)
        amount = charge(backend.price(worst), worst)
        while not self._budget.reserve(self._account, amount):
            call.sleep(CANCEL_POLL_SECONDS)
        try:
            while wait := self._pace.admit():
                call.sleep(wait)
            if refusal := self._refused.get((backend.name, backend.model)):
                raise type(refusal)(str(refusal))
            yield
        finally:
            self._budget.settle(self._account, amount, self._ledger.charged())

    def _try(self, backend: Priced, spec: _CallSpec, call: Call, attempt: Callable[[_CallSpec, Call], str]) -> Entry:
        started = call.sent_at = time.monotonic()

        def record(text: str | None, fault: str | None) -> Entry:
            entry = Entry(
                task=spec.task,
                turn=spec.turn,
                role=spec.role,
                backend=backend.name,
                model=backend.model,
                request=spec.digest,
                paid=backend.paid,
                seconds=round(time.monotonic() - started, 3),
                usage=call.usage,
                cost_usd=backend.price(call.usage) if call.cost_usd is None else call.cost_usd,
                estimated=call.estimated,
                split=call.split or replace(spec.split, output=text_tokens(text or "")),
                notes=tuple(call.notes),
                fault=fault,
                text=text,
            )
            self._ledger.add(entry)
            return entry

        try:
            text = attempt(spec, call)
            if not text.strip():
                raise Unusable("the answer was empty")
        except (Fault, Stopped, InputError, TaskError) as error:
            if backend.paid and _may_have_unreported_usage(backend, call, error):
                call.usage, call.estimated = _worst_case_usage(spec, call, error, time.monotonic() - started), True
            if call.usage.total:
                record(None, quoted(error))
            raise
        # A local server's "key" may be an ordinary word, which must stay in a script.
        return record(without_keys(text, shortest=20), None)


def _may_have_unreported_usage(backend: Priced, call: Call, error: Exception) -> bool:
    """Whether a failed try may have cost more than the service has said."""
    if call.usage.total:
        return call.estimated
    cancelled = isinstance(error, Stopped) and error.reason == "cancel"
    return not backend.local and (cancelled or isinstance(error, Dropped | Stalled))


def _worst_case_usage(spec: _CallSpec, call: Call, error: Exception, seconds: float) -> Usage:
    """Thinking is billed, but shown in part or not at all. A try that will be repeated must count in full."""
    seen = call.usage if call.usage.total else spec.split.uncached()
    in_full = call.has_output and isinstance(error, Fault)
    bound = spec.max_tokens if in_full else max(seen.output, round(seconds * MAX_TOKENS_PER_SECOND))
    return replace(seen, output=min(bound, spec.max_tokens))
