"""Pictures of a model with its pieces coloured and numbered. They are ray cast, which takes no Blender and no time."""

import colorsys
import math
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ...asset.materials import srgb
from ...asset.overrides import Look
from ...geometry.arrays import Array, dots, unit
from ...geometry.bounds import bounds_around
from ...geometry.graph import groups
from ...geometry.mesh import Mesh
from ...geometry.rays import Hits, Rays
from ...geometry.shading import interpolated
from ...geometry.shells import area_vectors
from ...substrate.cache import Cache
from ...substrate.files import replacing
from ...substrate.workspace import Workspace
from ..render.cameras import Angle
from .original import Original

SIZE, BORDER = 720, 56
LABEL = (22, 15)  # the room that a number takes
CREASE = math.cos(math.radians(25))


class View(NamedTuple):
    title: str
    angle: Angle
    explode: float = 0.0
    own_colours: bool = False


VIEWS = (
    View("as it looks, from -Y and +X", Angle(32, 20), own_colours=True),
    View("from -Y and -X", Angle(-35, 24)),
    View("from +Y and +X", Angle(145, 24)),
    View("pulled apart, from -Y and +X", Angle(38, 24), explode=1.0),
    View("straight from -Y", Angle(0, 0)),
    View("straight from +X", Angle(90, 0)),
    View("straight from above", Angle(0, 90)),
)


def piece_views(workspace: Workspace, original: Original, looks: Mapping[str, Look]) -> list[Path]:
    paths = []
    for view in VIEWS:
        paths.append(Cache(workspace, "views").path([original.whole.digest, view, repr(looks)], ".png"))
        if not paths[-1].is_file():
            with replacing(paths[-1]) as scratch:
                _picture(workspace, original, looks, view).save(scratch, "PNG")
    return paths


def _picture(workspace: Workspace, original: Original, looks: Mapping[str, Look], view: View) -> Image.Image:
    mesh, pieces = original.whole, original.pieces.values()
    numbers = np.repeat(list(original.pieces), [len(piece.triangles) for piece in pieces])
    shifts = view.explode * np.array([piece.bounds.mean(axis=0) - original.bounds.mean(axis=0) for piece in pieces])
    azimuth, elevation = np.radians(view.angle)
    right = np.array([np.cos(azimuth), np.sin(azimuth), 0])
    back = np.array([right[1] * np.cos(elevation), -right[0] * np.cos(elevation), np.sin(elevation)])
    axes = np.array([right, np.cross(right, back), -back])  # across, down and into the picture
    corners = (mesh.vertices[mesh.triangles] + shifts[numbers - 1, None]) @ axes.T
    low, high = bounds_around(corners)
    scale = (SIZE - 2 * BORDER) / max((high - low)[:2].max(), 1e-9)  # pixels for a metre
    width, height = np.ceil((high - low)[:2] * scale).astype(int) + 2 * BORDER
    origins = np.ones((height, width, 3), np.float32)
    origins[..., 0], origins[..., 1] = np.arange(width) + 0.5 - BORDER, np.arange(height)[:, None] + 0.5 - BORDER
    origins[..., 2], rays = -1, origins.reshape(-1, 3)
    hits = Rays((corners - low) * scale).cast(rays, np.broadcast_to((0, 0, 1), rays.shape), 1e9)
    shown = np.where(hits.triangles < 0, 0, numbers[hits.triangles]).reshape(height, width)
    normals = unit(area_vectors(mesh.vertices, mesh.triangles) @ axes.T).astype(np.float32)
    normals *= np.where(normals[:, 2:] > 0, -1, 1)
    palette = [colorsys.hsv_to_rgb(n * 0.382 % 1, 0.3 + 0.15 * (n % 3), 0.97) for n in range(len(pieces) + 1)]
    colours = _own_colours(workspace, mesh, looks, hits) if view.own_colours else np.array(palette)[shown.ravel()]
    light = 0.55 + 0.45 * (normals @ (-0.3, -0.5, -0.81)).clip(0)
    pixels = (colours * light[hits.triangles, None]).reshape(height, width, 3)
    pixels[shown == 0] = 1
    pixels[_outlines(shown, normals[hits.triangles], hits.distances)] *= 0.3
    image = Image.fromarray((255 * pixels.clip(0, 1)).astype(np.uint8))
    draw = ImageDraw.Draw(image)
    draw.font = ImageFont.load_default(14)
    draw.text((6, 4), view.title, "black")
    if np.abs(axes).max(axis=1).min() > 0.999:
        _draw_scales(draw, axes, low, high, scale, height)
    if not view.own_colours:
        _draw_numbers(draw, shown)
    return image


def _own_colours(workspace: Workspace, mesh: Mesh, looks: Mapping[str, Look], hits: Hits) -> Array:
    colours, regions = (
        np.full((len(hits.triangles), 3), 0.85),
        np.where(hits.triangles < 0, -1, mesh.regions[hits.triangles]),
    )
    for index, name in enumerate(mesh.region_names):
        if look := looks.get(name):
            own = regions == index
            colours[own] = srgb(np.array(look.color[:3]))
            if look.color_map and mesh.uv_maps:
                layer = mesh.uv_maps.get(look.uv_map, next(iter(mesh.uv_maps.values())))
                u, v = (
                    (interpolated(layer, hits.triangles[own], hits.weights[own]) * look.uv_scale + look.uv_offset) % 1
                ).T
                with Image.open(workspace.path("src", "textures", look.color_map.file)) as picture:
                    texels = np.asarray(picture.convert("RGB").resize((1024, 1024)))
                colours[own] *= texels[((1 - v) * 1023).astype(int), (u * 1023).astype(int)] / 255
    return colours


def _outlines(shown: Array, normals: Array, depths: Array) -> Array:
    """Between pieces, along creases, and at steps."""
    normals, depths, lines = normals.reshape(*shown.shape, 3), depths.reshape(shown.shape), np.zeros(shown.shape, bool)
    for axis in (0, 1):
        before, after = np.roll(depths, 1, axis), np.roll(depths, -1, axis)
        bends = (np.abs(before + after - 2 * depths) > 1.5) | (dots(normals, np.roll(normals, 1, axis)) < CREASE)
        lines |= (shown != np.roll(shown, 1, axis)) | (bends & (shown > 0))
    return lines


def _draw_scales(draw: ImageDraw.ImageDraw, axes: Array, low: Array, high: Array, scale: float, height: int) -> None:
    step = next(one for one in np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(50 / scale)) if one * scale >= 50)
    for side in (0, 1):
        index = int(np.abs(axes[side]).argmax())
        for level in np.arange(np.ceil(low[side] / step), np.floor(high[side] / step) + 1) * step:
            at, text = BORDER + (level - low[side]) * scale, f"{round(level * axes[side, index], 6) + 0.0:g}"
            x, y = (BORDER - 8, at) if side else (at, height - BORDER + 8)
            draw.line([(x, y), (x + 5, y) if side else (x, y - 5)], "black")
            draw.text((x, y), text, "black", anchor="rm" if side else "ma")
        draw.text((8, 28) if side else (BORDER, height - 22), "XYZ"[index], "black")


def _draw_numbers(draw: ImageDraw.ImageDraw, shown: Array) -> None:
    """Each where its piece is widest and no other number stands, the smallest pieces first."""
    room = np.full(shown.shape, SIZE)
    for turns in range(4):
        turned = np.rot90(shown, turns)
        places = np.arange(turned.shape[1])
        starts = np.maximum.accumulate(np.where(turned != np.roll(turned, 1, 1), places, 0), axis=1)
        room = np.minimum(room, np.rot90(places - starts, -turns))
    is_free = np.ones(shown.shape, bool)
    for pixels in sorted(groups(shown.ravel())[1:], key=len):
        if len(pixels := pixels[is_free.ravel()[pixels]]):
            best = pixels[room.ravel()[pixels] == room.ravel()[pixels].max()]
            y, x = divmod(int(best[len(best) // 2]), shown.shape[1])
            draw.text((x, y), str(shown[y, x]), "black", anchor="mm", stroke_width=2, stroke_fill="white")
            is_free[y - LABEL[1] : y + LABEL[1], x - LABEL[0] : x + LABEL[0]] = False
