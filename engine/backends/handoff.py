"""Requests and answers as files, for people with a coding agent or a chat window but no API key."""

import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ..substrate.documents import Document, read_bytes, read_document
from ..substrate.errors import InputError, Stopped
from ..substrate.files import write_file, write_json
from ..substrate.workspace import Workspace
from .backend import Call
from .estimates import estimate_split, with_thinking
from .messages import Request, Role, Usage
from .prices import list_price

README = Path(__file__).with_name("handoff_readme.md")


@dataclass(frozen=True)
class PendingRequest:
    role: Role
    request: Path
    answer: Path


class _Ticket(Document):
    version: Literal[1] = 1
    role: Role
    digest: str
    waiting: bool


def read_answer(path: Path) -> str:
    """An answer as editors save it; empty if there is none yet."""
    if not path.is_file():
        return ""
    try:
        return read_bytes(path).decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None


def pending_requests(workspace: Workspace) -> list[PendingRequest]:
    """The requests that the last run stopped for and that have no answer yet."""
    pending = []
    for name, ticket in _tickets(workspace).items():
        answer = workspace.path("handoff", name, "answer.md")
        if ticket.waiting and not read_answer(answer).strip():
            pending.append(PendingRequest(ticket.role, workspace.path("handoff", name, "request.md"), answer))
    return pending


def _tickets(workspace: Workspace) -> dict[str, _Ticket]:
    names = sorted(path.parent.name for path in workspace.path("handoff").glob("*/ticket.json"))
    return {name: read_document(workspace.path("handoff", name, "ticket.json"), _Ticket) for name in names}


def withdraw_requests(workspace: Workspace, role: Role) -> None:
    """A run asks again for all that it still needs; what it doesn't ask for, nobody should be told to answer."""
    for name, ticket in _tickets(workspace).items():
        if ticket.waiting and ticket.role == role:
            write_json(workspace.path("handoff", name, "ticket.json"), ticket.model_dump() | {"waiting": False})


class HandoffBackend:
    name = "handoff"
    paid = False
    local = True

    def __init__(self, workspace: Workspace, model: str | None) -> None:
        self.model = model or "handoff"
        self._workspace = workspace

    def price(self, usage: Usage) -> float | None:
        return list_price(usage)

    def complete(self, request: Request, call: Call) -> str:
        key = request.digest()
        ticket, answer = self._file(request, "ticket.json"), self._file(request, "answer.md")
        if ticket.is_file() and read_document(ticket, _Ticket).digest == key:
            if (text := read_answer(answer)).strip():
                call.usage, call.estimated = with_thinking(estimate_split(request, text).uncached()), True
                return text
        elif answer.is_file():
            answer.replace(self._file(request, f"outdated-answer-{time.time_ns()}.md"))
        self._write(request)
        write_json(ticket, _Ticket(role=request.role, digest=key, waiting=True).model_dump())
        raise Stopped("handoff", f"Waiting for answers: see {self._workspace.path('handoff', 'README.md')}")

    def _file(self, request: Request, name: str) -> Path:
        return self._workspace.path("handoff", request.name, name)

    def _write(self, request: Request) -> None:
        for earlier in self._workspace.path("handoff", request.name).glob("image_*"):
            earlier.unlink()
        form = f"exactly one fenced code block that opens with ```{request.answer_form}"
        sections = [
            f"# Request {request.name}, for {'the judge' if request.role == 'judge' else 'an agent'}",
            "This file and the images beside it are all that you need. Follow the instructions, and reply to the last "
            f"message of the conversation. Write your reply to `answer.md` in this file's folder: plain text, {form}.",
            _section("instructions", request.system),
        ]
        count = 0
        for message in request.messages:
            links = []
            for image in message.images:
                count += 1
                name = f"image_{count:02}{image.suffix}"
                write_file(self._file(request, name), image.read_bytes())
                links.append(f"![image {count}]({name})\n")
            sections.append(_section(message.role, "".join(links) + ("\n" if links else "") + message.text))
        look = f"Open and look at all {count} images first. " if count else ""
        sections.append(f"{look}Now write your reply to `answer.md` beside this file, as UTF-8, with {form}.")
        write_file(self._file(request, "request.md"), "\n\n".join(sections) + "\n")
        write_file(self._workspace.path("handoff", "README.md"), README.read_bytes())


def _section(tag: str, text: str) -> str:
    # A prompt that holds one of our tags can't end its own section.
    inert = re.sub(r"<(?=/?(instructions|user|assistant)>)", "&lt;", text.strip())
    return f"<{tag}>\n\n{inert}\n\n</{tag}>"
