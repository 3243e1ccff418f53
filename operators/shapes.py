"""The user's choice between their own mesh for a part and the workspace's. Neither is ever lost."""

import json
import math

from bpy.props import StringProperty
from bpy.types import Object, Operator

from ..engine.substrate.errors import InputError
from ..opentopos_addon.client import following, runs
from ..opentopos_addon.client.status import send_decision
from ..opentopos_addon.context import Context
from ..opentopos_addon.scene.assets import Asset
from ..opentopos_addon.scene.baseline import baseline
from ..opentopos_addon.scene.tags import json_field, set_tag, tag_of
from ..opentopos_addon.selection import objects_named
from .base import OnAsset
from .review import Deciding, have_taken, refuse_if_own


def _in_object_mode(asset: Asset, part: str) -> list[Object]:
    objects = objects_named(asset, [part])
    if any(obj.mode != "OBJECT" for obj in objects):
        raise InputError("Go back to Object Mode first")
    return objects


def _update_now(asset: Asset) -> None:
    following.mark_behind(asset.folder)
    following.catch_up(math.inf)
    runs.ensure_timer()


class OPENTOPOS_OT_keep_shape(Deciding, Operator):
    """Keep this part as you have made it, and lock it against the agents"""

    bl_idname = "opentopos.keep_shape"
    bl_label = "Keep Shape"

    def run_on(self, _context: Context, asset: Asset) -> runs.Key | None:
        from ..opentopos_addon.client.edits import send_shapes

        if not send_shapes(asset, [self.part]):
            raise InputError(f"{self.part} has not been reshaped")
        return have_taken(asset)


class OPENTOPOS_OT_revert_shape(Deciding, Operator):
    """Show the workspace's version of this part. Your mesh is set aside, and Restore Mine brings it back"""

    bl_idname = "opentopos.revert_shape"
    bl_label = "Revert"
    bl_options = {"UNDO"}

    def run_on(self, _context: Context, asset: Asset) -> runs.Key | None:
        from ..opentopos_addon.client.edits import give_way

        sent = baseline(asset)["meshes"]
        # The workspace has only this very mesh to show, until it is told to go back to the script.
        dropped = any(
            "offered" not in tag_of(obj) and sent.get(tag_of(obj)["name"]) not in (None, tag_of(obj.data).get("own"))
            for obj in _in_object_mode(asset, self.part)
        )
        if dropped:
            refuse_if_own(self.status_of_part(asset))
        give_way(asset, self.part, dropped=dropped)
        if dropped:
            send_decision(asset.folder, "unlock", part=self.part)
            return have_taken(asset)
        _update_now(asset)
        return None


class OPENTOPOS_OT_restore_shape(OnAsset, Operator):
    """Bring back the mesh of yours that was set aside"""

    bl_idname = "opentopos.restore_shape"
    bl_label = "Restore Mine"
    bl_options = {"UNDO"}

    part: StringProperty(name="Part", options={"HIDDEN"})

    def run_on(self, _context: Context, asset: Asset) -> None:
        from ..opentopos_addon.scene.parts import show_mesh
        from ..opentopos_addon.scene.placement import children_in, settle, stored_matrix

        objects = [obj for obj in _in_object_mode(asset, self.part) if tag_of(obj).get("aside")]
        if not objects:
            raise InputError(f"No mesh of yours has been set aside for {self.part}")
        settle(asset)
        children = children_in(asset)
        for obj in objects:
            show_mesh(asset, obj, tag_of(obj)["aside"], children, stored_matrix(obj, "aside_local"))


class OPENTOPOS_OT_bring_back(Deciding, Operator):
    """Bring back the copies of this part that you deleted"""

    bl_idname = "opentopos.bring_back"
    bl_label = "Bring Back"
    bl_options = {"UNDO"}

    def run_on(self, _context: Context, asset: Asset) -> runs.Key | None:
        names = set(self.status_of_part(asset)["instances"]) - asset.objects("part").keys()
        tree = json_field(asset.collection, "tree") or {}
        set_tag(asset.collection, tree=json.dumps({name: tree[name] for name in tree if name not in names}))
        if stored := names & baseline(asset)["removed"].keys():
            send_decision(asset.folder, "work", work={"removed": dict.fromkeys(stored)})
            return have_taken(asset)
        _update_now(asset)
        return None


CLASSES = (OPENTOPOS_OT_keep_shape, OPENTOPOS_OT_revert_shape, OPENTOPOS_OT_restore_shape, OPENTOPOS_OT_bring_back)
