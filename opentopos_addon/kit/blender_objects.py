"""Where the kit meets bpy: the finished object, plain objects mixed in, and letter shapes."""

from collections.abc import Iterable
from typing import Any

import manifold3d
import numpy as np

from .arguments import Array, Direction, KitError, Point, box_side, corners, unit
from .curves import signed_area
from .prisms import prism
from .solid import Layer, Solid, union
from .surfaces import Surface, fuse, material_id, material_name, retagged, shaded

_RELIEF = 0.0005


def _triangles_of(source: Any) -> tuple[Array, Array]:
    """World vertices and triangles with modifiers applied, seams welded and faces pointing outwards."""
    import bpy  # isort: skip  (the bpy wheel has no bmesh until bpy is loaded)
    import bmesh

    scene: Any = bpy.context.scene
    if source.name not in scene.objects:
        scene.collection.objects.link(source)
    evaluated = source.evaluated_get(bpy.context.evaluated_depsgraph_get())
    mesh: Any = bmesh.new()
    mesh.from_mesh(evaluated.to_mesh())
    mesh.transform(evaluated.matrix_world)
    bmesh.ops.remove_doubles(mesh, verts=[vertex for vertex in mesh.verts if vertex.is_boundary], dist=1e-6)
    bmesh.ops.triangulate(mesh, faces=mesh.faces[:])
    bmesh.ops.recalc_face_normals(mesh, faces=mesh.faces[:])
    mesh.verts.index_update()
    vertices = np.array([vertex.co[:] for vertex in mesh.verts]).reshape(-1, 3)
    triangles = np.array([[vertex.index for vertex in face.verts] for face in mesh.faces], np.uint64).reshape(-1, 3)
    mesh.free()
    evaluated.to_mesh_clear()
    return vertices, triangles


def layers_of(source: Any) -> list[Layer]:
    """A plain Blender object as a solid, tagged with its first material."""
    if source.type not in ("MESH", "CURVE", "FONT", "SURFACE", "META"):
        raise KitError(f"the object {source.name} has no geometry: pass mesh or curve objects")
    vertices, triangles = _triangles_of(source)
    try:
        # Blender's single precision would leave films where a face is meant to be flush with a kit solid.
        manifold = manifold3d.Manifold(manifold3d.Mesh64(vertices.round(6), triangles))
    except manifold3d.ManifoldError:
        raise KitError(
            f"the object {source.name} is not a closed solid: fill its holes, give a sheet a Solidify modifier, "
            "or set use_fill_caps on a curve"
        ) from None
    name = source.material_slots[0].name.split(".")[0] if source.material_slots else ""
    return [(name, retagged(fuse([shaded(piece) for piece in manifold.decompose()]), name))]


def text(string: str, a: Point, b: Point, facing: Direction = "-y", on: Solid | None = None) -> Solid:
    """Lettering centred in the box, as large as fits, filling its depth, read from the `facing` side. With
    `on`, a solid whose curved face runs through the box, only 0.5 mm either side of that face: add it, or subtract."""
    import bpy

    low, high = corners(a, b, "text")
    index, sign = box_side(facing, "text: facing")
    curve: Any = bpy.data.curves.new("lettering", "FONT")
    curve.body, curve.resolution_u, curve.align_x = str(string), 3, "CENTER"
    letters = bpy.data.objects.new("lettering", curve)
    vertices, triangles = _triangles_of(letters)
    bpy.data.objects.remove(letters)
    bpy.data.curves.remove(curve)
    if not len(triangles):
        raise KitError(f"text: {string!r:.60} has no visible letters")
    out, up = sign * np.eye(3)[index], np.eye(3)[1 if index == 2 else 2]
    axes = np.array([np.cross(up, out), up, out])
    flat = vertices[:, :2] - (vertices[:, :2].min(axis=0) + vertices[:, :2].max(axis=0)) / 2
    room, center = np.abs(axes @ (high - low)), axes @ (low + high) / 2
    flat = flat * (room[:2] / np.ptp(flat, axis=0)).min() + center[:2]
    faces = [face if signed_area(face) > 0 else face[::-1].copy() for face in flat[triangles.astype(int)]]
    lettering = prism(manifold3d.CrossSection(faces), axes, center[2] - room[2] / 2, center[2] + room[2] / 2)
    return lettering if on is None else _on_face(lettering, union(on), out)


def _on_face(lettering: Solid, host: Solid, out: Array) -> Solid:
    """Untagged, whatever the host's materials are."""
    bare = Solid(("", host.manifold.as_original(material_id(""))))
    relief = (lettering & bare.move(out * _RELIEF)) - bare.move(-out * _RELIEF)
    if relief.manifold.is_empty():
        raise KitError("text: the face of `on` that looks towards `facing` must run through the box; make it deeper")
    return relief


def final_surface(solid: Solid) -> Surface:
    # Flush cuts and joins can leave closed films with no inside, which would count as loose pieces.
    pieces = solid.manifold.remove_degenerates().decompose()
    surfaces = [Surface.of(piece) for piece in pieces if piece.volume() > 1e-7 * piece.surface_area()]
    if not surfaces:
        raise KitError("finish: nothing is left: a cut removed everything, or the two sides of an & don't overlap")
    return Surface.joined(surfaces)


def _fill(mesh: Any, surface: Surface) -> None:
    """As `from_pydata`, without a Python object for each number."""
    mesh.vertices.add(len(surface.vertices))
    mesh.loops.add(surface.triangles.size)
    mesh.polygons.add(len(surface.triangles))
    mesh.vertices.foreach_set("co", surface.vertices.astype(np.float32).ravel())
    mesh.loops.foreach_set("vertex_index", surface.triangles.astype(np.int32).ravel())
    mesh.polygons.foreach_set("loop_start", np.arange(0, surface.triangles.size, 3, dtype=np.int32))
    mesh.update(calc_edges=True)


def finish(name: str, *solids: Any, clear_of: Iterable[str] = ()) -> Any:
    """Unites the solids into the part's Blender object. `clear_of` names moving parts whose swept space the engine
    then cuts out of this one."""
    import bpy

    if not isinstance(name, str):
        raise KitError('finish: the part\'s name comes first, as in kit.finish("Door", frame, glass)')
    neighbours = [clear_of] if isinstance(clear_of, str) else list(clear_of or ())
    if not all(isinstance(neighbour, str) for neighbour in neighbours):
        raise KitError('finish: clear_of is a list of part names, such as ["Door"]; subtract a solid with -')
    surface = final_surface(union(*solids))
    mesh: Any = bpy.data.meshes.new(name)
    _fill(mesh, surface)
    used, of_faces = np.unique(surface.materials, return_inverse=True)
    regions, slots = np.unique([material_name(each) for each in used.tolist()], return_inverse=True)
    for region in regions.tolist() if any(regions) else ():
        mesh.materials.append((bpy.data.materials.get(region) or bpy.data.materials.new(region)) if region else None)
    mesh.polygons.foreach_set("material_index", slots[of_faces].astype(np.int32))
    faces = np.broadcast_to(unit(surface.face_normals())[:, None], surface.normals.shape)
    usable = (surface.normals * faces).sum(axis=2, keepdims=True) > 0.3
    # With every edge sharp, Blender keeps each corner's normal instead of averaging those round a vertex.
    mesh.shade_smooth()
    mesh.edges.foreach_set("use_edge_sharp", np.ones(len(mesh.edges), bool))
    mesh.normals_split_custom_set(np.where(usable, surface.normals, faces).reshape(-1, 3).tolist())
    if namesake := bpy.data.objects.get(name):
        namesake.name = f"{name}_source"
    result: Any = bpy.data.objects.new(name, mesh)
    scene: Any = bpy.context.scene
    scene.collection.objects.link(result)
    if neighbours:
        result["clear_of"] = ",".join(neighbours)
    return result
