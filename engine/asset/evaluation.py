"""From a design as it is written to one of plain numbers, which is all that the rest of the engine reads.

The walk follows the types of `Design`, so any numeric field takes an expression with no code of its own.
"""

import math
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import product
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel

from ..substrate.errors import InputError
from .design import MAX_INSTANCES, Design, Part, Placement, Point, Value
from .expressions import ExpressionError, checked, evaluate, names_in
from .optional_parts import without_absent
from .parameters import spelled

MAX_WORK = 1_000_000  # characters of expressions, those of a repeated copy counted each time
MAX_DEPTH = 20
MAX_CANDIDATES = 5 * MAX_INSTANCES  # copies, before `when` leaves some out
INDICES = "ijk"

Data = dict[str, Any]
Names = Mapping[str, Value]


def is_choice(raw: Any) -> bool:
    return isinstance(raw, dict) and isinstance(raw.get("by"), str) and isinstance(raw.get("cases"), dict)


@cache
def _kinds(annotation: Any) -> tuple[Any, ...]:
    """The alternatives of a type."""
    if get_origin(annotation) is Annotated:
        return _kinds(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return tuple(kind for argument in get_args(annotation) for kind in _kinds(argument))
    return (annotation,)


@cache
def _inside(annotation: Any, key: str | None = None) -> Any:
    """The type of a list's entries, or of what a key holds. `object` if there is no such thing."""
    for kind in _kinds(annotation):
        if key is None and get_origin(kind) in (tuple, list):
            return get_args(kind)[0]
        if key is not None and get_origin(kind) is dict:
            return get_args(kind)[1]
        if isinstance(kind, type) and issubclass(kind, BaseModel) and key in kind.model_fields:
            return kind.model_fields[key].annotation
    return object


@cache
def _takes_expression(annotation: Any) -> bool:
    kinds = _kinds(annotation)
    numeric = any(kind in (float, int, bool) for kind in kinds)
    return str not in kinds and (numeric or (annotation is not object and _takes_expression(_inside(annotation))))


def _is_keyword(text: str, annotation: Any) -> bool:
    return any(get_origin(kind) is Literal and text in get_args(kind) for kind in _kinds(annotation))


class Evaluation:
    """Collects faults and goes on, so that all of them can be fixed at once."""

    def __init__(self, source: str) -> None:
        self.faults: list[str] = []
        self.used: set[str] = set()
        self.undefined: set[str] = set()  # dimensions whose own fault has been told
        self._source = source
        self._work = self._candidates = 0

    def fault(self, where: str, message: str) -> None:
        self.faults.append(f"{self._source}: {where.lstrip('.')}: {message}")

    def expression(self, text: str, names: Names, where: str) -> Value | None:
        self._work += len(text)
        if self._work > MAX_WORK:
            raise InputError(f"{self._source}: more than the limit of {MAX_WORK:,} characters of expressions")
        self.used |= names_in(text)
        try:
            return evaluate(text, names)
        except ExpressionError as error:
            if self.undefined.isdisjoint(names_in(text)):
                self.fault(where, f"{text[:80]!r}: {error}")
            return None

    def dimension(self, raw: Any, names: Names, where: str) -> Value | None:
        before, value = len(self.faults), self.value(raw, float | Point, names, where)
        try:
            return checked(value)
        except ExpressionError as error:
            if len(self.faults) == before and not self.undefined:
                self.fault(where, str(error))
            return None

    def value(self, raw: Any, annotation: Any, names: Names, where: str) -> Any:
        if isinstance(raw, str):
            is_expression = _takes_expression(annotation) and not _is_keyword(raw, annotation)
            return self.expression(raw, names, where) if is_expression else raw
        if not isinstance(raw, list | tuple | dict):
            return raw
        if where.count(".") + where.count("[") > MAX_DEPTH:
            return self.fault(where[:80], "nested too deeply")
        if not isinstance(raw, dict):
            entries = ((entry, f"{where}[{_label(entry, index)}]") for index, entry in enumerate(raw))
            kind = _inside(annotation)
            return [self.value(_bare(one), kind, names, at) for one, at in entries if self._holds(one, names, at)]
        if is_choice(raw):
            return self.value(self.chosen(raw, names, where), annotation, names, f"{where}.cases")
        if annotation is Part:
            return self._part(raw, names, where)
        return {key: self.value(one, _inside(annotation, key), names, f"{where}.{key}") for key, one in raw.items()}

    def chosen(self, choice: Data, names: Names, where: str) -> Any:
        """The case that applies, with any fields that stand beside `cases`."""
        if (key := self.expression(choice["by"], names, f"{where}.by")) is None:
            return None
        cases, shared = choice["cases"], {name: one for name, one in choice.items() if name not in ("by", "cases")}
        if spelled(key) not in cases and "else" not in cases:
            return self.fault(f"{where}.cases", f"there is no case {spelled(key)!r}, and no 'else'")
        case = cases.get(spelled(key), cases.get("else"))
        return case | shared if isinstance(case, dict) else case

    def _holds(self, entry: Any, names: Names, where: str) -> bool:
        return not isinstance(entry, dict) or bool(self.value(entry.get("when", True), bool, names, f"{where}.when"))

    def _part(self, raw: Data, names: Names, where: str) -> Data:
        plain = {key: one for key, one in raw.items() if key not in ("box", "instances")}
        part = {key: self.value(one, _inside(Part, key), names, f"{where}.{key}") for key, one in plain.items()}
        if "box" in raw:
            if "world_xyz" in raw or "world_extents" in raw:
                self.fault(where, "give either box, or world_xyz and world_extents")
            part |= self._box(raw["box"], names, f"{where}.box")
        if written := raw.get("instances"):
            part["instances"] = list(self._copies(str(raw.get("name")), written, names, f"{where}.instances"))
        return part

    def _box(self, raw: Any, names: Names, where: str) -> Data:
        before = len(self.faults)
        try:
            first, second = self.value(raw, tuple[Point, Point], names, where)
            (x, y, z) = zip(first, second, strict=True)
            centre, extents = zip(*(((a + b) / 2, abs(b - a)) for a, b in (x, y, z)), strict=True)
            return {"world_xyz": checked(centre), "world_extents": checked(extents)}
        except (TypeError, ValueError):
            if len(self.faults) == before and not self.undefined:
                self.fault(where, "expected two opposite corners, [[x0, y0, z0], [x1, y1, z1]]")
            return {}

    def _copies(self, part: str, written: Any, names: Names, where: str) -> Iterator[Any]:
        written = self.chosen(written, names, where) if is_choice(written) else written
        made = 0
        for number, entry in enumerate(written if isinstance(written, list | tuple) else [written]):
            at = where if entry is written else f"{where}[{number}]"
            if not isinstance(entry, dict):
                yield entry
                continue
            fields, first = {key: one for key, one in entry.items() if key not in ("count", "chain", "when")}, made
            for indices in self._indices(entry, names, at):
                local = {**names, **indices} if indices else names
                if self._holds(entry, local, at):
                    copy = self.value(fields, Placement, local, at)
                    chained = made > first and self.value(entry.get("chain"), bool, local, f"{at}.chain")
                    yield copy | {"parent": f"{part}_{made - 1}"} if chained and copy is not None else copy
                    made += 1

    def _indices(self, entry: Data, names: Names, where: str) -> Iterator[dict[str, int]]:
        """`i` runs fastest."""
        before = len(self.faults)
        count = self.value(entry.get("count", []), int | tuple[int, ...], names, f"{where}.count")
        counts = count if isinstance(count, list | tuple) else [count]
        if len(counts) > len(INDICES) or not all(isinstance(n, int | float) and n >= 0 and n % 1 == 0 for n in counts):
            if len(self.faults) == before and not self.undefined:
                self.fault(f"{where}.count", f"expected a whole number, or up to three, not {str(count)[:60]}")
            return
        self._candidates += math.prod(counts)
        if max((self._candidates, *counts)) > MAX_CANDIDATES:
            raise InputError(f"{self._source}: {where.lstrip('.')}: more than the limit of {MAX_INSTANCES} instances")
        for backwards in product(*(range(int(n)) for n in reversed(counts))):
            yield dict(zip(INDICES, reversed(backwards), strict=False))

    def design(self, written: Data, names: Names) -> Data:
        """All but the parameters, dimensions and constraints."""
        rest = {key: one for key, one in written.items() if key not in ("parameters", "dimensions", "constraints")}
        data = self.value(rest, Design, names, "")
        return data if self.faults else without_absent(written, data)


def _bare(entry: Any) -> Any:
    return {key: one for key, one in entry.items() if key != "when"} if isinstance(entry, dict) else entry


def _label(entry: Any, index: int) -> str | int:
    return entry["name"][:60] if isinstance(entry, dict) and isinstance(entry.get("name"), str) else index
