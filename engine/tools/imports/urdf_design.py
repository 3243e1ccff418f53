"""A URDF as a design. Its rest pose has each joint at 0, or at the limit nearest to that."""

import math
from collections import defaultdict
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from ...asset.design import MAX_TRAVEL, Joint, is_inertia
from ...asset.overriding import box_fields
from ...asset.phrases import listing
from ...geometry.arrays import Array, point_of, unit
from ...geometry.transforms import roll_pitch_yaw, transformed
from ...motion.joint_tree import Motion
from ...substrate.blender import Blender
from ...substrate.errors import InputError
from ..physics.mass import LEAST_MASS
from .imported import Imported, Surroundings, design_names, mounting_of
from .urdf_document import UrdfDocument
from .urdf_shapes import link_meshes

KINDS = ("fixed", "revolute", "continuous", "prismatic")
DIGITS = 12
Fields = dict[str, Any]


def urdf_design(blender: Blender, path: Path, surroundings: Surroundings, gltf_up: str = "z") -> Imported:
    urdf = UrdfDocument(path)
    robot = _Robot(urdf, surroundings.notes)
    shapes = link_meshes(blender, urdf, surroundings, gltf_up)
    if not shapes:
        raise InputError(f"{path}: none of its links has any geometry")
    meshes = {robot.links[link]: mesh.transformed(robot.frames[link]) for link, mesh in shapes.items()}
    parts = []
    for link, name in robot.links.items():
        frame = robot.frames[link]
        part: Fields = {"name": name, **box_fields(meshes[name].bounds if link in shapes else frame[:3, [3, 3]].T)}
        turn = point_of(roll_pitch_yaw(frame[:3, :3]), DIGITS)
        part |= ({} if link in shapes else {"empty": True}) | ({"frame_euler": turn} if any(turn) else {})
        parts.append(part | robot.mass_fields(link))
    design: Fields = {
        "robot_name": (urdf.robot.get("name") or path.stem)[:200],
        **({"mounting": "wall"} if robot.root == "world" else mounting_of(meshes.values())),
        "parts": parts,
        "joints": robot.entries,
    }
    if aliases := {name: own for own, name in (*robot.links.items(), *robot.joints.items()) if name != own}:
        design["aliases"] = aliases
    for text, names in robot.remarks.items():
        if names := [name for name in names if name in shapes or "weighed" not in text]:
            surroundings.notes.append(text.format(listing(names)))
    return Imported(design, meshes)


class _Robot:
    """The joints and the masses. By the URDF's names, `links` and `joints` hold the design's."""

    def __init__(self, urdf: UrdfDocument, notes: list[str]) -> None:
        self._urdf = urdf
        names = design_names([*urdf.links, *urdf.joints])
        self.links = dict(zip(urdf.links, names, strict=False))
        self.joints = dict(zip(urdf.joints, names[len(urdf.links) :], strict=True))
        self.remarks: dict[str, list[str]] = defaultdict(list)
        self._masses = {name: self._mass(link) for name, link in urdf.links.items()}
        self._motions = {name: self._kind_and_limit(name, joint) for name, joint in urdf.joints.items()}
        self.root, order = self._tree()
        self.frames, self._body = {self.root: np.eye(4)}, {self.root: self.root}
        entries = {name: self._entry(name, urdf.joints[name]) for name in order}
        self.entries = [entries[name] for name in urdf.joints]
        self._weighed = {self._body[link] for link, mass in self._masses.items() if mass}
        if extras := sorted({element.tag for element in urdf.robot} - {"link", "joint", "material"}):
            notes.append(f"Its {listing(f'<{tag}>' for tag in extras)} elements are left out.")

    def _tree(self) -> tuple[str, list[str]]:
        """The root, and the joints with parents first."""
        urdf, below, children = self._urdf, defaultdict(list), dict[str, str]()
        for name, joint in urdf.joints.items():
            if (child := urdf.link_at(joint, "child")) in children:
                raise urdf.fault(joint, f"{child} already hangs on {children[child]}, and a URDF can't close a loop")
            children[child] = name
            below[urdf.link_at(joint, "parent")].append(child)
        reached = [link for link in urdf.links if link not in children]
        if len(reached) > 1:
            raise InputError(f"{urdf.path}: only one link may have no parent, but {listing(reached)} have none")
        for link in reached:
            reached += below[link]
        if cycle := [link for link in urdf.links if link not in reached]:
            raise InputError(f"{urdf.path}: the joints of {listing(cycle)} form a cycle")
        return reached[0], [children[link] for link in reached[1:]]

    def _kind_and_limit(self, name: str, joint: Element) -> tuple[str, tuple[float, float] | None]:
        urdf, limit = self._urdf, joint.find("limit")
        if (kind := urdf.text(joint, "type").strip().lower()) not in KINDS:
            raise urdf.fault(joint, f"a {kind} joint is not supported; the types are {listing(KINDS)}")
        if kind in ("fixed", "continuous"):
            return kind, None
        lower, upper = urdf.number(limit, "lower", 0), urdf.number(limit, "upper", 0)
        is_limited = limit is not None and bool({"lower", "upper"} & set(limit.attrib)) and lower <= upper
        if is_limited and max(-lower, upper) <= MAX_TRAVEL:
            return kind, (lower, upper)
        if kind == "revolute":
            self.remarks["With no usable limits, {} became continuous."].append(name)
            return "continuous", None
        if not is_limited:
            raise urdf.fault(joint, "a prismatic joint needs a <limit>, with `lower` no greater than `upper`")
        self.remarks[f"The limits of {{}} are cut to {MAX_TRAVEL:g} m."].append(name)
        return kind, (max(lower, -MAX_TRAVEL), min(upper, MAX_TRAVEL))

    def _rest(self, name: str, followers: tuple[str, ...] = ()) -> float:
        urdf, joint = self._urdf, self._urdf.joints[name]
        if (mimic := joint.find("mimic")) is None:
            lower, upper = self._motions[name][1] or (0, 0)
            return float(min(max(0, lower), upper))
        leader = urdf.text(mimic, "joint")
        if leader not in urdf.joints or self._motions[leader][0] == "fixed":
            raise urdf.fault(joint, f"it mimics {leader}, which is no moving joint")
        if leader in (*followers, name):
            raise urdf.fault(joint, "its mimics form a cycle")
        return urdf.number(mimic, "multiplier", 1) * self._rest(leader, (*followers, name)) + urdf.number(
            mimic, "offset", 0
        )

    def _entry(self, name: str, joint: Element) -> Fields:
        """Also places the child."""
        urdf, (kind, limit) = self._urdf, self._motions[name]
        parent, child = urdf.link_at(joint, "parent"), urdf.link_at(joint, "child")
        frame = self.frames[parent] @ urdf.origin(joint)
        entry: Fields = {
            "name": self.joints[name],
            "parent": self.links[parent],
            "child": self.links[child],
            "type": kind,
        }
        self._body[child] = self._body[parent] if kind == "fixed" else child
        if kind != "fixed":
            axis = (
                np.array([1.0, 0, 0])
                if joint.find("axis[@xyz]") is None
                else urdf.numbers(joint.find("axis"), "xyz", 3)
            )
            if not axis.any():
                raise urdf.fault(joint, "its axis is zero")
            rest, entry["axis"] = self._rest(name), point_of(frame[:3, :3] @ unit(axis), DIGITS)
            frame = (
                Motion.of(Joint.model_construct(**entry, origin_xyz=point_of(frame[:3, 3], DIGITS)), name, 1).at(rest)
                @ frame
            )
            if limit:  # a mimic goes where its leader takes it, whatever its own limits
                entry["limit"] = [round(min(limit[0] - rest, 0.0), DIGITS), round(max(limit[1] - rest, 0.0), DIGITS)]
            if rest:
                entry["rest"] = rest
            if (mimic := joint.find("mimic")) is not None:
                leader = self.joints[mimic.attrib["joint"]]
                entry["mimic"] = {"joint": leader, "multiplier": urdf.number(mimic, "multiplier", 1)}
            if dynamics := self._dynamics(joint):
                entry["dynamics"] = dynamics
        self.frames[child] = frame
        return entry | {"origin_xyz": point_of(frame[:3, 3], DIGITS)}

    def _dynamics(self, joint: Element) -> Fields:
        """Friction that isn't stated is 0, unless the file has no physics at all."""
        urdf, dynamics = self._urdf, joint.find("dynamics")
        stated = ("friction", "damping") if dynamics is not None or any(self._masses.values()) else ()
        limits = {field: urdf.number(joint.find("limit"), field, 0) for field in ("effort", "velocity")}
        fields = {field: max(urdf.number(dynamics, field, 0), 0.0) for field in stated}
        return fields | {field: min(value, 1e12) for field, value in limits.items() if 0 < value < math.inf}

    def _mass(self, link: Element) -> float:
        if (mass := self._urdf.number(link.find("inertial/mass"), "value", 0)) < 0:
            raise self._urdf.fault(link, "its mass is negative")
        return mass

    def mass_fields(self, link: str) -> Fields:
        frame, inertial = self.frames[link], self._urdf.links[link].find("inertial")
        if inertial is None or not self._masses[link]:
            if self._body[link] in self._weighed:  # a link that it is fixed to has the mass of both
                return {"mass": LEAST_MASS, "center_of_mass": point_of(frame[:3, 3], DIGITS)}
            self.remarks["With no mass in the file, {} will be weighed by volume."].append(link)
            return {}
        frame = frame @ self._urdf.origin(inertial)
        fields: Fields = {
            "mass": self._masses[link],
            "center_of_mass": point_of(transformed(np.zeros(3), frame), DIGITS),
        }
        tensor = frame[:3, :3] @ self._tensor(inertial.find("inertia")) @ frame[:3, :3].T
        if is_inertia(tensor := (tensor + tensor.T) / 2):
            return fields | {"inertia": (tensor + 0.0).tolist()}
        self.remarks["No body can have the inertia stated for {}, so it is taken from the shape."].append(link)
        return fields

    def _tensor(self, inertia: Element | None) -> Array:
        return np.array([[self._urdf.number(inertia, f"i{min(a, b)}{max(a, b)}", 0) for a in "xyz"] for b in "xyz"])
