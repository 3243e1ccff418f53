"""Numbers as messages and briefings spell them."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from ..geometry.arrays import Array
from .design import Joint


def number(value: float) -> str:
    return f"{round(float(value), 5) + 0.0:.5f}".rstrip("0").rstrip(".")


def millimetres(metres: float) -> str:
    return f"{number(round(metres * 1000, 1 if abs(metres) >= 0.001 else 2))} mm"


def kilograms(mass: float) -> str:
    return f"{mass:,.0f} kg" if mass >= 100 else f"{mass:.3g} kg"


def vector(values: Iterable[float]) -> str:
    return f"({', '.join(map(number, values))})"


def direction(axis: Array) -> str:
    main = int(np.argmax(np.abs(axis)))
    return f"{'+' if axis[main] > 0 else '-'}{'XYZ'[main]}" if abs(axis[main]) > 1 - 1e-8 else vector(axis)


def spans(bounds: Array, axes: Iterable[int] = range(3)) -> str:
    return ", ".join(f"{'xyz'[axis]} {number(bounds[0][axis])}..{number(bounds[1][axis])}" for axis in axes)


def joint_value(joint: Joint, value: float) -> str:
    if joint.slides:
        return f"{number(round(value, 4))} m"
    return f"{number(round(value, 3))} rad ({math.degrees(value):z.0f} degrees)"


def counted(count: int, noun: str) -> str:
    return f"{count or 'no'} {noun}{'' if count == 1 else 's'}"


def place(point: Iterable[float]) -> str:
    return "(" + ", ".join(f"{round(float(value) * 1000, 1) + 0.0:g}" for value in point) + ") mm"


def literal(values: Iterable[float]) -> str:
    """As it would be written in the design."""
    return "[" + ", ".join(f"{round(float(value), 4) + 0.0:g}" for value in values) + "]"


def pose_text(joints: Mapping[str, Joint], pose: Mapping[str, float]) -> str:
    return listing(f"{name} at {joint_value(joints[name], value)}" for name, value in pose.items())


def interval(lower: float, upper: float) -> str:
    return literal((lower, upper))


def listing(names: Iterable[str], most: int = 5) -> str:
    unique = list(dict.fromkeys(names))
    if len(unique) > most + 1:
        unique[most:] = [f"{len(unique) - most} more"]
    return " and ".join(filter(None, (", ".join(unique[:-1]), *unique[-1:])))
