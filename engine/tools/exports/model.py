"""The asset as a simulator sees it. The URDF, MJCF and USD exports spell this out, each in its own way."""

import threading
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from ...asset.assembly import Assembly
from ...asset.design import Joint
from ...asset.materials import Material
from ...geometry.arrays import Array
from ...geometry.hulls import Hull, area_vectors
from ...motion.mechanism import Mechanism
from ...substrate.workspace import Workspace
from ..physics.colliders import collision_shapes
from ..physics.dynamics import Dynamics, joint_dynamics
from ..physics.mass import Inertial, world_inertial
from .frames import FLIP, identifier, is_mirrored, pivots_of, proper_matrix, unused
from .stamps import asset_key
from .surfaces import Surface, material_names, surfaces_of


@dataclass(frozen=True, eq=False)
class Link:
    """One instance. Its frame lies at its pivot, with the world's axes at rest."""

    name: str  # the instance's, unless simulators keep that for themselves
    part: str
    joint: Joint | None  # to its parent
    pivot: Array  # in the world at rest
    placement: Array  # 4x4, from its surfaces and hulls to its frame; never mirrors
    inertial: Inertial  # in its frame
    surfaces: list[Surface]
    hulls: list[Hull]
    urdf_hulls: list[Hull]  # with wider gaps, and for the motion that its mimics give
    friction: float


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    mechanism: Mechanism
    links: dict[str, Link]  # by instance, parents first
    materials: dict[Material, str]
    dynamics: dict[str, Dynamics]
    with_mimics: Mechanism  # for the URDF, which can't close a loop
    notes: list[str]

    def limit(self, joint: Joint, with_mimics: bool = False) -> tuple[float, float] | None:
        """A follower's limits are widened to what its driver asks of it: they would otherwise stop the driver."""
        lower, upper = (self.with_mimics if with_mimics else self.mechanism).travel(joint)
        return joint.limit and (min(joint.limit[0], lower), max(joint.limit[1], upper))


_lock = threading.Lock()
_slots: WeakKeyDictionary[Assembly, tuple[threading.Lock, dict[str, Model]]] = WeakKeyDictionary()


def model_of(workspace: Workspace, assembly: Assembly) -> Model:
    """Exports that run side by side share one."""
    with _lock:
        building, built = _slots.setdefault(assembly, (threading.Lock(), {}))
    key = asset_key(workspace, assembly)
    with building:
        if key not in built:
            # Built on a copy: a model that held the assembly itself would keep its own entry alive.
            built[key] = _build(workspace, Assembly(*(getattr(assembly, name) for name in Assembly.__match_args__)))
        return built[key]


def _build(workspace: Workspace, assembly: Assembly) -> Model:
    mechanism, pivots, surfaces = Mechanism(assembly), pivots_of(assembly), surfaces_of(workspace, assembly)
    with_mimics = mechanism.without_loops()
    shapes = collision_shapes(workspace, mechanism, with_mimics)
    inertials = {name: world_inertial(workspace, assembly, name) for name in assembly.instances}
    joints = {joint.child: joint for joint in assembly.joints}
    links, notes = {}, []
    for name in mechanism.body_of:
        instance, into_frame = assembly.instances[name], np.eye(4)
        into_frame[:3, 3] = -pivots[name]
        exact, loose = ([h.transformed(FLIP) if is_mirrored(instance) else h for h in found[name]] for found in shapes)
        links[name] = Link(
            name=unused(name, [*assembly.instances, *mechanism.joints]) if name == "world" else name,
            part=instance.part.name,
            joint=joints.get(name),
            pivot=pivots[name],
            placement=into_frame @ proper_matrix(instance),
            inertial=inertials[name].transformed(into_frame),
            surfaces=surfaces[name],
            hulls=exact,
            urdf_hulls=loose,
            friction=max(surfaces[name], key=_area).material.friction if surfaces[name] else 0.5,
        )
    if "world" in links:
        notes.append(f"The part `world` is the link `{links['world'].name}`: simulators keep that name for the ground.")
    if bare := [name for name in assembly.meshes if not (links[name].hulls and links[name].urdf_hulls)]:
        notes.append(f"No collision shape for {', '.join(bare)}: too small to keep clear of a moving neighbour.")
    dynamics = joint_dynamics(mechanism, inertials)
    name = identifier(assembly.design.robot_name)
    return Model(name, mechanism, links, material_names(surfaces), dynamics, with_mimics, notes)


def _area(surface: Surface) -> float:
    return float(np.linalg.norm(area_vectors(surface.vertices[surface.triangles]), axis=1).sum())
