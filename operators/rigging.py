"""An asset made of the user's objects, and parts and joints added to any asset by hand."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Event, Object, Operator
from mathutils import Matrix

from ..engine.substrate.errors import InputError
from ..engine.substrate.files import write_json
from ..engine.substrate.folder_names import free_folder, slug
from ..opentopos_addon.client import connection, runs
from ..opentopos_addon.context import Context
from ..opentopos_addon.folders import output_folder, user_path
from ..opentopos_addon.properties import JOINT_TYPES
from ..opentopos_addon.scene.assets import Asset
from ..opentopos_addon.scene.joints import current_joint
from ..opentopos_addon.scene.placement import stored_matrix
from ..opentopos_addon.scene.tags import tag_of
from ..opentopos_addon.selection import active_asset, active_joint
from .asset import start_with_edits
from .base import OnAsset, Reporting, Result, is_reviewing
from .generate import UNSAVED, start_in_scene

SURFACES = ("MESH", "CURVE", "SURFACE", "FONT")
TYPES = (("auto", "Automatic", "As the shapes suggest", "LIGHT", len(JOINT_TYPES)), *JOINT_TYPES)


def is_users(obj: Object | None) -> bool:
    return obj is not None and obj.type in SURFACES and "role" not in tag_of(obj)


def selected_model(context: Context) -> list[Object]:
    return [obj for obj in context.selected_objects if is_users(obj)]


def _written(objects: Sequence[Object], matrix: Matrix, name: str) -> Path:
    """A file for the runner, in the folder that Blender removes when it quits."""
    import numpy as np

    from ..opentopos_addon.scene.own_models import write_objects

    folder = Path(tempfile.mkdtemp(prefix="opentopos-", dir=bpy.app.tempdir or None))
    written = write_objects(objects, np.array(matrix, float), folder)
    if not written["objects"]:
        raise InputError(f"{objects[0].name} has no faces")
    write_json(folder / f"{name}.selection", written)
    return folder / f"{name}.selection"


class OnSelection(Reporting):
    """Mix-in: an asset is made of a copy of the selected objects, and takes their place."""

    output_dir: StringProperty(name="Workspace", options={"HIDDEN", "SKIP_SAVE"})

    @classmethod
    def poll(cls, context: Context) -> bool:
        cls.poll_message_set("Select objects of your own, in Object Mode")
        return context.mode == "OBJECT" and bool(selected_model(context))

    def start(
        self, context: Context, command: str, *options: str, texts: Mapping[str, str] | None = None
    ) -> runs.Key | None:
        from ..opentopos_addon.scene.own_models import corners_of, stand_in_for

        objects, units = selected_model(context), context.scene.unit_settings
        context.view_layer.update()
        corners = corners_of(objects)
        foot = (*((corners.min(axis=0) + corners.max(axis=0))[:2] / 2), corners[:, 2].min())
        metres = Matrix.Scale(1.0 if units.system == "NONE" else units.scale_length, 4)
        name = slug((context.active_object if context.active_object in objects else objects[0]).name)
        file = _written(objects, metres @ Matrix.Translation(foot).inverted(), name)
        folder = user_path(self.output_dir) if self.output_dir else free_folder(name, output_folder(), runs.running)
        if folder.is_dir() and any(folder.iterdir()):
            raise InputError(f"{folder} exists and is not empty")
        key = start_in_scene(context, folder, [command, str(file), f"--out={folder}", *options], texts)
        asset = active_asset(context)
        assert asset, "it has just been made"
        asset.ensure_root().location = foot
        stand_in_for(asset, objects)
        return key


class OPENTOPOS_OT_make_asset(OnSelection, Operator):
    """Make an asset with a part for each selected object, to give joints by hand. Your objects are kept, and hidden"""

    bl_idname = "opentopos.make_asset"
    bl_label = "Make Asset"
    bl_options = {"UNDO"}

    def run(self, context: Context) -> runs.Key | None:
        return self.start(context, "import")


class OPENTOPOS_OT_articulate(OnSelection, Operator):
    """Have a model make the selected objects move, and add what is missing inside. Your objects are kept, and hidden"""

    bl_idname = "opentopos.articulate"
    bl_label = "Articulate"
    bl_options = {"UNDO"}
    bl_property = "hint"
    layout: Any

    hint: StringProperty(name="Hint", description="What it is, or what should move. It may be empty", options=UNSAVED)

    def invoke(self, context: Context, _event: Event) -> Result:
        return set(context.window_manager.invoke_props_dialog(self, width=380, confirm_text="Articulate"))

    def draw(self, _context: Context) -> None:
        self.layout.prop(self, "hint", text="", placeholder="What should move? (optional)")

    def run(self, context: Context) -> runs.Key | None:
        options = [*connection.model_options(), *(("--review-design", "--review") if is_reviewing(context) else ())]
        return self.start(context, "articulate", *options, texts={"hint-file": self.hint})


def _part_names(_self: Any, context: Context, _text: str) -> list[str]:
    asset = active_asset(context)
    return sorted(asset.objects("part")) if asset else []


def _active_part(context: Context, asset: Asset) -> str:
    tag = tag_of(context.active_object)
    if tag.get("asset") == asset.id and tag["role"] == "part":
        return str(tag["name"])
    if empty := active_joint(context, asset):
        return str(current_joint(empty)["child"])
    raise InputError("Select a part of the asset first")


class Joining(OnAsset):
    """Mix-in: asks what a part hangs on, and how."""

    needs_idle_asset = True
    layout: Any

    parent: StringProperty(name="Parent", description="The part that it hangs on", search=_part_names, options=UNSAVED)
    bores: BoolProperty(
        name="Cut Bores in Exports",
        description="Where a pin runs into a mesh of yours, cut a hole for it. Only the exported copy is cut",
        options=UNSAVED,
    )

    def draw(self, _context: Context) -> None:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        self.layout.prop(self, "parent", placeholder="Automatic")
        self.layout.prop(self, "type")
        self.layout.prop(self, "bores")

    def joint_options(self, kind: str) -> list[str]:
        given = {f"--parent={self.parent}": self.parent, f"--type={kind}": True, "--bores": self.bores}
        return [option for option, is_given in given.items() if is_given]


class OPENTOPOS_OT_add_joint(Joining, Operator):
    """Make the selected part move, on a joint that is guessed from a pin, an edge or the way in which it is free"""

    bl_idname = "opentopos.add_joint"
    bl_label = "Add Joint"

    type: EnumProperty(name="Type", items=TYPES, default="auto", options=UNSAVED)

    def invoke(self, context: Context, _event: Event) -> Result:
        asset = active_asset(context)
        if asset and (empty := active_joint(context, asset)):
            self.parent = current_joint(empty)["parent"]
        return set(context.window_manager.invoke_props_dialog(self, confirm_text="Add Joint"))

    def run_on(self, context: Context, asset: Asset) -> runs.Key:
        part = _active_part(context, asset)
        return start_with_edits(asset, "joint", part, *self.joint_options(self.type))


class OPENTOPOS_OT_add_part(Joining, Operator):
    """Make a copy of the selected object a part of the asset, fixed or moving. Your object is kept, and hidden"""

    bl_idname = "opentopos.add_part"
    bl_label = "Add Part"
    bl_options = {"UNDO"}

    type: EnumProperty(name="Type", items=TYPES, default="fixed", options=UNSAVED)

    def invoke(self, context: Context, _event: Event) -> Result:
        return set(context.window_manager.invoke_props_dialog(self, confirm_text="Add Part"))

    def run_on(self, context: Context, asset: Asset) -> runs.Key:
        from ..opentopos_addon.scene.own_models import hide

        obj, parts = context.active_object, asset.objects("part")
        if context.mode != "OBJECT" or not is_users(obj):
            raise InputError("Select an object of your own, in Object Mode")
        self.parent = self.parent or next((name for name, part in parts.items() if part == obj.parent), "")
        top = next((part for part in parts.values() if part.parent == asset.root), None)
        if (anchor := parts.get(self.parent) if self.parent else top) is None:
            raise InputError(f"The asset has no part named {self.parent!r}")
        context.view_layer.update()
        file = _written([obj], stored_matrix(anchor, "rest") @ anchor.matrix_world.inverted_safe(), "part")
        hide([obj])  # first, or one that is parented to a part would be exported twice
        return start_with_edits(asset, "joint", f"--mesh={file}", *self.joint_options(self.type))


class OPENTOPOS_OT_remove_joint(OnAsset, Operator):
    """Fix the part to its parent"""

    bl_idname = "opentopos.remove_joint"
    bl_label = "Remove Joint"
    needs_idle_asset = True

    def run_on(self, context: Context, asset: Asset) -> runs.Key:
        return start_with_edits(asset, "joint", _active_part(context, asset), "--type=fixed")


class OPENTOPOS_OT_fit_joint(OnAsset, Operator):
    """Set this joint's limits to as far as it is free to go, either way"""

    bl_idname = "opentopos.fit_joint"
    bl_label = "Fit Limits"
    needs_idle_asset = True

    def run_on(self, context: Context, asset: Asset) -> runs.Key:
        return start_with_edits(asset, "joint", _active_part(context, asset), "--fit-limits")


class OPENTOPOS_OT_allow_bores(OnAsset, Operator):
    """Where this joint's pin runs into a mesh of yours, cut a hole for it. Only the exported copy is cut"""

    bl_idname = "opentopos.allow_bores"
    bl_label = "Cut Bores in Exports"
    needs_idle_asset = True

    allow: BoolProperty(name="Allow", default=True, options=UNSAVED)

    def run_on(self, context: Context, asset: Asset) -> runs.Key:
        return start_with_edits(asset, "joint", _active_part(context, asset), "--bores" if self.allow else "--no-bores")


CLASSES = (
    OPENTOPOS_OT_make_asset,
    OPENTOPOS_OT_articulate,
    OPENTOPOS_OT_add_joint,
    OPENTOPOS_OT_add_part,
    OPENTOPOS_OT_remove_joint,
    OPENTOPOS_OT_fit_joint,
    OPENTOPOS_OT_allow_bores,
)
