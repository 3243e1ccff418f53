"""The user's own objects on an asset's parts, and objects of ours that become theirs."""

import re
import unicodedata

from bpy.types import Object

from ..context import current_context
from . import rig
from .assets import Asset
from .placement import Children
from .skins import unskin
from .tags import TAG, tag_of

MAX_NAME_LENGTH = 50


def shown_objects(asset: Asset) -> set[Object]:
    """Not by `visible_get`, which is false for everything outside a local view too."""
    layers, objects = [current_context().view_layer.layer_collection], set(asset.collection.objects)
    for layer in layers:
        objects.update(layer.collection.objects)
        layers += [child for child in layer.children if child.is_visible]
    return {obj for obj in objects if not (obj.hide_viewport or obj.hide_render or obj.hide_get())}


def objects_on_parts(asset: Asset, children: Children) -> dict[Object, Object]:
    """Every object of the user's under the root, and the part that it moves with."""
    root, asset_id = asset.ensure_root(), asset.id
    top = next((part for part in asset.objects("part").values() if part.parent == root), None)
    found, order = {}, [(root, top)] if top else []
    for parent, part in order:
        for child in children.get(parent, ()):
            tag = tag_of(child)
            if tag.get("asset", asset_id) == asset_id:
                order.append((child, child if tag.get("role") == "part" and child.type == "MESH" else part))
                if "role" not in tag or (tag["role"] == "part" and child.type != "MESH"):
                    found[child] = part
    return found


def own_objects(asset: Asset, children: Children, taken: set[str]) -> dict[str, tuple[Object, Object]]:
    """With their parts, by the names that they have in the exports."""
    found = objects_on_parts(asset, children)
    operands = set()
    for modifier in (m for obj in (*found, *asset.objects("part").values()) for m in obj.modifiers):
        if modifier.type == "BOOLEAN":
            operands |= {modifier.object, *(modifier.collection.all_objects if modifier.collection else ())}  # type: ignore[attr-defined]
    named, taken = {}, {name.lower() for name in taken}
    for obj in sorted(found, key=lambda obj: obj.name):
        # Cutters are often parented to what they cut, and are no part of it.
        if obj not in operands and obj.display_type not in ("WIRE", "BOUNDS"):
            tag = tag_of(obj)
            name = stem = (
                tag["added"] if tag.get("given_name") == obj.name and "added" in tag else _identifier(obj.name)
            )
            for number in range(1, len(taken) + 2):
                if name.lower() not in taken:
                    break
                name = f"{stem}_{number}"
            taken.add(name.lower())
            named[name] = obj, found[obj]
    return named


def _identifier(label: str) -> str:
    letters = unicodedata.normalize("NFKD", label).encode("ascii", "ignore").decode()
    name = re.sub(r"\W+", "_", letters).strip("_")[:MAX_NAME_LENGTH] or "Object"
    return f"Object_{name}" if re.fullmatch(r"\d.*|con|prn|aux|nul|(com|lpt)\d", name.lower()) else name


def hand_over(obj: Object) -> None:
    """Make an object of ours the user's own."""
    if aside := tag_of(obj).get("aside"):
        aside.use_fake_user = True
    rig.unwire(obj)
    unskin(obj)
    del obj[TAG]
    obj.lock_location = obj.lock_rotation = obj.lock_scale = (False, False, False)
