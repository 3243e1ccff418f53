"""What is asked of a model, and what comes back."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ..substrate.files import digest
from ..substrate.images import pixel_digest

Role = Literal["agent", "judge"]
AnswerForm = Literal["python", "json"]


@dataclass(frozen=True)
class Message:
    role: Literal["user", "assistant"]
    text: str
    images: tuple[Path, ...] = ()


@dataclass(frozen=True)
class Request:
    task: str
    turn: int
    role: Role
    system: str
    messages: tuple[Message, ...]
    answer_form: AnswerForm
    max_tokens: int = 16000
    effort: Literal["low", "medium", "high"] = "low"
    schema: dict[str, Any] | None = None  # of the JSON answer, for services that can enforce one

    @property
    def name(self) -> str:
        return f"{self.task}.{self.turn}"

    def digest(self) -> str:
        """Leaves out the system text, so that a new release's wording doesn't void answers that were paid for."""
        conversation = [(m.role, m.text, [pixel_digest(image) for image in m.images]) for m in self.messages]
        return digest(self.name, self.answer_form, conversation)


@dataclass(frozen=True)
class Usage:
    """Token counts. `input` leaves out what was read from or written to the provider's cache."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input + other.input,
            self.output + other.output,
            self.cache_read + other.cache_read,
            self.cache_write + other.cache_write,
        )

    @property
    def total(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write


@dataclass(frozen=True)
class Answer:
    text: str
    usage: Usage
    cost_usd: float | None
    estimated: bool
