"""The triangle budget that the user asked for, and each part's share of it."""

import re

from ..asset.design import Design, Part
from .state import State

MIN_TRIANGLES = 12
_IN_A_PROMPT = re.compile(
    r"(?<![\w.,])(\d{1,3}(?:[, ]\d{3})+|\d+(?:\.\d+)?) ?(k?)[ -](?:triangles?|tris?|polygons|polys?)\b", re.IGNORECASE
)
_LEAST_IN_A_PROMPT = 100  # "a sign with 20 triangles" is no budget


def asked_budget(state: State, design: Design) -> int | None:
    """That of the latest change that names one; or else `--triangles`, the design's, or the prompt's."""
    changed = (budget_in(change) for change in state.changes[::-1])
    designed = design.most_triangles or design.triangles
    return next(filter(None, (*changed, state.triangles, designed, budget_in(state.prompt))), None)


def budget_in(text: str) -> int | None:
    counts = [float(re.sub("[, ]", "", digits)) * (1000 if k else 1) for digits, k in _IN_A_PROMPT.findall(text)]
    return next((round(count) for count in counts[::-1] if count >= _LEAST_IN_A_PROMPT), None)


def share_of(budget: int, design: Design, part: Part) -> int:
    """For one copy, in proportion to the part's size."""
    whole = sum(sum(other.world_extents) * len(other.instance_names) for other in design.parts)
    return max(MIN_TRIANGLES, int(budget * sum(part.world_extents) / (whole or 1) / 10) * 10)
