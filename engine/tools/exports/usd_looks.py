"""The visible part of the USD: meshes, and UsdPreviewSurface materials."""

from pathlib import Path

import numpy as np

from ...asset.materials import Material
from ...geometry.arrays import Array, unit
from ...geometry.bounds import point_bounds
from ...geometry.shells import area_vectors, fans
from ..render.textures import TextureMaps
from .draw_surfaces import Surface
from .usda import Prim

HAIR = 5e-6  # of the largest coordinate: enough for single precision to tell two points apart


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
    """Welded and manifold, with indexed values at the corners, as NVIDIA's validator asks."""
    points, indices = _distinct(surface.vertices, 7)
    triangles = indices[surface.triangles]
    kept = area_vectors(points.astype(np.float32), triangles).any(axis=1)  # at the file's precision
    if not kept.any():
        return
    triangles, corners = triangles[kept], surface.triangles[kept].ravel()
    _, first, faces = np.unique(fans(triangles).ravel(), return_index=True, return_inverse=True)
    # Where surfaces only touch, each gets a vertex of its own, a hair's breadth into its face.
    vertices, used = points[triangles.ravel()[first]], triangles.ravel()[first]
    inwards = unit(points[triangles[first // 3]].mean(axis=1) - vertices)
    vertices += inwards * (np.bincount(used)[used] > 1)[:, None] * HAIR * max(float(np.abs(points).max()), 0.1)
    mesh = add_mesh(parent, name, vertices.round(8), faces.reshape(-1, 3))
    # After `st` come a person's further UV maps, and their vertex colours.
    uv_maps = [surface.uvs, *(uvs for index, uvs in enumerate(surface.uv_maps) if index != surface.uv_index)]
    layers = [("normal3f[]", "normals", surface.normals, 4)]
    layers += [("texCoord2f[]", f"st{number or ''}", uvs, 5) for number, uvs in enumerate(uv_maps)]
    layers += [("color4f[]", f"color{number}", colors, 4) for number, colors in enumerate(surface.colors)]
    for kind, primvar, values, digits in layers:
        distinct, indices = _distinct(values, digits)
        used, indices = np.unique(indices[corners], return_inverse=True)
        mesh.set(kind, f"primvars:{primvar}", distinct[used], "faceVarying")
        mesh.set("int[]", f"primvars:{primvar}:indices", indices)
    mesh.set("uniform bool", "doubleSided", True)
    mesh.schemas.append("MaterialBindingAPI")
    mesh.relate("material:binding", material)


def _distinct(rows: Array, digits: int) -> tuple[Array, Array]:
    """The different rows once rounded, and each row's index among them."""
    rounded = np.ascontiguousarray(rows.astype(float).round(digits) + 0.0, np.float32)
    _, first, indices = np.unique(rounded.view(f"V{4 * rows.shape[1]}").ravel(), return_index=True, return_inverse=True)
    return rounded[first].astype(float).round(digits), indices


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
    if material.look or any(material.emission):
        surface.set("color3f", "inputs:emissiveColor", material.emission)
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
