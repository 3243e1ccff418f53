"""What the GLB and the FBX have in common, apart from the meshes: bodies, colliders, clips and skins."""

from dataclasses import dataclass, replace

from ....asset.design import Joint
from ....geometry.arrays import Array
from ....geometry.hulls import Hull
from ....motion.mechanism import Mechanism
from ....motion.skinning import Skin, limited
from ....substrate.workspace import Workspace
from ...flexible.skins import skins_of
from ...flexible.weights import weights_near
from ...physics.colliders import colliders_of
from ..animation import Clip, clips_of
from ..frames import pivots_of
from .layout import Primitive


@dataclass(frozen=True, eq=False)
class Body:
    """Its frame lies at its pivot, with the world's axes at rest."""

    name: str  # of its first instance
    parent: str | None
    joint: Joint | None
    pivot: Array
    colliders: list[Hull]  # in its frame
    markers: dict[str, Array]  # its other instances' origins, in its frame
    sites: dict[str, Array]


@dataclass(frozen=True, eq=False)
class Rig:
    mechanism: Mechanism
    bodies: dict[str, Body]  # parents first
    clips: list[Clip]
    skins: dict[str, Skin]


def rig_of(workspace: Workspace, mechanism: Mechanism) -> Rig:
    assembly, bodies = mechanism.assembly, {}
    pivots, colliders = pivots_of(assembly), colliders_of(workspace, assembly)
    joints = {joint.child: joint for joint in assembly.joints}
    for name, members in mechanism.bodies.items():
        joint, pivot = joints.get(name), pivots[name]
        hulls = [c.hull.transformed(assembly.instances[m].matrix) for m in members for c in colliders.get(m, ())]
        markers = {member: pivots[member] - pivot for member in members[1:]}
        sites = {site.name: site.xyz - pivot for member in members for site in assembly.instances[member].sites}
        parent = mechanism.body_of[joint.parent] if joint else None
        own = [Hull(hull.points - pivot, hull.triangles) for hull in hulls]
        bodies[name] = Body(name, parent, joint, pivot, own, markers, sites)
    clips = [clip for driver in mechanism.drivers for clip in clips_of(mechanism, driver)]
    return Rig(mechanism, bodies, clips, skins_of(workspace, assembly))


def drawn_with(rig: Rig) -> dict[str, str]:
    """For each instance, its body; or itself, if it is skinned."""
    return rig.mechanism.body_of | {name: name for name in rig.skins}


def with_weights(rig: Rig, primitive: Primitive) -> Primitive:
    if not (skin := rig.skins.get(primitive.body)):
        return primitive
    faces = rig.mechanism.assembly.meshes[primitive.body].triangles
    weights = weights_near(primitive.vertices, skin.vertices, faces, skin.anchor_weights)
    return replace(primitive, weights=limited(weights))
