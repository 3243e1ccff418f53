"""joints.yaml: compiled from the design, and overriding it in the fields that an agent or the user changed."""

import math
import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any, Literal

import yaml
from pydantic import Field, field_validator

from ..substrate.documents import Document, validate
from ..substrate.errors import InputError
from ..substrate.files import digest
from .design import MAX_INSTANCES, Design, Joint
from .instances import check_tree, expand_joints
from .phrases import listing

HEADER = """\
# Metres and radians, in the world at the rest pose. A field that you change here overrides the design's,
# and locks its joint against agents. Delete an entry to get the design's back.
"""
_OUR_COMMENT = re.compile(r"# (Metres and radians, in the|and locks its joint against|An entry that you change is)")
_VERSION_1_FIELDS: dict[str, Any] = {
    **dict.fromkeys(("name", "parent", "child", "type", "origin_xyz", "axis", "limit", "passive", "contact_xyz"), True),
    "mimic": {"joint", "multiplier"},
    "requires": {"joint", "range"},
}

Fields = dict[str, Any]


class JointsFile(Document):
    version: Literal[1] = 1
    joints: tuple[Joint, ...] = Field((), max_length=MAX_INSTANCES)

    @field_validator("joints", mode="before")
    @classmethod
    def _may_have_no_entries(cls, entries: object) -> object:
        return () if entries is None else entries


class Provenance(Document):
    """By child: a digest of the design's joint, and the engine's entry. What differs from that is the user's."""

    version: Literal[1, 2] = 2
    entries: dict[str, tuple[str, Joint]] = {}
    written: dict[str, tuple[tuple[str, str], ...]] = {}  # version 1, which has only a digest of the entry

    def baseline(self, stored: Joint, compiled: Joint) -> tuple[Joint, bool]:
        """The entry before the user edited it, and whether the design has changed the joint since."""
        if stored.child in self.entries:
            designed, entry = self.entries[stored.child]
            return entry, designed != _fingerprint(compiled)
        # The edited fields are those which, put back to the design's values, give the recorded digest.
        recorded = {entry: designed for designed, entry in self.written.get(stored.child, ())}
        designs = differences(compiled, stored)
        for count in range(len(designs) + 1 if recorded else 0):
            for fields in combinations(designs, count):
                entry = stored.model_copy(update={name: designs[name] for name in fields})
                if designed_then := recorded.get(_version_1_fingerprint(entry)):
                    return entry, designed_then != _version_1_fingerprint(compiled)
        return compiled, False


def _fingerprint(joint: Joint) -> str:
    return digest(joint.model_dump(exclude_defaults=True))[:12]


def _version_1_fingerprint(joint: Joint) -> str:
    return digest(joint.model_dump(include=_VERSION_1_FIELDS))[:12]


def differences(joint: Joint, other: Joint) -> Fields:
    """The first joint's values, where they differ."""
    return {} if joint is other else {name: value for name, value in joint if value != getattr(other, name)}


@dataclass(frozen=True)
class JointSet:
    """Joints by child, since every instance but the root hangs on exactly one."""

    compiled: Mapping[str, Joint]  # the design's
    base: Mapping[str, Joint]  # with the changes of agents and of the engine
    edits: Mapping[str, Fields]  # the user's
    # Edited joints of copies that the present setting of the parameters lacks, each with its provenance.
    dormant: Mapping[str, tuple[Joint, tuple[str, Joint]]] = field(default_factory=dict)

    @cached_property
    def current(self) -> dict[str, Joint]:
        joints = dict(self.base)
        for child, fields in self.edits.items():
            # The design may have made the joint continuous since, which would drop the limit.
            limited = {"type": "revolute"} if fields.get("limit") and joints[child].type == "continuous" else {}
            source = f"joints.yaml: {joints[child].name}, with your {' and '.join(fields)} over the design's joint"
            joints[child] = validate(dict(joints[child]) | limited | fields, Joint, source)
        return joints

    @property
    def joints(self) -> tuple[Joint, ...]:
        return tuple(self.current.values())

    @property
    def stored(self) -> dict[str, Joint]:
        """What the file holds."""
        return self.current | {child: joint for child, (joint, _) in self.dormant.items()}

    @property
    def locked_names(self) -> set[str]:
        return {self.current[child].name for child in self.edits}

    def changed(self, joints: Iterable[Joint], *, by_user: bool) -> "JointSet":
        """With the fields in which these joints differ. Only the user changes a field that they have edited."""
        base, edits = dict(self.base), dict(self.edits)
        for joint in joints:
            child = joint.child
            fields = differences(joint, self.current.get(child, joint))
            if by_user:
                merged = edits.get(child, {}) | fields
                edits[child] = {name: value for name, value in merged.items() if value != getattr(base[child], name)}
            elif free := {name: value for name, value in fields.items() if name not in edits.get(child, ())}:
                base[child] = base[child].model_copy(update=free)
        return replace(self, base=base, edits={child: fields for child, fields in edits.items() if fields})

    def without_edits(self, dropped: Mapping[str, Iterable[str]]) -> "JointSet":
        kept = {c: {n: v for n, v in edit.items() if n not in dropped.get(c, ())} for c, edit in self.edits.items()}
        return replace(self, edits={child: fields for child, fields in kept.items() if fields})

    def overrides(self) -> list[str]:
        """A sentence for each way in which the joints differ from the design's."""
        groups: dict[tuple[str, ...], list[Joint]] = defaultdict(list)
        for child, joint in self.current.items():
            groups[tuple(differences(joint, self.compiled[child]))].append(joint)
        notes = []
        for fields, (first, *others) in groups.items():
            ours, designs = (joint.model_dump(mode="json") for joint in (first, self.compiled[first.child]))
            values = "; ".join(f"{name} is {ours[name]}, not {designs[name]}" for name in fields)
            more = f" Likewise for {len(others)} more." if others else ""
            more += " Delete an entry, or set a field back, to follow the design."
            if first.moves and not self.compiled[first.child].moves:
                notes.append(f"src/joints.yaml makes {listing(one.child for one in (first, *others))} move.")
            elif fields:
                notes.append(f"src/joints.yaml overrides the design in {first.name}: {values}.{more}")
        return notes

    def travel_left(self, child: str) -> float:
        """As a share of the design's."""
        if not self.compiled[child].moves:
            return 1.0
        (low, high), (least, most) = (joints[child].limit or (0, math.tau) for joints in (self.current, self.compiled))
        return (high - low) / (most - least) if most > least else 1.0

    def provenance(self) -> Provenance:
        entries = {child: (_fingerprint(self.compiled[child]), joint) for child, joint in self.base.items()}
        return Provenance(entries=entries | {child: entry for child, (_, entry) in self.dormant.items()})

    def to_yaml(self, earlier: str = "") -> str:
        """The user's comments in the earlier text stay with their entries."""
        comments, dumper = _comments(earlier), getattr(yaml, "CSafeDumper", yaml.SafeDumper)
        text = [HEADER, *comments.pop("", ()), "version: 1\njoints:\n"]
        for child, joint in self.stored.items():
            entry = joint.model_dump(mode="json", exclude_defaults=True)
            text += [
                *comments.pop(child, ()),
                yaml.dump([entry], None, dumper, sort_keys=False, default_flow_style=None),
            ]
        return "".join([*text, *(line for lines in comments.values() for line in lines)])


def _comments(text: str) -> dict[str, list[str]]:
    """By the child of the entry that they are in or above. No value in the file can hold a #."""
    found: dict[str, list[str]] = defaultdict(list)
    if comments := [match for match in re.finditer(r"#[^\r\n]*", text) if not _OUR_COMMENT.match(match[0])]:
        document = yaml.compose(text, yaml.SafeLoader)
        lists = [node for _, node in document.value if isinstance(node, yaml.SequenceNode)] if document else []
        entries = [{key.value: node for key, node in entry.value} for nodes in lists for entry in nodes.value]
        ends = [text.find("\n", max(node.end_mark.index for node in entry.values())) % len(text) for entry in entries]
        for comment in comments:
            index = bisect(ends, comment.start())
            inside = index < len(entries) and comment.start() > text.find("joints:")
            found[entries[index]["child"].value if inside else ""].append(f"{comment[0]}\n")
    return found


def merge_joints(design: Design, stored: JointsFile, provenance: Provenance, sources: tuple[str, str]) -> JointSet:
    """Compile the design's joints and keep the stored changes. `sources` names the two files in errors."""
    design_source, joints_source = sources
    compiled = {joint.child: joint for joint in expand_joints(design, design_source)}
    base, edits, seen, strays, dormant = dict(compiled), {}, set(), [], {}
    for joint in stored.joints:
        child = joint.child
        if child in seen:
            raise InputError(f"{joints_source}: joints[{joint.name}].child: {child} already has a parent")
        seen.add(child)
        if child not in compiled:
            strays += [] if child in provenance.entries or child in provenance.written else [joint]
            if design.parameters and child in provenance.entries and joint != provenance.entries[child][1]:
                dormant[child] = joint, provenance.entries[child]
        elif joint != compiled[child]:
            entry, redesigned = provenance.baseline(joint, compiled[child])
            # An agent's change lasts until the design itself says something new about this joint.
            base[child] = compiled[child] if redesigned else entry
            if fields := differences(joint, entry).keys() & differences(joint, base[child]).keys():
                edits[child] = {name: value for name, value in joint if name in fields}
    joints = JointSet(compiled, base, edits, dormant)
    check_tree(design, [*joints.joints, *strays], joints_source)
    return joints
