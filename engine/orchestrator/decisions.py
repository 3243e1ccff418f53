"""The user's decisions, which arrive as files in inbox/."""

import math
import time
from typing import Any, Literal

from pydantic import Field

from ..asset.design import Choice, Finish, Fraction, Joint, Kilograms, Name, Text
from ..asset.instances import check_tree
from ..asset.materials import material_for
from ..asset.phrases import kilograms
from ..geometry.mesh import Mesh
from ..substrate.documents import Document, read_bytes, read_document, validate
from ..substrate.errors import InputError
from ..substrate.workspace import Workspace
from .sources import MAX_BYTES, Sources, mesh_name, script_name
from .state import DESIGN, StateFile
from .user_work import WorkChanges, store_work


class Decision(Document):
    action: Literal[
        "accept",
        "reject",
        "unlock",
        "use_version",
        "keep_mesh",
        "joints",
        "work",
        "material",
        "mass",
        "parameters",
        "approve_design",
        "revise_design",
    ]
    part: Name | None = None
    note: Text = ""
    version: int = 0
    mesh: str = Field("", pattern=r"^(inbox/[\w-]+\.npz)?$")
    joints: dict[Name, dict[str, Any]] = {}  # the changed fields, by child
    work: WorkChanges = Field(default_factory=WorkChanges)
    material: Name | None = None  # its name in the design or in the scene, or a part's
    color: tuple[Fraction, Fraction, Fraction] | None = None  # sRGB
    finish: Finish | None = None
    mass: Kilograms | None = None  # of the whole asset
    values: dict[str, Choice] = {}  # of parameters; text is read as it is after --set


def take_decisions(workspace: Workspace, store: StateFile, sources: Sources) -> None:
    """Apply the inbox in order. A decision that can't be applied is set aside, and raised after the rest."""
    refusals, started = [], time.time()
    with store.lock:
        for path in sorted(workspace.path("inbox").glob("[0-9]*.json")) if sources.has_design else ():
            try:
                decision = read_document(workspace.path("inbox", path.name), Decision)
                with store.changing():
                    decide(workspace, sources, decision)
            except InputError as error:
                refusals.append(str(error))
                if store.writable:
                    path.replace(path.with_suffix(".refused"))
            else:
                meshes = filter(None, (decision.mesh, *decision.work.meshes.values()))
                for spent in (path, *map(workspace.path, meshes)) * store.writable:
                    spent.unlink(missing_ok=True)
        store.inbox_read_at = started
    if refusals:
        raise InputError("\n".join(refusals))


def decide(workspace: Workspace, sources: Sources, decision: Decision) -> None:
    """Within a change of the state."""
    sources.notice_edits(DESIGN)
    if decision.action == "joints":
        _change_joints(sources, decision)
    elif decision.action == "work":
        store_work(workspace, sources, decision.work)
    elif decision.action == "material":
        _change_material(sources, decision)
    elif decision.action == "mass" and decision.mass:
        _change_mass(sources, decision.mass)
    elif decision.action == "parameters":
        _change_parameters(sources, decision)
    elif decision.action == "approve_design":
        sources.state.approve_design()
    elif decision.action == "revise_design":
        sources.state.approve_design(decision.note.strip() or "Try another approach.")
    else:
        _decide_on_part(workspace, sources, decision)


def _change_joints(sources: Sources, decision: Decision) -> None:
    stored = sources.latest_joints()
    if gone := sorted(decision.joints.keys() - stored.current.keys()):
        raise InputError(f"The design no longer has a joint for {', '.join(gone)}.")
    edited = [
        validate(stored.current[child].model_dump() | fields, Joint, f"the joint of {child}")
        for child, fields in decision.joints.items()
    ]
    joints = stored.changed(edited, by_user=True)
    check_tree(sources.design(), joints.joints, "the edited joints")
    sources.write_joints(joints)
    if joints.current != stored.current:
        sources.state.user_changed()


def _change_parameters(sources: Sources, decision: Decision) -> None:
    family = sources.family()
    if (values := family.setting(decision.values)) != family.values:
        sources.write_design(family.with_values(values))
        sources.write_joints(sources.latest_joints())  # a setting that doesn't load is refused here
        sources.state.user_changed()


def _change_material(sources: Sources, decision: Decision) -> None:
    data = sources.design_data()
    design, name = sources.design(), str(decision.material)
    entries = {part["name"]: part for part in data["parts"]} | data.get("materials", {})
    alike = [part.name for part in design.parts if material_for(design, part).name == name]
    if not (chosen := [name] if name in entries else alike):
        raise InputError(f"The design has no material or part named {name}. It has: {', '.join(entries)}.")
    colors = {
        part.name: part.color_rgba or (part.material and design.materials[part.material].color_rgba)
        for part in design.parts
    }
    colors |= {key: one.color_rgba for key, one in design.materials.items()}
    for key in chosen:
        if decision.color:
            color = [*(round(value, 4) for value in decision.color), (colors.get(key) or [1])[-1]]
            sources.family().overwrite(entries[key], "color_rgba", color)
        if decision.finish:
            sources.family().overwrite(entries[key], "finish", decision.finish)
    if data != sources.design_data():
        sources.write_design(data)
        sources.state.user_changed()


def _change_mass(sources: Sources, mass: float) -> None:
    """Parts with a mass of their own keep their share. It is stored for the design's own size and settings."""
    data, design = sources.design_data(), sources.design()
    mass /= abs(math.prod(sources.stored_overrides().scale))
    stated = sum((part.mass or 0) * len(part.instance_names) for part in design.parts)
    before = design.mass or (stated if all(part.mass for part in design.parts) else mass)
    if not design.mass and mass <= stated and not all(part.mass for part in design.parts):
        raise InputError(f"The parts that have a mass of their own weigh {kilograms(stated)} already.")
    for part in (part for part in data["parts"] if isinstance(part.get("mass"), int | float | str)):
        own, factor = part["mass"], mass / before
        part["mass"] = f"({own}) * {factor:.6g}" if isinstance(own, str) else float(f"{own * factor:.6g}")
    sources.write_design(data | {"mass": mass})
    sources.write_design(data | {"mass": float(f"{mass**2 / (sources.design().mass or mass):.6g}")})
    sources.state.user_changed()


def _decide_on_part(workspace: Workspace, sources: Sources, decision: Decision) -> None:
    name, action = str(decision.part), decision.action
    if name not in sources.part_names():
        raise InputError(f"The design has no part named {name}.")
    sources.notice_edits(script_name(name), mesh_name(name))
    record = sources.state.part(name)
    if action == "accept" and not sources.has_shape(name):
        raise InputError(f"{name} has not been modelled yet.")
    if action in ("reject", "unlock", "use_version"):
        if sources.is_own(name) or (action != "unlock" and name in sources.original_parts()):
            raise InputError(f"{name} is your own mesh, and has no script to go back to.")
        sources.unlock(name)
    if action == "use_version":
        if not 1 <= decision.version <= len(record.versions):
            raise InputError(f"{name} has no version {decision.version}.")
        sources.write(script_name(name), sources.recall(record.versions[decision.version - 1]))
    if action == "keep_mesh":
        path = workspace.path(decision.mesh)
        sources.write(mesh_name(name), Mesh.from_bytes(read_bytes(path, MAX_BYTES[".npz"]), str(path)).to_bytes())
    record.locked = action in ("accept", "keep_mesh", "use_version")
    if record.locked and (blob := sources.script_blob(name)):
        record.add_version(blob, sources.brief(name))
    record.rejection = decision.note if action == "reject" else None
    record.rejections += action == "reject"
    sources.state.user_changed(outcome_stands=action == "accept")
