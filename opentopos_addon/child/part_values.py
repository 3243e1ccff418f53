"""The `p` of a part script: the design's parameters and dimensions, and a record of which of them it read."""

import difflib
from typing import Any


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def recording(values: dict[str, Any]) -> tuple[object, set[str]]:
    """The values stay out of the object, so that `vars(p)` is no way round the record."""
    reads: set[str] = set()

    class Values:
        __slots__ = ()

        def __getattr__(self, name: str) -> Any:
            if name.isidentifier() and not name.startswith("__"):
                reads.add(name)  # one that is missing too: `getattr` with a default depends on that
                if name in values:
                    return _frozen(values[name])
            close = difflib.get_close_matches(name, values, n=1)
            hint = f"Did you mean p.{close[0]}?" if close else f"It has: {', '.join(values)}."
            raise AttributeError(f"p has no {name}. {hint}")

        __getitem__ = __getattr__

    return Values(), reads
