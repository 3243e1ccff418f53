"""Reading the arguments of kit calls: forgiving where the meaning is plain, otherwise saying how to fix the call."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Point = Sequence[float] | Array
Points = Iterable[Point]
Direction = str | Point
Outline = list[tuple[float, ...]]

TINY = 1e-9
MAX_COPIES = 2000


class KitError(ValueError):
    """A call that can't work. The message says how to fix it."""


def _floats(value: Any) -> Array:
    """Empty unless the value is all finite numbers."""
    try:
        array = np.array(list(value) if isinstance(value, Iterable) else value, dtype=float)
    except (TypeError, ValueError):
        return np.empty(0)
    return array if np.isfinite(array).all() else np.empty(0)


def number(value: Any, name: str) -> float:
    array = _floats(value)
    if array.shape != ():
        raise KitError(f"{name} must be one number, not {value!r:.80}")
    return float(array)


def positive(value: Any, name: str) -> float:
    if (result := number(value, name)) <= TINY:
        raise KitError(f"{name} must be greater than 0, not {result:g}")
    return result


def whole(value: Any, name: str, least: int = 1) -> int:
    if not least <= (result := round(number(value, name))) <= MAX_COPIES:
        raise KitError(f"{name} must be a whole number from {least} to {MAX_COPIES}, not {value!r}")
    return result


def each(value: Any, count: int, name: str) -> Array:
    """One number for all, or `count` numbers."""
    array = _floats(value)
    if array.shape not in ((), (count,)):
        raise KitError(f"{name} must be one number or a list of {count}, not {value!r:.80}")
    return np.broadcast_to(array, count).copy()


def point(value: Any, name: str, size: int = 3) -> Array:
    array = _floats(value)
    if array.shape != (size,):
        form = "(x, y, z)" if size == 3 else "(u, v), the two coordinates of its plane"
        raise KitError(f"{name} must be {form}, not {value!r:.80}")
    return array


def point_list(value: Any, name: str, sizes: tuple[int, ...] = (2, 3), least: int = 2) -> Array:
    array = _floats(value)
    if array.ndim != 2 or array.shape[1] not in sizes or len(array) < least:
        form = " or ".join("(x, y, z)" if size == 3 else "(u, v)" for size in sizes)
        raise KitError(f"{name} must be a list of {least} or more {form} points, not {value!r:.80}")
    return array


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.maximum(np.sqrt(np.einsum("...i,...i", vectors, vectors)), 1e-30)[..., None])


def rolled(array: Array, shift: int, axis: int = 0) -> Array:
    """np.roll, without the overhead that dominates on small arrays."""
    return array.take(np.arange(-shift, array.shape[axis] - shift), axis, mode="wrap")


def direction(value: Any, name: str) -> Array:
    if isinstance(value, str):
        letter = value.lower().strip("+- ")
        if letter in ("x", "y", "z"):
            return np.asarray(np.eye(3)["xyz".index(letter)] * (-1.0 if "-" in value else 1.0))
    elif (vector := _floats(value)).shape == (3,) and np.linalg.norm(vector) > TINY:
        return unit(vector)
    raise KitError(f'{name} must be "x", "y", "z", "-x", "-y", "-z" or a non-zero vector, not {value!r:.80}')


def box_side(value: Any, name: str) -> tuple[int, int]:
    """The index of a world axis, and 1 or -1."""
    vector = direction(value, name)
    index = int(np.abs(vector).argmax())
    if abs(vector[index]) < 1 - 1e-6:
        raise KitError(f'{name} must be along a world axis, such as "-y": build it square, then .rotate() it')
    return index, round(vector[index])


def corners(a: Any, b: Any, name: str, size: int = 3) -> tuple[Array, Array]:
    low, high = np.sort([point(a, f"{name}: corner a", size), point(b, f"{name}: corner b", size)], axis=0)
    if (high - low).min() <= TINY:
        flat = ("xyz" if size == 3 else "uv")[int((high - low).argmin())]
        raise KitError(f"{name}: a and b are opposite corners and must differ in every coordinate, but share {flat}")
    return low, high


def span(a: Any, b: Any, name: str) -> tuple[Array, Array, float]:
    """Start, direction and length."""
    start, end = point(a, f"{name}: a"), point(b, f"{name}: b")
    if (length := float(np.linalg.norm(end - start))) <= TINY:
        raise KitError(f"{name}: a and b are the two ends of its axis and must differ")
    return start, (end - start) / length, length


def plane_axes(plane: Any, name: str) -> Array:
    """Rows: the plane's two axes as named, then the remaining one."""
    letters = str(plane).lower()
    if len(letters) != 2 or len(rest := set("xyz") - set(letters)) != 1:
        raise KitError(f'{name}: plane must be "xy", "xz" or "yz", not {plane!r:.80}')
    return np.eye(3)[["xyz".index(letter) for letter in (*letters, *rest)]]


def axes_across(along: Array) -> Array:
    """Rows u, v, along: u and v are as near as can be to the world plane that `along` leaves most squarely."""
    first, second = np.delete(np.eye(3), np.abs(along).argmax(), axis=0)
    u = unit(first - along * (first @ along))
    return np.array([u, unit(second - along * (second @ along) - u * (second @ u)), along])


def choice(value: Any, name: str, *options: str) -> str:
    if str(value).lower() not in options:
        raise KitError(f"{name} must be {' or '.join(map(repr, options))}, not {value!r:.80}")
    return str(value).lower()
