"""Tileable surface patterns, made from noise filtered in the frequency domain. Grain runs along the rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from ...asset.material_kinds import Pattern
from ...geometry.arrays import Array

WOOD_SHAPE = (2048, 1024)  # a third of a millimetre across the grain


@dataclass(frozen=True, eq=False)
class Surface:
    """Fields around zero; None where the pattern leaves that property even."""

    shade: Array | None = None  # logarithm of the change in brightness
    roughness: Array | None = None
    height: Array | None = None  # in pixels


def _noise(size: int, seed: int, along: float, across: float | None = None, rows: int | None = None) -> Array:
    """Unit-variance noise with up to about `along` waves in a row, and `across` in a column."""
    shape = rows or size, size
    white = np.random.RandomState(seed).standard_normal(shape)  # a stream that numpy never changes
    sideways, upright = np.fft.rfftfreq(size, 1 / size)[None], np.fft.fftfreq(shape[0], 1 / shape[0])[:, None]
    spectrum = np.fft.rfft2(white) * np.exp(-((sideways / along) ** 2) - (upright / (across or along)) ** 2)
    spectrum[0, 0] = 0
    field = np.fft.irfft2(spectrum, shape)
    return np.asarray(field / field.std())


def _finer(field: Array) -> Array:
    """The same waves, at the size of wood's map."""
    for axis, size in enumerate(WOOD_SHAPE):
        field = np.fft.irfft(np.fft.rfft(field, axis=axis), size, axis) * (size / field.shape[axis])
    return field.astype(np.float32)


def _clouds(size: int, seed: int, waves: float, octaves: int) -> Array:
    return np.asarray(sum(_noise(size, seed + n, waves * 2**n) * 0.55**n for n in range(octaves)))


def _wood() -> Surface:
    size, rows = 512, WOOD_SHAPE[0]
    across = np.arange(rows, dtype=np.float32)[:, None] / rows
    # Growth rings cut at a slant: close lines, which open into arches where the slow noise cancels the ramp.
    bends = 1.9 * _noise(size, 1, 1.0, 5.5) + 0.22 * _noise(size, 2, 3, 22) + 0.035 * _noise(size, 3, 14, 150)
    fibres = _finer(_noise(256, 8, 26, 800, rows))
    phase = (58 * across + _finer(bends) + 0.03 * fibres) % 1
    latewood = np.minimum(phase / 0.9, (1 - phase) / 0.1) ** 2.6
    strength = np.clip(1 + 0.35 * _finer(_noise(64, 4, 2, 12)), 0.2, 2)
    # Pores are short dashes, crowded along each ring.
    pores = np.clip(_finer(_noise(size, 5, 90, 900, rows)) + 1.1 * latewood - 1.35, 0, 1.2)
    bands = _finer(0.055 * _noise(size, 6, 1, 9) + 0.04 * _noise(size, 7, 2.5, 70))
    shade = bands + 0.045 * fibres - 0.27 * latewood * strength - 0.27 * pores
    return Surface(shade=shade, height=-0.1 * (pores[::2, ::2] + pores[1::2, ::2]))


def _brushed() -> Surface:
    lines = 0.8 * _noise(256, 11, 2.5, 200) + 0.45 * _noise(256, 12, 1.2, 30)
    return Surface(shade=0.03 * lines, roughness=0.022 * np.clip(lines, -2.5, 2.5))


def _cast() -> Surface:
    grit = _noise(256, 21, 48)
    return Surface(roughness=0.035 * _noise(256, 22, 12), height=0.11 * grit + 0.16 * _noise(256, 23, 14))


def _stipple() -> Surface:
    return Surface(height=0.06 * _noise(128, 31, 40))


def _weave() -> Surface:
    size, threads = 256, 48
    wave = np.sin(np.arange(size) * np.pi * threads / size)
    over = wave[:, None] * wave[None]
    height = np.abs(wave)[:, None] * (1 + over) + np.abs(wave)[None] * (1 - over)
    slubs = _noise(size, 41, 6, 60) + _noise(size, 42, 60, 6)
    return Surface(shade=0.12 * height + 0.055 * slubs, height=0.35 * height)


def _leather() -> Surface:
    pebbles = np.minimum(np.abs(_noise(256, 51, 34)), 0.8)
    return Surface(shade=0.1 * pebbles + 0.025 * _clouds(256, 52, 4, 3), height=0.35 * pebbles)


def _marble() -> Surface:
    size = 512
    slant = np.add.outer(2 * np.arange(size), np.arange(size)) / size
    veins = np.exp(-np.abs(np.sin(np.pi * (slant + 0.2 * _clouds(size, 61, 2, 6)))) * 14)
    threads = np.exp(-np.abs(_clouds(size, 71, 3, 5)) * 12)
    fade = np.clip(0.7 + 0.4 * _noise(size, 68, 3), 0, 1.4)
    return Surface(shade=-0.6 * veins * fade - 0.14 * threads + 0.025 * _clouds(size, 81, 4, 4))


def _speckle() -> Surface:
    return Surface(shade=0.25 * np.tanh(2 * _noise(256, 91, 55)) - 0.5 * np.clip(_noise(256, 92, 70) - 1, 0, 1))


def _mottle() -> Surface:
    pits = np.clip(_noise(256, 101, 80) - 2, 0, 1)
    return Surface(shade=0.045 * _clouds(256, 102, 5, 5) - 0.3 * pits, height=0.05 * _noise(256, 108, 60) - 0.4 * pits)


_MAKERS: dict[Pattern, Callable[[], Surface]] = {
    "plain": Surface,
    "wood": _wood,
    "brushed": _brushed,
    "cast": _cast,
    "stipple": _stipple,
    "weave": _weave,
    "leather": _leather,
    "marble": _marble,
    "speckle": _speckle,
    "mottle": _mottle,
}


@cache
def surface_of(pattern: Pattern) -> Surface:
    return _MAKERS[pattern]()
