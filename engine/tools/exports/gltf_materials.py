"""A material as glTF's metallic-roughness model."""

from pathlib import Path
from typing import Any

from ...asset.materials import Material
from ...asset.overrides import Look
from ..render.textures import TextureMaps
from .gltf import Gltf


def add_material(gltf: Gltf, material: Material, name: str, maps: TextureMaps, uv_index: int) -> int:
    look = material.look or Look()

    def texture(path: Path) -> dict[str, Any]:
        entry: dict[str, Any] = gltf.texture(path, look.nearest, look.wrap) | (
            {"texCoord": uv_index} if uv_index else {}
        )
        if (look.uv_scale, look.uv_offset) != ((1, 1), (0, 0)):
            offset = [look.uv_offset[0], 1 - look.uv_offset[1] - look.uv_scale[1]]  # glTF's V points down
            entry["extensions"] = gltf.extension("KHR_texture_transform", scale=look.uv_scale, offset=offset)
        return entry

    pbr: dict[str, Any] = {"baseColorFactor": [*material.linear_color[:3], material.coverage]}
    if maps.base_color:
        pbr = {"baseColorFactor": [1, 1, 1, material.coverage], "baseColorTexture": texture(maps.base_color)}
    if maps.metallic_roughness:
        pbr["metallicRoughnessTexture"] = texture(maps.metallic_roughness)
    else:
        pbr.update(metallicFactor=material.metallic, roughnessFactor=material.roughness)
    fields: dict[str, Any] = {"normalTexture": texture(maps.normal)} if maps.normal else {}
    if maps.emission:
        fields.update(emissiveTexture=texture(maps.emission), emissiveFactor=[1, 1, 1])
    elif any(material.emission):
        fields["emissiveFactor"] = material.emission
    if material.see_through:
        fields["alphaMode"] = "BLEND"
    if material.transmission:
        fields["extensions"] = gltf.extension("KHR_materials_transmission", transmissionFactor=material.transmission)
    # Scripts leave open sheets and faces wound the wrong way, which Blender shows from both sides.
    return gltf.add("materials", name=name, pbrMetallicRoughness=pbr, doubleSided=True, **fields)
