"""Instances on a stage one unit across, so that a hinge and a crane are framed and lit alike."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from ...asset.assembly import Assembly
from ...geometry.arrays import Array
from ...geometry.bounds import bounds_around
from ...geometry.mesh import Mesh
from ...geometry.transforms import transformed
from ...motion.skinning import Skin
from ...substrate.blender import Blender
from ...substrate.cache import Cache
from ...substrate.files import digest, replacing
from ...substrate.workspace import Workspace
from ..flexible.skins import skins_of
from .cameras import Angle, framed_camera
from .pictures import SURROUNDINGS_SIZE, set_in_surroundings, smooth_grain, window_around
from .renderer import call_renderer
from .scene_file import appearance
from .shadows import SURFACE_POINTS, floor_shadow, surface_points, triangle_areas

BACKDROP = (0.79, 0.80, 0.82)  # linear
BACKDROP_FOR_WHITE = (0.6, 0.62, 0.65)
Pose = Mapping[str, Array]


class Shot(NamedTuple):
    angle: Angle
    pose: Pose = {}  # each instance's motion from rest
    quality: float = 1  # multiplies the samples
    floor: bool = True
    focus: tuple[str, ...] = ()  # instances to zoom in on


class Stage:
    def __init__(self, workspace: Workspace, assembly: Assembly, placements: Mapping[str, Array]) -> None:
        """`placements` names the instances to show, each with the matrix for its mesh."""
        self._workspace = workspace
        self._meshes = {name: assembly.meshes[name] for name in placements}
        self._look = appearance(workspace, assembly, list(placements))
        bounds = bounds_around(
            np.concatenate([transformed(self._meshes[n].vertices, matrix) for n, matrix in placements.items()])
        )
        self.extents = np.ptp(bounds, axis=0)
        scale = 1 / max(self.extents.max(), 1e-9)
        self._shrink = np.diag([scale, scale, scale, 1])
        self._shrink[:3, 3] = -scale * np.append(bounds.mean(axis=0)[:2], bounds[0, 2])
        self._placements = placements
        self._points: dict[str, Array] = {}
        self._assembly = assembly

    def with_meshes(self, meshes: Mapping[str, Mesh]) -> "Stage":
        """These in place of its own, on the same floor. Flexible parts still bend as the whole ones make them."""
        placements = {name: self._placements[name] for name in meshes}
        stage = Stage(self._workspace, replace(self._assembly, meshes=meshes), placements)
        stage._assembly, stage._shrink = self._assembly, self._shrink
        return stage

    @cached_property
    def _skins(self) -> dict[str, Skin]:
        return skins_of(self._workspace, self._assembly)

    def bent(self, pose: Pose) -> dict[str, Mesh]:
        """The meshes of the flexible instances, each in its own frame."""
        bent = {}
        for name in (name for name in self._meshes if pose and name in self._skins):
            to_own = np.linalg.inv(pose.get(name, np.eye(4)) @ self._assembly.instances[name].matrix)
            bent[name] = replace(self._meshes[name], vertices=transformed(self._skins[name].posed(pose), to_own))
        return bent

    def _matrices(self, pose: Pose) -> dict[str, Array]:
        return {name: self._shrink @ pose.get(name, np.eye(4)) @ rest for name, rest in self._placements.items()}

    def _vertices(self, pose: Pose, names: Sequence[str] = ()) -> Array:
        meshes, matrices = self._meshes | self.bent(pose), self._matrices(pose)
        return np.concatenate([transformed(meshes[name].vertices, matrices[name]) for name in names or matrices])

    def surfaces(self, pose: Pose) -> dict[str, Array]:
        """Points spread evenly over each instance."""
        if not self._points:
            areas = {name: float(triangle_areas(mesh).sum()) + 1e-30 for name, mesh in self._meshes.items()}
            density = SURFACE_POINTS / sum(areas.values())
            self._points = {n: surface_points(self._meshes[n], int(area * density) + 1) for n, area in areas.items()}
        points = self._points | {n: surface_points(mesh, len(self._points[n])) for n, mesh in self.bent(pose).items()}
        return {name: transformed(points[name], matrix) for name, matrix in self._matrices(pose).items()}

    @cached_property
    def _backdrop(self) -> list[float]:
        """A mostly white asset stands against a deeper grey."""
        white = total = 1e-30
        for instance in self._look["instances"]:
            mesh = self._meshes[instance["name"]]
            entries = [self._look["materials"][key] for key in instance["materials"]]
            is_white = np.array([min(entry["color"]) > 0.6 and not entry["metallic"] for entry in entries])
            areas = triangle_areas(mesh)
            white, total = white + areas[is_white[mesh.regions]].sum(), total + areas.sum()
        return list(BACKDROP_FOR_WHITE if white > 0.4 * total else BACKDROP)

    def _floor(self, pose: Pose, bounds: Array, camera: dict[str, Any], drawn: dict[str, Any], scratch: Path) -> Any:
        eye = np.array(camera["matrix"])[:3, 3]
        if eye[2] <= 0 or camera["matrix"][2][2] <= 0:
            return None
        key = digest({name: matrix.tolist() for name, matrix in pose.items()})
        if key not in drawn:
            drawn[key] = floor_shadow(np.concatenate([*self.surfaces(pose).values()]), 0.0, bounds)
            Image.fromarray(np.round(drawn[key].brightness[::-1] * 255).astype(np.uint8)).save(scratch / f"{key}.png")
        *below_eye, eye_height = ((eye - drawn[key].corner) / drawn[key].side).tolist()  # in sides of the picture
        return {"image": str(scratch / f"{key}.png"), "below_eye": below_eye, "eye_height": eye_height}

    def render(self, blender: Blender, shots: Sequence[Shot], size: int, steady: bool = False) -> list[Path]:
        """A cached picture for each shot. With `steady`, the shots of one angle share a frame that holds them all."""
        everywhere = np.concatenate([self._vertices(shot.pose) for shot in shots]) if steady and shots else None
        shared = {} if everywhere is None else {a: framed_camera(a, everywhere) for a in {s.angle for s in shots}}
        looks = [(instance["mesh"], instance["materials"]) for instance in self._look["instances"]]
        paths, pending = [], {}
        for shot in shots:
            points = self._vertices(shot.pose) if everywhere is None else everywhere
            focus = self._vertices(shot.pose, shot.focus) if shot.focus else None
            camera = shared.get(shot.angle) or framed_camera(shot.angle, points, focus)
            matrices = [(matrix.round(8) + 0.0).tolist() for matrix in self._matrices(shot.pose).values()]
            bent = [(mesh.vertices.round(7) + 0.0).tobytes() for mesh in self.bent(shot.pose).values()]
            key = (looks, matrices, *bent, camera, size, shot.quality, shot.floor, self._backdrop)
            paths.append(Cache(self._workspace, "views").path(key, ".png"))
            if not paths[-1].is_file():
                pending[paths[-1]] = (shot, bounds_around(points), camera, matrices)
        if pending:
            self._shoot(blender, pending, size)
        return paths

    def _saved_shapes(self, pose: Pose, stem: Path) -> dict[str, str]:
        """A file of vertices for each instance that bends."""
        bent, files = self.bent(pose), dict[str, str]()
        for name in (name for name in self._meshes if name in self._assembly.flexible):
            files[name] = f"{stem}-{len(files)}.npy"
            np.save(files[name], bent.get(name, self._meshes[name]).vertices.astype(np.float32))
        return files

    def _shoot(self, blender: Blender, pending: dict[Path, Any], size: int) -> None:
        with ExitStack() as stack:
            scratch = Path(stack.enter_context(TemporaryDirectory(prefix="opentopos-")))
            drawn: dict[str, Any] = {}
            shots = [
                {
                    "camera": camera,
                    "matrices": matrices,
                    "bent": self._saved_shapes(shot.pose, scratch / path.stem),
                    "floor": self._floor(shot.pose, bounds, camera, drawn, scratch) if shot.floor else None,
                    "quality": shot.quality,
                    "window": window_around(camera["coverage"], size),
                    "guide": str(scratch / f"guide-{path.name}"),
                    "surroundings": str(scratch / f"surroundings-{path.name}"),
                    "output": str(stack.enter_context(replacing(path))),
                }
                for path, (shot, bounds, camera, matrices) in pending.items()
            ]
            settings = {"size": size, "surroundings_size": SURROUNDINGS_SIZE, "backdrop": self._backdrop}
            arguments = {"root": str(self._workspace.root), **self._look, **settings, "shots": shots}
            denoised = call_renderer(blender, arguments)["denoised"]
            for shot in shots:
                if not denoised:
                    smooth_grain(Path(shot["output"]), Path(shot["guide"]))
                set_in_surroundings(Path(shot["output"]), shot["window"], Path(shot["surroundings"]), size)
