"""artifacts/meshes/: the OBJ files and textures that the URDF and the MJCF share."""

import io
import threading
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from ...asset.materials import Material
from ...geometry.arrays import Array
from ...geometry.hulls import Hull, area_vectors
from ...substrate.cache import cache_key
from ...substrate.documents import Document, read_document
from ...substrate.errors import InputError
from ...substrate.files import digest, write_file
from ...substrate.workspace import Workspace
from ..render.textures import texture_maps
from .draw_surfaces import Surface
from .model import Model
from .stamps import file_digest

FOLDER = "meshes"
SKIN = 5e-5  # MuJoCo refuses a mesh with no volume, so a flat one gets a back this far behind it
LEAST_AREA = 1e-9

_writing = threading.Lock()


class _Written(Document):
    files: dict[str, tuple[str, str]] = {}  # by name: the digests of its inputs and of its bytes


class MeshFiles:
    """Names every file, the same for instances that share it. Paths are relative to artifacts/."""

    def __init__(self, workspace: Workspace, model: Model, with_materials: bool = False) -> None:
        """`with_materials` gives each visual an MTL file, from which RViz and PyBullet take its texture."""
        self._workspace = workspace
        self._names: dict[str, str] = {}
        self._contents: dict[str, Callable[[], bytes]] = {}
        self._counts: Counter[str] = Counter()
        self.visuals: dict[str, list[tuple[str, Material]]] = {}
        self.patches: dict[str, list[tuple[str, Material]]] = {}
        self.hulls: dict[str, list[str | None]] = {}  # for each collider; None for a primitive
        self.textures: dict[Material, str] = {}
        for material in model.materials:
            if image := texture_maps(workspace, material).base_color:
                self.textures[material] = self._add("texture", "png", file_digest(image), partial(_png, image))
        self._libraries = {material: self._add_library(material) for material in model.materials if with_materials}
        shared: dict[int, list[tuple[str, Material]]] = {}  # copies share their list of surfaces
        for name, link in model.links.items():
            if id(link.surfaces) not in shared:
                shared[id(link.surfaces)] = [self._add_visual(link.part, s) for s in link.surfaces if _has_area(s)]
            self.visuals[name] = shared[id(link.surfaces)]
            self.patches[name] = [self._add_visual(link.part, patch) for patch in link.patches if _has_area(patch)]
            self.hulls[name] = [self._add_hull(link.part, one.mesh) if one.mesh else None for one in link.colliders]

    def _add_library(self, material: Material) -> str:
        texture = self.textures.get(material)
        color = " ".join(f"{value:.4f}" for value in ((1, 1, 1) if texture else material.color[:3]))
        text = f"newmtl surface\nKa {color}\nKd {color}\nd {material.color[3]:.4f}\n"
        text += f"map_Kd {Path(texture).name}\n" if texture else ""
        return Path(self._add("material", "mtl", text, text.encode)).name

    def _add_visual(self, part: str, surface: Surface) -> tuple[str, Material]:
        library = self._libraries.get(surface.material)
        head = f"mtllib {library}\nusemtl surface\n" if library else ""
        file = self._add(f"{part}-visual", "obj", surface.key + head, lambda: head.encode() + _surface_obj(surface))
        return file, surface.material

    def _add_hull(self, part: str, hull: Hull) -> str:
        key = digest((hull.points.round(8) + 0.0).tobytes())
        return self._add(f"{part}-hull", "obj", key, partial(_hull_obj, hull))

    def _add(self, stem: str, suffix: str, inputs: str, content: Callable[[], bytes]) -> str:
        key = cache_key(stem, inputs)
        if key not in self._names:
            self._names[key], self._contents[key] = f"{stem}-{self._counts[stem]}.{suffix}", content
            self._counts[stem] += 1
        return f"{FOLDER}/{self._names[key]}"

    def write(self, folder: Path) -> list[Path]:
        for key, name in self._names.items():
            write_file(folder / FOLDER / name, self._contents[key]())
        return [folder / FOLDER / name for name in self._names.values()]

    def update_artifacts(self) -> list[Path]:
        """Write what changed, and remove what an earlier export wrote and this one doesn't."""
        record, folder = self._workspace.cache("exports", "meshes.json"), self._workspace.artifact(FOLDER)
        paths = {key: self._workspace.artifact(FOLDER, name) for key, name in self._names.items()}
        with _writing:
            try:
                before = read_document(record, _Written).files
            except InputError:
                before = {}
            folder.mkdir(parents=True, exist_ok=True)
            names = set(self._names.values())
            for pattern in ("*-visual-*.obj", "*-hull-*.obj", "texture-*.png"):
                for stale in [path for path in folder.glob(pattern) if path.name not in names]:
                    stale.unlink()
            written = {}
            for key, path in paths.items():
                written[path.name] = (key, file_digest(path))
                if before.get(path.name) != written[path.name]:
                    content = self._contents[key]()
                    write_file(path, content)
                    written[path.name] = (key, digest(content))
            write_file(record, _Written(files=written).model_dump_json())
        return list(paths.values())


def _has_area(surface: Surface) -> bool:
    return bool(np.abs(area_vectors(surface.vertices[surface.triangles])).sum() > LEAST_AREA)


def _lines(pattern: str, rows: Array) -> str:
    return (pattern * len(rows)) % tuple(rows.ravel().tolist())


def _hull_obj(hull: Hull) -> bytes:
    return (_lines("v %.8f %.8f %.8f\n", hull.points) + _lines("f %d %d %d\n", hull.triangles + 1)).encode()


def _surface_obj(surface: Surface) -> bytes:
    """One object, Z up, with no material of its own: loaders differ in what they make of anything more."""
    vertices, normals, uvs, triangles = surface.vertices, surface.normals, surface.uvs, surface.triangles
    centered = vertices - vertices.mean(axis=0)
    across = np.linalg.eigh(centered.T @ centered)[1][:, 0]
    if np.ptp(centered @ across) < SKIN / 2:
        backwards = across * (-1 if normals.sum(axis=0) @ across > 0 else 1)
        triangles = np.concatenate([triangles, triangles[:, ::-1] + len(vertices)])
        vertices = np.concatenate([vertices, vertices + SKIN * backwards])
        normals, uvs = np.concatenate([normals, -normals]), np.concatenate([uvs, uvs])
    text = (
        _lines("v %.7f %.7f %.7f\n", vertices) + _lines("vt %.4f %.4f\n", uvs) + _lines("vn %.4f %.4f %.4f\n", normals)
    )
    return (text + _lines("f %d/%d/%d %d/%d/%d %d/%d/%d\n", np.repeat(triangles + 1, 3, axis=1))).encode()


def _png(path: Path) -> bytes:
    """MuJoCo reads no JPEG."""
    buffer = io.BytesIO()
    with Image.open(path) as opened:
        image = opened.convert("RGB")
        image.thumbnail((512, 512))
        image.save(buffer, "PNG", compress_level=3)
    return buffer.getvalue()
