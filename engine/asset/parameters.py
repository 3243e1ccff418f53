"""What a design leaves to its user: a number in a range, a count, a switch or one of some options."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from ..substrate.documents import Document
from .design import Choice, Value

MAX_PARAMETERS = 64
MAX_OPTIONS = 64
MIN_STEPS = 100
_SWITCH_WORDS = {
    **dict.fromkeys(("true", "yes", "on", "1"), True),
    **dict.fromkeys(("false", "no", "off", "0"), False),
}

Number = Annotated[float, Field(ge=-1e9, le=1e9)]
Setting = dict[str, Choice]  # a value for each parameter


def spelled(value: Value) -> str:
    """As it is typed after --set, and as the key of a case."""
    if isinstance(value, tuple):
        return f"({', '.join(map(spelled, value))})"
    return str(value).lower() if isinstance(value, bool) else f"{value:.6g}" if isinstance(value, float) else str(value)


def setting_text(values: Mapping[str, Value]) -> str:
    return ", ".join(f"{name} = {spelled(value)}" for name, value in values.items())


class Parameter(Document):
    value: Choice
    default: Choice | None = None  # what the value was before it was first changed
    range: tuple[Number, Number] | None = None
    options: tuple[Choice, ...] | None = Field(None, min_length=1, max_length=MAX_OPTIONS)
    type: Literal["number", "integer", "boolean"] = "number"
    label: str = Field("", max_length=200)
    unit: str = Field("", max_length=20)

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if (self.range is None) == (self.choices is None):
            raise ValueError("give either a range or options, or else a value of true or false")
        if self.range and self.range[0] > self.range[1]:
            raise ValueError("range must be [lower, upper]")
        self.accept(self.value)
        return self

    @property
    def choices(self) -> Sequence[Choice] | None:
        return self.options or ((False, True) if isinstance(self.value, bool) else None)

    @property
    def allowed(self) -> str:
        if self.range:
            return f"{spelled(self.range[0])} to {spelled(self.range[1])} {self.unit}".strip()
        return " | ".join(map(spelled, self.choices or ()))

    @cached_property
    def decimals(self) -> int:
        """To which drawn values are rounded, so that they read well and variants share parts."""
        lower, upper = self.range or (0, 0)
        return min(9, max(0, -math.floor(math.log10((upper - lower) / MIN_STEPS)))) if upper > lower else 9

    def accept(self, given: Any) -> Choice:
        """The value, or the text of one, in the parameter's own type. Raises ValueError."""
        if self.choices:
            if isinstance(given, str) and given in self.choices:
                return given
            word = spelled(given).strip().casefold()
            if isinstance(self.value, bool):
                word = spelled(_SWITCH_WORDS.get(word, word))
            for choice in self.choices:
                with suppress(ValueError):
                    if spelled(choice).casefold() == word or float(word) == choice:
                        return choice
            raise ValueError(f"{str(given)[:60]!r} is not one of {self.allowed}")
        assert self.range
        try:
            number = float(str(given))
        except ValueError:
            raise ValueError(f"{str(given)[:60]!r} is not a plain number, such as {spelled(self.range[1])}") from None
        if not self.range[0] <= number <= self.range[1]:
            raise ValueError(f"{number:.10g} is outside the range {self.allowed}")
        if self.type == "integer" and not number.is_integer():
            raise ValueError(f"{number:.10g} is not a whole number")
        return int(number) if self.type == "integer" else number

    def at(self, share: float) -> Choice:
        """The value at this share of the way through the range or the options. Each is equally likely."""
        if self.range and self.type != "integer":
            lower, upper = self.range
            return min(max(round(lower + share * (upper - lower), self.decimals), lower), upper)
        assert self.choices or self.range
        levels = self.choices or range(math.ceil(self.range[0]), math.floor(self.range[1]) + 1)  # type: ignore[index]
        return levels[min(int(share * len(levels)), len(levels) - 1)]

    def between(self, start: Choice, end: Choice, share: float) -> Choice:
        """An option has nothing between it and another."""
        if share == 1 or not self.range:
            return end if share == 1 else start
        value = float(start) + share * (float(end) - float(start))
        if self.type == "integer":
            return round(value)
        return min(max(round(value, self.decimals), self.range[0]), self.range[1])
