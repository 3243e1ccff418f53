"""A material's image maps, in glTF's conventions."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from ...asset.materials import Material, srgb
from ...geometry.arrays import Array
from ...substrate.cache import cache_key, entry_lock
from ...substrate.errors import InputError
from ...substrate.files import digest, replacing
from ...substrate.workspace import Workspace
from .look_maps import LookMaps
from .patterns import surface_of
from .uvs import mesh_uvs

__all__ = ["TextureMaps", "adopt_image", "adopted_image", "mesh_uvs", "texture_maps"]

ADOPTED_SIZE = 1024
SEAM_SHARE = 8  # an eighth of a picture is spent on blending its opposite edges


@dataclass(frozen=True)
class TextureMaps:
    """JPEG or PNG files. A map holds final values: where there is one, its glTF factors are 1, alpha apart."""

    base_color: Path | None = None  # sRGB
    metallic_roughness: Path | None = None  # roughness in green, metalness in blue
    normal: Path | None = None  # tangent space, green up
    emission: Path | None = None  # sRGB


def to_bytes(values: Array) -> Array:
    return np.asarray(values.clip(0, 1) * 255 + 0.5, np.uint8)


def save_map(path: Path, image: Image.Image) -> None:
    with replacing(path) as scratch:
        image.save(scratch, "JPEG", quality=88, subsampling=0, optimize=True)


def _save(path: Path, pixels: Array) -> None:
    save_map(path, Image.fromarray(to_bytes(pixels)))


def _tinted(shade: Array, material: Material) -> Array:
    # Wood's dark lines are also redder than the rest.
    depth = np.array((0.85, 1.05, 1.3) if material.pattern == "wood" else (1.0, 1.0, 1.0))
    steps = to_bytes((shade - shade.min()) / np.ptp(shade))  # a palette is far quicker than each pixel by itself
    factors = np.exp(np.linspace(shade.min(), shade.max(), 256)[:, None] * material.contrast * depth)
    mean = np.bincount(steps.ravel(), minlength=256) @ factors / steps.size
    return np.asarray(srgb(factors / mean * material.linear_color[:3]).astype(np.float32)[steps])


def _metallic_roughness(roughness: Array, material: Material) -> Array:
    ones = np.ones_like(roughness)
    return np.stack([ones, material.roughness + roughness, ones * material.metallic], axis=-1)


def _normals(height: Array, _: Material) -> Array:
    rightwards, downwards = ((np.roll(height, -1, axis) - np.roll(height, 1, axis)) / 2 for axis in (1, 0))
    normals = np.stack([-rightwards, downwards, np.ones_like(height)], axis=-1)
    return np.asarray(normals / np.linalg.norm(normals, axis=-1, keepdims=True) / 2 + 0.5)


def texture_maps(workspace: Workspace, material: Material) -> TextureMaps:
    if material.look:
        maps = LookMaps(workspace, material.look)
        return TextureMaps(maps.base_color(), maps.metallic_roughness(), maps.normal(), maps.emission())
    if material.baked:
        roles = ("color", "finish", "normal")
        return TextureMaps(*(workspace.cache("textures", f"worn_{role}_{material.baked}.jpg") for role in roles))
    if (picture := adopted_image(workspace, material)).is_file():
        return TextureMaps(base_color=picture)
    surface = surface_of(material.pattern)

    def cached(field: Array | None, draw: Callable[[Array, Material], Array], *inputs: object) -> Path | None:
        if field is None:
            return None
        key = cache_key(material.pattern, draw.__name__, inputs)
        path = workspace.cache("textures", f"{material.pattern}_{key}.jpg")
        with entry_lock(path):
            if not path.is_file():
                _save(path, draw(field, material))
        return path

    return TextureMaps(
        cached(surface.shade, _tinted, material.color[:3], material.contrast),
        cached(surface.roughness, _metallic_roughness, material.roughness, material.metallic),
        cached(surface.height, _normals),
    )


def adopted_image(workspace: Workspace, material: Material) -> Path:
    """Where a picture for this prompt and colour is kept, if there is one."""
    key = digest(material.prompt, material.color[:3])[:12]
    return workspace.path("src", "textures", f"{material.kind.replace(' ', '_')}_{key}.jpg")


def _tileable(pixels: Array) -> Array:
    for _ in range(2):
        width = max(len(pixels) // SEAM_SHARE, 1)
        ramp = np.linspace(0, 1, width)[:, None, None]
        seam = pixels[:width] * ramp + pixels[-width:] * (1 - ramp)
        pixels = np.concatenate([seam, pixels[width:-width]]).swapaxes(0, 1)
    return pixels


def adopt_image(workspace: Workspace, material: Material, image: bytes) -> Path:
    """Keep an image model's picture as the base colour: square, tileable, and tinted if the design says so."""
    try:
        with Image.open(io.BytesIO(image), formats=("PNG", "JPEG", "WEBP")) as opened:
            side = int(np.clip(min(opened.size), 16, ADOPTED_SIZE))
            square = ImageOps.fit(opened.convert("RGB"), (side, side))
    except (OSError, ValueError, Image.DecompressionBombError):
        raise InputError(f"the picture for the material {material.name} is not a usable PNG, JPEG or WebP") from None
    path = adopted_image(workspace, material)
    pixels = _tileable(np.asarray(square) / 255)
    if material.tinted:
        pixels = (pixels + 0.01) / (pixels + 0.01).mean(axis=(0, 1)) * material.color[:3]
    _save(path, pixels)
    return path
