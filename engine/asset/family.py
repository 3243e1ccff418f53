"""A design as it is written, which stands for an asset at each setting of its parameters."""

import difflib
import keyword
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any

from pydantic import Field

from ..substrate.documents import Document, all_faults, validate
from ..substrate.errors import InputError
from ..substrate.files import digest
from .design import Design, Name, Part, Value
from .evaluation import Data, Evaluation, is_choice
from .expressions import checked, names_in
from .optional_parts import rows
from .parameters import MAX_PARAMETERS, Parameter, Setting, setting_text


class _Header(Document):
    parameters: dict[Name, Parameter] = Field({}, max_length=MAX_PARAMETERS)
    dimensions: dict[str, Any] = {}
    constraints: tuple[str, ...] = Field((), max_length=200)


def _strings(raw: Any) -> Iterator[str]:
    waiting = [raw]
    while waiting:
        if isinstance(entry := waiting.pop(), str):
            yield entry
        elif isinstance(entry, dict | list | tuple):
            waiting += entry.values() if isinstance(entry, dict) else entry


class Family:
    """A design without parameters is a family of one."""

    def __init__(self, written: Any, source: str = "design.json") -> None:
        header = (
            {k: v for k, v in written.items() if k in _Header.model_fields} if isinstance(written, dict) else written
        )
        self._header = validate(header, _Header, source)
        self.written: Data = written
        self.source = source
        self.parameters = self._header.parameters
        self.values: Setting = {name: one.accept(one.value) for name, one in self.parameters.items()}
        dimensions = self._header.dimensions
        if unusable := [name for name in self.parameters if keyword.iskeyword(name) or name in dimensions]:
            raise InputError(f"{source}: parameters.{unusable[0]}: a dimension or a keyword of Python has this name")
        self._uses = {name: {n for text in _strings(raw) for n in names_in(text)} for name, raw in dimensions.items()}
        try:
            order = TopologicalSorter({name: sorted(uses) for name, uses in self._uses.items()}).static_order()
            self._order = [name for name in order if name in dimensions]
        except CycleError as error:
            raise InputError(f"{source}: dimensions: a cycle: {' -> '.join(error.args[1])}") from None

    @property
    def defaults(self) -> Setting:
        return self.values | {name: one.default for name, one in self.parameters.items() if one.default is not None}

    @cached_property
    def digest(self) -> str:
        """The same at every setting."""
        fixed = {name: one.model_dump(exclude={"value", "default"}) for name, one in self.parameters.items()}
        return digest(self.written | {"parameters": fixed, "version": 1}, self.defaults)

    @property
    def part_names(self) -> list[str]:
        """Those that the present setting leaves out too."""
        return list(dict.fromkeys(part["name"] for part in rows(self.written, "parts") if "name" in part))

    def written_part(self, name: str) -> Data:
        return next((part for part in rows(self.written, "parts") if part.get("name") == name), {})

    def written_joints(self, part: str) -> list[Data]:
        """Its joints and loops."""
        own = re.compile(rf"{part}(_\d+)?")
        links = rows(self.written, "joints") + rows(self.written, "loops")
        return [row for row in links if any(own.fullmatch(str(row.get(end))) for end in ("parent", "child", "a", "b"))]

    def parameters_behind(self, names: Iterable[str]) -> set[str]:
        """The parameters among these names, and those from which the dimensions among them follow."""
        found = set(names)
        for name in reversed(self._order):
            found |= self._uses[name] if name in found else set()
        return found & self.parameters.keys()

    def parameters_in(self, written: Any) -> set[str]:
        return self.parameters_behind(name for text in _strings(written) for name in names_in(text))

    def setting(self, changes: Mapping[str, Any]) -> Setting:
        """The present values with these changes, which may be text. Each must be in its range."""
        values, faults = dict(self.values), []
        spellings = {name.casefold(): name for name in self.parameters} | {name: name for name in self.parameters}
        for given, value in changes.items():
            if (name := spellings.get(given) or spellings.get(given.strip().casefold())) is None:
                close = difflib.get_close_matches(given, self.parameters, n=1)
                known = f"It has: {', '.join(self.parameters) or 'none'}."
                hint = f"Did you mean {close[0]}?" if close else known
                faults.append(f"The design has no parameter {given[:60]!r}. {hint}")
                continue
            try:
                values[name] = self.parameters[name].accept(value)
            except ValueError as error:
                faults.append(f"{name}: {error}.")
        if faults:
            raise all_faults(faults)
        return values

    def with_values(self, values: Setting) -> Data:
        """The design to store. Each changed parameter remembers its default."""
        entries, defaults = dict(self.written.get("parameters", {})), self.defaults
        for name, value in values.items():
            if value != self.values[name]:
                entry = {key: one for key, one in entries[name].items() if key != "default"} | {"value": value}
                entries[name] = entry | ({} if value == defaults[name] else {"default": defaults[name]})
        return self.written | {"parameters": entries} if entries else self.written

    def with_parameter(self, name: str, fields: Data) -> "Family":
        entries = self.written["parameters"]
        return Family(self.written | {"parameters": entries | {name: entries[name] | fields}}, self.source)

    def _names(self, evaluation: Evaluation, values: Setting) -> dict[str, Value]:
        names: dict[str, Value] = dict(values)
        for name in self._order:
            value = evaluation.dimension(self._header.dimensions[name], names, f"dimensions.{name}")
            if value is None:
                evaluation.undefined.add(name)
            else:
                names[name] = value
        return names

    def _broken_constraints(self, evaluation: Evaluation, names: dict[str, Value]) -> Iterator[str]:
        for number, text in enumerate(self._header.constraints):
            if (holds := evaluation.expression(text, names, f"constraints[{number}]")) is not None and not holds:
                involved = {name: value for name, value in names.items() if name in names_in(text)}
                behind = {name: names[name] for name in names if name in self.parameters_behind(involved)}
                yield f"The constraint {text} does not hold with {setting_text(involved | behind)}."

    def allows(self, values: Setting) -> bool:
        """Whether its dimensions can be computed, and meet the constraints."""
        evaluation = Evaluation(self.source)
        return not any(self._broken_constraints(evaluation, self._names(evaluation, values))) and not evaluation.faults

    def _evaluated(self, values: Setting, constrained: bool = True) -> tuple[Data, set[str]]:
        evaluation = Evaluation(self.source)
        names = self._names(evaluation, values)
        if (broken := list(self._broken_constraints(evaluation, names))) and constrained:
            raise all_faults([*evaluation.faults, *broken])
        written = self.written
        if values != self.defaults and (asked := rows(written, "requirements")):
            # A plain number is what the prompt asked for, which another setting means to depart from.
            standing = (None,) if self._may_recount(values) else (None, "count")
            kept = [
                row
                for row in asked
                if row.get("measure") in standing or self.parameters_in([row.get("value"), row.get("range")])
            ]
            written = written | {"requirements": kept}
        data = evaluation.design(written, names)
        if evaluation.faults:
            raise all_faults(evaluation.faults)
        dimensions = {name: names[name] for name in self._header.dimensions}
        return data | {"parameters": values, "dimensions": dimensions}, evaluation.used

    def _may_recount(self, values: Setting) -> bool:
        """Whether a parameter that has left its default decides which parts there are, or how many."""
        deciding = []
        for part in rows(self.written, "parts"):
            copies = part.get("instances")
            for row in (part, *(copies if isinstance(copies, list) else [copies])):
                deciding += [row.get(key) for key in ("when", "count", "by")] if isinstance(row, dict) else [row]
        return any(values[name] != self.defaults[name] for name in self.parameters_in(deciding))

    def plain(self, values: Setting | None = None) -> Data:
        """The fields of a `Design`, not yet validated."""
        return self._evaluated(self.values if values is None else values)[0]

    def design(self, values: Setting | None = None) -> Design:
        design = validate(self.plain(values), Design, self.source)
        return design if design.parameters == self.defaults or not self.as_designed else self._resized(design)

    @cached_property
    def as_designed(self) -> Design | None:
        """At the defaults, unless a later change of the design has made that impossible."""
        with suppress(InputError):
            return validate(self._evaluated(self.defaults, constrained=False)[0], Design, self.source)
        return None

    def _resized(self, design: Design) -> Design:
        """A mass that is a plain number was stated for the defaults. Walls keep their thickness, so it follows area."""
        assert self.as_designed
        before = {part.name: part for part in self.as_designed.parts}

        def scaled(entry: Any, written: Data, now: float, then: float) -> Any:
            follows = isinstance(written.get("mass"), int | float) and now and then
            return entry.model_copy(update={"mass": checked(written["mass"] * now / then)}) if follows else entry

        def total(parts: Iterable[Part]) -> tuple[float, float]:
            """The stated masses, and the area of the parts that have none."""
            copies = [part for part in parts for _ in part.instance_names]
            return sum(part.mass or 0 for part in copies), sum(_area(part) for part in copies if not part.mass)

        parts = tuple(
            scaled(part, self.written_part(part.name), _area(part), _area(before.get(part.name, part)))
            for part in design.parts
        )
        (stated, area), (stated_before, area_before) = total(parts), total(before.values())
        mass = design.mass
        if mass and isinstance(self.written.get("mass"), int | float):
            # What the parts with a mass of their own leave over follows the area of the others.
            growth = area / area_before if area_before else stated / (stated_before or 1)
            mass = max(stated + (mass - stated_before) * growth, 1e-9)
        return design.model_copy(update={"parts": parts, "mass": mass})

    def _brief(self, part: str) -> str:
        return " ".join(_strings(self.written_part(part).get("geometry_strategy")))

    def briefed(self, part: str) -> set[str]:
        """The parameters behind any name in the part's brief."""
        return self.parameters_behind(re.findall(r"\w+", self._brief(part)))

    def shaping(self, part: str) -> set[str]:
        """The counts and options that the part's brief names in backticks. No box shows whether its script follows."""
        named = self.parameters.keys() & re.findall(r"`(?:p\.)?(\w+)`", self._brief(part))
        return {name for name in named if self.parameters[name].choices or self.parameters[name].type == "integer"}

    def parameters_deciding(self, part: str) -> set[str]:
        """Those that say whether there is such a part."""
        return self.parameters_in(self.written_part(part).get("when"))

    def idle_parameters(self) -> list[str]:
        """Those that neither a field nor a brief depends on."""
        body = {key: one for key, one in self.written.items() if key not in _Header.model_fields}
        used = self.parameters_in(body).union(*map(self.briefed, self.part_names))
        return [name for name in self.parameters if name not in used]

    def overwrite(self, entry: Data, field: str, value: Any) -> None:
        """Set a field in a copy of a written entry. Where that follows an option, the other options keep theirs."""
        evaluation = Evaluation(self.source)

        def present(choice: Data) -> str:
            keys = {"by": choice["by"], "cases": {key: key for key in choice["cases"]}}
            return str(evaluation.chosen(keys, self._names(evaluation, self.values), ""))

        while is_choice(entry) and field not in entry:
            entry = entry["cases"][present(entry)]
        while is_choice(entry.get(field)):
            entry, field = entry[field]["cases"], present(entry[field])
        entry[field] = value


def keeping_defaults(before: Data, after: Data) -> Data:
    """A revised design, in which each parameter whose value was changed remembers its default."""
    old, new = before.get("parameters", {}), after.get("parameters")
    if not isinstance(new, dict):
        return after
    kept = {
        name: {"default": old[name].get("default", old[name]["value"])} | entry
        for name, entry in new.items()
        if name in old and isinstance(entry, dict) and entry.get("value") != old[name]["value"]
    }
    return after | {"parameters": new | kept}


def _area(part: Part) -> float:
    x, y, z = part.world_extents
    return x * y + y * z + z * x
