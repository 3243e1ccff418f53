"""A person's images as glTF's maps: tinted, and with their channels packed."""

import io
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from ...asset.materials import linear, srgb
from ...asset.overrides import Look, Picture
from ...geometry.arrays import Array
from ...substrate.cache import Cache
from ...substrate.documents import read_bytes
from ...substrate.errors import InputError
from ...substrate.files import replacing
from ...substrate.images import MAX_IMAGE_BYTES
from ...substrate.workspace import Workspace


class LookMaps:
    """An image that needs no change is used as it is."""

    def __init__(self, workspace: Workspace, look: Look) -> None:
        self._workspace, self._look = workspace, look

    def base_color(self) -> Path | None:
        look = self._look
        if not look.alpha_map:
            return self._tinted(look.color_map, look.color[:3]) if look.color_map else None

        def draw() -> list[Image.Image]:
            return [*self._colors(look.color_map, look.color[:3]), self._channel(look.alpha_map, 1)]

        return self._cached("color", draw)

    def emission(self) -> Path | None:
        return self._tinted(self._look.emission_map, self._look.emission) if self._look.emission_map else None

    def normal(self) -> Path | None:
        return self._path(self._look.normal_map) if self._look.normal_map else None

    def metallic_roughness(self) -> Path | None:
        look = self._look
        channels = (None, 1.0), (look.roughness_map, look.roughness), (look.metallic_map, look.metallic)
        if not (look.roughness_map or look.metallic_map):
            return None
        return self._cached("finish", lambda: [self._channel(*channel) for channel in channels])

    def average_color(self) -> tuple[float, float, float]:
        """sRGB, for a format that takes no map."""

        def average() -> tuple[float, float, float]:
            bands = self._colors(self._look.color_map, self._look.color[:3])
            red, green, blue = (round(float(np.mean(np.asarray(band))) / 255, 4) for band in bands)
            return red, green, blue

        return Cache(self._workspace, "textures").value(tuple[float, float, float], [repr(self._look)], average)

    def _path(self, picture: Picture) -> Path:
        path = self._workspace.path("src", "textures", picture.file)
        if not path.is_file():
            raise InputError(f"{path}: no such file, though overrides.json names it")
        return path

    def _bands(self, picture: Picture) -> tuple[Image.Image, ...]:
        path = self._path(picture)
        try:
            with Image.open(io.BytesIO(read_bytes(path, MAX_IMAGE_BYTES)), formats=("PNG", "JPEG")) as image:
                deep = image.mode.startswith("I")  # 16-bit greys would be clipped to white
                return (image.point(lambda value: value * (1 / 257)) if deep else image).convert("RGBA").split()
        except (OSError, ValueError, Image.DecompressionBombError):
            raise InputError(f"{path}: not a usable PNG or JPEG") from None

    def _band(self, band: Image.Image | None, levels: Callable[[Array], Array]) -> Image.Image:
        table = np.round(levels(np.linspace(0, 1, 256)) * 255).astype(int).tolist()
        return (band or Image.new("L", (1, 1), 255)).point(table)

    def _channel(self, picture: Picture | None, factor: float) -> Image.Image:
        return self._band(self._bands(picture)[picture.channel] if picture else None, lambda levels: levels * factor)

    def _colors(self, picture: Picture | None, factors: tuple[float, ...]) -> list[Image.Image]:
        bands = self._bands(picture) if picture else (None,) * 3
        return [self._band(bands[n], lambda levels, n=n: srgb(linear(levels) * factors[n])) for n in range(3)]  # type: ignore[misc]

    def _tinted(self, picture: Picture, factors: tuple[float, ...]) -> Path:
        if min(factors) == 1:
            return self._path(picture)
        return self._cached(f"tinted {picture.file} {factors}", lambda: self._colors(picture, factors))

    def _cached(self, role: str, draw: Callable[[], list[Image.Image]]) -> Path:
        path = Cache(self._workspace, "textures").path([role, repr(self._look)], ".png")
        if not path.is_file():
            bands = draw()
            size = max(band.size for band in bands)
            with replacing(path) as scratch:
                Image.merge("RGBA"[: len(bands)], [band.resize(size) for band in bands]).save(scratch, compress_level=3)
        return path
