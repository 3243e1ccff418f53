"""How wear, chips, rust, dirt and dust change a material, given where on a shape each point lies."""

from dataclasses import dataclass

import numpy as np

from ...asset.materials import Material
from ...geometry.arrays import Array
from .material_samples import COLOR, METALLIC, ROUGHNESS

RUST = np.array([[0.20, 0.11, 0.07], [0.40, 0.20, 0.10], [0.60, 0.33, 0.15]], np.float32)  # deep, middling, fresh
VERDIGRIS = np.array([[0.16, 0.20, 0.15], [0.25, 0.46, 0.39], [0.44, 0.68, 0.59]], np.float32)
OXIDE = np.array([[0.33, 0.33, 0.32], [0.55, 0.55, 0.53], [0.76, 0.76, 0.73]], np.float32)
CORROSION = {"brass": VERDIGRIS, "bronze": VERDIGRIS, "copper": VERDIGRIS, "aluminium": OXIDE, "zinc": OXIDE}
DUST, DIRT, DRIFTWOOD = (0.70, 0.66, 0.59), (0.13, 0.10, 0.07), (0.45, 0.42, 0.38)
BARE_STEEL = (0.42, 0.42, 0.43)


@dataclass(frozen=True, eq=False)
class Places:
    """The first three run from 0 to 1. The rest are noise of unit variance."""

    edge: Array
    cavity: Array
    upward: Array
    patches: Array  # a sixth of the asset across
    flakes: Array
    grit: Array
    streaks: Array  # which run down


def aged(samples: Array, material: Material, at: Places) -> Array:
    """Changes the samples in place, and returns the height of the surface in texels."""
    wear = material.wear
    assert wear
    beneath, is_wood = wear.beneath, material.pattern == "wood"
    color, height = samples[:, COLOR].copy(), np.zeros(len(samples), np.float32)
    grain = color[:, 1] / max(material.color[1], 0.05) - 1
    ragged = 0.16 * at.flakes + 0.07 * at.grit

    def cover(share: Array, with_color: Array | tuple[float, ...], roughness: float, metallic: float) -> None:
        samples[:, COLOR] += share[:, None] * (np.asarray(with_color, np.float32) - samples[:, COLOR])
        samples[:, ROUGHNESS] += share * (roughness - samples[:, ROUGHNESS])
        samples[:, METALLIC] += share * (metallic - samples[:, METALLIC])

    def lay_bare(share: Array) -> None:
        if beneath:
            bare = BARE_STEEL if beneath.name in ("steel", "metal") else beneath.color
            shade = (1 - 0.2 * (not beneath.metallic) + 0.06 * at.grit)[:, None]
            cover(share, shade * np.array(bare, np.float32), max(beneath.roughness, 0.42), beneath.metallic)
        elif material.metallic:
            cover(share, color + 0.4 * (1 - color), 0.32, 1)
        else:
            cover(0.8 * share, color * 1.15 + (0.14, 0.12, 0.08) if is_wood else color * 0.8 + 0.2, 0.75, 0)

    if wear.worn:
        samples[:, ROUGHNESS] += 0.06 * wear.worn * (1 + at.patches + 0.5 * at.flakes)
        if is_wood:
            height += 3 * wear.worn * grain
            samples[:, COLOR] *= (1 + 0.9 * wear.worn * grain - 0.24 * min(wear.worn, wear.dirty))[:, None]
            faded = _ramp(at.patches + 0.3 * at.streaks + at.upward, -2.5, 3) * 0.6 * min(wear.worn, wear.dirty + 0.3)
            cover(faded, (1 + 1.5 * grain)[:, None] * np.array(DRIFTWOOD, np.float32), 0.85, 0)
        rubbed = at.edge * (0.75 + 0.2 * at.patches) * wear.worn**0.5 + ragged * (0.3 + at.edge)
        lay_bare(_ramp(rubbed, 0.55, 0.66) if beneath else _ramp(rubbed, 0.3, 0.95))
    chips = 0.8 * at.edge * (1 + 0.35 * at.patches) + 0.13 * at.patches + 1.25 * ragged + 0.3 * wear.chipped
    if wear.chipped:
        samples[:, COLOR] *= (1 - 0.35 * _ramp(chips, 0.84, 0.92))[:, None]
        lay_bare(gone := _ramp(chips, 0.91, 0.95))
        height -= 0.7 * gone
    if wear.rusty:
        damp = 1.15 * at.cavity + 0.17 * at.patches + 0.07 * at.streaks + ragged + 0.3 * wear.rusty
        damp = damp + 0.4 * at.edge if beneath else damp + 0.2 - 0.25 * at.edge * wear.worn
        damp = np.maximum(damp, chips - 0.2) if wear.chipped else damp
        deep, middling, fresh = CORROSION.get(beneath.name if beneath else material.kind, RUST)
        cover(0.5 * _ramp(damp + 0.1 * at.streaks, 0.35, 0.8), middling, 0.7, 0.3 * material.metallic)
        age = (_ramp(damp, 0.6, 1.3) + 0.2 * at.grit - 0.12 * at.flakes + 0.25).clip(0, 1)[:, None]
        crust = np.where(age < 0.5, fresh + (middling - fresh) * 2 * age, middling + (deep - middling) * (2 * age - 1))
        cover(rusted := _ramp(damp, 0.62, 0.8), crust, 0.9, 0)
        height += rusted * (0.3 + 0.22 * at.grit)
    if wear.dirty or wear.worn:
        grime = 1.3 * at.cavity + 0.1 * at.patches + 0.09 * at.streaks + 0.4 * ragged - 0.25 * at.edge
        cover(_ramp(grime, -0.1, 0.9) * min(0.35 + 0.4 * wear.dirty, 0.9), DIRT, 0.85, 0)
    if wear.dusty:
        settled = _ramp(at.upward, 0.1, 0.9) * (0.5 + 0.6 * at.cavity - 0.3 * at.edge) + 0.1 + 0.3 * at.cavity
        cover((settled * wear.dusty * (1 + 0.2 * at.patches + ragged)).clip(0, 0.9), DUST, 0.95, 0)
    return height


def _ramp(values: Array, start: float, end: float) -> Array:
    shares = ((values - start) / (end - start)).clip(0, 1)
    return np.asarray(shares * shares * (3 - 2 * shares))
