"""artifacts/object.urdf: a link for every instance, with mimics standing in for closed loops."""

import zlib
from pathlib import Path
from xml.etree.ElementTree import Element

from ...asset.assembly import Assembly
from ...asset.design import Joint
from ...asset.finding import Finding
from ...geometry.transforms import roll_pitch_yaw
from ...substrate.files import write_file
from ...substrate.workspace import Workspace
from .markup import add, to_text
from .mesh_files import MeshFiles
from .mjcf import CONTACT_REFERENCE
from .model import Link, Model, model_of
from .stamps import Export, unless_current

FREE_BITS = range(6, 31)  # Bullet has its own uses for the lower ones


def export_urdf(workspace: Workspace, assembly: Assembly) -> Export:
    def write(path: Path) -> Export:
        model = model_of(workspace, assembly)
        files = MeshFiles(workspace, model)
        companions = files.write()
        write_file(path, to_text(_robot(model, files)))
        replaced = [joint for joint in assembly.joints if joint.passive and model.with_mimics.joints[joint.name].mimic]
        return Export(path, list(model.notes), [_mimic_warning(model, joint.name) for joint in replaced], companions)

    return unless_current(workspace, assembly, "object.urdf", write)


def _robot(model: Model, files: MeshFiles) -> Element:
    robot = Element("robot", name=model.name)
    # Left to itself MuJoCo drops the visuals, merges fixed links, and looks for meshes without their folder.
    mujoco = add(robot, "mujoco")
    add(mujoco, "compiler", discardvisual="false", fusestatic="false", strippath="false")
    # Its default contacts are so soft that a dropped object passes through a thin floor.
    add(add(mujoco, "option", o_solref=CONTACT_REFERENCE), "flag", override="enable")
    groups = _collision_groups(model)
    for instance, link in model.links.items():
        element = add(robot, "link", name=link.name)
        _add_inertial(element, link)
        for file, material in files.visuals[instance]:
            visual = _add_shape(element, "visual", link, file)
            add(add(visual, "material", name=model.materials[material]), "color", rgba=material.color)
        for file in files.urdf_hulls[instance]:
            shape = _add_shape(element, "collision", link, file)
            if group := groups.get(instance):
                shape.attrib.update(group=str(group), mask=str(~group))
        add(add(element, "contact"), "lateral_friction", value=link.friction)
    for link in model.links.values():
        if link.joint:
            _add_joint(robot, model, link.joint)
    return robot


def _collision_groups(model: Model) -> dict[str, int]:
    """PyBullet collides links that are fixed to each other, which locks the joints above them. Its masks stop that."""
    _, *moving = model.mechanism.bodies.values()
    # Assets start at different bits, since bodies that share one pass through each other.
    start = zlib.crc32(model.name.encode())
    several = [links for links in moving if len(links) > 1]
    return {link: 1 << FREE_BITS[(start + n) % len(FREE_BITS)] for n, links in enumerate(several) for link in links}


def _add_inertial(element: Element, link: Link) -> None:
    inertial, tensor = add(element, "inertial"), link.inertial.inertia
    add(inertial, "origin", xyz=link.inertial.center.round(10), rpy=(0, 0, 0))
    add(inertial, "mass", value=link.inertial.mass)
    tensor = tensor * (abs(tensor) > 1e-12 * tensor.max())
    add(inertial, "inertia", **{f"i{'xyz'[a]}{'xyz'[b]}": tensor[a, b] for a in range(3) for b in range(a, 3)})


def _add_shape(element: Element, tag: str, link: Link, file: str) -> Element:
    shape = add(element, tag)
    add(shape, "origin", xyz=link.placement[:3, 3].round(10), rpy=roll_pitch_yaw(link.placement[:3, :3]))
    add(add(shape, "geometry"), "mesh", filename=file)
    return shape


def _add_joint(robot: Element, model: Model, joint: Joint) -> None:
    parent, child = model.links[joint.parent], model.links[joint.child]
    element = add(robot, "joint", name=joint.name, type=joint.type)
    add(element, "parent", link=parent.name)
    add(element, "child", link=child.name)
    add(element, "origin", xyz=(child.pivot - parent.pivot).round(10), rpy=(0, 0, 0))
    if not joint.moves:
        return
    dynamics, motion = model.dynamics[joint.name], model.with_mimics.motions[joint.name]
    lower, upper = model.limit(joint, with_mimics=True) or (None, None)
    add(element, "axis", xyz=joint.axis)
    add(element, "limit", lower=lower, upper=upper, effort=dynamics.effort, velocity=dynamics.velocity)
    add(element, "dynamics", damping=dynamics.damping, friction=dynamics.friction)
    # Loaders don't follow a mimic of a mimic, so each names the driver itself.
    if motion.source != joint.name:
        add(element, "mimic", joint=motion.source, multiplier=motion.multiplier, offset=0)


def _mimic_warning(model: Model, name: str) -> Finding:
    motion = model.with_mimics.motions[name]
    driver, multiplier, child = motion.source, motion.multiplier, motion.joint.child
    error = model.mechanism.deviation(model.with_mimics, driver, child)
    others = [joint.name for joint in model.mechanism.drivers_of(name) if joint.name != driver]
    ignored = f" and ignores {', '.join(others)}" if others else ""
    message = (
        f"URDF can't close a loop, so {name} mimics {driver} (x {multiplier:.3g}) there, which puts {child} up to "
        f"{error * 1000:.1f} mm from its true place{ignored}. "
        "object.xml and object.usdz close the loop."
    )
    return Finding(
        code="urdf_mimic", severity="warning", parts=(child,), joint=name, message=message, depth=error, agent="joints"
    )
