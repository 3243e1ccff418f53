"""What the GLB and the FBX have in common, apart from the meshes: bodies, colliders and clips."""

from dataclasses import dataclass

from ....asset.design import Joint
from ....geometry.arrays import Array
from ....geometry.hulls import Hull
from ....motion.mechanism import Mechanism
from ....substrate.workspace import Workspace
from ...physics.colliders import colliders_of
from ..animation import Clip, clips_of
from ..frames import pivots_of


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
    return Rig(mechanism, bodies, [clip for driver in mechanism.drivers for clip in clips_of(mechanism, driver)])
