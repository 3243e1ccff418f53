"""Expansion of a design's instanced parts, and of the joints and loops that repeat with them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..geometry.arrays import Array, point_of
from ..geometry.boxes import Box
from ..geometry.transforms import euler_rotation, transformed
from ..substrate.documents import all_faults, validate
from .design import Design, Joint, Loop, Part, Placement, Site, default_joint_name
from .tolerances import TOUCHING


@dataclass(frozen=True, eq=False)
class Instance:
    """One copy of a part; a part without `instances` has a single one, under its own name."""

    name: str
    part: Part
    matrix: Array  # 4x4, from the part's mesh to the world at rest; it mirrors if its determinant is -1

    @cached_property
    def box(self) -> Box:
        """The design's, in the world at rest."""
        return self.part.box.transformed(self.matrix)

    @cached_property
    def sites(self) -> list[Site]:
        """The part's, with this copy's number, in the world at rest."""
        placed = []
        for site in self.part.sites:
            name = site.name + self.name.removeprefix(self.part.name)
            xyz = point_of(transformed(np.array(site.xyz), self.matrix), 9)
            direction = site.direction and point_of(self.matrix[:3, :3] @ site.direction, 9)
            placed.append(site.model_copy(update={"name": name, "xyz": xyz, "direction": direction}))
        return placed


def placement_matrix(placement: Placement) -> Array:
    mirror = np.diag([-1.0 if placement.mirror == axis else 1.0 for axis in "xyz"])
    matrix = np.eye(4)
    matrix[:3, :3] = euler_rotation(placement.rotation_euler) @ mirror
    matrix[:3, 3] = np.add(placement.translation, placement.about) - matrix[:3, :3] @ placement.about
    return matrix


def _world_matrix(design: Design, part: str, placement: Placement) -> Array:
    matrix = placement_matrix(placement)
    if placement.along:
        (carriage,) = (joint.carriage for joint in design.joints if joint.child == part)
        assert carriage  # the design has checked that
        matrix = matrix @ carriage.at(np.array(placement.along))
    return np.diag([-1.0, 1, 1, 1]) @ matrix if design.mirrored else matrix


def expand_instances(design: Design) -> dict[str, Instance]:
    return {
        name: Instance(name, part, _world_matrix(design, part.name, placement))
        for part in design.parts
        for name, placement in zip(part.instance_names, part.instances or (Placement(),), strict=True)
    }


def _transformed_entry(entry: dict[str, Any], matrix: Array, turns: bool) -> dict[str, Any]:
    """The entry's points and axis, moved along with an instance."""
    moved = dict(entry)
    for field in ("origin_xyz", "contact_xyz", "trail_xyz"):
        if entry.get(field):
            moved[field] = point_of(transformed(np.array(entry[field]), matrix), 9)
    if entry.get("path"):
        moved["path"] = [point_of(point, 9) for point in transformed(np.array(entry["path"]), matrix)]
    if entry.get("axis"):
        # A mirrored hinge needs its axis flipped for the same limits to give the mirrored motion.
        sign = np.sign(np.linalg.det(matrix)) if turns else 1
        moved["axis"] = point_of(sign * matrix[:3, :3] @ entry["axis"], 9)
    return moved


def _stays_on_track(joint: Joint, matrix: Array) -> bool:
    """Whether a copy lands further along the same track, facing the same way, as a shutter's next slat does."""
    if not (carriage := joint.carriage):
        return False
    track, origin = carriage.track, np.array(joint.origin_xyz)
    moved = transformed(origin, matrix)
    station, off = track.locate(moved)
    facing = track.tangent(station) @ matrix[:3, :3] @ track.tangent(carriage.lead)
    return bool(facing > 0 and max(off, abs((moved - origin) @ track.frame[:3, 2])) <= TOUCHING)


def _joint_of_copy(design: Design, joint: Joint, placement: Placement) -> dict[str, Any]:
    matrix, whole = (_world_matrix(design, joint.child, one) for one in (placement, Placement()))
    entry = _transformed_entry(joint.model_dump(), matrix, turns=joint.type != "prismatic")
    if _stays_on_track(joint, whole @ matrix):  # a mirror is its own inverse
        entry |= _transformed_entry(joint.model_dump(include={"path", "axis"}), whole, turns=True)
    return entry


def _partner(name: str, copies: int, index: int, count: int, where: str, faults: list[str]) -> str:
    """Which of the `copies` of `name` goes with copy `index` of `count`."""
    if not copies:
        return name
    if copies != count:
        faults.append(f"{where}: {name} has {copies} copies, not {count}; match the counts or name one, as {name}_0")
    return f"{name}_{index % copies}"


def _flexible(design: Design) -> set[str]:
    return {name for part in design.parts if part.flexible for name in part.instance_names}


def _copy_name(joint: Joint, index: int) -> str:
    if joint.name == default_joint_name(joint.child):  # the engine's own choice must never be too long
        return default_joint_name(joint.child, f"_{index}")
    return f"{joint.name}_{index}"


def expand_joints(design: Design, source: str) -> tuple[Joint, ...]:
    """The design's joints between instances, checked to form one tree."""
    placements = {part.name: part.instances for part in design.parts}
    joint_copies = {joint.name: len(placements.get(joint.child, ())) for joint in design.joints}
    expanded = []
    faults: list[str] = []
    for joint in design.joints:
        where = f"{source}: joints[{joint.name}]"
        copies = placements.get(joint.child, ())
        count = max(len(copies), 1)
        for index, placement in enumerate(copies or (Placement(),)):
            entry = _joint_of_copy(design, joint, placement) if copies or design.mirrored else joint.model_dump()
            if copies:
                entry.update(name=_copy_name(joint, index), child=f"{joint.child}_{index}")
            parent = placement.parent or joint.parent
            entry["parent"] = _partner(parent, len(placements.get(parent, ())), index, count, f"{where}.parent", faults)
            for field in ("mimic", "requires"):
                if entry[field]:
                    other = entry[field]["joint"]
                    other = _partner(other, joint_copies.get(other, 0), index, count, f"{where}.{field}", faults)
                    leads_its_copies = bool(copies) and entry[field]["joint"] == entry["name"]
                    entry[field] = None if leads_its_copies else {**entry[field], "joint": other}
            expanded.append(validate(entry, Joint, where))
    if faults := [*faults, *_tree_faults(design, expanded, source)]:
        raise all_faults(faults)
    return tuple(expanded)


def expand_loops(design: Design, source: str) -> tuple[Loop, ...]:
    placements = {part.name: part.instances for part in design.parts}
    names, flexible = {name for part in design.parts for name in part.instance_names}, _flexible(design)
    expanded = []
    faults: list[str] = []
    for number, loop in enumerate(design.loops):
        where = f"{source}: loops[{number}]"
        copied = loop.a if placements.get(loop.a) else loop.b
        copies = placements.get(copied) or (Placement(),)
        for index, placement in enumerate(copies):
            entry = _transformed_entry(loop.model_dump(), _world_matrix(design, copied, placement), turns=True)
            for end in "ab":
                partners = len(placements.get(entry[end], ()))
                entry[end] = _partner(entry[end], partners, index, len(copies), where, faults)
                if entry[end] not in names:
                    faults.append(f"{where}.{end}: no part is named {entry[end]}")
                if entry[end] in flexible:
                    faults.append(f"{where}.{end}: {entry[end]} is flexible, and needs no loop: give it `ties`")
            if entry["a"] == entry["b"]:
                faults.append(f"{where}: a and b are the same part")
            expanded.append(validate(entry, Loop, where))
    if faults:
        raise all_faults(faults)
    return tuple(expanded)


def check_tree(design: Design, joints: Sequence[Joint], source: str) -> None:
    """Refuse expanded joints that are not one tree over all instances, or whose references dangle."""
    if faults := list(_tree_faults(design, joints, source)):
        raise all_faults(faults)


def _tree_faults(design: Design, joints: Sequence[Joint], source: str) -> Iterator[str]:
    names = [name for part in design.parts for name in part.instance_names]
    instance_names, part_names = set(names), {part.name for part in design.parts}
    moving = {joint.name for joint in joints if joint.moves}
    uses = Counter(joint.name for joint in joints)
    flexible = _flexible(design)
    parents: dict[str, str] = {}
    for joint in joints:
        where = f"{source}: joints[{joint.name}]"
        if uses[joint.name] > 1 or joint.name in instance_names or joint.name in part_names:
            yield f"{where}.name: another joint or a part has this name"
        for field, name in (("parent", joint.parent), ("child", joint.child)):
            if name not in instance_names:
                yield f"{where}.{field}: no part or instance is named {name}"
        if joint.parent in flexible:
            yield f"{where}.parent: {joint.parent} is flexible, so nothing can hang on it; use one of its ties"
        if joint.child in flexible and joint.moves:
            yield f"{where}.type: {joint.child} is flexible: it hangs on a fixed joint, and its ties move it"
        if joint.child in parents:
            yield f"{where}.child: {joint.child} already has a parent; close a linkage with `loops`"
        for field, link in (("mimic", joint.mimic), ("requires", joint.requires)):
            if link and link.joint not in moving:
                yield f"{where}.{field}: no moving joint is named {link.joint}"
        parents[joint.child] = joint.parent
    yield from _cycles(parents, f"{source}: joints")
    yield from _cycles({joint.name: joint.mimic.joint for joint in joints if joint.mimic}, f"{source}: mimic")
    yield from _cycles({joint.name: joint.requires.joint for joint in joints if joint.requires}, f"{source}: requires")
    roots = [name for name in names if name not in parents]
    if len(roots) > 1:
        yield f"{source}: joints: only one part may have no parent, but {', '.join(roots[:12])} have none"


def _cycles(successor: dict[str, str], where: str) -> Iterator[str]:
    cleared: set[str] = set()
    for name in successor:
        trail: dict[str, None] = {}
        while name in successor and name not in cleared:
            if name in trail:
                cycle = list(trail)[list(trail).index(name) :]
                yield f"{where}: a cycle: {' -> '.join([*cycle, name])}"
                break
            trail[name] = None
            name = successor[name]
        cleared.update(trail)
