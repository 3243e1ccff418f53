"""A few convex colliders for each instance, and primitives where those fit. They are cached for each mesh."""

import math
from functools import partial

import numpy as np
from manifold3d import Manifold

from ...asset.assembly import Assembly
from ...asset.tolerances import scale_for
from ...geometry.arrays import Array, Point, unit
from ...geometry.graph import components, groups
from ...geometry.hulls import Hull, reduced
from ...geometry.mesh import Mesh
from ...geometry.shells import compacted, half_edges, signed_volume
from ...geometry.solids import arrays_of, manifold_from, solid_of, union
from ...geometry.triangle_tree import TriangleTree
from ...geometry.triangles import triangle_array
from ...motion.mechanism import Mechanism
from ...substrate.cache import Cache, packed, unpacked
from ...substrate.progress import checkpoint
from ...substrate.workspace import Workspace
from .decomposition import Fit, decompose
from .primitives import Collider, closest_primitive
from .wheels import wheels_of

# As shares of the asset's size.
GRAIN = 0.055  # the side of the cube of air that one more collider must spare
SHALLOW = 0.015
STAND_OUT = 0.022  # the most by which a primitive may exceed the hull that it replaces
THICKER = 0.004  # and by how much on average
SIMPLIFIED = 0.0004

SIMPLIFY_ABOVE = 600  # triangles
# Around a site, in an asset of full size, the air stays free that is this near to it, and this far from the part.
ROOM = {"handle": (0.045, 0.002), "button": (0.02, 0.002), "surface": (0.03, 0.005), "cavity": (0.03, 0.005)}
PROBES = 800
DOWN = np.array([[0.0, 0.0, -1.0]])

Room = tuple[Point, float, float]


def colliders_of(workspace: Workspace, assembly: Assembly) -> dict[str, list[Collider]]:
    """By instance, in the frame of its mesh; none for one that is flexible or has no mesh.

    Equal copies share one list.
    """
    cache, wheels = Cache(workspace, "physics"), wheels_of(Mechanism(assembly))
    size = 2 ** (round(2 * math.log2(max(assembly.size, 1e-3))) / 2)  # so that a small change refits nothing
    colliders: dict[str, list[Collider]] = {name: [] for name in assembly.instances}
    shared: dict[str, list[Collider]] = {}
    for name, mesh in assembly.rigid.meshes.items():
        sites = [(site.xyz, *ROOM[site.kind]) for site in assembly.instances[name].part.sites]
        tyres = wheels[name].colliders if name in wheels else []
        key = ("colliders", mesh.digest, size, sites, [(tyre.hull.bounds.round(6) + 0.0).tolist() for tyre in tyres])
        if repr(key) not in shared:
            checkpoint()
            shared[repr(key)] = _unpacked(cache.arrays(key, partial(_fitted, mesh, size, sites, tyres)))
        colliders[name] = shared[repr(key)]
    return colliders


def _fitted(mesh: Mesh, size: float, sites: list[Room], tyres: list[Collider]) -> dict[str, Array]:
    solid, price = _simplified(mesh, SIMPLIFIED * size), (GRAIN * size) ** 3
    if tyres:  # what is left is a hub, or an axle
        solid -= union([_around(tyre) for tyre in tyres])
    if solid.is_empty():
        return _packed(tyres)
    fit = Fit(price, SHALLOW * size, _free_points(solid, sites, scale_for(size)))
    hulls = [hull for hull in decompose(solid, fit) if not tyres or hull.volume > price]
    return _packed([*tyres, *(_simplest(hull, fit, size, mesh.bounds[0, 2]) for hull in hulls)])


def _around(tyre: Collider) -> Manifold:
    grown = Collider(tyre.kind, tyre.frame, tyre.half * (1.2, 1.2, 1.1)).hull
    return manifold_from(grown.points, grown.triangles)


def _simplified(mesh: Mesh, tolerance: float) -> Manifold:
    """With its sealed voids filled."""
    solid = solid_of(mesh)
    whole = solid.manifold
    if whole.num_tri() > SIMPLIFY_ABOVE and not solid.sheet_area:
        simpler = whole.simplify(tolerance)
        lost_thin_features = abs(simpler.volume() - whole.volume()) > 0.1 * whole.volume()
        whole = whole if lost_thin_features else simpler
    vertices, triangles = arrays_of(whole)
    shells = [triangles[rows] for rows in groups(components(len(vertices), half_edges(triangles))[triangles[:, 0]])]
    outer = [shell for shell in shells if signed_volume(vertices, shell) > 0]
    return whole if len(outer) == len(shells) else union([manifold_from(*compacted(vertices, each)) for each in outer])


def _free_points(solid: Manifold, sites: list[Room], scale: float) -> Array:
    if not sites:
        return np.zeros((0, 3))
    random = np.random.default_rng(0)
    ball = unit(random.normal(size=(PROBES, 3))) * np.sqrt(random.uniform(size=(PROBES, 1)))  # denser in the middle
    points = np.concatenate([middle + scale * reach * ball for middle, reach, _ in sites])
    skins = scale * np.repeat([skin for *_, skin in sites], PROBES)
    distances, _ = TriangleTree(triangle_array(*arrays_of(solid))).nearest(points.T, 1.1 * skins.max())
    return np.asarray(points[(distances > skins) & (np.array(solid.winding_number(points)) == 0)])


def _simplest(hull: Hull, fit: Fit, size: float, lowest: float) -> Collider:
    """A primitive, unless it would fill much air, take the room at a site, or reach below the part's feet."""
    primitive, stands_out = closest_primitive(hull)
    fits = stands_out < STAND_OUT * size and primitive.volume - hull.volume < THICKER * size * hull.area
    fits = fits and -primitive.reach(DOWN)[0] > lowest - SIMPLIFIED * size / 2
    return (
        primitive if fits and fit.covered(primitive.hull) <= fit.covered(hull) else Collider.of(reduced(hull) or hull)
    )


def _packed(colliders: list[Collider]) -> dict[str, Array]:
    meshes = [collider.mesh for collider in colliders if collider.mesh]
    return {
        "kinds": np.array([collider.kind for collider in colliders], str),
        "frames": np.array([collider.frame for collider in colliders]),
        "halves": np.array([collider.half for collider in colliders]),
        **packed("points", [mesh.points for mesh in meshes]),
        **packed("triangles", [mesh.triangles for mesh in meshes]),
    }


def _unpacked(arrays: dict[str, Array]) -> list[Collider]:
    meshes = map(Hull, unpacked("points", arrays), unpacked("triangles", arrays))
    rows = zip(arrays["kinds"].tolist(), arrays["frames"], arrays["halves"], strict=True)
    return [Collider(kind, frame, half, next(meshes) if kind == "hull" else None) for kind, frame, half in rows]
