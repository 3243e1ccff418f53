"""Recorded runs: the model's answers are read back, and the asset is built and checked for real."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict

from ..substrate.documents import Document, read_document
from ..substrate.errors import InputError, Stopped, TaskError
from ..substrate.files import write_file, write_json
from ..substrate.workspace import Workspace
from .backend import Call
from .estimates import TokenSplit, estimate_split, with_thinking
from .handoff import read_answer
from .ledger import Ledger
from .messages import Request, Usage
from .prices import list_price

EXAMPLES = Path(__file__).parents[2] / "examples"


@dataclass(frozen=True)
class Example:
    name: str
    prompt: str
    folder: Path

    @property
    def model(self) -> Path | None:
        """The mesh file, if it is a recording of `articulate`."""
        return next(self.folder.glob("*.glb"), None)


class _Recording(Document):
    model_config = ConfigDict(extra="ignore")

    version: Literal[1] = 1
    prompt: str
    tokens: dict[str, TokenSplit] = {}


def _example(folder: Path) -> Example:
    return Example(folder.name, read_document(folder / "example.json", _Recording).prompt, folder)


def list_examples() -> list[Example]:
    return [_example(path.parent) for path in sorted(EXAMPLES.glob("*/example.json"))]


def find_example(name: str) -> Example:
    """A shipped example by its name, or any recording by its folder's absolute path."""
    if Path(name).is_absolute() and Path(name).is_dir():
        return _example(Path(name))
    examples = {example.name: example for example in list_examples()}
    if name not in examples:
        raise InputError(f"There is no example {name!r}. The examples: {', '.join(examples) or 'none'}")
    return examples[name]


def record_example(workspace: Workspace, prompt: str, folder: Path, **details: Any) -> None:
    """Keep a run's answers, unedited, and their token estimates. `details` go into example.json as they are."""
    entries = [entry for entry in Ledger(workspace).entries if entry.text is not None and entry.role != "image"]
    latest = {f"{entry.task}.{entry.turn}": entry for entry in entries}
    if not latest:
        raise InputError(f"{workspace.root}: no model answers to record")
    for name, entry in latest.items():
        write_file(folder / "answers" / f"{name}.md", entry.text or "")
    for path in (folder / "answers").glob("*.md"):
        if path.stem not in latest:
            path.unlink()
    tokens = {name: asdict(latest[name].split) for name in sorted(latest)}
    write_json(folder / "example.json", {"version": 1, "prompt": prompt, **details, "tokens": tokens})


class ReplayBackend:
    name = "replay"
    paid = False
    local = True

    def __init__(self, example: Example, workspace: Workspace) -> None:
        self.model = f"recording of {example.name}"
        self._example = example
        self._tokens = read_document(example.folder / "example.json", _Recording).tokens
        # A conversation about a part doesn't quote the prompt; the one that the run began with does.
        self._same_prompt = any(entry.model == self.model for entry in Ledger(workspace).entries)

    def price(self, usage: Usage) -> float | None:
        return list_price(usage)

    def complete(self, request: Request, call: Call) -> str:
        example = self._example
        forms = (example.prompt.strip(), json.dumps(example.prompt.strip(), ensure_ascii=False))
        if not (self._same_prompt or any(form in request.messages[0].text for form in forms)):
            raise InputError(f"The example {example.name} is a recording of another prompt, and answers only that one.")
        self._same_prompt = True
        text = read_answer(example.folder / "answers" / f"{request.name}.md")
        if not text.strip() and request.turn > 1:
            # The engine may find a fault sooner than when this was recorded. The recorded fix round then deals with it.
            raise TaskError(f"The example {example.name} has no recorded answer for {request.name}.")
        if not text.strip():
            raise Stopped(
                "backend",
                f"The example {example.name} has no recorded answer for {request.name}: this run has left the "
                "recorded one. Resume with --backend to go on with a model.",
            )
        call.split = self._tokens.get(request.name) or estimate_split(request, text)
        call.usage, call.estimated = with_thinking(call.split.uncached()), True
        return text
