"""Hands the user's changes in the scene over to the workspace."""

import json
import time
from collections.abc import Container

from ...engine.substrate.workspace import Workspace
from ..scene.assets import Asset
from ..scene.baseline import baseline, differences, set_baseline, with_differences
from ..scene.joints import take_changes
from ..scene.migration import migrate
from ..scene.placement import settle
from ..scene.reading import Reading, object_mode
from ..scene.tags import json_field, set_tag, tag_of
from . import following, journal
from .status import send_decision


def send_edits(asset: Asset, *, offered_too: bool) -> None:
    """`offered_too` sends the user's mesh also where another version has come, which they have not chosen."""
    with object_mode():
        reading = _reading(asset)
        reading.read_parts(offered_too=offered_too)
        reading.read_rest()
    _send(asset, reading, differences(baseline(asset), reading.work))
    set_tag(asset.collection, notes=json.dumps(reading.notes), has_layers=reading.has_layers)
    empties = {json_field(empty, "loaded")["child"]: empty for empty in asset.objects("joint").values()}
    if joints := {child: changes for child, empty in empties.items() if (changes := take_changes(empty))}:
        send_decision(asset.folder, "joints", joints=joints)
        journal.remember(asset, joints={child: tag_of(empties[child])["sent"] for child in joints})


def send_shapes(asset: Asset, parts: Container[str]) -> bool:
    """Only these parts' meshes, with their materials. Returns whether any is the user's own."""
    with object_mode():
        reading = _reading(asset)
        reading.read_parts(parts)
    found, instances = differences(baseline(asset), reading.work), asset.objects("part")
    meshes = {name: mesh for name, mesh in found.get("meshes", {}).items() if name in instances}
    looks = {name: look for name, look in found.get("looks", {}).items() if look}
    _send(asset, reading, {"meshes": meshes, "looks": looks} if meshes else {})
    return bool(reading.meshes)


def _reading(asset: Asset) -> Reading:
    migrate(asset)
    settle(asset)
    return Reading(asset)


def _send(asset: Asset, reading: Reading, changes: dict[str, dict[str, object]]) -> None:
    if not changes:
        return
    workspace, files = Workspace(asset.folder), {}
    for digest in set(changes.get("meshes", {}).values()) & reading.meshes.keys():
        files[digest] = f"inbox/{digest}-{time.time_ns()}.npz"
        reading.meshes[str(digest)].save(workspace.path(files[digest]))
    meshes = {name: files.get(digest) for name, digest in changes.get("meshes", {}).items()}
    following.await_work(asset.folder)
    send_decision(asset.folder, "work", work={**changes, "meshes": meshes})
    set_baseline(asset, with_differences(baseline(asset), changes))
    for name, obj in asset.objects("part").items():
        if name in meshes:
            set_tag(obj, offered=None, giving_way=None)
    journal.remember(asset, work=changes)


def give_way(asset: Asset, part: str, *, dropped: bool) -> None:
    """Let the next update set the user's mesh aside. `dropped` says that the workspace is to drop its copy too."""
    migrate(asset)
    sent = baseline(asset)["meshes"] if dropped else {}
    for name, obj in asset.objects("part").items():
        if tag_of(obj)["part"] == part:
            set_tag(obj, giving_way=sent.get(name, ""), offered=None)
