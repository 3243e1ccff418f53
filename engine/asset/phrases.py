"""Numbers as messages and briefings spell them."""

import math
from collections.abc import Iterable

import numpy as np

from ..geometry.arrays import Array
from .design import Joint


def number(value: float) -> str:
    return f"{round(float(value), 5) + 0.0:.5f}".rstrip("0").rstrip(".")


def millimetres(metres: float) -> str:
    return f"{number(round(metres * 1000, 1 if abs(metres) >= 0.001 else 2))} mm"


def vector(values: Iterable[float]) -> str:
    return f"({', '.join(map(number, values))})"


def direction(axis: Array) -> str:
    main = int(np.argmax(np.abs(axis)))
    return f"{'+' if axis[main] > 0 else '-'}{'XYZ'[main]}" if abs(axis[main]) > 1 - 1e-8 else vector(axis)


def spans(bounds: Array, axes: Iterable[int] = range(3)) -> str:
    return ", ".join(f"{'xyz'[axis]} {number(bounds[0][axis])}..{number(bounds[1][axis])}" for axis in axes)


def joint_value(joint: Joint, value: float) -> str:
    if joint.type == "prismatic":
        return f"{number(round(value, 4))} m"
    return f"{number(round(value, 3))} rad ({math.degrees(value):z.0f} degrees)"


def interval(lower: float, upper: float) -> str:
    return f"[{number(round(lower, 4))}, {number(round(upper, 4))}]"


def counted(count: int, noun: str) -> str:
    return f"{count or 'no'} {noun}{'' if count == 1 else 's'}"


def listing(names: Iterable[str], most: int = 4) -> str:
    unique = list(dict.fromkeys(names))
    return ", ".join(unique[:most]) + (f" and {len(unique) - most} more" if len(unique) > most else "")
