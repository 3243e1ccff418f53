"""Short ways to write and run part scripts in tests."""

import os
import textwrap
import time
from pathlib import Path

import psutil
import pytest
from opentopos.engine.tools.modelling.part_builds import build_part

CUBE = "bpy.ops.mesh.primitive_cube_add(size=1)\nobj = bpy.context.object\n"


def script(body):
    """The body starts on line 3, and leaves the part in `obj`."""
    return f"import bpy, bmesh\ndef build_part():\n{textwrap.indent(body, '    ')}\n    return obj\n"


def build(blender, workspace, body):
    return build_part(blender, workspace, "Part", script(body))


def blender_executable():
    if not os.environ.get("OPENTOPOS_TEST_BLENDER"):
        pytest.skip("OPENTOPOS_TEST_BLENDER names no Blender executable")
    return Path(os.environ["OPENTOPOS_TEST_BLENDER"])


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value
