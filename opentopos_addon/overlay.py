"""Draws each joint's axis and range of travel, and the boxes of parts to come, in the viewport."""

import math
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix, Vector

from .context import current_context
from .scene.assets import Asset
from .scene.joints import Entry, current_joint, track_samples
from .scene.rig import VALUE, has_slider, leader_of
from .scene.tags import is_built, mesh_of
from .selection import active_asset, active_joint

ARC_STEPS = 48

ACTIVE_COLOR, OTHER_COLOR, BOX_COLOR = (1.0, 0.67, 0.25), (0.3, 0.7, 1.0), (0.75, 0.75, 0.75)
Z = Vector((0, 0, 1))

_handles: list[Any] = []


@dataclass
class Gauge:
    """In the joint's own frame: pairs of points for lines, triples for the translucent fill."""

    lines: list[Vector] = field(default_factory=list)
    fill: list[Vector] = field(default_factory=list)


def gauge(joint: Entry, value: float, child_center: Vector, size: float) -> Gauge:
    lower, upper = joint["limit"] or (-math.pi, math.pi)
    if joint["type"] == "prismatic":
        side = Vector((size / 6, 0, 0))
        corners = [Z * lower - side, Z * lower + side, Z * upper + side, Z * upper - side]
        ticks = [Z * stop + way * side for stop in (lower, value, upper) for way in (-1, 1)]
        return Gauge([Z * lower, Z * upper, *ticks], [corners[index] for index in (0, 1, 2, 0, 2, 3)])
    # The arc is the path of the part's centre, so it shows which way the part swings.
    hub, spoke = Z * child_center.z, child_center.xy.to_3d()
    spoke = spoke if spoke.length > size / 4 else Vector((size, 0, 0))

    def rim(angle: float) -> Vector:
        return hub + Matrix.Rotation(angle, 3, "Z") @ spoke

    arc = [rim(lower + (upper - lower) * step / ARC_STEPS) for step in range(ARC_STEPS + 1)]
    result = Gauge([Z * min(hub.z, -size), Z * max(hub.z, size), hub, rim(value)])
    if joint["limit"]:
        result.lines += [hub, arc[0], hub, arc[-1]]
    for step in range(ARC_STEPS):
        result.lines += arc[step : step + 2]
        result.fill += [hub, *arc[step : step + 2]]
    return result


def _along_track(empty: Object, joint: Entry) -> Gauge:
    values, shifts, _ = map(np.array, zip(*track_samples(empty), strict=True))
    stops = np.unique(values.clip(*joint["limit"]))
    points = np.column_stack([np.interp(stops, values, column) for column in shifts.T])
    return Gauge([Vector(point) for pair in pairwise(points) for point in pair])


def _draw() -> None:
    context = current_context()
    asset = active_asset(context) if context.space_data.overlay.show_overlays else None
    if asset is None:
        return
    parts = asset.objects("part")
    # Blender's own wires are black, and hard to see.
    for box in parts.values():
        if not is_built(box) and box.visible_get():
            mesh = mesh_of(box)
            ends = [mesh.vertices[index].co for edge in mesh.edges for index in edge.vertices[:]]
            _paint(Gauge(ends), box.matrix_world, BOX_COLOR)
    if context.scene.opentopos.show_ranges:
        _draw_gauges(asset, parts, active_joint(context, asset))


def _draw_gauges(asset: Asset, parts: dict[str, Object], active: Object | None) -> None:
    for empty in asset.objects("joint").values():
        if not empty.visible_get() or not has_slider(empty) or (empty != active and leader_of(empty)):
            continue
        joint = current_joint(empty)
        if joint["type"] != "fixed" and joint["child"] in parts:
            child = parts[joint["child"]]
            middle = (Vector(child.bound_box[0]) + Vector(child.bound_box[6])) / 2
            center = empty.matrix_basis.inverted_safe() @ child.matrix_basis @ middle
            size = empty.empty_display_size
            shape = _along_track(empty, joint) if joint["type"] == "path" else gauge(joint, empty[VALUE], center, size)
            _paint(shape, empty.matrix_world, ACTIVE_COLOR if empty == active else OTHER_COLOR)


def _paint(shape: Gauge, frame: Matrix, color: tuple[float, float, float]) -> None:
    import gpu
    from gpu_extras.batch import batch_for_shader

    shader = gpu.shader.from_builtin("UNIFORM_COLOR")
    gpu.state.blend_set("ALPHA")
    for primitive, points, alpha in (("TRIS", shape.fill, 0.18), ("LINES", shape.lines, 1.0)):
        if not points:
            continue
        shader.uniform_float("color", (*color, alpha))
        batch_for_shader(shader, primitive, {"pos": [(frame @ point)[:] for point in points]}).draw(shader)
    gpu.state.blend_set("NONE")


def register() -> None:
    if not bpy.app.background:
        _handles.append(bpy.types.SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_VIEW"))


def unregister() -> None:
    while _handles:
        bpy.types.SpaceView3D.draw_handler_remove(_handles.pop(), "WINDOW")
