"""The settings of a family at which a part is modelled and measured, and what its agent is told of the family."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

from ..asset.assembly import Assembly
from ..asset.design import Design
from ..asset.family import Family
from ..asset.parameters import Setting, spelled
from ..asset.sampling import corners, spread
from ..skills.prompts import prompt
from ..substrate.errors import InputError
from .descriptions import bullets
from .sources import Sources

MAX_SETTINGS = 6
MAX_DRAWS = 100  # for a part that no corner has
_PLACES = ("origin_xyz", "contact_xyz", "limit", "path", "trail_xyz")


def _blueprints(sources: Sources, part: str, settings: Iterator[Setting]) -> Iterator[Assembly]:
    for values in settings:
        with suppress(InputError):  # the design's fault, for which the range is narrowed later
            blueprint = sources.blueprint_at(values)
            if any(one.name == part for one in blueprint.design.parts):
                yield blueprint


def home_of(sources: Sources, part: str) -> Assembly | None:
    """The present blueprint, or else the nearest that has the part."""
    if part in sources.part_names():
        return sources.blueprint()
    family = sources.family()
    choices = {name: one.choices or (one.at(0), one.at(1)) for name, one in family.parameters.items()}
    one_changed = (family.values | {name: value} for name in choices for value in choices[name])
    return next(_blueprints(sources, part, chain(one_changed, islice(spread(family, 0), MAX_DRAWS))), None)


def other_settings(sources: Sources, part: str, home: Assembly) -> list[Assembly]:
    """Few, which between them have both ends and every option of what the part may follow."""
    family, chosen = sources.family(), list[Assembly]()
    if not family.parameters:
        return []
    followed = family.parameters_in([family.written_part(part), *family.written_joints(part)]) | family.briefed(part)
    seen = set(home.design.parameters.items())
    # A corner that lacks the part is tried with what brings the part about.
    needed = {name: home.design.parameters[name] for name in family.parameters_deciding(part)}
    settings = corners(family)
    for blueprint in _blueprints(sources, part, chain(settings, (values | needed for values in settings))):
        values = blueprint.design.parameters
        is_end = {name: not (one := family.parameters[name]).range or values[name] in one.range for name in followed}
        if len(chosen) < 2 or any(is_end[name] and (name, values[name]) not in seen for name in followed):
            seen |= values.items()
            chosen.append(blueprint)
    return chosen[:MAX_SETTINGS]


def describe_dimensions(family: Family, design: Design) -> str:
    written = family.written.get("dimensions", {}) if family.parameters else {}
    formulas = {name: f" ({text})" for name, text in written.items() if isinstance(text, str)}
    return ", ".join(f"{name} = {spelled(one)}{formulas.get(name, '')}" for name, one in design.dimensions.items())


def describe_family(family: Family, design: Design, part: str) -> str:
    if not family.parameters:
        return ""
    places = []
    for link in family.written_joints(part):
        if varying := {field: link[field] for field in _PLACES if family.parameters_in(link.get(field))}:
            ends = " to ".join(str(link[end]) for end in ("parent", "child", "a", "b") if end in link)
            places.append(f"{ends}: " + json.dumps(varying)[1:-1].replace('"', ""))
    entry = family.written_part(part)
    layout = {
        field: entry[field] for field in ("box", "world_xyz", "world_extents", "instances", "sites") if field in entry
    }
    return prompt(
        "part_family",
        parameters=", ".join(
            f"{name} = {design.parameters[name]!r} ({one.allowed})" for name, one in family.parameters.items()
        ),
        places=bullets([json.dumps(layout)[1:-1].replace('"', ""), *places]),
    )
