"""artifacts/object.xml, MuJoCo's own format, with a motor on each driver; and scene.xml, which sets it on a floor."""

from pathlib import Path, PurePosixPath
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from ...asset.assembly import Assembly
from ...asset.design import Joint
from ...geometry.arrays import Array
from ...geometry.hulls import hull_of
from ...geometry.transforms import into_frame, quaternion, transformed
from ...substrate.files import write_file
from ...substrate.workspace import Workspace
from ..physics.colliders import DOWN
from ..physics.primitives import Collider
from .description import write_description
from .markup import add, section, spelt, to_text
from .mesh_files import MeshFiles
from .mjcf_interlocks import add_interlocks
from .mjcf_skins import add_skins
from .mjcf_tracks import add_tracks, hidden_body, track_notes
from .model import Model, model_of
from .stamps import Export, unless_current

# As stiff as MuJoCo's default time step allows: or else friction creeps, and loops and limits give under load.
STIFF_REFERENCE = (0.004, 1)
STIFF_IMPEDANCE = (0.9999, 0.9999, 0.001, 0.5, 2)
JOINT = {
    "solreflimit": STIFF_REFERENCE,
    "solimplimit": (0.99, 0.999, 0.0001, 0.5, 2),
    "solreffriction": STIFF_REFERENCE,
    "solimpfriction": STIFF_IMPEDANCE,
}
TRACK_ARMATURE = 0.05  # of its inertia: MuJoCo scales a limit and friction to that of the hidden body alone
COUPLING = {"solref": STIFF_REFERENCE, "solimp": STIFF_IMPEDANCE}
CONTACT = {"solref": (0.005, 1), "solimp": (0.99, 0.999, 0.001)}


def export_mjcf(workspace: Workspace, assembly: Assembly) -> Export:
    def write(path: Path) -> Export:
        model, scene = model_of(workspace, assembly), path.with_name("scene.xml")
        files = MeshFiles(workspace, model)
        companions = [*files.update_artifacts(), write_description(model, path.parent), scene]
        write_file(scene, to_text(_scene(model, files)))
        write_file(path, to_text(mjcf_document(model, files)))
        return Export(path, [*model.notes, *track_notes(model)], companions=companions)

    return unless_current(workspace, assembly, "object.xml", write)


def mjcf_document(model: Model, files: MeshFiles) -> Element:
    root = Element("mujoco", model=model.name)
    add(root, "compiler", angle="radian")
    _add_defaults(add(root, "default"), model.name)
    _add_assets(add(root, "asset"), model, files)
    bodies = _add_bodies(add(root, "worldbody"), model, files)
    add_tracks(root, bodies, model, COUPLING)
    add_interlocks(root, bodies[model.mechanism.assembly.root], model, COUPLING)
    add_skins(add(root, "deformable"), model)
    contact = section(root, "contact")
    for a, b in model.contacts.excluded:
        add(contact, "exclude", body1=model.links[a].name, body2=model.links[b].name)
    _add_equalities(section(root, "equality"), model)
    actuators, custom = add(root, "actuator"), add(root, "custom")
    for joint in model.mechanism.drivers:
        name, effort = model.alias(joint.name), model.behaviours[joint.name].effort
        add(actuators, "motor", name=name, joint=name, ctrlrange=(-effort, effort))
    for joint in model.mechanism.joints.values():
        if joint.requires:
            other = model.mechanism.joints[joint.requires.joint]
            name = f"{model.alias(joint.name)}.requires.{model.alias(other.name)}"
            add(custom, "numeric", name=name, data=np.add(joint.requires.range, other.rest))
    for link in model.links.values():
        add(custom, "text", name=f"{link.name}.label", data=link.label)
        for site in link.sites:
            add(custom, "text", name=f"{site.name}.kind", data=site.kind)
    for empty in [one for one in root if not len(one) and not one.attrib]:
        root.remove(empty)
    return root


def _scene(model: Model, files: MeshFiles) -> Element:
    """The whole model again, since a body that is included can't be given a joint."""
    assembly, root = model.mechanism.assembly, mjcf_document(model, files)
    (world,) = root.findall("worldbody")
    if assembly.design.mounting != "wall":
        world[0].insert(1, Element("freejoint", name=f"{model.name}.base"))
    if assembly.design.mounting == "handheld":
        world[0].attrib |= spelt(**_place(_laid_down(model)))
    add(root, "statistic", center=assembly.bounds.mean(axis=0), extent=1.4 * assembly.size)
    visual = add(root, "visual")
    add(visual, "headlight", ambient=(0.35,) * 3, diffuse=(0.5,) * 3, specular=(0,) * 3)
    add(visual, "global", azimuth=120, elevation=-20)
    assets = add(root, "asset")
    picture = {"width": 256, "height": 256, "rgb1": (0.62, 0.65, 0.7), "rgb2": (0.52, 0.55, 0.6)}
    add(assets, "texture", type="skybox", builtin="gradient", **picture)
    add(assets, "texture", name="floor", type="2d", builtin="checker", **picture)
    add(assets, "material", name="floor", texture="floor", texuniform="true", texrepeat=(2 / assembly.size,) * 2)
    add(world, "light", pos=(0, -assembly.size, 3 * assembly.size), dir=(0, 0.3, -1), directional="true")
    add(world, "geom", name="floor", type="plane", size=(0, 0, 0.05), pos=(0, 0, assembly.floor), material="floor")
    return root


def _laid_down(model: Model) -> Array:
    """4x4: onto the face of its hull that is nearest to its centre of mass, on which it can't topple."""
    links, frame = list(model.links.values()), np.eye(4)
    clouds = [transformed(each.hull.points, link.placement) + link.pivot for link in links for each in link.colliders]
    if clouds and (hull := hull_of(np.concatenate(clouds))):
        center = model.inertial_of(list(model.links)).center
        heights = ((hull.points[hull.triangles[:, 0]] - center) * hull.normals).sum(axis=1)
        up = -hull.normals[np.where(heights > 0, heights, np.inf).argmin()]
        frame = into_frame(up, center)
        lowest = max(
            each.transformed(frame @ link.offset_in(links[0]) @ link.placement).reach(DOWN)[0]
            for link in links
            for each in link.colliders
        )
        frame[2, 3] += model.mechanism.assembly.floor + lowest
    return frame


def _add_defaults(defaults: Element, name: str) -> None:
    """In classes of their own, so that a scene which includes this file keeps its defaults."""
    add(add(defaults, "default", class_=f"{name}.joint"), "joint", **JOINT)
    add(add(defaults, "default", class_=f"{name}.visual"), "geom", type="mesh", contype=0, conaffinity=0, group=2)
    # Stiff, or what is dropped in would sink through a thin floor. MuJoCo 3 lets a high solmix outweigh the other geom.
    add(add(defaults, "default", class_=f"{name}.collision"), "geom", type="mesh", group=3, solmix=100, **CONTACT)


def _asset(model: Model, file: str) -> str:
    return f"{model.name}.{PurePosixPath(file).stem}"


def _add_assets(assets: Element, model: Model, files: MeshFiles) -> None:
    for file in dict.fromkeys(files.textures.values()):
        add(assets, "texture", name=_asset(model, file), type="2d", file=file)
    for material, name in model.materials.items():
        texture = _asset(model, files.textures[material]) if material in files.textures else None
        color = (1, 1, 1, material.color[3]) if texture else material.color
        gloss = {"shininess": 1 - material.roughness, "specular": 0.2 + 0.6 * material.metallic}
        gloss |= {"emission": max(material.emission)} if any(material.emission) else {}
        add(assets, "material", name=f"{model.name}.{name}", rgba=color, texture=texture, **gloss)
    for file in dict.fromkeys(file for visuals in files.visuals.values() for file, _ in visuals):
        add(assets, "mesh", name=_asset(model, file), file=file, inertia="shell")
    for file in dict.fromkeys(file for hulls in files.hulls.values() for file in hulls if file):
        add(assets, "mesh", name=_asset(model, file), file=file)


def _place(frame: Array) -> dict[str, Any]:
    turn, position = quaternion(frame[:3, :3]), frame[:3, 3].round(10)
    return {"pos": position if position.any() else None, "quat": turn if turn[0] < 1 - 1e-14 else None}


def _size(collider: Collider) -> Any:
    round_size = (collider.radius, collider.half_length)
    return {"box": collider.half, "sphere": collider.radius}.get(collider.kind, round_size)


def _add_bodies(world: Element, model: Model, files: MeshFiles) -> dict[str, Element]:
    bodies: dict[str, Element] = {}
    for instance, link in model.links.items():
        if link.joint:
            offset = link.offset_in(model.links[link.joint.parent])
            place = _place(offset) | {"pos": offset[:3, 3].round(10)}
            body = add(bodies[link.joint.parent], "body", name=link.name, **place)
        else:
            body = add(world, "body", name=link.name)
        bodies[instance] = body
        moments, axes = link.inertial.principal()
        center = link.inertial.center.round(10)
        add(body, "inertial", pos=center, quat=quaternion(axes), mass=link.inertial.mass, diaginertia=moments)
        if link.joint and link.joint.moves:
            carrier = hidden_body(bodies[link.joint.parent], f"{link.name}.track") if link.joint.path else body
            _add_joint(carrier, model, link.joint)
        place = _place(link.placement)
        for file, material in files.visuals[instance]:
            look = {"mesh": _asset(model, file), "material": f"{model.name}.{model.materials[material]}"}
            add(body, "geom", class_=f"{model.name}.visual", **look, **place)
        for collider, hull in zip(link.colliders, files.hulls[instance], strict=True):
            shape = {"mesh": _asset(model, hull)} if hull else {"type": collider.kind, "size": _size(collider)}
            shape |= _place(link.placement @ collider.frame)
            add(body, "geom", class_=f"{model.name}.collision", **shape, friction=link.material.friction)
        for site in link.sites:
            size = model.mechanism.assembly.size / 60
            add(body, "site", name=site.name, **_place(link.frame_of(site)), size=size, rgba=(1, 0.4, 0, 1), group=4)
    return bodies


def _add_joint(body: Element, model: Model, joint: Joint) -> None:
    own, limit = model.behaviours[joint.name], model.limit(joint)
    if limit and limit[0] == limit[1]:
        limit = (limit[0] - 1e-6, limit[0] + 1e-6)  # an empty range would mean no limit
    add(
        body,
        "joint",
        name=model.alias(joint.name),
        class_=f"{model.name}.joint",
        type="slide" if joint.slides else "hinge",
        axis=model.links[joint.child].direction_of(joint.axis),
        ref=joint.rest or None,
        range=limit,
        damping=own.damping,
        frictionloss=own.friction,
        armature=max(own.armature, TRACK_ARMATURE * own.inertia) if joint.path else own.armature,
        stiffness=own.stiffness or None,
        springref=(own.stiffness and own.spring_rest + joint.rest) or None,
    )


def _add_equalities(equalities: Element, model: Model) -> None:
    for name, motion in model.mechanism.motions.items():
        if motion.source != name:
            gearing = (0, motion.multiplier, 0, 0, 0)  # of the values from rest
            add(
                equalities,
                "joint",
                joint1=model.alias(name),
                joint2=model.alias(motion.source),
                polycoef=gearing,
                **COUPLING,
            )
    assembly = model.mechanism.assembly
    for loop in assembly.loops:
        a, b = model.links[loop.a], model.links[loop.b]
        if model.mechanism.body_of[loop.a] != model.mechanism.body_of[loop.b]:
            # Two points on the axis make a hinge.
            half_length = 0.02 * assembly.size
            for side in (-half_length, half_length):
                anchor = (np.add(loop.origin_xyz, side * np.array(loop.axis)) - a.pivot) @ a.frame[:3, :3]
                add(equalities, "connect", body1=a.name, body2=b.name, anchor=anchor.round(10), **COUPLING)
