"""src/original.npz: the model that is being articulated, in numbered pieces, of which a design makes its parts."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial, reduce

import numpy as np
from manifold3d import Manifold

from ...asset.design import Design, Plane
from ...asset.phrases import listing
from ...geometry.arrays import Array
from ...geometry.bounds import bounds_around, grown, meet, point_bounds
from ...geometry.mesh import MAX_MESH_BYTES, Mesh, joined
from ...geometry.solids import SHEET_THICKNESS, block, solid_of
from ...geometry.transforms import frame_along
from ...geometry.triangles import areas_of, normals_of, triangle_array
from ...substrate.cache import Cache, load_arrays
from ...substrate.documents import all_faults, read_bytes
from ...substrate.errors import InputError
from ...substrate.files import write_file
from ...substrate.workspace import Workspace
from ..modelling.carving import keeping_faces
from ..modelling.resurfacing import resurfaced
from .features import PARALLEL
from .piece_splitting import subset

FILE = "original.npz"
# As shares of the model's size.
SNAP = 0.002  # a plane this near to flat faces is meant to lie on them
MARGIN = 2e-5  # keeps a cut off those faces, where it would leave slivers
BREAKTHROUGH = 3e-4  # a cavity that is given up to a face opens through it


def save_original(workspace: Workspace, pieces: Sequence[tuple[str, Mesh]], name: str) -> None:
    ends = np.cumsum([len(mesh.triangles) for _, mesh in pieces])
    names = np.array([name[:200], *(own[:60] for own, _ in pieces)])
    content = joined([mesh for _, mesh in pieces]).to_bytes(piece_ends=ends, names=names)
    Mesh.from_bytes(content, name)
    write_file(workspace.path("src", FILE), content)


class Original:
    def __init__(self, workspace: Workspace) -> None:
        path, self._cache = workspace.path("src", FILE), Cache(workspace, "cuts")
        self.whole, stored = Mesh.from_bytes(read_bytes(path, MAX_MESH_BYTES), str(path)), load_arrays(path) or {}
        try:
            faces = np.split(np.arange(len(self.whole.triangles)), stored["piece_ends"])[:-1]
            self.name, *self.names = map(str, stored["names"])
            self.pieces = {number: subset(self.whole, own) for number, own in enumerate(faces, 1)}
            self.bounds = bounds_around(np.array([mesh.bounds for mesh in self.pieces.values()]))
        except (LookupError, TypeError, ValueError):
            raise InputError(f"{path}: its list of pieces is damaged") from None
        self.size = float(np.ptp(self.bounds, axis=0).max())
        self._made: dict[str, dict[str, Mesh]] = {}

    def meshes(self, design: Design) -> dict[str, Mesh]:
        """Of the design's parts that are made of pieces."""
        key = repr([(part.name, part.pieces, part.cuts, part.cavities) for part in design.parts if part.is_original])
        if key not in self._made:
            self._made[key] = self._meshes(design)
        return self._made[key]

    def _numbers(self, design: Design) -> dict[str, list[int]]:
        """Each piece is in exactly one part, so nothing of the model is lost or doubled."""
        parts = [part for part in design.parts if part.is_original]
        listed = Counter(number for part in parts if part.pieces != "rest" for number in part.pieces)
        rest, takers = [n for n in self.pieces if n not in listed], [part for part in parts if part.pieces == "rest"]
        named = [*listed, *(cut.piece for part in parts for cut in part.cuts)]
        wrong: dict[str, Sequence[object]] = {
            "parts: the model has no piece {}": [n for n in named if n not in self.pieces],
            "parts: piece {} is in more than one part": [n for n, count in listed.items() if count > 1],
            'parts: piece {} is in no part. List it, or give one part "pieces": "rest"': [] if takers else rest,
            'parts: only one of {} may have "pieces": "rest"': [part.name for part in takers] * (len(takers) > 1),
            "parts: {} is made of pieces, so it can't have instances": [part.name for part in parts if part.instances],
        }
        if faults := [text.format(listing(map(str, which), 30)) for text, which in wrong.items() if which]:
            raise all_faults(faults)
        return {part.name: rest if part.pieces == "rest" else list(part.pieces) for part in parts}

    def _meshes(self, design: Design) -> dict[str, Mesh]:
        numbers, left, found = self._numbers(design), dict[int, Mesh | None](self.pieces), {}
        for part in design.parts:
            found[part.name] = list[Mesh]()
            for cut in part.cuts:
                piece, taken = left[cut.piece], None
                if piece:
                    region = partial(self._region, self.pieces[cut.piece], cut.planes)
                    key = [plane.model_dump() for plane in cut.planes]
                    taken, left[cut.piece] = (self._cut(piece, region, inside, key) for inside in (True, False))
                if taken is None:
                    raise InputError(
                        f"parts[{part.name}].cuts: nothing of piece {cut.piece} is left on that side of the planes"
                    )
                found[part.name].append(taken)
        meshes = {}
        for name, own in numbers.items():
            pieces = [*found[name], *filter(None, map(left.get, own))]
            for corners in design.part(name).cavities:
                box = grown(point_bounds(np.array(corners)), BREAKTHROUGH * self.size + SHEET_THICKNESS)
                hollow = partial(self._cut, region=partial(block, box), inside=False, key=box.tolist())
                pieces = list(filter(None, (hollow(one) if meet(one.bounds, box) else one for one in pieces)))
            if not pieces:
                raise InputError(f"parts[{name}]: nothing is left of it")
            meshes[name] = joined(pieces)
        return meshes

    def _region(self, piece: Mesh, planes: Sequence[Plane]) -> Manifold:
        triangles, reach = triangle_array(piece.vertices, piece.triangles), 4 * self.size
        normals, areas, centres = normals_of(triangles), areas_of(triangles), triangles.mean(axis=0)
        sides, margin = [], SHEET_THICKNESS if solid_of(piece).sheet_area else MARGIN * self.size
        for plane in planes:
            normal, level = np.array(plane.normal), float(np.dot(plane.normal, plane.xyz))
            facing, levels = normal @ normals, normal @ centres
            misses = np.where((np.abs(facing) > PARALLEL) & (areas > 0), np.abs(levels - level), np.inf)
            if misses.min() < SNAP * self.size:
                # Those faces stay with the solid that is behind them.
                flush = misses < misses.min() + MARGIN * self.size
                level = levels[misses.argmin()] + margin * np.sign((facing * areas)[flush].sum())
            middle = piece.bounds.mean(axis=0)
            frame = frame_along(normal, middle + normal * (level - normal @ middle))
            sides.append(block(np.array([(-1, -1, 0), (1, 1, 1)]) * reach).transform(frame[:3]))
        return reduce(Manifold.__xor__, sides)

    def _cut(self, piece: Mesh, region: Callable[[], Manifold], inside: bool, key: object) -> Mesh | None:
        """What the piece has inside the region, or outside it."""

        def compute() -> dict[str, Array]:
            cutter, before = region(), solid_of(piece).pieces
            solids = [keeping_faces(one) ^ cutter if inside else keeping_faces(one) - cutter for one in before]
            solids = [solid for solid in solids if solid.volume() > (MARGIN * self.size) ** 3]
            if np.isclose(sum(one.volume() for one in solids), sum(one.volume() for one in before), 1e-9, 0):
                return {"mesh": np.frombuffer(piece.to_bytes(), np.uint8)}
            return {"mesh": np.frombuffer(resurfaced(solids, piece).to_bytes(), np.uint8)} if solids else {}

        stored = self._cache.arrays([piece.digest, inside, key], compute)
        return Mesh.from_bytes(stored["mesh"].tobytes(), "A piece that was cut") if stored else None
