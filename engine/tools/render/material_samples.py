"""What a material looks like at many points, for baking."""

from pathlib import Path

import numpy as np
from PIL import Image

from ...asset.materials import Material, srgb
from ...geometry.arrays import Array
from ...substrate.workspace import Workspace
from .textures import texture_maps

# The columns of a sample, each from 0 to 1 as an image would hold it. Colours are sRGB.
COLOR, ALPHA, ROUGHNESS, METALLIC, NORMAL, EMISSION = slice(0, 3), 3, 4, 5, slice(6, 9), slice(9, 12)


class Sampler:
    def __init__(self, workspace: Workspace, material: Material) -> None:
        self.maps = texture_maps(workspace, material)
        finish, glow = (material.coverage, material.roughness, material.metallic), srgb(np.array(material.emission))
        self.even = np.array([*material.color[:3], *finish, 0.5, 0.5, 1, *glow], np.float32)
        self.is_even = not any(vars(self.maps).values())
        self._images: dict[Path, Image.Image] = {}
        self._mipmaps: dict[tuple[Path, int], Array] = {}

    def at(self, uvs: Array, footprints: Array) -> Array:
        """(N, 12). A footprint is the distance in UV to the next sample."""
        samples = np.tile(self.even, (len(uvs), 1))
        levels = np.ceil(-np.log2(footprints.clip(2.0**-13, 0.5))).astype(np.int8)
        for level in np.flatnonzero(np.bincount(levels)).tolist():
            rows = np.flatnonzero(levels == level)
            places = uvs.take(rows, 0)
            if self.maps.base_color:
                samples[rows, :4] = self._read(self.maps.base_color, level, places) * (1, 1, 1, self.even[ALPHA])
            if self.maps.metallic_roughness:
                samples[rows, 4:6] = self._read(self.maps.metallic_roughness, level, places)[:, 1:3]
            for columns, path in ((NORMAL, self.maps.normal), (EMISSION, self.maps.emission)):
                if path:
                    samples[rows, columns] = self._read(path, level, places)[:, :3]
        return samples

    def _read(self, path: Path, level: int, uvs: Array) -> Array:
        """Bilinear and repeating, from a copy of at most 2 ** level texels a side."""
        if path not in self._images:
            with Image.open(path) as opened:
                self._images[path] = opened.convert("RGBA")
        if (path, level) not in self._mipmaps:
            width, height = (min(side, 2**level) for side in self._images[path].size)
            pixels = np.asarray(self._images[path].resize((width, height), Image.Resampling.BOX))[::-1]
            self._mipmaps[path, level] = np.pad(pixels, ((1, 1), (1, 1), (0, 0)), "wrap")
        pixels = self._mipmaps[path, level]
        height, width, _ = pixels.shape
        places = (uvs - np.floor(uvs)) * np.array([width - 2, height - 2], np.float32) + np.float32(0.5)
        cells = np.floor(places)
        (across, up), first = (places - cells).T[:, :, None], cells.astype(np.int64)
        texels, first = pixels.reshape(-1, 4), first[:, 1] * width + first[:, 0]
        a, b, c, d = (texels.take(first + step, 0).astype(np.float32) for step in (0, 1, width, width + 1))
        low, high = a + (b - a) * across, c + (d - c) * across
        return np.asarray((low + (high - low) * up) / 255)
