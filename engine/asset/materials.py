"""What a part, or a tagged region of it, is made of."""

from dataclasses import dataclass, replace

import numpy as np

from ..geometry.arrays import Array
from .design import Color, Design, Part
from .material_kinds import MATERIAL_KINDS, Pattern
from .material_words import kind_of, with_finish
from .overrides import Look

__all__ = ["MATERIAL_KINDS", "Material", "linear", "material_for", "srgb"]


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
    transparency: float  # alpha blending, which every glTF viewer draws alike
    density: float  # kg/m³
    friction: float
    tile_size: float  # metres that one repeat of the maps covers
    pattern: Pattern = "plain"
    contrast: float = 1.0
    tinted: bool = False  # the design gave the colour
    look: Look | None = None  # a person's, in place of the pattern

    @property
    def linear_color(self) -> Color:
        red, green, blue = linear(np.array(self.color[:3])).tolist()
        return (red, green, blue, self.color[3])

    def with_look(self, name: str, look: Look) -> "Material":
        """It keeps its density and friction."""
        red, green, blue = srgb(np.array(look.color[:3])).clip(0, 1).tolist()
        return replace(
            self,
            name=name,
            color=(red, green, blue, look.color[3]),
            metallic=look.metallic,
            roughness=look.roughness,
            transparency=1 - look.color[3],
            look=look,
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
    )
