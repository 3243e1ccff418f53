"""Token counts where no service gives them."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

from ..substrate.images import image_size
from .messages import Request, Usage

# Prompts and answers are mostly code, JSON and figures, which take more tokens than prose's four bytes each.
BYTES_PER_TOKEN = 3
PIXELS_PER_TOKEN = 750
# The default model always thinks, and thinking is billed as output. An allowance, since no recording holds it.
THINKING_PER_ANSWER_TOKEN = 1


@dataclass(frozen=True)
class TokenSplit:
    """A call's estimated tokens. `system` is the part that a provider can cache across tasks."""

    system: int = 0
    input: int = 0
    output: int = 0

    def uncached(self) -> Usage:
        return Usage(input=self.system + self.input, output=self.output)


def with_thinking(usage: Usage) -> Usage:
    return replace(usage, output=usage.output * (1 + THINKING_PER_ANSWER_TOKEN))


def text_tokens(text: str) -> int:
    return math.ceil(len(text.encode()) / BYTES_PER_TOKEN)


def image_tokens(path: Path) -> int:
    width, height = image_size(path)
    return math.ceil(width * height / PIXELS_PER_TOKEN)


def estimate_split(request: Request, answer: str = "") -> TokenSplit:
    conversation = sum(text_tokens(m.text) + sum(map(image_tokens, m.images)) for m in request.messages)
    return TokenSplit(text_tokens(request.system), conversation, text_tokens(answer))
