"""A finding about boxes and joints. Boxes are not solids, so only what is certain is an error."""

from collections.abc import Sequence
from typing import Any

from ...asset.design import Joint
from ...asset.finding import Finding


def design_finding(
    certain: bool, parts: Sequence[str], message: str, joint: Joint | None = None, **fields: Any
) -> Finding:
    fields = {"code": "design", "agent": "joints" if joint else "build", "joint": joint and joint.name, **fields}
    return Finding(severity="error" if certain else "warning", parts=tuple(parts), message=message, **fields)
