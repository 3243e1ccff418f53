"""Each mesh at ever fewer triangles, with the measured error of every version."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ....asset.assembly import Assembly
from ....geometry import shells
from ....geometry.arrays import Array, cross, unit
from ....geometry.bounds import bounds_around
from ....geometry.mesh import Mesh
from ....geometry.rays import Rays
from ....geometry.solids import WELD_DISTANCE
from ....geometry.subdivision import subdivided
from ....motion.joint_tree import JointTree
from ....substrate.blender import Blender
from ....substrate.cache import Cache, load_arrays, save_arrays
from ....substrate.progress import counting
from ....substrate.workspace import Workspace
from ...flexible.skins import FEW_ROWS, row_length

# Errors are shares of the asset's diagonal.
DEFAULT_ERROR = 0.002  # under a pixel where the asset fills 512
LARGEST_ERROR = 0.03
WIRE_SHARE = 0.42  # of its width, by which a wire may stray at the default error: it keeps three sides
MATING_SHARE = 0.5  # so that a pin and its bore together stray by no more than any other face
SMALLEST_SHARE = 0.1
WORKING_SIZE = 10  # Blender's decimator has absolute thresholds, so every asset is given to it at this size


@dataclass(frozen=True, eq=False)
class Version:
    vertices: Array
    triangles: Array
    cost: float  # the error, with that of wires and mating faces counted for more
    error: float


@dataclass(frozen=True, eq=False)
class Piece:
    """The opaque or the see-through faces of an instance, in its mesh's frame."""

    instance: str
    clear: bool
    closed: bool  # the instance is, and wound outwards, so that only one side of a face can show
    glazed: bool  # it is open where glass joins it, and one sees its inside through that
    versions: list[Version]  # the full mesh first
    bends: bool = False

    def within(self, cost: float) -> Version:
        return next(version for version in self.versions[::-1] if version.cost <= cost)


def diagonal_of(assembly: Assembly) -> float:
    bounds = bounds_around(np.array([assembly.world_mesh(name).bounds for name in assembly.meshes]))
    return float(np.linalg.norm(np.ptp(bounds, axis=0)))


def pieces_of(workspace: Workspace, blender: Blender, assembly: Assembly, diagonal: float) -> list[Piece]:
    pieces, made, mating = [], {}, _mating_vertices(assembly, diagonal)
    for name, mesh in counting("decimating", assembly.meshes.items()):
        clear = tuple(material.see_through for material in assembly.materials(name))
        if (key := (mesh.digest, clear)) not in made:
            made[key] = _split(Cache(workspace, "exports"), blender, mesh, clear, mating[mesh.digest], diagonal)
        own = [Piece(name, *fields) for fields in made[key]]
        pieces += [_bendable(piece, assembly) for piece in own] if name in assembly.flexible else own
    return pieces


def _bendable(piece: Piece, assembly: Assembly) -> Piece:
    """Decimation at rest drops the rows that it needs to bend."""
    versions, length = piece.versions[:1], row_length(assembly, piece.instance, FEW_ROWS)
    for version in piece.versions[1:]:
        vertices, triangles, *_ = subdivided(version.vertices, version.triangles, length)
        if len(triangles) < len(versions[-1].triangles):
            versions.append(replace(version, vertices=vertices, triangles=triangles))
    return replace(piece, versions=versions, bends=True)


def _mating_vertices(assembly: Assembly, diagonal: float) -> dict[str, Array]:
    """By a mesh's digest: whether each vertex is of a face that looks closely at another body, in any copy."""
    body_of, placed = JointTree(assembly).body_of, {name: assembly.world_mesh(name) for name in assembly.meshes}
    numbers, reach = {body: n for n, body in enumerate(body_of.values())}, 2 * DEFAULT_ERROR * diagonal
    rays = Rays(np.concatenate([mesh.vertices[mesh.triangles] for mesh in placed.values()]))
    bodies = np.repeat([numbers[body_of[name]] for name in placed], [len(mesh.triangles) for mesh in placed.values()])
    mating = {mesh.digest: np.zeros(len(mesh.vertices), bool) for mesh in assembly.meshes.values()}
    for name, mesh in placed.items():
        outwards = unit(shells.area_vectors(mesh.vertices, mesh.triangles))
        hit = rays.cast(mesh.vertices[mesh.triangles].mean(axis=1) + outwards * reach / 1000, outwards, reach).triangles
        facing = (hit >= 0) & (bodies[hit] != numbers[body_of[name]])
        mating[assembly.meshes[name].digest][mesh.triangles[facing]] = True
    return mating


def _split(
    cache: Cache, blender: Blender, mesh: Mesh, clear: tuple[bool, ...], mating: Array, diagonal: float
) -> list[tuple[bool, bool, bool, list[Version]]]:
    size, middle, scale = float(np.ptp(mesh.bounds, axis=0).max()), mesh.bounds.mean(axis=0), WORKING_SIZE / diagonal
    is_open, found = len(shells.rim(mesh.triangles)) > 0, []

    def joined(triangles: Array) -> Array:
        """Only what is open gets welded, as for its solid."""
        distance = max(size, 1e-6) * WELD_DISTANCE
        return shells.welded(mesh.vertices, triangles, distance) if is_open else shells.without_collapsed(triangles)

    if not len(whole := joined(mesh.triangles)):
        return []
    closed = not len(shells.rim(whole)) and all(
        shells.signed_volume(mesh.vertices, patch) > 0 for patch in shells.patches(whole)
    )
    for kind in (False, True):
        chosen = mesh.triangles[np.array(clear)[mesh.regions] == kind]
        if len(chosen) and len(triangles := joined(chosen)):
            shape = shells.compacted((mesh.vertices - middle) * scale, triangles)
            close = np.asarray(mating[triangles].all(axis=1))
            key = ("decimated", mesh.digest, clear, kind, close.tobytes(), diagonal)
            arrays = cache.arrays(key, partial(_decimated, blender, *shape, close))
            versions = [
                Version(arrays[f"vertices{n}"].astype(float) / scale + middle, arrays[f"triangles{n}"], *errors)
                for n, errors in enumerate((arrays["errors"] / WORKING_SIZE).tolist())
            ]
            found.append((kind, closed, not kind and len(shells.rim(triangles)) > 0, versions))
    return found


def _decimated(blender: Blender, vertices: Array, triangles: Array, close: Array) -> dict[str, Array]:
    with TemporaryDirectory(prefix="opentopos-") as scratch:
        path = Path(scratch, "piece.npz")
        shares = np.clip(WIRE_SHARE * _widths(vertices, triangles) / (DEFAULT_ERROR * WORKING_SIZE), SMALLEST_SHARE, 1)
        shares[close] = np.minimum(shares[close], MATING_SHARE)
        save_arrays(path, {"vertices": vertices, "triangles": triangles, "shares": shares})
        errors = {"usual_error": DEFAULT_ERROR * WORKING_SIZE, "largest_error": LARGEST_ERROR * WORKING_SIZE}
        blender.call("decimate", {"path": str(path), **errors})
        return load_arrays(path) or {}


def _widths(vertices: Array, triangles: Array) -> Array:
    """Of the wire that each triangle lies on: where the solid is thin two ways and long the third. Else infinite."""
    corners, inwards = vertices[triangles], -unit(shells.area_vectors(vertices, triangles))
    rays, reach = Rays(corners), DEFAULT_ERROR * WORKING_SIZE / WIRE_SHARE
    starts = corners.mean(axis=1) + inwards * reach / 1000
    depths = rays.cast(starts, inwards, reach).distances
    middles, edges = starts + inwards * depths[:, None] / 2, corners - corners[:, [1, 2, 0]]
    along = unit(edges[np.arange(len(edges)), np.linalg.norm(edges, axis=2).argmax(axis=1)])
    across, length = (
        sum(rays.cast(middles, side * way, 4 * reach).distances for side in (1, -1))
        for way in (cross(along, inwards), along)
    )
    widths = np.maximum(depths, across)
    return np.where((widths < 2 * np.minimum(depths, across)) & (length > 4 * widths), widths, np.inf)
