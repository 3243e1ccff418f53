"""The asset on a viser page: its looks, colliders and sites, and a slider for each driver."""

import colorsys
import math
import threading
from typing import Any

import numpy as np
import viser

from ...asset.design import Joint
from ...asset.phrases import counted, kilograms
from ...geometry.arrays import Array
from ...geometry.transforms import quaternion
from ...substrate.workspace import Workspace
from ..render.textures import texture_maps
from .draw_surfaces import Surface
from .gltf import INDEX_DATA, VERTEX_DATA, Gltf
from .gltf_materials import add_material
from .model import Link, Model

SITE_COLOR = (255, 102, 0)
GOLDEN = 0.618  # of a turn of hue, from one collider to the next


def _pose(matrix: Array) -> dict[str, Any]:
    return {"wxyz": quaternion(matrix[:3, :3]), "position": matrix[:3, 3]}


class Viewer:
    def __init__(self, server: viser.ViserServer, workspace: Workspace, model: Model) -> None:
        self._server, self._workspace, self._model, self._lock = server, workspace, model, threading.RLock()
        assembly, scene, gui = model.mechanism.assembly, server.scene, server.gui
        self._size, middle = assembly.size, assembly.bounds.mean(axis=0)
        gui.configure_theme(show_logo=False, show_share_button=False, control_width="large")
        gui.main_panel.dock_right()
        server.initial_camera.position = middle + self._size * np.array([-1.2, -2.1, 1.0])
        server.initial_camera.look_at = middle
        server.initial_camera.fov = math.radians(45)
        server.initial_camera.near = self._size / 100
        cell = 10 ** math.floor(math.log10(self._size / 2))
        scene.add_grid(
            "/floor",
            4 * self._size,
            4 * self._size,
            cell_size=cell,
            section_size=10 * cell,
            position=(0, 0, assembly.floor),
        )
        self._layers: dict[str, list[Any]] = {"Looks": [], "Colliders": [], "Sites": []}
        self._frames = {body: scene.add_frame(f"/asset/{body}", show_axes=False) for body in model.mechanism.bodies}
        for name, link in model.links.items():
            self._add_link(f"/asset/{model.mechanism.body_of[name]}/{name}", link)
        self._skinned = [
            (one.skin, s.sources, self._add_skinned(name, n, s))
            for name, one in model.skinned.items()
            for n, s in enumerate(one.surfaces)
        ]
        gui.add_markdown(f"{kilograms(model.mass)}, {counted(len(self._layers['Colliders']), 'collider')}")
        for title in self._layers:
            self._add_switch(title)
        self._sliders = {joint.name: self._add_slider(joint) for joint in model.mechanism.drivers}

    def _add_link(self, path: str, link: Link) -> None:
        scene, placement = self._server.scene, link.placement.copy()
        placement[:3, 3] += link.pivot
        if link.surfaces:
            self._layers["Looks"].append(scene.add_glb(f"{path}/looks", self._glb(link.surfaces), **_pose(placement)))
        for index, collider in enumerate(link.colliders):
            color = colorsys.hsv_to_rgb(len(self._layers["Colliders"]) * GOLDEN % 1, 0.55, 0.95)
            points, triangles = collider.hull.points, collider.hull.triangles
            style: dict[str, Any] = {"color": color, "opacity": 0.7, "flat_shading": True, "visible": False}
            self._layers["Colliders"].append(
                scene.add_mesh_simple(f"{path}/{index}", points, triangles, **style, **_pose(placement))
            )
        for site in link.sites:
            at, tip = np.array(site.xyz), site.xyz + np.array(site.direction or (0, 0, 0)) * self._size / 8
            self._layers["Sites"] += [
                scene.add_icosphere(f"{path}/sites/{site.name}", self._size / 70, SITE_COLOR, position=at),
                scene.add_line_segments(
                    f"{path}/ways/{site.name}", np.array([[at, tip]]), SITE_COLOR, thickness=self._size / 200
                ),
                scene.add_label(f"{path}/labels/{site.name}", f"{site.name} ({site.kind})", position=tip),
            ]

    def _add_skinned(self, name: str, number: int, surface: Surface) -> Any:
        """In its plain colour, since a mesh whose vertices change takes no textures."""
        vertices, color = self._model.skinned[name].skin.vertices[surface.sources], surface.material.color[:3]
        mesh = self._server.scene.add_mesh_simple(
            f"/skins/{name}/{number}", vertices, surface.triangles, color=color, side="double"
        )
        self._layers["Looks"].append(mesh)
        return mesh

    def _glb(self, surfaces: list[Surface]) -> bytes:
        """With Z up, as the page has it."""
        gltf, primitives = Gltf(), []
        for surface in surfaces:
            attributes = {
                "POSITION": gltf.accessor(surface.vertices, VERTEX_DATA, bounded=True),
                "NORMAL": gltf.accessor(surface.normals, VERTEX_DATA),
                "TEXCOORD_0": gltf.accessor(surface.uv_maps[surface.uv_index] * (1, -1) + (0, 1), VERTEX_DATA),
            }
            maps = texture_maps(self._workspace, surface.material)
            material = add_material(gltf, surface.material, surface.material.name, maps, 0)
            indices = gltf.accessor(surface.triangles.ravel(), INDEX_DATA, "<u4")
            primitives.append({"attributes": attributes, "indices": indices, "material": material})
        gltf.add("scenes", nodes=[gltf.add("nodes", mesh=gltf.add("meshes", primitives=primitives))])
        return gltf.to_bytes()

    def _add_switch(self, title: str) -> None:
        switch = self._server.gui.add_checkbox(title, title != "Colliders")

        @switch.on_update
        def _(_: Any) -> None:
            for node in self._layers[title]:
                node.visible = switch.value

    def _scale(self, name: str) -> float:
        return 1000 if self._model.mechanism.motions[name].slides else math.degrees(1)

    def _add_slider(self, joint: Joint) -> Any:
        lower, upper = (round(end * self._scale(joint.name), 1) for end in self._model.mechanism.travel(joint))
        label = f"{joint.name} ({'mm' if joint.type == 'prismatic' else '°'})"
        slider = self._server.gui.add_slider(
            label, lower, max(upper, lower + 0.1), 0.1, 0.0, hint=self._model.behaviours[joint.name].kind
        )
        slider.on_update(lambda _: self._move())
        return slider

    def _move(self) -> None:
        """What a joint requires opens with it."""
        mechanism = self._model.mechanism
        with self._lock, self._server.atomic():
            values = mechanism.with_requirements(
                {name: s.value / self._scale(name) for name, s in self._sliders.items()}
            )
            poses = mechanism.poses(values)
            for body, frame in self._frames.items():
                frame.wxyz, frame.position = _pose(poses[body]).values()
            for skin, sources, mesh in self._skinned:
                mesh.vertices = skin.posed(poses)[sources].astype(np.float32)
