"""Numbers and names as findings give them."""

import math
from collections.abc import Iterable, Mapping

from ...asset.design import Joint
from ...collision.penetration import Penetration

MAX_NAMES = 6


def millimetres(metres: float) -> str:
    value = abs(metres) * 1000
    return f"{value:.{0 if value >= 100 else 1 if value >= 1 else 2}f} mm"


def place(point: Iterable[float]) -> str:
    return "(" + ", ".join(f"{round(float(value) * 1000, 1) + 0.0:g}" for value in point) + ") mm"


def vector(values: Iterable[float]) -> str:
    """As it would be written in the design."""
    return "[" + ", ".join(f"{round(float(value), 4) + 0.0:g}" for value in values) + "]"


def amount(joint: Joint, value: float) -> str:
    if joint.type == "prismatic":
        return f"{round(value, 4) + 0.0:g} m"
    return f"{round(value, 3) + 0.0:g} rad ({round(math.degrees(value))}°)"


def pose_text(joints: Mapping[str, Joint], pose: Mapping[str, float]) -> str:
    return listed(f"{name} at {amount(joints[name], value)}" for name, value in pose.items())


def listed(names: Iterable[str]) -> str:
    unique = list(dict.fromkeys(names))
    if len(unique) > MAX_NAMES:
        unique[MAX_NAMES - 1 :] = [f"{len(unique) - MAX_NAMES + 1} more"]
    return " and ".join(filter(None, (", ".join(unique[:-1]), unique[-1])))


def intrusion(found: Penetration) -> str:
    if found.through:
        return f"{found.mover} passes right through {found.obstacle}"
    return f"{found.mover} is {millimetres(found.depth)} deep in {found.obstacle}"
