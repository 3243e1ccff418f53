"""What works on this machine, and what to do about the rest."""

import platform
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from ... import __version__
from ..backends.choice import check_connection, open_backend
from ..substrate.blender import Blender
from ..substrate.errors import InputError, Stopped, TaskError
from ..substrate.workspace import Workspace
from ..tools.modelling.part_builds import build_part
from .settings import Settings, resolve_settings

_TRIAL_PART = """import bpy
def build_trial():
    bpy.ops.mesh.primitive_cube_add()
    bpy.context.object.name = "Trial"
    return bpy.context.object
"""


@dataclass(frozen=True)
class Diagnosis:
    topic: str
    state: Literal["ok", "note", "fault"]
    text: str


def diagnose(options: dict[str, Any], connect: bool) -> Iterator[Diagnosis]:
    """A model is only called with `connect`. Without it a missing key is a note, since demo and build need none."""
    settings = resolve_settings(options)
    yield Diagnosis("OpenTopos", "ok", f"{__version__} on Python {platform.python_version()}, {platform.platform()}")
    with tempfile.TemporaryDirectory() as scratch:
        workspace = Workspace(Path(scratch))
        yield from _blender(settings, workspace)
        yield from _models(settings, workspace, connect)
    if find_spec("mujoco"):
        yield Diagnosis("Simulator", "ok", "MuJoCo is installed")
    else:
        yield Diagnosis("Simulator", "note", "`simulate` needs MuJoCo, which the `simulate` extra installs")


def _blender(settings: Settings, workspace: Workspace) -> Iterator[Diagnosis]:
    try:
        with Blender(settings.blender) as blender:
            info = blender.probe()
            build_part(blender, workspace, "Trial", _TRIAL_PART)
    except (InputError, TaskError) as error:
        yield Diagnosis("Blender", "fault", str(error))
        return
    yield Diagnosis("Blender", "ok", f"{info.version} ({info.source}) built a trial part")
    yield from (Diagnosis("Sandbox", "ok", guard) for guard in info.guards)
    yield from (Diagnosis("Sandbox", "note", warning) for warning in info.warnings)


def _models(settings: Settings, workspace: Workspace, connect: bool) -> Iterator[Diagnosis]:
    roles: list[Literal["agent", "judge"]] = ["agent"]
    if settings.choice("judge") != settings.choice("agent"):
        roles.append("judge")
    for role in roles:
        topic, choice = "Model" if role == "agent" else "Judge", settings.choice(role)
        try:
            backend = open_backend(choice, workspace, role)
            untried = f"{backend.name}, {backend.model}; add --connect to try it"
            yield Diagnosis(topic, "ok", check_connection(choice) if connect else untried)
            if connect and role == roles[-1]:
                open_backend(choice, workspace, "judge")  # which tries its vision
        except (InputError, Stopped, TaskError) as error:
            yield Diagnosis(topic, "fault" if connect else "note", str(error))
