"""What a person changes in the design by hand: a part of their own, what hangs on what, and leave to cut bores."""

from collections.abc import Iterable, Mapping

import numpy as np

from ..asset.design import default_joint_name
from ..asset.overrides import Look
from ..asset.overriding import box_fields
from ..geometry.mesh import Mesh
from ..substrate.errors import InputError
from ..tools.imports.imported import design_names
from .sources import Sources, mesh_name
from .user_work import store_overrides


def add_part(sources: Sources, wanted: str, mesh: Mesh, looks: Mapping[str, Look], parent: str) -> str:
    """Fixed to the parent. The mesh is in the world at rest. Returns the name that it got."""
    data, blueprint, stored = sources.design_data(), sources.blueprint(), sources.stored_overrides()
    sites = (site.name for instance in blueprint.instances.values() for site in instance.sites)
    joints = (joint.name for joint in (*blueprint.joints, *blueprint.design.joints))
    taken = [*sources.family().part_names, *blueprint.instances, *stored.added, *sites, *joints]
    taken = list({name.lower(): name for name in taken}.values())
    name = design_names([*taken, wanted])[-1]
    joint = design_names([*taken, name, default_joint_name(name)])[-1]
    mesh = mesh.transformed(np.diag([-1.0, 1, 1, 1])) if blueprint.design.mirrored else mesh
    data["parts"].append({"name": name, **box_fields(mesh.bounds)})
    data.setdefault("joints", []).append({"name": joint, "parent": parent, "child": name, "type": "fixed"})
    sources.write(mesh_name(name), mesh.to_bytes())
    used = {region: look for region, look in looks.items() if region in mesh.region_names}
    store_overrides(sources, stored.model_copy(update={"looks": stored.looks | used}))
    sources.write_design(data)
    sources.state.part(name).locked = True
    return name


def hang_the_other_way(sources: Sources, child: str, parent: str) -> None:
    """If the parent hangs on the child, reverse the joints between them, so that the child can hang on it."""
    joints, chain = sources.joints(), [parent]
    while chain[-1] != child and chain[-1] in joints.current:
        chain.append(joints.current[chain[-1]].parent)
    if chain[-1] != child:
        return
    data = sources.design_data()
    entries = {entry.get("child"): entry for entry in data["joints"]}
    own = [name for name in chain if name in joints.current]
    if any(name not in entries or joints.current[name].moves for name in own):
        raise InputError(f"{parent} hangs on {child} by a joint that moves or repeats. Make that one fixed first.")
    # Each part keeps its joint's name. The top one has none, and takes that of the part which now has none.
    for name, new_parent in zip(chain[1:], chain, strict=False):
        entry = entries.get(name) or entries[parent]
        names = [*sources.blueprint().instances, *(joint.name for joint in joints.joints), default_joint_name(name)]
        label = joints.current[name].name if name in own else design_names(names)[-1]
        entry.clear()
        entry.update(name=label, parent=new_parent, child=name, type="fixed")
    if child in own:
        entries[parent].update(parent=joints.current[child].parent, type="fixed")
    sources.write_joints(joints.without_edits({name: joints.edits.get(name, ()) for name in chain}))
    sources.write_design(data)
    sources.write_joints(sources.joints())


def allow_cuts(sources: Sources, instances: Iterable[str], allowed: bool) -> None:
    data, known = sources.design_data(), sources.blueprint().instances
    parts = {known[name].part.name for name in instances}
    for entry in (entry for entry in data["parts"] if entry["name"] in parts):
        entry.pop("may_cut", None)
        entry.update({"may_cut": True} if allowed else {})
    if data != sources.design_data():
        sources.write_design(data)
