"""Where a test that passes at one value and fails at another changes its answer."""

from collections.abc import Callable, Iterable


def bisect(is_free: Callable[[float], bool], free: float, blocked: float, precision: float) -> tuple[float, float]:
    """The last free value and the first blocked one, no further apart than `precision`."""
    while abs(blocked - free) > precision and (middle := (free + blocked) / 2) not in (free, blocked):
        free, blocked = (middle, blocked) if is_free(middle) else (free, middle)
    return free, blocked


def free_end(is_free: Callable[[float], bool], values: Iterable[float]) -> tuple[float, float | None]:
    """How far all is free from the first of the values on, and the first of them that is not."""
    free, *others = map(float, values)
    for value in others:
        if not is_free(value):
            return bisect(is_free, free, value, abs(value - free) / 1000)[0], value
        free = value
    return free, None
