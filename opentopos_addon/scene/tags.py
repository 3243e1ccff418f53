"""Our datablocks are found by a custom property, never by name: names belong to the user."""

import json
from typing import Any

from bpy.types import ID, Mesh, Object

TAG = "opentopos"


def tag_of(block: ID | None) -> Any:
    """The block's tag, a mapping of strings and numbers; empty if the block is not ours."""
    tag = None if block is None else block.get(TAG)
    return tag if hasattr(tag, "to_dict") else {}


def mesh_of(obj: Object) -> Mesh:
    assert isinstance(obj.data, Mesh)
    return obj.data


def is_box(mesh: ID | None) -> bool:
    tag = tag_of(mesh)
    return "key" in tag and "shaded" not in tag


def is_built(part: Object) -> bool:
    """False while the part is only its box."""
    return not is_box(part.data)


def set_tag(block: ID, **fields: Any) -> None:
    """Add fields to the tag; None removes one."""
    if not tag_of(block):
        block[TAG] = {}
    for name, value in fields.items():
        if value is not None:
            block[TAG][name] = value
        elif name in block[TAG]:
            del block[TAG][name]


def json_field(block: ID, name: str) -> Any:
    """A field stored as JSON, which keeps the nulls and double precision that Blender would drop."""
    return json.loads(tag_of(block).get(name, "null"))
