"""The mesh of each link of a URDF, from its primitives and its mesh files."""

from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
from manifold3d import Manifold

from ...asset.materials import linear
from ...asset.overrides import Look
from ...asset.phrases import listing
from ...geometry.mesh import MAX_TRIANGLES, Mesh, joined
from ...geometry.shading import smooth_shaded
from ...geometry.solids import arrays_of
from ...substrate.blender import Blender
from ...substrate.errors import InputError
from ..exports.frames import Y_UP
from .imported import Surroundings, with_regions
from .locating import locate
from .mesh_reading import GLTF, read_mesh_files
from .urdf_document import UrdfDocument

SIDES = 48
MAX_SHAPES = 5000


def link_meshes(blender: Blender, urdf: UrdfDocument, surroundings: Surroundings, gltf_up: str) -> dict[str, Mesh]:
    """In the links' own frames, for those that have a shape."""
    shapes = {name: _shapes(link, "visual") or _shapes(link, "collision") for name, link in urdf.links.items()}
    if (count := sum(map(len, shapes.values()))) > MAX_SHAPES:
        raise InputError(f"{urdf.path}: it has {count:,} shapes; the limit is {MAX_SHAPES:,}")
    if unseen := [name for name, own in shapes.items() if own and own[0][0].tag == "collision"]:
        surroundings.notes.append(f"With no visual, the collision shapes stand for {listing(unseen)}.")
    paths = _located(urdf, [shape for own in shapes.values() for _, shape in own if shape.tag == "mesh"])
    files = {}
    for path, file in read_mesh_files(blender, paths.values(), surroundings).items():
        turn = np.eye(4)
        turn[:3, :3] = Y_UP.T if gltf_up == "y" and path.suffix.lower() in GLTF else np.eye(3)
        files[path] = joined([piece.mesh for piece in file.pieces]).transformed(turn)
    materials, meshes = _Materials(urdf, surroundings), {}
    for name, own in shapes.items():
        pieces: list[Mesh] = []
        for holder, shape in own:
            scale = urdf.numbers(shape, "scale", 3, 1) if shape.tag == "mesh" else np.ones(3)
            if scale.all() and (mesh := files[paths[shape]] if shape.tag == "mesh" else _primitive(urdf, shape)):
                pieces.append(materials.painted(mesh, holder).transformed(urdf.origin(holder) @ np.diag([*scale, 1])))
            if sum(len(piece.triangles) for piece in pieces) > MAX_TRIANGLES:
                raise urdf.fault(holder, f"it has more than the limit of {MAX_TRIANGLES:,} triangles")
        if pieces:
            meshes[name] = joined(pieces)
    return meshes


def _shapes(link: Element, tag: str) -> list[tuple[Element, Element]]:
    return [(holder, shape) for holder in link.findall(tag) for shape in holder.findall("geometry/*")[:1]]


def _located(urdf: UrdfDocument, shapes: list[Element]) -> dict[Element, Path]:
    names = {shape: urdf.text(shape, "filename") for shape in shapes}
    found = {name: locate(urdf.path, name) for name in dict.fromkeys(names.values())}
    if missing := [name for name, path in found.items() if path is None]:
        advice = " Check its name."
        if "package://" in missing[0]:
            advice += " If its package is elsewhere, put the folder that holds that on ROS_PACKAGE_PATH."
        raise InputError(f"{urdf.path}: can't find the mesh {listing(missing)}.{advice}")
    return {shape: path for shape, name in names.items() if (path := found[name])}


def _primitive(urdf: UrdfDocument, shape: Element) -> Mesh | None:
    """None if it has no volume, as is written for a link that is only a frame."""
    if shape.tag == "box":
        sizes = urdf.numbers(shape, "size", 3).tolist()
    elif shape.tag in ("cylinder", "capsule", "sphere"):
        sizes = [urdf.number(shape, "radius"), *([urdf.number(shape, "length")] if shape.tag != "sphere" else [])]
    else:
        raise urdf.fault(shape, f"<{shape.tag}> is not supported: use box, cylinder, sphere, capsule or mesh")
    if min(sizes) < 0:
        raise urdf.fault(shape, f"<{shape.tag}> has a negative size")
    if min(sizes[:1] if shape.tag == "capsule" else sizes) == 0:
        return None
    if shape.tag == "box":
        solid = Manifold.cube(tuple(sizes), center=True)
    elif shape.tag == "cylinder":
        solid = Manifold.cylinder(sizes[1], sizes[0], sizes[0], SIDES, center=True)
    else:
        ball, half = Manifold.sphere(sizes[0], SIDES), sum(sizes[1:]) / 2
        solid = Manifold.batch_hull([ball.translate((0, 0, end)) for end in (-half, half)]) if half else ball
    vertices, triangles = arrays_of(solid)
    _, normals, split = smooth_shaded(vertices, triangles, 0)
    return replace(Mesh.flat_shaded(vertices, triangles), normals=normals[split].astype(np.float32))


class _Materials:
    def __init__(self, urdf: UrdfDocument, surroundings: Surroundings) -> None:
        self._urdf, self._surroundings, self._regions = urdf, surroundings, dict[Element, str]()
        every = [*urdf.robot.findall("material"), *urdf.robot.findall("link/visual/material")]
        self._named = {material.get("name"): material for material in reversed(every) if len(material)}

    def painted(self, mesh: Mesh, visual: Element) -> Mesh:
        """A mesh file's own materials stay, if they are more than one plain colour."""
        material = visual.find("material")
        if material is not None and not len(material):
            material = self._named.get(material.get("name"))
        if material is None:
            return mesh
        looks = {look for name in mesh.region_names if (look := self._surroundings.looks.get(name))}
        has_own = len(looks) > 1 or any(look.color_map or look.vertex_colors for look in looks)
        if material not in self._regions:
            self._regions[material] = self._surroundings.add_look(material.get("name", ""), self._look(material))
        return with_regions(mesh, dict.fromkeys(("",) if has_own else mesh.region_names, self._regions[material]))

    def _look(self, material: Element) -> Look:
        texture = material.find("texture[@filename]")
        picture = (
            None if texture is None else self._surroundings.add_picture(self._urdf.path, texture.attrib["filename"])
        )
        rgba = self._urdf.numbers(material.find("color"), "rgba", 4, 1).clip(0, 1)
        red, green, blue = linear(rgba[:3]).round(6).tolist()
        return Look(color=(red, green, blue, float(rgba[3])), color_map=picture)
