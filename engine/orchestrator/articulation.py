"""The design of a person's model: what its agent is told of the pieces, and how an answer is fitted to them."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..asset.assembly import Assembly
from ..asset.design import Design, Joint
from ..asset.family import Family
from ..asset.finding import Finding
from ..asset.materials import srgb
from ..asset.optional_parts import rows
from ..asset.overrides import Look
from ..asset.phrases import direction, interval, number, spans, vector
from ..collision.box_layout import BoxLayout
from ..collision.scene import Scene
from ..critic.assembly.assembly_checks import check_assembly
from ..critic.design.design_checks import check_design
from ..critic.design.drafts import check_draft
from ..geometry.mesh import Mesh
from ..geometry.solids import solid_of
from ..geometry.triangles import triangle_array
from ..skills.prompts import prompt
from ..substrate.documents import validate
from ..substrate.errors import InputError
from ..substrate.workspace import Workspace
from ..tools.imports.imported import mounting_of
from ..tools.modelling.cuts import cut_clearances
from ..tools.rigging.features import flat_levels
from ..tools.rigging.free_ranges import free_ranges
from ..tools.rigging.joint_fitting import JointFitter
from ..tools.rigging.original import Original
from ..tools.rigging.outside import changed_shares
from ..tools.rigging.piece_views import VIEWS
from .state import DESIGN

Data = dict[str, Any]
MAX_DETAILED, MAX_LEVELS = 8, 14
SEEN_THROUGH_GAPS = 0.002  # of the view from all round
LEAST_TRAVEL = 0.4  # of what was asked for. With less, the joint is wrong, and the checks say why


def describe_original(original: Original, looks: Mapping[str, Look]) -> str:
    lines, detailed = [], 0
    for (count, mesh), name in zip(original.pieces.items(), original.names, strict=True):
        solid, triangles = solid_of(mesh), triangle_array(mesh.vertices, mesh.triangles)
        fill = sum(piece.volume() for piece in solid.pieces) / max(np.ptp(mesh.bounds, axis=0).prod(), 1e-30)
        form = "open surface" if solid.sheet_area else "box" if fill > 0.99 else f"solid, {fill:.0%} of its box"
        words = [spans(mesh.bounds.round(4)), form, *_colour(mesh, looks)]
        words += [f"in the object {name!r}"] if len(set(original.names)) > 1 else []
        if form != "box" and (detailed := detailed + 1) <= MAX_DETAILED:
            for letter, axis in zip("xyz", np.eye(3), strict=True):
                levels, areas = flat_levels(triangles, axis)
                largest = np.unique(levels[np.argsort(-areas, kind="stable")[:MAX_LEVELS]].round(4))
                words += [f"flat at {letter} {' '.join(map(number, largest))}"] if len(largest) > 2 else []
        lines.append(f"{count}: {'; '.join(words)}")
    views = "; ".join(view.title for view in VIEWS)
    bounds = spans(original.bounds.round(4))
    return prompt("articulate_pieces", name=original.name, bounds=bounds, views=views, pieces="\n".join(lines))


def _colour(mesh: Mesh, looks: Mapping[str, Look]) -> list[str]:
    look = looks.get(mesh.region_names[np.bincount(mesh.regions).argmax()])
    return [f"colour {vector(srgb(np.array(look.color[:3])).round(2))}"] if look and not look.color_map else []


@dataclass(frozen=True)
class Fitted:
    data: Data  # as design.json is to hold it
    faults: list[str] = field(default_factory=list)  # with any, it is of no use
    findings: list[Finding] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)  # what the fitting did


def fit_design(workspace: Workspace, original: Original, draft: Data, start: Data) -> Fitted:
    """With the boxes of its pieces, and with the joints that differ from those in `start` fitted and measured."""
    data, meshes = copy.deepcopy(draft), dict[str, Mesh]()
    if data.get("parameters") or data.get("mirrored"):
        return Fitted(data, ["The model has one shape: leave out `parameters` and `mirrored`."])
    own = [part for part in rows(data, "parts") if part.get("pieces") or part.get("cuts")]
    for part in own:
        _set_box(part, original.bounds)
    if data.get("mounting", "floor") == "floor":
        data |= mounting_of([original.whole])

    def load(plain: Data) -> Assembly:
        design = validate(plain, Design, DESIGN)
        meshes.update(original.meshes(design))
        return Assembly.of(design)

    def assembled() -> Assembly:
        return Assembly.of(Family(data).design(), meshes)

    try:
        if faults := check_draft(Family(data).plain(), load)[0]:
            return Fitted(data, faults)
        for part in own:
            _set_box(part, meshes[part["name"]].bounds)
        assembly = assembled()
    except InputError as error:
        return Fitted(data, [str(error)])
    if any(part.cavities for part in assembly.design.parts):
        shares = changed_shares([original.whole], meshes)
        if (share := sum(shares.values())) > SEEN_THROUGH_GAPS:
            return Fitted(data, [prompt("articulate_cavity", share=f"{share:.1%}")])
    stated, entries = {joint.name: joint for joint in assembly.joints}, _new_entries(data, start, assembly)
    scene, layout = Scene(workspace, assembly), BoxLayout(assembly)
    for name in (name for name in entries if _is_free_to_fit(scene, layout, stated[name])):
        joint = JointFitter(scene, name).fit()[0]
        entries[name].update(origin_xyz=list(joint.origin_xyz or ()), axis=list(joint.axis or ()))
    for name, (lower, upper) in free_ranges(workspace, assembled(), entries, together=True).items():
        if (limit := stated[name].limit) and upper - lower >= LEAST_TRAVEL * (limit[1] - limit[0]):
            entries[name]["limit"] = [round(lower, 5), round(upper, 5)]
    assembly = cut_clearances(workspace, assembled())[0]
    changes = [_change(joint) for joint in assembly.joints if joint != stated[joint.name]]
    findings = [*check_assembly(workspace, assembly), *check_design(assembly)]
    return Fitted(data, [], [one for one in findings if one.code != "part_error"], changes)


def _set_box(part: Data, bounds: Any) -> None:
    part.pop("world_xyz", None), part.pop("world_extents", None)
    part["box"] = (bounds.round(6) + 0.0).tolist()


def _new_entries(data: Data, start: Data, assembly: Assembly) -> dict[str, Data]:
    """By name: the moving joints that are new, or whose child is."""
    joints = {joint.child: joint for joint in assembly.joints if joint.moves}
    changed = {part["name"] for part in rows(data, "parts") if part not in rows(start, "parts")}
    return {
        joints[entry["child"]].name: entry
        for entry in rows(data, "joints")
        if entry["child"] in joints and (entry["child"] in changed or entry not in rows(start, "joints"))
    }


def _is_free_to_fit(scene: Scene, layout: BoxLayout, joint: Joint) -> bool:
    """Not in a loop, which would no longer close, nor where a hinge is yet to be modelled on the stated axis."""
    mechanism = scene.mechanism
    bodies, motion = (joint.child, mechanism.body_of[joint.parent]), mechanism.motions[joint.name]
    unbuilt = (name for body in bodies for name in mechanism.bodies[body] if name not in scene.assembly.meshes)
    has_hinge = any(layout.distance_to_axis(name, motion.origin, motion.axis) < scene.tolerance for name in unbuilt)
    in_loop = joint.passive or any(joint.name in linkage.drivers for linkage in mechanism.linkages)
    return all(body in scene.bodies for body in bodies) and not in_loop and (motion.slides or not has_hinge)


def _change(joint: Joint) -> str:
    limit = f", with the limit {interval(*joint.limit)}" if joint.limit else ""
    return f"{joint.name} is along {direction(np.array(joint.axis))} through {vector(joint.origin_xyz or ())}{limit}."
