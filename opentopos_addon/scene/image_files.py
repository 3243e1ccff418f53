"""A Blender image as a PNG or JPEG file in the workspace, named by its content."""

import struct
import zlib
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...engine.geometry.arrays import Array
from ...engine.substrate.files import digest, write_file
from ...engine.substrate.workspace import Workspace

PNG = b"\x89PNG\r\n\x1a\n"
SUFFIXES = {PNG: "png", b"\xff\xd8\xff": "jpg"}


def store_image(workspace: Workspace, image: Any) -> str | None:
    """Its name in src/textures/; None if its file is missing. The image is only read: unsaved paint stays unsaved."""
    content = b""
    if image.source == "FILE" and not image.is_dirty:
        file = Path(bpy.path.abspath(image.filepath_raw, library=image.library))
        content = image.packed_file.data if image.packed_file else file.read_bytes() if file.is_file() else b""
    if not content.startswith(tuple(SUFFIXES)):
        if not all(image.size):
            return None
        content = _png(pixels_of(image), is_linear=image.is_float and not image.colorspace_settings.is_data)
    return store_bytes(workspace, content)


def pixels_of(image: Any) -> Array:
    pixels = np.empty(len(image.pixels), np.float32)
    image.pixels.foreach_get(pixels)
    return pixels.reshape(image.size[1], image.size[0], -1)


def store_bytes(workspace: Workspace, content: bytes) -> str:
    suffix = next(suffix for start, suffix in SUFFIXES.items() if content.startswith(start))
    path = workspace.path("src", "textures", f"{digest(content)}.{suffix}")
    if not path.is_file():
        write_file(path, content)
    return path.name


def _png(pixels: Array, is_linear: bool) -> bytes:
    """Blender's own `save` would mark the image as saved, and so not warn of losing it."""
    height, width, channels = pixels.shape
    pixels = np.nan_to_num(pixels[::-1]).clip(0, 1)
    if is_linear:
        colors = pixels[..., :3]
        pixels[..., :3] = np.where(colors <= 0.0031308, colors * 12.92, 1.055 * colors ** (1 / 2.4) - 0.055)
    rows = np.pad(np.round(pixels * 255).astype(np.uint8).reshape(height, -1), ((0, 0), (1, 0)))
    header = struct.pack(">IIBBBBB", width, height, 8, {1: 0, 2: 4, 3: 2, 4: 6}[channels], 0, 0, 0)
    chunks = (b"IHDR" + header, b"IDAT" + zlib.compress(rows.tobytes(), 1), b"IEND")
    return PNG + b"".join(struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
