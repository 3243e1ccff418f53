"""The asset as a simulator sees it. The URDF, MJCF and USD exports spell this out, each in its own way."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from ...asset.assembly import Assembly
from ...asset.design import Joint, Part, Site
from ...asset.materials import Material
from ...asset.phrases import listing
from ...geometry.arrays import Array
from ...geometry.hulls import area_vectors
from ...geometry.transforms import frame_along
from ...motion.joint_tree import Motion
from ...motion.mechanism import Mechanism
from ...substrate.cache import entry_lock
from ...substrate.workspace import Workspace
from ..flexible.skins import skins_of
from ..physics.colliders import colliders_of
from ..physics.dynamics import Behaviour, joint_behaviours
from ..physics.exclusions import Contacts, contacts_of
from ..physics.mass import Inertial, combined, world_inertials
from ..physics.primitives import Collider
from .draw_surfaces import Surface, material_names, surfaces_of
from .frames import FLIP, identifier, is_mirrored, link_frames, proper_matrix, unused
from .skinned_links import Skinned, patches_of
from .stamps import asset_key


@dataclass(frozen=True, eq=False)
class Link:
    """One instance."""

    name: str  # the instance's alias, unless simulators keep that for themselves
    urdf_name: str  # the same, but a root's alias may be `world`
    part: str
    label: str
    joint: Joint | None  # to its parent
    frame: Array  # 4x4, in the world at rest
    placement: Array  # 4x4, from its surfaces and colliders to its frame; never mirrors
    inertial: Inertial  # in its frame
    surfaces: list[Surface]  # none if it is skinned
    patches: list[Surface]  # of the skinned instances that it holds, for formats that can't skin
    colliders: list[Collider]
    sites: list[Site]  # in the world at rest
    material: Material  # the one that covers most of it, which gives its friction

    @property
    def pivot(self) -> Array:
        return self.frame[:3, 3]

    def direction_of(self, axis: Sequence[float] | None) -> Array:
        """In the link's frame."""
        return np.asarray(np.array(axis) @ self.frame[:3, :3])

    def frame_of(self, site: Site) -> Array:
        """In the link's frame, with Z along the site's direction."""
        upright = site.direction is None or site.direction[2] > 1 - 1e-9
        frame = np.eye(4) if upright else frame_along(np.array(site.direction))
        frame[:3, 3] = site.xyz
        return np.asarray(np.linalg.inv(self.frame) @ frame)

    def offset_in(self, other: "Link") -> Array:
        """4x4: from its frame to another link's, at rest."""
        return np.asarray(np.linalg.inv(other.frame) @ self.frame)


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    mechanism: Mechanism
    links: dict[str, Link]  # by instance, parents first
    materials: dict[Material, str]
    behaviours: dict[str, Behaviour]
    contacts: Contacts
    notes: list[str]
    skinned: dict[str, Skinned]

    @cached_property
    def with_mimics(self) -> Mechanism:
        """For the URDF, which can't close a loop."""
        return self.mechanism.without_loops()

    @property
    def mass(self) -> float:
        return sum(link.inertial.mass for link in self.links.values())

    def limit(self, joint: Joint, with_mimics: bool = False) -> tuple[float, float] | None:
        """A follower's limits are widened to what its driver asks of it: they would otherwise stop the driver."""
        if not joint.limit:
            return None
        lower, upper = (self.with_mimics if with_mimics else self.mechanism).travel(joint)
        return min(joint.limit[0], lower) + joint.rest, max(joint.limit[1], upper) + joint.rest

    def alias(self, name: str) -> str:
        return self.mechanism.assembly.design.alias(name)

    def mimic_offset(self, motion: Motion) -> float:
        """Its value when its driver's is 0."""
        return motion.joint.rest - motion.multiplier * self.mechanism.joints[motion.source].rest

    def inertial_of(self, instances: list[str]) -> Inertial:
        """Of instances that are fixed together, in the first one's frame."""
        links = [self.links[name] for name in instances]
        return combined([link.inertial.transformed(link.offset_in(links[0])) for link in links])


_built: WeakKeyDictionary[Assembly, dict[str, Model]] = WeakKeyDictionary()


def model_of(workspace: Workspace, assembly: Assembly) -> Model:
    """Exports that run side by side share one."""
    with entry_lock(key := asset_key(workspace, assembly)):
        built = _built.setdefault(assembly, {})
        if key not in built:
            # Built on a copy: a model that held the assembly itself would keep its own entry alive.
            built[key] = _build(workspace, Assembly(*(getattr(assembly, field.name) for field in fields(assembly))))
        return built[key]


def label_of(part: Part) -> str:
    """The design's, or else the part's name as words."""
    words = part.label if part.label.strip() else re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", part.name).lower()
    return plain(words) or "part"


def plain(text: str) -> str:
    """On one line, without the control characters that XML can't hold."""
    return " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())


def _build(workspace: Workspace, assembly: Assembly) -> Model:
    mechanism, frames, surfaces = Mechanism(assembly), link_frames(assembly), surfaces_of(workspace, assembly)
    colliders, inertials = colliders_of(workspace, assembly), world_inertials(workspace, assembly)
    joints = {joint.child: joint for joint in assembly.joints}
    skinned = {name: Skinned(skin, surfaces[name]) for name, skin in skins_of(workspace, assembly).items()}
    patches = patches_of(assembly, skinned)
    links, notes, main = {}, [], dict[int, Material]()
    for name in mechanism.body_of:
        instance, into_frame, alias = assembly.instances[name], np.linalg.inv(frames[name]), assembly.design.alias(name)
        free = alias
        if alias == "world":
            free = unused(name, [*assembly.instances, *mechanism.joints]) if name == alias else name
        if surfaces[name] and id(surfaces[name]) not in main:  # copies share their list
            main[id(surfaces[name])] = max(surfaces[name], key=_area).material
        links[name] = Link(
            name=free,
            urdf_name=alias if name == assembly.root and name != alias else free,
            part=instance.part.name,
            label=label_of(instance.part),
            joint=joints.get(name),
            frame=frames[name],
            placement=into_frame @ proper_matrix(instance),
            inertial=inertials[name].transformed(into_frame),
            surfaces=[] if name in skinned else surfaces[name],
            patches=patches[name],
            colliders=[each.transformed(FLIP) if is_mirrored(instance) else each for each in colliders[name]],
            sites=instance.sites,
            material=main.get(id(surfaces[name])) or assembly.material(name),
        )
    for name, link in links.items():
        if link.urdf_name != assembly.design.alias(name):
            notes.append(f"The part `world` is the link `{link.name}`: simulators keep that name for the ground.")
    if bare := [name for name in assembly.rigid.meshes if not links[name].colliders]:
        notes.append(f"No collider for {', '.join(bare)}: too thin to have a volume.")
    contacts = contacts_of(workspace, mechanism, colliders)
    name, behaviours = identifier(assembly.design.robot_name), joint_behaviours(mechanism, inertials)
    if falling := [joint for joint, own in behaviours.items() if own.falls]:
        notes.append(f"With the `dynamics` that the design states, gravity moves {listing(falling)} from rest.")
    return Model(name, mechanism, links, material_names(surfaces), behaviours, contacts, notes, skinned)


def _area(surface: Surface) -> float:
    return float(np.linalg.norm(area_vectors(surface.vertices[surface.triangles]), axis=1).sum())
