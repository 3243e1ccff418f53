"""Assemblies shown in this process's Blender, with no runner."""

import bpy
import numpy as np
from opentopos.engine.tools.render.scene_file import scene_data
from opentopos.opentopos_addon.scene import rig
from opentopos.opentopos_addon.scene.assets import Asset
from opentopos.opentopos_addon.scene.live import sync
from opentopos.opentopos_addon.scene.tags import tag_of


def empty_scene():
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    return bpy.context.scene


def show(workspace, assembly, asset=None, settled=False, scripts=None):
    asset = asset or Asset.create(bpy.context.scene, "new", str(workspace.root))
    sync(asset, workspace, scene_data(workspace, assembly, scripts), settled)
    return asset


def pose(asset, values):
    for name, value in values.items():
        rig.set_value(asset.objects("joint")[name], value)


def world_vertices(obj):
    bpy.context.view_layer.update()
    matrix = np.array(obj.matrix_world)
    return np.array([vertex.co for vertex in obj.data.vertices]) @ matrix[:3, :3].T + matrix[:3, 3]


def distance_from_engine(assembly, values):
    """The furthest that any vertex in the scene is from where the engine's kinematics put it."""
    from opentopos.engine.motion.mechanism import Mechanism

    objects = {tag_of(obj)["name"]: obj for obj in bpy.context.scene.objects if obj.type == "MESH" and tag_of(obj)}
    return max(
        np.abs(world_vertices(objects[name]) - assembly.world_mesh(name).transformed(motion).vertices).max()
        for name, motion in Mechanism(assembly).poses(values).items()
    )


def shown_vertices(obj):
    """With its modifiers."""
    return world_vertices(obj.evaluated_get(bpy.context.evaluated_depsgraph_get()))
