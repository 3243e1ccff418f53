"""A part's geometry as plain arrays, and its .npz file. Needs numpy alone, so Blender may import it."""

import io
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..substrate.errors import InputError
from ..substrate.files import digest, write_file
from .arrays import Array, unit
from .bounds import point_bounds
from .transforms import transformed

MESH_VERSION = 1
MAX_TRIANGLES = 1_000_000
MAX_MESH_BYTES = 150_000_000
MAX_COORDINATE = 1e4
MAX_NAMES = 256
MAX_LAYERS = 8  # of each kind, as Blender has for UV maps


@dataclass(frozen=True, eq=False)
class Mesh:
    """World coordinates at the rest pose, before any instance transform."""

    vertices: Array  # (V, 3) float64
    triangles: Array  # (T, 3) int32
    normals: Array  # (T, 3, 3) float32: one for each corner
    regions: Array  # (T,) int32: indices into region_names
    region_names: tuple[str, ...] = ("",)  # names from the design's materials; "" is the part's own
    clear_of: tuple[str, ...] = ()  # parts whose swept volume the engine cuts out of this one
    # A person's: it is cut only if they agree, and its layers reach the exports. The engine makes a missing UV map.
    authored: bool = False
    uv_maps: Mapping[str, Array] = field(default_factory=dict)  # each (T, 3, 2) float32, V up
    colors: Mapping[str, Array] = field(default_factory=dict)  # each (T, 3, 4) float32, linear

    @classmethod
    def flat_shaded(cls, vertices: Any, triangles: Any) -> "Mesh":
        points, faces = np.asarray(vertices, np.float64), np.asarray(triangles, np.int32)
        corners = points[faces]
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-30)
        return cls(points, faces, np.repeat(normals[:, None], 3, 1).astype(np.float32), np.zeros(len(faces), np.int32))

    @cached_property
    def digest(self) -> str:
        arrays = (self.vertices, self.triangles, self.normals, self.regions)
        layers = [item for name, array in self._layers().items() for item in (name, array.tobytes())]
        return digest(*(array.tobytes() for array in arrays), self.region_names, self.clear_of, *layers)

    def _layers(self) -> dict[str, Array]:
        stored = {"authored": np.array(True)} if self.authored else {}
        for kind, layers in (("uv_maps", self.uv_maps), ("colors", self.colors)):
            if layers:
                stored |= {kind: np.stack(list(layers.values())), f"{kind}_names": np.array(list(layers), dtype=str)}
        return stored

    @cached_property
    def bounds(self) -> Array:
        """(2, 3): the lowest and the highest corner."""
        return point_bounds(self.vertices)

    def transformed(self, matrix: Array) -> "Mesh":
        """Under a 4x4 matrix, which may scale or mirror; faces keep pointing outwards."""
        linear = matrix[:3, :3]
        order = slice(None, None, -1 if np.linalg.det(linear) < 0 else 1)
        return replace(
            self,
            vertices=transformed(self.vertices, matrix),
            triangles=np.ascontiguousarray(self.triangles[:, order]),
            normals=unit(self.normals[:, order] @ np.linalg.inv(linear)).astype(np.float32),
            uv_maps={name: layer[:, order] for name, layer in self.uv_maps.items()},
            colors={name: layer[:, order] for name, layer in self.colors.items()},
        )

    def to_bytes(self, **more: Array) -> bytes:
        buffer = io.BytesIO()
        arrays: dict[str, Any] = {
            "version": MESH_VERSION,
            "vertices": self.vertices,
            "triangles": self.triangles,
            "normals": self.normals,
            "regions": self.regions,
            "region_names": np.array(self.region_names, dtype=str),
            "clear_of": np.array(self.clear_of, dtype=str),
        }
        arrays |= self._layers() | more
        np.savez(buffer, **arrays)
        return buffer.getvalue()

    def save(self, path: Path) -> None:
        write_file(path, self.to_bytes())

    @classmethod
    def load(cls, path: Path) -> "Mesh":
        if path.stat().st_size > MAX_MESH_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_MESH_BYTES / 1e6:g} MB")
        return cls.from_bytes(path.read_bytes(), str(path))

    @classmethod
    def from_bytes(cls, data: bytes, source: str) -> "Mesh":
        """Read mesh data that nobody vouches for."""
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > MAX_MESH_BYTES:
                    raise ValueError(f"it unpacks to more than {MAX_MESH_BYTES / 1e6:g} MB")
            with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
                return _checked(arrays)
        except (ValueError, KeyError, OSError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"{source}: not a usable mesh: {error}") from None


def joined(pieces: list[Mesh]) -> Mesh:
    """As one mesh of a person's."""

    def union(names: Iterable[Iterable[str]]) -> list[str]:
        return list(dict.fromkeys(name for some in names for name in some))

    def layers(kind: str, blank: tuple[float, ...]) -> dict[str, Array]:
        blanks = [np.broadcast_to(np.array(blank, np.float32), (len(p.triangles), 3, len(blank))) for p in pieces]
        return {
            name: np.concatenate([getattr(p, kind).get(name, b) for p, b in zip(pieces, blanks, strict=True)])
            for name in union(getattr(piece, kind) for piece in pieces)
        }

    names = union(piece.region_names for piece in pieces)
    starts = np.cumsum([0, *(len(piece.vertices) for piece in pieces[:-1])])
    return Mesh(
        np.concatenate([piece.vertices for piece in pieces]),
        np.concatenate([piece.triangles + start for piece, start in zip(pieces, starts, strict=True)]),
        np.concatenate([piece.normals for piece in pieces]),
        np.concatenate([np.array([names.index(name) for name in p.region_names])[p.regions] for p in pieces]),
        tuple(names),
        authored=True,
        uv_maps=layers("uv_maps", (0, 0)),
        colors=layers("colors", (1, 1, 1, 1)),
    )


def _checked(arrays: Any) -> Mesh:
    def field(name: str, kinds: str, shape: tuple[int | None, ...]) -> Array:
        array = np.asarray(arrays[name])
        fits = array.ndim == len(shape) and all(
            want in (None, got) for want, got in zip(shape, array.shape, strict=True)
        )
        if array.dtype.kind not in kinds or not fits:
            raise ValueError(f"{name} has the wrong type or shape")
        return array

    def layers(kind: str, width: int) -> dict[str, Array]:
        if kind not in arrays:
            return {}
        names = field(f"{kind}_names", "U", (None,))
        values = field(kind, "f", (len(names), len(triangles), 3, width))
        if len(names) > MAX_LAYERS or not np.isfinite(values).all():
            raise ValueError(f"it has more than {MAX_LAYERS} {kind}, or one with a value that is not a number")
        return dict(zip(names.tolist(), values.astype(np.float32), strict=True))

    if field("version", "iu", ()) != MESH_VERSION:
        raise ValueError("it was written by a newer OpenTopos")
    vertices, triangles = field("vertices", "f", (None, 3)), field("triangles", "iu", (None, 3))
    if not 0 < len(triangles) <= MAX_TRIANGLES:
        raise ValueError(f"it has {len(triangles):,} triangles, where 1 to {MAX_TRIANGLES:,} are allowed")
    normals, regions = field("normals", "f", (len(triangles), 3, 3)), field("regions", "iu", (len(triangles),))
    names, clear_of = field("region_names", "U", (None,)), field("clear_of", "U", (None,))
    if max(len(names), len(clear_of)) > MAX_NAMES or max(names.itemsize, clear_of.itemsize) > 4 * MAX_NAMES:
        raise ValueError("it has too many names, or one that is too long")
    if not (np.abs(vertices) <= MAX_COORDINATE).all() or not np.isfinite(normals).all():
        raise ValueError(f"a coordinate is not a number, or is beyond {MAX_COORDINATE:g} m")
    if triangles.min() < 0 or triangles.max() >= len(vertices) or regions.min() < 0 or regions.max() >= len(names):
        raise ValueError("an index is out of range")
    return Mesh(
        vertices.astype(np.float64),
        triangles.astype(np.int32),
        normals.astype(np.float32),
        regions.astype(np.int32),
        tuple(names.tolist()),
        tuple(clear_of.tolist()),
        "authored" in arrays,
        layers("uv_maps", 2),
        layers("colors", 4),
    )
