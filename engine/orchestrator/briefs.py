"""What a part's agent is told of the other parts, as facts that can be compared with those of a later design."""

import json
from typing import Any

from ..asset.design import TRACK_FIELDS
from ..asset.meetings import meetings_of
from .sources import Sources


def surroundings(sources: Sources, part: str) -> list[str]:
    """Stored in the state, so rewording them would have every part modelled again.

    Travel is the design's: a limit in joints.yaml fits the motion to the parts as they were built.
    """
    blueprint, design, family = sources.blueprint(), sources.design(), sources.family()
    facts = [f"style: {json.dumps(style)}"] if (style := family.written.get("style")) else []
    if family.parameters:
        return facts + [_as_written(link) for link in family.written_joints(part)]
    facts += [f"dimension {name} = {value:g}" for name, value in design.dimensions.items()]
    for meeting in meetings_of(blueprint, part)[0]:
        fields = ", ".join(f"{name} {value}" for name, value in vars(meeting).items() if name != "tolerance")
        facts.append(f"{type(meeting).__name__.lower()}: {fields}")
    parts = {name: entry for entry in design.parts for name in (entry.name, *entry.instance_names)}
    for joint in design.joints:
        child = parts[joint.child]
        if joint.moves and part in (child.name, parts[joint.parent].name):
            box = f"box {child.world_extents} at {child.world_xyz}"
            facts.append(f"motion: {child.name} ({box}) is {joint.type}, axis {joint.axis}, limit {joint.limit}")
            if joint.path:
                facts.append(f"motion: along {joint.path}, bend {joint.bend}, by {joint.origin_xyz} {joint.trail_xyz}")
    return facts


def _as_written(link: dict[str, Any]) -> str:
    """In expressions, which are the same at every setting."""
    fields = ("parent", "child", "a", "b", "type", "origin_xyz", "axis", "contact_xyz", "limit", *TRACK_FIELDS)
    kind = "contact" if link.get("type") == "fixed" else "motion"
    return f"{kind}: {json.dumps({field: link[field] for field in fields if field in link})}"


def what_changed(told: list[str], now: list[str]) -> list[str]:
    """A new dimension, or a new part fixed to this one, leaves true all that the script was written for."""
    gone = [f"No longer: {fact}" for fact in told if fact not in now]
    new = [fact for fact in now if fact not in told]
    return [*gone, *(f"Now: {fact}" for fact in new if gone or fact.startswith(("pivot", "motion")))]


def record_surroundings(sources: Sources) -> None:
    """A script that has none on record, such as the user's own, was written for the design as it was last seen."""
    for part, record in sources.state.parts.items():
        told, blob = record.surroundings, sources.script_blob(part)
        if blob and blob not in told and part in sources.part_names():
            told[blob] = surroundings(sources, part)


def staleness(sources: Sources, part: str) -> tuple[bool, list[str]]:
    """Since the part's script was written: whether its box or strategy has changed, and what has around it."""
    record, blob, brief = sources.state.part(part), sources.script_blob(part) or "", sources.brief(part)
    now = surroundings(sources, part)
    return record.briefs.get(blob, brief) != brief, what_changed(record.surroundings.get(blob, now), now)


def needs_modelling(sources: Sources, part: str) -> bool:
    return not sources.has_shape(part) or (not sources.state.part(part).locked and any(staleness(sources, part)))
