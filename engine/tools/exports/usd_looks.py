"""The visible part of the USD: meshes, and UsdPreviewSurface materials."""

from pathlib import Path

import numpy as np

from ...asset.materials import Material
from ...geometry.arrays import Array
from ...geometry.bounds import point_bounds
from ..render.textures import TextureMaps
from .surfaces import Surface
from .usda import Prim


def add_labels(prim: Prim, taxonomy: str, label: str) -> None:
    prim.schemas.append(f"SemanticsLabelsAPI:{taxonomy}")
    prim.set("token[]", f"semantics:labels:{taxonomy}", [label])


def add_mesh(parent: Prim, name: str, vertices: Array, triangles: Array) -> Prim:
    mesh = parent.child("Mesh", name)
    mesh.set("float3[]", "extent", point_bounds(vertices))
    mesh.set("point3f[]", "points", vertices)
    mesh.set("int[]", "faceVertexCounts", np.full(len(triangles), 3))
    mesh.set("int[]", "faceVertexIndices", triangles.ravel())
    mesh.set("uniform token", "subdivisionScheme", "none")
    return mesh


def add_surface(parent: Prim, name: str, surface: Surface, material: Prim) -> None:
    mesh = add_mesh(parent, name, surface.vertices.round(7), surface.triangles)
    mesh.set("normal3f[]", "normals", surface.normals.astype(float).round(4), "vertex")
    mesh.set("texCoord2f[]", "primvars:st", surface.uvs.astype(float).round(5), "vertex")
    # A person's further UV maps, and their vertex colours.
    for number, layer in enumerate((uvs for n, uvs in enumerate(surface.uv_maps) if n != surface.uv_index), 1):
        mesh.set("texCoord2f[]", f"primvars:st{number}", layer, "vertex")
    for number, layer in enumerate(surface.colors):
        mesh.set("color4f[]", f"primvars:color{number}", layer, "vertex")
    mesh.set("uniform bool", "doubleSided", True)
    mesh.schemas.append("MaterialBindingAPI")
    mesh.relate("material:binding", material)


def add_material(scope: Prim, name: str, material: Material, maps: TextureMaps) -> Prim:
    prim = scope.child("Material", name, "PhysicsMaterialAPI")
    add_labels(prim, "material", material.kind)
    prim.set("float", "physics:staticFriction", material.friction)
    prim.set("float", "physics:dynamicFriction", material.friction)
    surface = _shader(prim, "Surface", "UsdPreviewSurface")
    prim.connect("token", "outputs:surface", surface.set("token", "outputs:surface"))
    surface.set("color3f", "inputs:diffuseColor", material.linear_color[:3])
    surface.set("float", "inputs:opacity", material.color[3])
    surface.set("float", "inputs:metallic", material.metallic)
    surface.set("float", "inputs:roughness", material.roughness)
    if material.look:
        surface.set("color3f", "inputs:emissiveColor", material.look.emission)
    if not (files := {role: path for role, path in vars(maps).items() if path}):
        return prim
    reader = _shader(prim, "Coordinates", "UsdPrimvarReader_float2")
    reader.set("string", "inputs:varname", "st")
    coordinates = reader.set("float2", "outputs:result")
    for role, file in files.items():
        texture = _texture(prim, role, file, coordinates)
        if role == "metallic_roughness":
            surface.connect("float", "inputs:roughness", texture.set("float", "outputs:g"))
            surface.connect("float", "inputs:metallic", texture.set("float", "outputs:b"))
        elif role == "normal":
            texture.set("float4", "inputs:scale", (2, 2, 2, 1))
            texture.set("float4", "inputs:bias", (-1, -1, -1, 0))
            surface.connect("normal3f", "inputs:normal", texture.set("float3", "outputs:rgb"))
        else:
            color = "inputs:emissiveColor" if role == "emission" else "inputs:diffuseColor"
            surface.connect("color3f", color, texture.set("float3", "outputs:rgb"))
        if role == "base_color" and material.look and material.look.alpha_map:
            surface.connect("float", "inputs:opacity", texture.set("float", "outputs:a"))
    return prim


def packaged_name(texture: Path) -> str:
    return f"textures/{texture.name}"


def _shader(material: Prim, name: str, kind: str) -> Prim:
    shader = material.child("Shader", name)
    shader.set("uniform token", "info:id", kind)
    return shader


def _texture(material: Prim, role: str, file: Path, coordinates: str) -> Prim:
    texture = _shader(material, role, "UsdUVTexture")
    texture.set("asset", "inputs:file", f"./{packaged_name(file)}")
    texture.connect("float2", "inputs:st", coordinates)
    texture.set("token", "inputs:sourceColorSpace", "sRGB" if role in ("base_color", "emission") else "raw")
    for wrap in ("wrapS", "wrapT"):
        texture.set("token", f"inputs:{wrap}", "repeat")
    return texture
