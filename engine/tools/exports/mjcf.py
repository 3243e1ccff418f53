"""artifacts/object.xml: MuJoCo's own format, with loops closed and a motor on each driver."""

from pathlib import Path, PurePosixPath
from xml.etree.ElementTree import Element

import numpy as np

from ...asset.assembly import Assembly
from ...asset.design import Joint
from ...geometry.transforms import quaternion
from ...substrate.files import write_file
from ...substrate.workspace import Workspace
from .markup import add, to_text
from .mesh_files import MeshFiles
from .model import Model, model_of
from .stamps import Export, unless_current

TIMESTEP = 0.002
# As stiff as the time step allows: by default, loops and limits give by millimetres under load.
STIFF_REFERENCE = (2 * TIMESTEP, 1)
STIFF_IMPEDANCE = (0.99, 0.999, 0.0001)
CONTACT_REFERENCE = (4 * TIMESTEP, 1)


def export_mjcf(workspace: Workspace, assembly: Assembly) -> Export:
    def write(path: Path) -> Export:
        model = model_of(workspace, assembly)
        files = MeshFiles(workspace, model)
        companions = files.write()
        write_file(path, to_text(_document(model, files)))
        return Export(path, list(model.notes), companions=companions)

    return unless_current(workspace, assembly, "object.xml", write)


def _document(model: Model, files: MeshFiles) -> Element:
    root = Element("mujoco", model=model.name)
    add(root, "compiler", angle="radian", inertiafromgeom="false")
    # With pyramidal friction cones, wedged gears chatter their way past each other.
    add(root, "option", timestep=TIMESTEP, integrator="implicitfast", cone="elliptic")
    _add_defaults(add(root, "default"), model.name)
    _add_assets(add(root, "asset"), model, files)
    _add_bodies(add(root, "worldbody"), model, files)
    _add_equalities(add(root, "equality"), model)
    actuators, custom = add(root, "actuator"), add(root, "custom")
    for joint in model.mechanism.drivers:
        effort = model.dynamics[joint.name].effort
        add(actuators, "motor", name=joint.name, joint=joint.name, ctrlrange=(-effort, effort))
    for joint in model.mechanism.joints.values():
        if joint.requires:
            add(custom, "numeric", name=f"{joint.name}.requires.{joint.requires.joint}", data=joint.requires.range)
    for section in [section for section in (*root,) if not len(section) and not section.attrib]:
        root.remove(section)
    return root


def _add_defaults(defaults: Element, name: str) -> None:
    """In classes of their own, so that a scene which includes this file keeps its defaults."""
    joints = add(defaults, "default", class_=f"{name}.joint")
    add(joints, "joint", solreflimit=STIFF_REFERENCE, solimplimit=STIFF_IMPEDANCE)
    visuals = add(defaults, "default", class_=f"{name}.visual")
    add(visuals, "geom", type="mesh", contype=0, conaffinity=0, group=2)
    hulls = add(defaults, "default", class_=f"{name}.collision")
    # A high solmix keeps contacts stiff whatever is dropped in, or it would sink through a thin floor.
    add(hulls, "geom", type="mesh", group=3, solref=CONTACT_REFERENCE, solmix=100)


def _stem(file: str) -> str:
    return PurePosixPath(file).stem


def _add_assets(assets: Element, model: Model, files: MeshFiles) -> None:
    for file in dict.fromkeys(files.textures.values()):
        add(assets, "texture", name=_stem(file), type="2d", file=file)
    for material, name in model.materials.items():
        texture = _stem(files.textures[material]) if material in files.textures else None
        color = (1, 1, 1, material.color[3]) if texture else material.color
        gloss = {"shininess": 1 - material.roughness, "specular": 0.2 + 0.6 * material.metallic}
        add(assets, "material", name=name, rgba=color, texture=texture, **gloss)
    for file in dict.fromkeys(file for visuals in files.visuals.values() for file, _ in visuals):
        add(assets, "mesh", name=_stem(file), file=file, inertia="shell")
    for file in dict.fromkeys(file for hulls in files.hulls.values() for file in hulls):
        add(assets, "mesh", name=_stem(file), file=file)


def _add_bodies(world: Element, model: Model, files: MeshFiles) -> None:
    bodies: dict[str, Element] = {}
    for instance, link in model.links.items():
        if link.joint:
            offset = link.pivot - model.links[link.joint.parent].pivot
            body = add(bodies[link.joint.parent], "body", name=link.name, pos=offset.round(10))
        else:
            body = add(world, "body", name=link.name)
        bodies[instance] = body
        moments, axes = link.inertial.principal()
        center = link.inertial.center.round(10)
        add(body, "inertial", pos=center, quat=quaternion(axes), mass=link.inertial.mass, diaginertia=moments)
        if link.joint and link.joint.moves:
            _add_joint(body, model, link.joint)
        place = {"pos": link.placement[:3, 3].round(10), "quat": quaternion(link.placement[:3, :3])}
        for file, material in files.visuals[instance]:
            add(
                body,
                "geom",
                class_=f"{model.name}.visual",
                mesh=_stem(file),
                material=model.materials[material],
                **place,
            )
        for file in files.hulls[instance]:
            add(body, "geom", class_=f"{model.name}.collision", mesh=_stem(file), friction=link.friction, **place)


def _add_joint(body: Element, model: Model, joint: Joint) -> None:
    dynamics, limit = model.dynamics[joint.name], model.limit(joint)
    if limit and limit[0] == limit[1]:
        limit = (-1e-6, 1e-6)  # an empty range would mean no limit
    add(
        body,
        "joint",
        name=joint.name,
        class_=f"{model.name}.joint",
        type="slide" if joint.type == "prismatic" else "hinge",
        axis=joint.axis,
        range=limit,
        damping=dynamics.damping,
        frictionloss=dynamics.friction,
    )


def _add_equalities(equalities: Element, model: Model) -> None:
    stiff = {"solref": STIFF_REFERENCE, "solimp": STIFF_IMPEDANCE}
    for name, motion in model.mechanism.motions.items():
        if motion.source != name:
            add(
                equalities,
                "joint",
                joint1=name,
                joint2=motion.source,
                polycoef=(0, motion.multiplier, 0, 0, 0),
                **stiff,
            )
    assembly = model.mechanism.assembly
    for loop in assembly.loops:
        a, b = model.links[loop.a], model.links[loop.b]
        if model.mechanism.body_of[loop.a] != model.mechanism.body_of[loop.b]:
            # Two points on the axis make a hinge.
            half_length = 0.02 * assembly.size
            for side in (-half_length, half_length):
                anchor = np.add(loop.origin_xyz, side * np.array(loop.axis)) - a.pivot
                add(equalities, "connect", body1=a.name, body2=b.name, anchor=anchor.round(10), **stiff)
