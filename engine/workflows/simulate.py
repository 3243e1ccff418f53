"""`simulate`: the exported asset stands on a floor in MuJoCo, and each joint is driven and let go."""

import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..asset.assembly import Assembly
from ..asset.design import Joint
from ..asset.phrases import kilograms
from ..substrate.blender import Blender
from ..substrate.errors import InputError, TaskError
from ..substrate.workspace import Workspace
from ..tools.exports import export_mjcf
from ..tools.exports.model import model_of
from ..tools.physics.dynamics import stated_kind
from ..tools.render.pictures import write_gif
from ..tools.render.views import render_poses

if TYPE_CHECKING:
    from ..tools.physics.bench import Bench, Outcome, Pose

ENOUGH_TRAVEL = 0.95
ANIMATION_SIZE = 320
FRAMES_PER_JOINT = 10
MAX_FRAMES = 40
FRAME_MILLISECONDS = 120
PUSHED = ("free", "latch")
PROVED = {
    "free": "It moves at a light push.",
    "holds": "It stays where it is left.",
    "spring": "It springs back.",
    "latch": "It holds against a light push.",
}


@dataclass(frozen=True)
class SimulationResult:
    passed: bool
    lines: list[str]
    animation: Path | None


def simulate(blender: Blender, workspace: Workspace, assembly: Assembly) -> SimulationResult:
    try:
        from ..tools.physics.bench import TOPPLED, Bench
    except ImportError as error:
        raise InputError(f"`simulate` needs MuJoCo: install the extra `opentopos[simulate]` ({error})") from None
    if missing := assembly.unbuilt:
        raise InputError(f"{', '.join(missing[:8])}: not built, so the asset can't be simulated; `check` says why")
    export_mjcf(workspace, assembly)
    model = model_of(workspace, assembly)
    links = {instance: link.name for instance, link in model.links.items()}

    @cache
    def bench(free: bool) -> "Bench":
        file = workspace.artifact("scene.xml" if free else "object.xml")
        try:
            return Bench(file, model.mechanism, links, model.behaviours)
        except ValueError as error:
            raise TaskError(f"MuJoCo refused {workspace.relative(file)}: {error}") from None

    mass, joints = kilograms(model.mass), model.mechanism.joints
    standing, passed, films = assembly.design.mounting == "floor", True, []
    drifted = bench(standing).leave_alone()
    lines = [f"Held by its base, since its mounting is {assembly.design.mounting}: {mass}."]
    if standing:
        standing = passed = bench(True).tilt < TOPPLED and not bench(True).unstable
        lines = [f"Stands on the floor: {mass}, tilted by {math.degrees(bench(True).tilt):.1f}°."]
        if not standing:
            films.append(bench(True).film)
            lines = [f"Falls over on the floor: {mass}. Its joints are driven with the base held."]
            drifted = bench(False).leave_alone()
    for joint in model.mechanism.drivers:
        outcome, remark = bench(standing).drive(joint), ""
        if standing and (outcome.toppled or not _works(outcome)):
            held = bench(False).drive(joint)
            if _works(held):
                remark = " with the base held; standing free, " + ("it tips over" if outcome.toppled else _why(outcome))
            outcome = held
        films.append(outcome.film)
        line, kind = _line(joint, outcome, remark), stated_kind(model.mechanism, joint)
        failure = kind and _works(outcome) and bench(False).fails_its_kind(joint)
        if failure:
            start, end = (_amount(joint, value) for value in failure)
            how = "pushed lightly" if kind in PUSHED else "let go"
            line += f" It is not `{kind}`: {how} at {start}, it ends at {end}."
        elif kind and _works(outcome):
            line += f" {PROVED[kind]}"
        passed &= _works(outcome) and not failure
        lines.append(line)
    if not model.mechanism.drivers:
        lines.append("It has no joint to drive.")
    faults = [f"{name} drifts from rest to {_amount(joints[name], value)}." for name, value in drifted.items()]
    for a, b in model.contacts.hidden if passed else ():
        faults.append(f"{a} and {b} collide, though their colliders are too coarse to show it: `check` says where.")
    animation = _animation(blender, workspace, assembly, films)
    return SimulationResult(passed and not faults, [*lines, *faults], animation)


def _amount(joint: Joint, value: float) -> str:
    return f"{round(value * 1000)} mm" if joint.slides else f"{round(math.degrees(value))}°"


def _works(outcome: "Outcome") -> bool:
    return outcome.share >= ENOUGH_TRAVEL and not outcome.unstable


def _why(outcome: "Outcome") -> str:
    if outcome.unstable:
        return "the simulation becomes unstable"
    return " meets ".join(outcome.obstacle) if outcome.obstacle else "a limit or a linkage stops it"


def _line(joint: Joint, outcome: "Outcome", remark: str) -> str:
    lower, upper = (_amount(joint, end) for end in outcome.reached)
    line = f"{joint.name}: {lower.rstrip(' m°')} to {upper}, {outcome.share:.0%} of its range{remark}"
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
