"""A DAE file, which Blender 5 no longer reads."""

import io
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import collada
import numpy as np

from ...asset.materials import linear
from ...asset.overrides import Look
from ...geometry.arrays import Array
from ...geometry.mesh import MAX_TRIANGLES, Mesh, joined
from ...substrate.documents import read_bytes
from ...substrate.errors import InputError
from .imported import MAX_FILE_BYTES, MeshFile, Piece, Surroundings

MAX_NODES = 20_000


def read_collada(path: Path, surroundings: Surroundings) -> MeshFile:
    content = read_bytes(path, MAX_FILE_BYTES)
    if b"<!ENTITY" in content or b"<COLLADA" not in content or b"PK\x05\x06" in content:
        raise InputError(f"{path}: not a plain COLLADA file")
    try:
        ignored = [collada.common.DaeUnsupportedError, collada.common.DaeBrokenRefError]
        document = collada.Collada(io.BytesIO(content), ignore=ignored)
        size = document.assetInfo.unitmeter or 1.0
        pieces, triangles, regions = [], 0, dict[Any, str]()
        for name, node, matrix in _placed(document, np.diag([size, size, size, 1.0])):
            faces = [one for geometry in node.objects("geometry") for one in _triangle_sets(geometry)]
            if (triangles := triangles + sum(map(len, faces))) > MAX_TRIANGLES:
                raise ValueError(f"it has more than the limit of {MAX_TRIANGLES:,} triangles")
            for material in {one.material: None for one in faces if one.material and one.material not in regions}:
                regions[material] = surroundings.add_look(material.name or "", _look(path, material, surroundings))
            if faces and np.linalg.det(matrix):
                mesh = joined([_mesh(one, regions.get(one.material, "")) for one in faces])
                pieces.append(Piece(name or path.stem, mesh.transformed(matrix)))
    except InputError:
        raise
    except Exception as error:  # on a damaged file, the library raises whatever its parsing runs into
        raise InputError(f"{path}: can't be read: {error}") from None
    if document.controllers:
        surroundings.notes.append(f"{path.name}: its skinned and morphing meshes are left out.")
    return MeshFile(pieces, "y" if document.assetInfo.upaxis == "Y_UP" else "z", is_in_metres=True)


def _placed(document: Any, matrix: Array) -> Iterator[tuple[str, Any, Array]]:
    nodes = [("", node, matrix) for node in (document.scene.nodes if document.scene else ())]
    for name, node, above in nodes:
        if len(nodes) > MAX_NODES:
            raise ValueError(f"it has more than the limit of {MAX_NODES:,} nodes")
        if isinstance(node, collada.scene.GeometryNode):
            yield name, node, above
        elif isinstance(node, collada.scene.Node):
            own = node.xmlnode.get("name") or node.id or name
            nodes += [(own, child, above @ node.matrix) for child in node.children]


def _triangle_sets(geometry: Any) -> Iterator[Any]:
    for primitive in geometry.primitives():
        if len(primitive) and not isinstance(primitive, collada.lineset.BoundLineSet):
            yield primitive.triangleset() if hasattr(primitive, "triangleset") else primitive


def _mesh(faces: Any, region: str) -> Mesh:
    used, indices = np.unique(faces.vertex_index, return_inverse=True)
    mesh = Mesh.flat_shaded(faces.vertex[used], indices.reshape(-1, 3))
    normals = mesh.normals if faces.normal is None else faces.normal[faces.normal_index].astype(np.float32)
    layers = zip(("UVMap", "UVMap.001"), faces.texcoordset, faces.texcoord_indexset, strict=False)
    uv_maps = {name: uvs[index][..., :2].astype(np.float32) for name, uvs, index in layers}
    return replace(mesh, normals=normals, region_names=(region,), uv_maps=uv_maps)


def _look(path: Path, material: Any, surroundings: Surroundings) -> Look:
    diffuse = material.effect.diffuse
    if isinstance(diffuse, collada.material.Map):
        picture = surroundings.add_picture(path, diffuse.sampler.surface.image.path)
        return Look(color=(1, 1, 1, 1), color_map=picture) if picture else Look()
    red, green, blue = linear(np.clip((diffuse or (0.8,) * 3)[:3], 0, 1)).round(5).tolist()
    return Look(color=(red, green, blue, 1))
