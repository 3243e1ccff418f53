"""What a part, or a tagged region of it, is made of."""

from dataclasses import dataclass, replace

import numpy as np

from ..geometry.arrays import Array
from .design import Color, Design, Part
from .material_kinds import MATERIAL_KINDS, Pattern, Rgb, Wear
from .material_words import kind_of, with_finish
from .overrides import Look

__all__ = ["MATERIAL_KINDS", "Material", "linear", "material_for", "srgb"]

WEATHERED_UVS = "Weathered"
CLEAR_COVERAGE = 0.36


def linear(values: Array) -> Array:
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def srgb(values: Array) -> Array:
    return np.where(values <= 0.0031308, values * 12.92, 1.055 * values ** (1 / 2.4) - 0.055)


@dataclass(frozen=True)
class Material:
    name: str
    kind: str
    prompt: str
    color: Color  # sRGB, the surface's average; its alpha is 1 - transparency
    metallic: float
    roughness: float
    transparency: float
    density: float  # kg/m³
    friction: float
    tile_size: float  # metres that one repeat of the maps covers
    pattern: Pattern = "plain"
    contrast: float = 1.0
    tinted: bool = False  # the design gave the colour
    look: Look | None = None  # a person's, in place of the pattern
    emission: Rgb = (0.0, 0.0, 0.0)  # linear
    wear: Wear | None = None
    baked: str = ""  # the key of the maps that show its wear on one mesh

    @property
    def see_through(self) -> bool:
        return bool(self.transparency or (self.look and self.look.alpha_map))

    @property
    def coverage(self) -> float:
        """glTF's alpha. Glass is part blended and part transmitting, so that it is glass where either is unknown."""
        return self.look.color[3] if self.look else round(self.color[3] ** 0.5, 4)

    @property
    def transmission(self) -> float:
        if self.look:
            return self.look.transmission
        return round(min((1 - self.coverage) / (1 - CLEAR_COVERAGE), 1.0), 2)

    @property
    def uv_map(self) -> str:
        """The mesh's first stands in for one that it lacks."""
        return self.look.uv_map if self.look else WEATHERED_UVS if self.baked else ""

    @property
    def linear_color(self) -> Color:
        red, green, blue = linear(np.array(self.color[:3])).tolist()
        return (red, green, blue, self.color[3])

    def with_look(self, name: str, look: Look) -> "Material":
        """It keeps its density and friction."""
        red, green, blue = srgb(np.array(look.color[:3])).clip(0, 1).tolist()
        alpha = look.color[3] * (1 - look.transmission * (1 - CLEAR_COVERAGE))  # for formats without transmission
        return replace(
            self,
            name=name,
            color=(red, green, blue, alpha),
            metallic=look.metallic,
            roughness=look.roughness,
            transparency=1 - alpha,
            look=look,
            emission=look.emission,
        )


def material_for(design: Design, part: Part, region: str = "") -> Material:
    """The named material of a region, or else the part's own."""
    name = region if region in design.materials else part.material
    named = design.materials[name] if name else None
    prompt, color, finish = (named.prompt, named.color_rgba, named.finish) if named else ("", None, None)
    if region not in design.materials:
        # What a part says for itself comes before the material it shares with others.
        own_prompt = part.texture.prompt if part.texture and not named else prompt
        own = (own_prompt, part.color_rgba or color, part.finish or finish)
        if own != (prompt, color, finish):
            name, (prompt, color, finish) = None, own
    kind = with_finish(kind_of(prompt), finish) if finish else kind_of(prompt)
    red, green, blue, alpha = color or (*kind.color, 1.0)
    # A fully transparent part could be neither seen nor judged.
    transparency = round(min(1 - alpha, 0.9), 4) if alpha < 1 else kind.transparency
    tint = "".join(f"{round(value * 255):02x}" for value in (red, green, blue))
    return Material(
        name=name or f"{kind.name.replace(' ', '_')}_{tint}",
        kind=kind.name,
        prompt=prompt,
        color=(red, green, blue, round(1 - transparency, 4)),
        metallic=kind.metallic,
        roughness=kind.roughness,
        transparency=transparency,
        density=part.density or (named.density if named else None) or kind.density,
        friction=kind.friction,
        tile_size=kind.tile_size,
        pattern=kind.pattern,
        contrast=kind.contrast,
        tinted=color is not None,
        emission=_glow((red, green, blue), kind.family) if kind.glows else (0.0, 0.0, 0.0),
        wear=kind.wear,
    )


def _glow(color: Rgb, family: str) -> Rgb:
    """A screen shows its colour. A lamp is as bright as glTF's core allows, unless its colour is nearly black."""
    light = linear(np.array(color))
    red, green, blue = (light if family == "screen" else light / max(light.max(), 0.25)).round(4).tolist()
    return red, green, blue
