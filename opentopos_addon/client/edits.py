"""Hands the user's changes in the scene over to the workspace."""

import time
from collections.abc import Container

from ...engine.substrate.errors import InputError
from ...engine.substrate.workspace import Workspace
from ..scene.assets import Asset
from ..scene.disturbance import disturbed_objects
from ..scene.joints import take_changes
from ..scene.parts import shape_checksum
from ..scene.reshaping import reshaped_parts, shape_of
from ..scene.tags import json_field, mesh_of, set_tag, tag_of
from .status import send_decision


def send_joints(asset: Asset) -> None:
    empties = asset.objects("joint").values()
    joints = {json_field(empty, "loaded")["child"]: changes for empty in empties if (changes := take_changes(empty))}
    if joints:
        send_decision(asset.folder, "joints", joints=joints)


def send_shapes(asset: Asset, parts: Container[str] | None = None) -> bool:
    """Send the reshaped ones among `parts` (default: all). Returns whether there was one."""
    if disturbed := disturbed_objects(asset):
        raise InputError(
            f"The origin, parent or transform of {disturbed[0].name} has been changed, which the workspace can't "
            "follow. Undo that, or press Reload to put it back as the workspace has it"
        )
    workspace = Workspace(asset.folder)
    reshaped = {part: obj for part, obj in reshaped_parts(asset).items() if parts is None or part in parts}
    for part, obj in reshaped.items():
        path = workspace.path("inbox", f"{part}-{time.time_ns()}.npz")
        shape_of(obj).save(path)
        send_decision(asset.folder, "keep_mesh", part=part, mesh=workspace.relative(path))
        set_tag(mesh_of(obj), sent=shape_checksum(mesh_of(obj)))
    return bool(reshaped)


def send_edits(asset: Asset) -> bool:
    """Returns whether any part was reshaped."""
    reshaped = send_shapes(asset)
    send_joints(asset)
    return reshaped


def discard_shape(asset: Asset, part: str) -> None:
    """Let the next update of the scene replace the user's changes to a part's mesh."""
    if part in reshaped_parts(asset):
        for obj in asset.objects("part").values():
            if tag_of(obj)["part"] == part:
                set_tag(mesh_of(obj), key=None, checksum=None)
