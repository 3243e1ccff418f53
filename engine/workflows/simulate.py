"""`simulate`: the exported asset stands on a floor in MuJoCo, and each joint is driven through its range."""

import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..asset.assembly import Assembly
from ..asset.design import Joint
from ..substrate.blender import Blender
from ..substrate.errors import InputError, TaskError
from ..substrate.workspace import Workspace
from ..tools.exports import export_mjcf
from ..tools.exports.model import model_of
from ..tools.render.pictures import write_gif
from ..tools.render.views import render_poses

if TYPE_CHECKING:
    from ..tools.physics.trial import Bench, Outcome, Pose

ENOUGH_TRAVEL = 0.95
ANIMATION_SIZE = 320
FRAMES_PER_JOINT = 10
MAX_FRAMES = 40
FRAME_MILLISECONDS = 120


@dataclass(frozen=True)
class SimulationResult:
    passed: bool
    lines: list[str]
    animation: Path | None


def simulate(blender: Blender, workspace: Workspace, assembly: Assembly) -> SimulationResult:
    try:
        from ..tools.physics.trial import TOPPLED, Bench
    except ImportError as error:
        raise InputError(f"`simulate` needs MuJoCo: install the extra `opentopos[simulate]` ({error})") from None
    if missing := [name for name in assembly.instances if name not in assembly.meshes]:
        raise InputError(f"{', '.join(missing[:8])}: not built, so the asset can't be simulated; `check` says why")
    export_mjcf(workspace, assembly)
    model = model_of(workspace, assembly)
    links = {instance: link.name for instance, link in model.links.items()}

    @cache
    def bench(free: bool) -> "Bench":
        try:
            return Bench(workspace.artifact("object.xml"), model.mechanism, links, model.dynamics, free)
        except ValueError as error:
            raise TaskError(f"MuJoCo refused artifacts/object.xml: {error}") from None

    kilograms = sum(link.inertial.mass for link in model.links.values())
    mass = f"{kilograms:,.0f} kg" if kilograms >= 100 else f"{kilograms:.3g} kg"
    standing, passed, films = assembly.design.mounting == "floor", True, []
    if standing:
        fall = bench(True).settle()
        standing = passed = bench(True).tilt < TOPPLED and not bench(True).unstable
        tilt = math.degrees(bench(True).tilt)
        lines = [f"Stands on the floor: {mass}, tilted by {tilt:.1f}°."]
        if not standing:
            films.append(fall)
            lines = [f"Falls over on the floor: {mass}. Its joints are driven with the base held."]
    else:
        lines = [f"Held by its base, since its mounting is {assembly.design.mounting}: {mass}."]
    for joint in model.mechanism.drivers:
        outcome, remark = bench(standing).drive(joint), ""
        if standing and (outcome.toppled or not _works(outcome)):
            held = bench(False).drive(joint)
            if _works(held):
                remark = " with the base held; standing free, " + ("it tips over" if outcome.toppled else _why(outcome))
            outcome = held
        passed &= _works(outcome)
        films.append(outcome.film)
        lines.append(_line(joint, outcome, remark))
    if not model.mechanism.drivers:
        lines.append("It has no joint to drive.")
    return SimulationResult(passed, lines, _animation(blender, workspace, assembly, films))


def _works(outcome: "Outcome") -> bool:
    return outcome.share >= ENOUGH_TRAVEL and not outcome.unstable


def _why(outcome: "Outcome") -> str:
    if outcome.unstable:
        return "the simulation becomes unstable"
    return " meets ".join(outcome.obstacle) if outcome.obstacle else "a limit or a linkage stops it"


def _line(joint: Joint, outcome: "Outcome", remark: str) -> str:
    scale, unit = (1000, " mm") if joint.type == "prismatic" else (math.degrees(1), "°")
    lower, upper = (round(end * scale) for end in outcome.reached)
    line = f"{joint.name}: {lower} to {upper}{unit}, {outcome.share:.0%} of its range{remark}"
    if outcome.loop_gap:
        line += f"; loops stay closed to {outcome.loop_gap * 1000:.2f} mm"
    return f"{line}." if _works(outcome) else f"{line}. Jammed: {_why(outcome)}."


def _animation(blender: Blender, workspace: Workspace, assembly: Assembly, films: list[list["Pose"]]) -> Path | None:
    path = workspace.artifact("simulation.gif")
    poses = [film[i] for film in films if film for i in np.linspace(0, len(film) - 1, FRAMES_PER_JOINT, dtype=int)]
    if not poses:
        path.unlink(missing_ok=True)
        return None
    shown = [poses[index] for index in np.linspace(0, len(poses) - 1, min(len(poses), MAX_FRAMES), dtype=int)]
    pictures = render_poses(blender, workspace, assembly, shown, ANIMATION_SIZE)
    write_gif(pictures, [FRAME_MILLISECONDS] * len(pictures), path)
    return path
