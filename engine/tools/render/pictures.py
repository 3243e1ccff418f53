"""Finishing rendered pictures: their grain, their surroundings, and joining them into a GIF."""

import textwrap
from collections.abc import Sequence
from itertools import pairwise, product
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ...geometry.arrays import Array
from ...substrate.files import replacing

SURROUNDINGS_SIZE = 128  # a backdrop and a soft shadow need no more pixels
SEAM = np.array([0, 0, 0.33, 0.67, 1])  # the window's share, from its edge inwards: the denoiser darkens its outermost
BLACK_LEVEL = 0.02
EDGE = 0.22  # in the guide, a larger change of log brightness is an edge
PASSES = ((1, 1.2), (2, 0.42), (4, 0.2))  # pixels apart, and the change of log lighting still taken for noise


def _read(path: Path) -> Image.Image:
    with Image.open(path) as image:
        return image.convert("RGB")


def _linear(path: Path) -> Array:
    return np.asarray((np.asarray(_read(path), np.float32) / 255) ** 2.2 + BLACK_LEVEL)


def smooth_grain(path: Path, guide: Path) -> None:
    """Denoising, for builds of Blender that have none. The guide is the same shot with no traced light, so no noise.

    Their ratio is the lighting alone, which can be blurred up to the guide's edges without losing any texture.
    """
    clean = _linear(guide)
    light, features = _linear(path) / clean, np.log(clean)
    height, width, _ = light.shape
    for step, tolerance in PASSES:
        level = np.log(light[..., 1:2])
        wide = np.pad(np.dstack([light, features, level]), ((step, step), (step, step), (0, 0)), "edge")
        total, weights = np.zeros_like(light), np.zeros_like(level)
        for row, column in product((0, step, 2 * step), repeat=2):
            near = wide[row : row + height, column : column + width]
            change = near[..., 3:6] - features
            distance = np.einsum("yxc,yxc->yx", change, change)[..., None] / EDGE**2
            weight = np.exp(-distance - ((near[..., 6:] - level) / tolerance) ** 2)
            total += weight * near[..., :3]
            weights += weight
        light = total / weights
    pixels = np.clip(light * clean - BLACK_LEVEL, 0, 1) ** (1 / 2.2)
    Image.fromarray(np.round(pixels * 255).astype(np.uint8)).save(path, "PNG")


def window_around(coverage: Sequence[float], size: int) -> list[int]:
    """Left, top, right and bottom of the pixels worth tracing: the asset and the seam."""
    left, top = (max(int(size * (1 - share) / 2) - len(SEAM), 0) for share in coverage)
    return [left, top, size - left, size - top]


def set_in_surroundings(path: Path, window: Sequence[int], surroundings: Path, size: int) -> None:
    """Make the whole picture from its window. That also drops the dates that Blender stamps into a file."""
    inner, whole = _read(path), _read(surroundings).resize((size, size), Image.Resampling.BILINEAR)
    across, down = (SEAM.take(np.minimum(np.arange(n), np.arange(n)[::-1]), mode="clip") for n in inner.size)
    whole.paste(inner, (window[0], window[1]), Image.fromarray((np.outer(down, across) * 255).astype(np.uint8)))
    whole.info.clear()
    whole.save(path, "PNG", compress_level=1)


def write_captioned(source: Path, caption: str, path: Path) -> None:
    picture, lines = _read(source), textwrap.wrap(caption, 48)
    sheet = Image.new("RGB", (picture.width, picture.height + 20 * len(lines) + 6), "white")
    sheet.paste(picture)
    ImageDraw.Draw(sheet).text((6, picture.height + 2), "\n".join(lines), "black", ImageFont.load_default(15))
    with replacing(path) as scratch:
        sheet.save(scratch, "PNG", compress_level=1)


def _indexed(stack: Array) -> list[Image.Image]:
    pixels = stack.reshape(-1, 3)
    _, first, inverse, counts = np.unique(
        pixels @ (65536, 256, 1), return_index=True, return_inverse=True, return_counts=True
    )
    # Weighted by the root of their counts, a small brass handle's colours are not outvoted by the backdrop's.
    votes = np.sqrt(counts).astype(np.intp)
    ballot = Image.fromarray(np.repeat(pixels[first], votes, axis=0)[None]).quantize(255)
    indices = np.asarray(ballot)[0, np.cumsum(votes) - 1][inverse].reshape(stack.shape[:3])
    images = [Image.fromarray(frame) for frame in indices]
    for image in images:
        image.putpalette(ballot.getpalette() or [])
    return images


def write_gif(frames: Sequence[Path], milliseconds: Sequence[int], path: Path) -> None:
    """One palette for all frames, so that nothing flickers and what stays still is stored once."""
    distinct = list(dict.fromkeys(frames))
    stack = np.stack([np.asarray(_read(frame)) for frame in distinct])
    for before, after in pairwise(stack):
        # The denoiser's small changes of mind would shimmer, and fill the file.
        still = np.abs(after.astype(np.int16) - before).max(axis=2) <= 2
        after[still] = before[still]
    cut = dict(zip(distinct, _indexed(stack), strict=True))
    first, *rest = (cut[frame] for frame in frames)
    with replacing(path) as scratch:
        first.save(scratch, "GIF", save_all=True, append_images=rest, duration=list(milliseconds), loop=0)
