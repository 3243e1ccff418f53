"""artifacts/object.urdf, with mimics standing in for closed loops; and object.srdf, with the excluded pairs."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, repeat
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from ...asset.assembly import Assembly
from ...asset.design import Joint
from ...asset.finding import Finding
from ...collision.broad_phase import Pair
from ...geometry.arrays import Array
from ...geometry.bounds import bounds_gaps, transformed_bounds
from ...geometry.transforms import roll_pitch_yaw
from ...substrate.files import write_file
from ...substrate.workspace import Workspace
from ..physics.mass import Inertial, speck
from ..physics.primitives import Collider
from .description import write_description
from .markup import add, to_text
from .mesh_files import MeshFiles
from .model import Model, model_of
from .skinned_links import patch_notes
from .stamps import Export, unless_current
from .trackless import trackless

MAX_LINKS = 128  # PyBullet fails beyond this
SAPIEN_PAIRS = 31  # it refuses a URDF whose SRDF has more


def export_urdf(workspace: Workspace, assembly: Assembly) -> Export:
    def write(path: Path) -> Export:
        model = model_of(workspace, assembly)
        files = MeshFiles(workspace, model)
        return Urdf(model, files).write(path, [*files.update_artifacts(), write_description(model, path.parent)])

    return unless_current(workspace, assembly, "object.urdf", write)


class Urdf:
    """A link for each instance and site; or, if `merged` or where those would be too many, for each body and site."""

    def __init__(self, model: Model, files: MeshFiles, merged: bool = False, prefix: str = "") -> None:
        model, self._findings = trackless(model)
        self._model, self._files, self._prefix, self.notes = model, files, prefix, list(model.notes)
        self.notes += patch_notes(model.skinned, "URDF")
        mechanism, sites = model.mechanism, sum(len(link.sites) for link in model.links.values())
        if not merged and len(model.links) + sites > MAX_LINKS and len(mechanism.bodies) < len(model.links):
            merged = True
            self.notes.append(f"In the URDF, fixed parts share a link: PyBullet takes no more than {MAX_LINKS}.")
        members = mechanism.bodies if merged else {name: [name] for name in model.links}
        self._link_of = {name: first for first, names in members.items() for name in names}
        pairs = (sorted(self._link_name(name) for name in pair) for pair in _closest_first(model))
        self.excluded = list(dict.fromkeys((a, b) for a, b in pairs))
        self.robot = Element("robot", {"name": model.name, "xmlns:drake": "http://drake.mit.edu"})
        # Left to itself MuJoCo drops the visuals, merges fixed links, looks for meshes without their folder, and
        # lets friction creep.
        mujoco = add(self.robot, "mujoco")
        add(mujoco, "compiler", discardvisual="false", fusestatic="false", strippath="false")
        add(mujoco, "option", noslip_iterations=3)
        for names in members.values():
            self._add_link(names)
        for first in members:
            if joint := model.links[first].joint:
                self._add_joint(joint)
        for name in model.links:
            self._add_sites(name)
        self._add_filter_groups()

    def write(self, path: Path, companions: list[Path]) -> Export:
        write_file(path.with_suffix(".srdf"), to_text(self._srdf()))
        write_file(path, to_text(self.robot))
        findings = [*self._findings, *_mimic_warnings(self._model)]
        return Export(path, self.notes, findings, [*companions, path.with_suffix(".srdf")])

    def _link_name(self, instance: str) -> str:
        return self._model.links[self._link_of[instance]].urdf_name

    def _srdf(self) -> Element:
        """SAPIEN heeds only the reason `Default`, and only so many of those. To other readers all reasons are alike."""
        joints, srdf = self._model.mechanism.assembly.joints, Element("robot", name=self._model.name)
        adjacent = {frozenset(map(self._link_name, (joint.parent, joint.child))) for joint in joints}
        reasons = chain(repeat("Default", SAPIEN_PAIRS), repeat("Never"))
        for a, b in self.excluded:
            add(
                srdf, "disable_collisions", link1=a, link2=b, reason="Adjacent" if {a, b} in adjacent else next(reasons)
            )
        return srdf

    def _add_link(self, instances: list[str]) -> None:
        model, files, first = self._model, self._files, self._model.links[instances[0]]
        element = add(self.robot, "link", name=first.urdf_name)
        _add_inertial(element, model.inertial_of(instances))
        for name in instances:
            link = model.links[name]
            placement = link.offset_in(first) @ link.placement
            for file, material in files.visuals[name] + files.patches[name]:
                visual = _add_shape(element, "visual", placement, "mesh", filename=self._prefix + file)
                add(add(visual, "material", name=model.materials[material]), "color", rgba=material.color)
            for collider, hull in zip(link.colliders, files.hulls[name], strict=True):
                if hull:
                    _add_shape(element, "collision", placement, "mesh", filename=self._prefix + hull)
                for frame, tag, size in () if hull else _standard_shapes(collider):
                    _add_shape(element, "collision", placement @ frame, tag, **size)
        add(add(element, "contact"), "lateral_friction", value=first.material.friction)
        add(element, "opentopos", label=first.label)

    def _add_joint(self, joint: Joint) -> None:
        model = self._model
        parent, child = model.links[self._link_of[joint.parent]], model.links[joint.child]
        at_zero = model.mechanism.motions[joint.name].at(-joint.rest) @ child.frame if joint.moves else child.frame
        origin = np.linalg.inv(parent.frame) @ at_zero
        element = self._join(model.alias(joint.name), joint.type, parent.urdf_name, child.urdf_name, origin)
        if not joint.moves:
            return
        own, motion = model.behaviours[joint.name], model.with_mimics.motions[joint.name]
        lower, upper = model.limit(joint, with_mimics=True) or (None, None)
        add(element, "axis", xyz=child.direction_of(joint.axis))
        add(element, "limit", lower=lower, upper=upper, effort=own.effort, velocity=own.velocity)
        add(element, "dynamics", damping=own.damping, friction=own.rest_friction)
        # Loaders don't follow a mimic of a mimic, so each names the driver itself.
        if motion.source != joint.name:
            offset = model.mimic_offset(motion)
            add(element, "mimic", joint=model.alias(motion.source), multiplier=motion.multiplier, offset=offset)

    def _join(self, name: str, kind: str, parent: str, child: str, frame: Array) -> Element:
        element = add(self.robot, "joint", name=name, type=kind)
        add(element, "parent", link=parent)
        add(element, "child", link=child)
        _add_origin(element, frame)
        return element

    def _add_sites(self, instance: str) -> None:
        link, holder = self._model.links[instance], self._model.links[self._link_of[instance]]
        for site in link.sites:
            element = add(self.robot, "link", name=site.name)
            _add_inertial(element, speck(np.zeros(3)))  # with none, some loaders make it weigh a kilogram
            add(element, "opentopos", site=site.kind)
            frame = link.offset_in(holder) @ link.frame_of(site)
            self._join(f"{site.name}-site", "fixed", holder.urdf_name, site.name, frame)

    def _add_filter_groups(self) -> None:
        """Drake reads no SRDF."""
        ignored: dict[str, list[str]] = defaultdict(list)
        for a, b in self.excluded:
            ignored[a].append(b)
            ignored.setdefault(b, [])
        for name, others in ignored.items():
            group = add(self.robot, "drake:collision_filter_group", name=name)
            add(group, "drake:member", link=name)
            for other in others:
                add(group, "drake:ignored_collision_filter_group", name=other)


def _closest_first(model: Model) -> list[Pair]:
    """The excluded pairs, by the gap between their colliders' boxes at rest."""
    boxes = {
        name: np.array([transformed_bounds(each.hull.bounds, link.frame @ link.placement) for each in link.colliders])
        for name, link in model.links.items()
    }
    return sorted(model.contacts.excluded, key=lambda pair: bounds_gaps(boxes[pair[0]][:, None], boxes[pair[1]]).min())


def _standard_shapes(collider: Collider) -> Iterator[tuple[Array, str, dict[str, Any]]]:
    """URDF has no capsule, so that is a cylinder and two spheres."""
    if collider.kind == "box":
        yield collider.frame, "box", {"size": 2 * collider.half}
    if collider.kind in ("cylinder", "capsule"):
        yield collider.frame, "cylinder", {"radius": collider.radius, "length": 2 * collider.half_length}
    for side in {"sphere": (0,), "capsule": (-1, 1)}.get(collider.kind, ()):
        end = collider.frame.copy()
        end[:3, 3] += side * collider.half_length * end[:3, 2]
        yield end, "sphere", {"radius": collider.radius}


def _add_origin(element: Element, frame: Array) -> None:
    add(element, "origin", xyz=frame[:3, 3].round(10), rpy=np.round(roll_pitch_yaw(frame[:3, :3]), 12))


def _add_inertial(element: Element, own: Inertial) -> None:
    inertial, tensor = add(element, "inertial"), own.inertia
    add(inertial, "origin", xyz=own.center.round(10), rpy=(0, 0, 0))
    add(inertial, "mass", value=own.mass)
    tensor = tensor * (abs(tensor) > 1e-12 * tensor.max())
    add(inertial, "inertia", **{f"i{'xyz'[a]}{'xyz'[b]}": tensor[a, b] for a in range(3) for b in range(a, 3)})


def _add_shape(element: Element, tag: str, frame: Array, geometry: str, **attributes: Any) -> Element:
    shape = add(element, tag)
    _add_origin(shape, frame)
    add(add(shape, "geometry"), geometry, **attributes)
    return shape


def _mimic_warnings(model: Model) -> list[Finding]:
    """One for each part, of its worst copy."""
    joints, mimics = model.mechanism.joints, model.with_mimics.joints
    found = (_mimic_warning(model, name) for name in joints if joints[name].passive and mimics[name].mimic)
    worst: dict[str, Finding] = {}
    for warning in filter(None, found):
        part = model.mechanism.assembly.instances[warning.parts[0]].part.name
        worst[part] = max(worst.get(part, warning), warning, key=lambda one: round(one.depth or 0, 5))
    return list(worst.values())


def _mimic_warning(model: Model, name: str) -> Finding | None:
    motion = model.with_mimics.motions[name]
    driver, multiplier, child = motion.source, motion.multiplier, motion.joint.child
    error = model.mechanism.deviation(model.with_mimics, driver, child)
    others = [joint.name for joint in model.mechanism.drivers_of(name) if joint.name != driver]
    if error < 5e-5 and not others:  # as in a parallelogram
        return None
    ignored = f" and ignores {', '.join(others)}" if others else ""
    message = (
        f"URDF can't close a loop, so {name} mimics {driver} (x {multiplier:.3g}) there, which puts {child} up to "
        f"{error * 1000:.1f} mm from its true place{ignored}. "
        "object.xml and object.usdz close the loop."
    )
    return Finding(
        code="urdf_mimic", severity="warning", parts=(child,), joint=name, message=message, depth=error, agent="joints"
    )
