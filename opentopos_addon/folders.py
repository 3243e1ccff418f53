"""Paths as the user gives them in Blender."""

from pathlib import Path

import bpy

from .client.connection import preferences


def user_path(text: str) -> Path:
    """// is the .blend file's folder."""
    return Path(bpy.path.abspath(text)).expanduser().resolve()


def output_folder() -> Path:
    chosen = preferences()
    return user_path((chosen and chosen.output_folder) or "~/OpenTopos")
