"""Making sure that the user can see a new asset."""

from collections.abc import Iterable

import numpy as np
from bpy.types import Object, Scene
from mathutils import Vector

from ..engine.geometry.arrays import Array
from .context import current_context
from .scene.assets import Asset, assets_in
from .scene.tags import mesh_of

# An asset that is smaller than this share of the view's distance is a speck.
SPECK = 0.12


def _bounds(objects: Iterable[Object]) -> Array:
    corners = np.array([(obj.matrix_world @ Vector(corner))[:] for obj in objects for corner in obj.bound_box])
    return np.array([corners.min(axis=0), corners.max(axis=0)])


def _obstacles(scene: Scene, asset: Asset) -> list[Array]:
    """Other assets, and a box that would hide the asset altogether, as the default cube does."""
    others = [other.objects("part").values() for other in assets_in(scene) if other != asset]
    own = _bounds(asset.objects("part").values())
    boxes = [
        _bounds([obj])
        for obj in scene.objects
        if obj.type == "MESH" and obj.parent is None and len(mesh_of(obj).vertices) == 8 and obj.visible_get()
    ]
    hiding = [box for box in boxes if (box[0] <= own.mean(axis=0)).all() and (own.mean(axis=0) <= box[1]).all()]
    return [*(_bounds(parts) for parts in others if parts), *hiding]


def step_aside(asset: Asset) -> None:
    """Move the asset along X until it is clear."""
    root, own = asset.ensure_root(), _bounds(asset.objects("part").values())
    gap = 0.3 * np.ptp(own, axis=0).max()
    for other in sorted(_obstacles(asset.scene, asset), key=lambda bounds: bounds[0, 0]):
        if (own[0] < other[1]).all() and (other[0] < own[1]).all():
            shift = other[1, 0] + gap - own[0, 0]
            root.location.x += shift
            own[:, 0] += shift


def frame(asset: Asset, only_if_speck: bool = False) -> None:
    context = current_context()
    context.view_layer.update()
    bounds = _bounds(asset.objects("part").values())
    size = float(np.linalg.norm(bounds[1] - bounds[0]))
    for window in context.window_manager.windows:
        views = [area.spaces.active.region_3d for area in window.screen.areas if area.type == "VIEW_3D"]
        for view in views if window.scene == asset.scene else ():
            if view.view_perspective != "CAMERA" and not (only_if_speck and size > SPECK * view.view_distance):
                view.view_location, view.view_distance = bounds.mean(axis=0), 2.2 * size


def introduce(asset: Asset) -> None:
    """For when the design first appears."""
    context = current_context()
    if context.scene == asset.scene and asset.objects("part"):
        context.view_layer.update()
        step_aside(asset)
        if context.mode == "OBJECT":
            frame(asset, only_if_speck=True)
