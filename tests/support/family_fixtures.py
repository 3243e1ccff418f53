"""Parametric assets written for the tests: two detailed ones in families/, and a chest of plain boxes."""

import copy
import json
import shutil
from pathlib import Path

FOLDER = Path(__file__).with_name("families")

BOX_SCRIPT = """import bpy


def build_{name}(p):
    low, high = p.box
    bpy.ops.mesh.primitive_cube_add(size=1, location=[(a + b) / 2 for a, b in zip(low, high)])
    bpy.context.object.scale = [b - a for a, b in zip(low, high)]
    return bpy.context.object
"""
_CHEST = {
    "robot_name": "chest",
    "parameters": {
        "width": {"value": 0.4, "range": [0.3, 0.9], "unit": "m"},
        "blocks": {"value": 2, "range": [1, 3], "type": "integer"},
        "knob": {"value": False},
        "finish": {"value": "oak", "options": ["oak", "steel"]},
    },
    "dimensions": {"half": "width / 2"},
    "constraints": ["width / blocks > 0.11"],
    "materials": {"body": {"by": "finish", "cases": {"oak": {"prompt": "oak"}, "steel": {"prompt": "steel"}}}},
    "parts": [
        {"name": "Body", "box": [["-half", -0.15, 0], ["half", 0.15, 0.3]], "material": "body"},
        {"name": "Lid", "box": [["-half", -0.15, 0.301], ["half", 0.15, 0.321]], "material": "body"},
        {
            "name": "Block",
            "box": [[-0.02, -0.17, 0.1], [0.02, -0.15, 0.14]],
            "instances": {"count": "blocks", "translation": ["(i - (blocks - 1) / 2) * 0.1", 0, 0]},
        },
        {"name": "Knob", "when": "knob", "box": [[-0.02, -0.02, 0.321], [0.02, 0.02, 0.35]]},
    ],
    "joints": [
        {"name": "block_mount", "parent": "Body", "child": "Block", "type": "fixed"},
        {"name": "knob_mount", "parent": "Lid", "child": "Knob", "type": "fixed"},
        {
            **{"name": "hinge", "parent": "Body", "child": "Lid", "type": "revolute"},
            **{"origin_xyz": ["half", 0.15, 0.301], "axis": [-1, 0, 0], "limit": [0, 1.5]},
        },
    ],
}


def parametric_chest():
    return copy.deepcopy(_CHEST)


def write_chest(root, design=None):
    design = design or _CHEST
    (root / "src" / "parts").mkdir(parents=True)
    (root / "src" / "design.json").write_text(json.dumps(design), encoding="utf-8")
    for name in (part["name"] for part in design["parts"]):
        (root / "src" / "parts" / f"{name}.py").write_text(BOX_SCRIPT.format(name=name.lower()), encoding="utf-8")
    return root


def copy_family(name, root):
    shutil.copytree(FOLDER / name, root / "src", ignore=shutil.ignore_patterns("__pycache__"))
    return root


def stored_design(root):
    return json.loads((root / "src" / "design.json").read_bytes())
