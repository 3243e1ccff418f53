"""overrides.json: what a person changed in Blender, apart from joints and meshes. Agents never write it."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from ..substrate.documents import Document
from .design import MAX_INSTANCES, Color, Fraction, Name


def _factor(value: float) -> float:
    if not 1e-4 <= abs(value) <= 1e4:
        raise ValueError("a scale must be between 0.0001 and 10,000")
    return value


Factor = Annotated[float, AfterValidator(_factor)]
Scale = tuple[Factor, Factor, Factor]
LookName = Annotated[str, Field(min_length=1, max_length=256)]


class Picture(Document):
    file: str = Field(pattern=r"^[\w-]+\.(png|jpg)$")  # in src/textures/
    channel: int = Field(0, ge=0, le=3)  # for a map of one number: red, green, blue or alpha


class Look(Document):
    """A person's material, in glTF's terms. A map is multiplied by its factor. Colours are linear."""

    color: Color = (0.8, 0.8, 0.8, 1.0)
    metallic: Fraction = 0.0
    roughness: Fraction = 0.5
    transmission: Fraction = 0.0
    emission: tuple[Fraction, Fraction, Fraction] = (0.0, 0.0, 0.0)
    color_map: Picture | None = None
    alpha_map: Picture | None = None
    metallic_map: Picture | None = None
    roughness_map: Picture | None = None
    normal_map: Picture | None = None
    emission_map: Picture | None = None
    uv_map: str = ""  # the mesh's first, if it has none of this name
    uv_scale: tuple[float, float] = (1.0, 1.0)
    uv_offset: tuple[float, float] = (0.0, 0.0)
    nearest: bool = False  # pixels are not blended
    wrap: Literal["repeat", "mirror", "clamp"] = "repeat"
    vertex_colors: bool = False  # the mesh's first colour layer multiplies the colour


class Overrides(Document):
    version: Literal[1] = 1
    looks: dict[LookName, Look] = {}  # by the name of the material that it replaces, or of a mesh's region
    added: dict[Name, Name] = Field({}, max_length=MAX_INSTANCES)  # a person's own objects, and the instance of each
    removed: tuple[Name, ...] = ()  # instances
    scale: Scale = (1.0, 1.0, 1.0)
