"""All the faults of a design that doesn't load, since each one that stays hidden would cost its agent a turn.

Each step of loading needs the one before it to succeed. So what a step refuses is set aside in a copy of the design,
and the copy is loaded again.
"""

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel, ValidationError

from ...asset.assembly import Assembly
from ...asset.design import Design, Joint, Loop, Part, default_joint_name
from ...asset.finding import Finding
from ...substrate.errors import InputError
from .design_checks import check_design

Data = dict[str, Any]


def check_draft(design: Data, load: Callable[[Data], Assembly]) -> tuple[list[str], list[Finding]]:
    """Why `load` refuses the design, and the findings about those of its parts whose place and motion are known."""
    draft = _Draft(design)
    faults: dict[str, None] = {}
    steps = [draft.drop_bad_fields, draft.drop_references, draft.make_one_tree, draft.drop_loops]
    while True:
        try:
            return list(faults), draft.findings(load(draft.data))
        except InputError as error:
            faults |= dict.fromkeys(str(error).splitlines())
        if not steps or not steps.pop(0)():
            return list(faults), []


def _bad_fields(entry: Data, model: type[BaseModel]) -> set[int | str]:
    """Holds "" for a fault of the entry as a whole."""
    try:
        model.model_validate(entry)
    except ValidationError as error:
        return {(*fault["loc"], "")[0] for fault in error.errors()}
    return set()


def _without(entry: Data, fields: set[int | str]) -> Data:
    return {field: value for field, value in entry.items() if field not in fields}


class _Draft:
    """Each step sets one kind of fault aside, and says whether loading can go on."""

    def __init__(self, design: Data) -> None:
        self.data = design
        self._doubtful: set[str] = set()  # parts that may hang or move otherwise than the copy says
        self._has_boxes = True

    def drop_bad_fields(self) -> bool:
        tables = parts, joints, loops = [self.data.get(table, []) for table in ("parts", "joints", "loops")]
        if not all(isinstance(table, list) and all(isinstance(row, dict) for row in table) for table in tables):
            return False
        bad = _bad_fields(self.data, Design)
        materials = self.data.get("materials")
        self.data = _without(self.data, bad) | {
            "materials": {name: {"prompt": ""} for name in materials} if isinstance(materials, dict) else {},
            "parts": [self._sound_part(part) for part in parts],
            "joints": [self._sound_joint(joint) for joint in joints],
            "loops": [loop for loop in loops if not _bad_fields(loop, Loop)],
        }
        if _bad_fields(self.data, Design) - {""} or any(_bad_fields(joint, Joint) for joint in self.data["joints"]):
            return False
        made_fixed = {joint["name"] for joint in self.data["joints"] if joint["child"] in self._doubtful}
        self._drop_couplings(lambda name: name in made_fixed or name.rpartition("_")[0] in made_fixed)
        if made_fixed or "loops" in bad:
            self._doubt_linkages()
        return True

    def _sound_part(self, part: Data) -> Data:
        bad = _bad_fields(part, Part)
        sound = {"world_xyz": [0, 0, 0], "world_extents": [1, 1, 1]} | _without(part, bad)
        if "instances" in bad and isinstance(part["instances"], list):
            sound["instances"] = [{} for _ in part["instances"]]
        self._has_boxes &= bad.isdisjoint(("world_xyz", "world_extents", "instances", "instance"))
        return sound

    def _sound_joint(self, joint: Data) -> Data:
        child = str(joint.get("child"))
        named = joint | {"name": joint.get("name") or default_joint_name(child)}
        if not _bad_fields(joint, Joint):
            return named
        self._doubtful.add(child)
        return {field: named.get(field) for field in ("name", "parent", "child")} | {"type": "fixed"}

    def drop_references(self) -> bool:
        self.data["parts"] = [
            _without(part, {"material", "clear_of", "sites", "flexible"}) for part in self.data["parts"]
        ]
        return not _bad_fields(self.data, Design)

    def make_one_tree(self) -> bool:
        """Keep each child's first joint between known parts, and fix the parts that have none to the root."""
        design = Design.model_validate(self.data)
        known = {name: part.name for part in design.parts for name in (part.name, *part.instance_names)}
        joints = {j["child"]: j for j in reversed(self.data["joints"]) if j["child"] in known and j["parent"] in known}
        children = {known[child] for child in joints}
        named = {known.get(joint.child) for joint in design.joints}
        roots = sorted((part.name for part in design.parts if part.name not in children), key=named.__contains__)
        if len(roots) > 1 or len(joints) < len(design.joints):
            self._doubt_linkages()
        self._doubtful.update(roots[1:])
        fixed = [{"parent": design.part(roots[0]).instance_names[0], "child": c, "type": "fixed"} for c in roots[1:]]
        self.data["joints"] = [*reversed(joints.values()), *fixed]
        moving = {joint["name"] for joint in joints.values() if Joint.model_validate(joint).moves}
        self._drop_couplings(lambda name: name not in moving and name.rpartition("_")[0] not in moving)
        return True

    def drop_loops(self) -> bool:
        self._doubt_linkages()
        self.data["loops"] = []
        return True

    def _drop_couplings(self, is_lost: Callable[[str], bool]) -> None:
        for joint in self.data["joints"]:
            for field in ("mimic", "requires"):
                if joint.get(field) and is_lost(joint[field]["joint"]):
                    del joint[field]
                    self._doubtful.add(joint["child"])

    def _doubt_linkages(self) -> None:
        self._doubtful.update(joint["child"] for joint in self.data["joints"] if joint.get("passive"))

    def findings(self, assembly: Assembly) -> list[Finding]:
        parents = {joint.child: joint.parent for joint in assembly.joints}

        def in_doubt(name: str | None) -> bool:
            while name and self._doubtful.isdisjoint((name, assembly.instances[name].part.name)):
                name = parents.get(name)
            return name is not None

        found = check_design(assembly) if self._has_boxes else []
        found = [finding for finding in found if not (self._doubtful and finding.code == "requirement")]
        return [finding for finding in found if not any(map(in_doubt, finding.parts))]
