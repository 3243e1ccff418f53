"""`joint`: give a part a joint that is guessed from the geometry, or find how far its joint is free to go."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ..asset.assembly import Assembly
from ..asset.design import Joint, JointType
from ..asset.instances import check_tree
from ..asset.phrases import listing
from ..collision.scene import Scene
from ..geometry.bounds import bounds_gaps
from ..geometry.mesh import Mesh, joined
from ..orchestrator.descriptions import describe_joint
from ..orchestrator.own_parts import add_part, allow_cuts, hang_the_other_way
from ..orchestrator.report import Ending, measured_ending
from ..orchestrator.run import Run
from ..substrate.errors import InputError
from ..tools.imports.imported import Surroundings
from ..tools.rigging.free_ranges import free_ranges
from ..tools.rigging.joint_fitting import JointFitter
from .build import open_workspace
from .host import Host
from .importing import read_pieces
from .session import RunResult

_FEATURES = {"pin": ", about a round feature", "edge": ", about an edge", "centre": ", about its middle"}


@dataclass(frozen=True)
class JointOrder:
    part: str | None = None
    mesh: Path | None = None  # in place of `part`: a file that becomes a new one
    units: str | None = None
    up: str | None = None
    parent: str | None = None
    type: JointType | Literal["auto"] | None = None
    keep_axis: bool = False  # only the limits are found
    bores: bool | None = None  # with nothing else, the joint stays as it is


def set_joint(directory: Path, order: JointOrder, options: dict[str, Any], host: Host) -> RunResult:
    if order.keep_axis and (order.mesh or order.parent or order.type):
        raise InputError("--fit-limits keeps the joint, so it takes no --mesh, --parent or --type.")

    with open_workspace(directory, options, host) as session:
        run = session.run
        part, parent = (name and _instance(run, name) for name in (order.part, order.parent))

        def work() -> Ending:
            said = _carry_out(run, order, part, parent)
            ending = measured_ending(run)
            return replace(ending, message=f"{said} {ending.message}")

        return session.carry_out(work)


def _instance(run: Run, name: str) -> str:
    """By its name in the design or in the exports."""
    blueprint, removed = run.sources.blueprint(), run.sources.stored_overrides().removed
    names = [one for one in blueprint.instances if one not in removed]
    if found := next((one for one in names if name in (one, blueprint.design.alias(one))), None):
        return found
    raise InputError(f"The asset has no part named {name}. It has: {listing(names, 40)}.")


def _carry_out(run: Run, order: JointOrder, part: str | None, parent: str | None) -> str:
    sources, notes, before = run.sources, list[str](), run.sources.snapshot()
    try:
        if order.mesh:
            part, notes = _add(run, order, order.mesh, parent)
        assert part, "the parser asks for a part or a mesh"
        only_bores = order.bores is not None and not (order.mesh or parent or order.type or order.keep_axis)
        stored = sources.joints().current.get(part)
        if stored is None and (only_bores or order.keep_axis):
            raise InputError(f"{part} has no joint.")
        parent = parent or (stored.parent if stored else _largest_child(run, part))
        if parent == part:
            raise InputError(f"{part} can't be its own parent.")
        with run.store.changing():
            hang_the_other_way(sources, part, parent)
            if order.bores is not None:
                allow_cuts(sources, _bodies_at(run, part, parent), order.bores)
        joint, feature = sources.joints().current[part].model_copy(update={"parent": parent}), ""
        if order.type == "fixed":
            joint = Joint(name=joint.name, parent=parent, child=part, type="fixed")
        elif not only_bores:
            joint, feature = _fitted(run, joint, order)
    except BaseException:
        sources.restore(before)
        raise
    with run.store.changing() as state:
        joints = sources.latest_joints().changed([joint], by_user=True)
        check_tree(sources.design(), joints.joints, "the joints")
        sources.write_joints(joints)
        state.user_changed()
    said = f"{describe_joint(joint)}{_FEATURES.get(feature, '')}." if joint.moves else f"{part} is fixed to {parent}."
    return " ".join([*notes, said])


def _add(run: Run, order: JointOrder, file: Path, parent: str | None) -> tuple[str, list[str]]:
    blueprint, looks = run.sources.blueprint(), run.sources.stored_overrides().looks
    taken = {*blueprint.design.materials, *looks, *(blueprint.material(name).name for name in blueprint.instances)}
    surroundings = Surroundings(run.workspace, taken=taken)
    pieces = read_pieces(run.blender, file, surroundings, order.units, order.up)
    mesh = joined([piece.mesh for piece in pieces])
    with run.store.changing():
        name = add_part(run.sources, pieces[0].name, mesh, surroundings.looks, parent or _nearest(run, mesh))
    return name, surroundings.notes


def _nearest(run: Run, mesh: Mesh) -> str:
    """Of the parts whose boxes it touches, the one that is nearest to its middle."""
    removed, middle = run.sources.stored_overrides().removed, mesh.bounds.mean(axis=0)
    boxes = {name: one.box for name, one in run.sources.blueprint().instances.items() if name not in removed}

    def distance(name: str) -> tuple[float, float, float]:
        box = boxes[name]
        return round(float(bounds_gaps(box.bounds, mesh.bounds)), 3), float(box.distances(middle)), box.volume

    return min(boxes, key=distance)


def _largest_child(run: Run, part: str) -> str:
    blueprint = run.sources.blueprint()
    if not (children := [joint.child for joint in blueprint.joints if joint.parent == part and not joint.moves]):
        raise InputError(f"No other part is fixed to {part}, so say which one it moves against.")
    return max(children, key=lambda name: blueprint.instances[name].box.volume)


def _bodies_at(run: Run, part: str, parent: str) -> list[str]:
    """The person's meshes among these two and what is fixed to them."""
    joints, names = run.sources.joints().joints, [part, parent]
    for name in names:
        fixed = (
            end
            for one in joints
            if not one.moves and name in (one.child, one.parent)
            for end in (one.child, one.parent)
        )
        names += [other for other in dict.fromkeys(fixed) if other not in names]
    instances, own = run.sources.blueprint().instances, run.sources.edited_meshes()
    return [name for name in names if name in own or instances[name].part.name in own]


def _fitted(run: Run, joint: Joint, order: JointOrder) -> tuple[Joint, str]:
    uncut, feature = run.inspector.uncut(), ""

    def with_joint(joint: Joint) -> Assembly:
        parent = joint.parent if joint.parent in uncut.instances else uncut.root
        own = joint.model_copy(update={"parent": parent})
        return replace(uncut, joints=tuple(own if one.child == joint.child else one for one in uncut.joints))

    if order.keep_axis:
        if joint.type not in ("revolute", "prismatic") or joint.mimic or joint.passive:
            raise InputError(f"{joint.name} has no limits of its own to fit.")
        reach = (
            float(np.ptp(uncut.bounds, axis=0) @ np.abs(np.array(joint.axis))) if joint.type == "prismatic" else math.pi
        )
        joint = joint.model_copy(update={"limit": (-reach, reach)})
    else:
        ends: dict[str, Any] = {"name": joint.name, "parent": joint.parent, "child": joint.child}
        blank = Joint(**ends, type="continuous", origin_xyz=(0, 0, 0), axis=(0, 0, 1), requires=joint.requires)
        scene = Scene(run.workspace, with_joint(blank))
        for name in (joint.child, joint.parent):
            if scene.mechanism.body_of.get(name) not in scene.bodies:
                raise InputError(f"{name} has no surface that can be measured, so no joint can be guessed.")
        joint, feature = JointFitter(scene, joint.name).guess(None if order.type == "auto" else order.type)
    if joint.limit:
        free = free_ranges(run.workspace, with_joint(joint), {joint.name}, together=False)[joint.name]
        # One that can't move at all keeps a limit, so that the checks say what stops it.
        if any(free):
            joint = joint.model_copy(update={"limit": (round(free[0], 5), round(free[1], 5))})
        elif order.keep_axis:
            raise InputError(f"{joint.child} is not free to move either way. Move or turn the axis of {joint.name}.")
    return joint, feature
