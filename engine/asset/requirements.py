"""What the request demands of an asset, as the design lists it."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ..substrate.documents import Document

SLACK = 0.05  # a value is met within this share of itself

Measure = Literal[
    "size_x", "size_y", "size_z", "min_x", "min_y", "min_z", "max_x", "max_y", "max_z",
    "reach", "tilt", "stability", "travel", "count", "mass", "triangles",
]  # fmt: skip
Sentence = Annotated[str, Field(min_length=1, max_length=1000)]


class Requirement(Document):
    """Code measures one that has a `measure`, and the judge answers any other with yes or no."""

    text: Sentence
    measure: Measure | None = None
    part: str | None = None  # with all its copies, or one copy; the whole asset if none
    joint: str | None = None
    pose: dict[str, float | Literal["lower", "upper"]] = {}
    value: float | None = None
    range: tuple[float | None, float | None] | None = None

    @model_validator(mode="after")
    def _says_what_to_meet(self) -> Self:
        if self.measure and (self.value is None) == (self.range is None):
            raise ValueError("a requirement with a measure needs either value or range")
        if self.measure == "travel" and not self.joint:
            raise ValueError("the measure travel needs a joint")
        if self.measure == "count" and not self.part:
            raise ValueError("the measure count needs a part")
        if self.allowed[0] > self.allowed[1]:
            raise ValueError("range must be [lower, upper]")
        return self

    @property
    def allowed(self) -> tuple[float, float]:
        if self.value is not None:
            slack = 0 if self.measure == "count" else SLACK * abs(self.value)
            return self.value - slack, self.value + slack
        lower, upper = self.range or (None, None)
        return -math.inf if lower is None else lower, math.inf if upper is None else upper
