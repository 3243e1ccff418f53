"""A glTF 2.0 document under construction, and its binary container."""

import json
import struct
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from ...geometry.arrays import Array

VERTEX_DATA, INDEX_DATA = 34962, 34963
_COMPONENTS = {"<u2": 5123, "<u4": 5125, "<f4": 5126}
_WRAPS, _NEAREST = {"clamp": 33071, "mirror": 33648}, {"magFilter": 9728, "minFilter": 9984}
_SHAPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}


class Gltf:
    def __init__(self) -> None:
        self.lists: dict[str, list[Any]] = defaultdict(list)
        self.extensions: dict[str, Any] = {}  # the document's own
        self._binary = bytearray()
        self._textures: dict[tuple[Path, bool, str], int] = {}

    def add(self, kind: str, **entry: Any) -> int:
        self.lists[kind].append(entry)
        return len(self.lists[kind]) - 1

    def attach(self, parent: int, child: int) -> None:
        self.lists["nodes"][parent].setdefault("children", []).append(child)

    def extension(self, name: str, **fields: Any) -> dict[str, Any]:
        """The `extensions` of an entry."""
        if name not in self.lists["extensionsUsed"]:
            self.lists["extensionsUsed"].append(name)
        return {name: fields}

    def indices(self, triangles: Array) -> int:
        return self.accessor(triangles.ravel(), INDEX_DATA, "<u2" if triangles.max() < 65535 else "<u4")

    def accessor(self, values: Array, target: int | None = None, component: str = "<f4", bounded: bool = False) -> int:
        rows = np.ascontiguousarray(values, component).reshape(len(values), -1)
        bounds = {"min": rows.min(axis=0).tolist(), "max": rows.max(axis=0).tolist()} if bounded else {}
        view = self._view(rows.tobytes(), **({"target": target} if target else {}))
        layout = {"componentType": _COMPONENTS[component], "type": _SHAPES[rows.shape[1]]}
        return self.add("accessors", bufferView=view, count=len(rows), **layout, **bounds)

    def texture(self, path: Path, nearest: bool = False, wrap: str = "repeat") -> dict[str, int]:
        if (key := (path, nearest, wrap)) not in self._textures:
            kind = "image/png" if path.suffix == ".png" else "image/jpeg"
            image = self.add("images", name=path.stem, mimeType=kind, bufferView=self._view(path.read_bytes()))
            settings = {"wrapS": _WRAPS[wrap], "wrapT": _WRAPS[wrap]} if wrap in _WRAPS else {}
            settings |= _NEAREST if nearest else {}
            sampler = {"sampler": self.add("samplers", **settings)} if settings else {}
            self._textures[key] = self.add("textures", source=image, **sampler)
        return {"index": self._textures[key]}

    def to_bytes(self) -> bytes:
        document: dict[str, Any] = {"asset": {"version": "2.0", "generator": "OpenTopos"}, "scene": 0, **self.lists}
        document |= {"extensions": self.extensions} if self.extensions else {}
        chunks = b""
        if self._binary:
            document["buffers"] = [{"byteLength": len(self._binary)}]
            chunks = struct.pack("<I4s", len(self._binary), b"BIN\0") + self._binary
        text = json.dumps(document, separators=(",", ":"), allow_nan=False).encode()
        text += b" " * (-len(text) % 4)
        chunks = struct.pack("<I4s", len(text), b"JSON") + text + chunks
        return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks

    def _view(self, data: bytes, **fields: int) -> int:
        view = self.add("bufferViews", buffer=0, byteOffset=len(self._binary), byteLength=len(data), **fields)
        self._binary += data + bytes(-len(data) % 4)
        return view
