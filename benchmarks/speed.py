"""One asset's speed, as ratios measured side by side against a loopback model.

python benchmarks/speed.py [waiting[=EXAMPLE]] [recipe] [rebuild] [scale]
python benchmarks/speed.py replays=OLD_PYTHON    against an earlier checkout's .venv, on the examples that both have
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import psutil
from opentopos.engine.asset.assembly import Assembly
from opentopos.engine.asset.design import Design
from opentopos.engine.backends.replay import find_example
from opentopos.engine.critic.assembly.assembly_checks import check_assembly
from opentopos.engine.substrate.blender import Blender
from opentopos.engine.substrate.workspace import Workspace
from opentopos.engine.tools.exports import export_glb, export_mjcf, export_urdf, export_usd
from opentopos.engine.tools.exports.blend_file import export_blend
from opentopos.engine.tools.modelling.cuts import cut_clearances
from opentopos.engine.tools.modelling.part_builds import build_part
from opentopos.engine.tools.render.views import render_limits, render_motion, render_part, render_views
from opentopos.tests.support.command import start
from opentopos.tests.support.scripted_model import (
    ScriptedModel,
    box_script,
    kind_of,
    row_of_drawers,
    verdict,
    write_workspace,
)
from opentopos.tests.support.servers import MessagesServer

CALL_SECONDS = 20
# The design, the parts, and then all the judges at once.
CALLS_ON_CRITICAL_PATH = 3
DESIGN = row_of_drawers(8)
FIXED_PART = "Block1"


class RecordedModel:
    """Gives an example's answers, and notes when each task asked."""

    def __init__(self, name: str) -> None:
        self.example, self.asked, self._started = find_example(name), dict[str, list[float]](), time.perf_counter()

    def __call__(self, body: Any) -> str:
        role, _, part = kind_of(body).partition(":")
        task = {"design": "01_design", "part": "03_part", "judge": "03_judge_part" if part else "06_judge"}[role]
        self.asked.setdefault(task, []).append(time.perf_counter() - self._started)
        file = f"{task}{'_' * bool(part)}{part}.{(len(body['messages']) + 1) // 2}.md"
        return (self.example.folder / "answers" / file).read_text(encoding="utf-8")


def timed_command(*arguments: object, environment: dict[str, str] | None = None) -> tuple[float, int]:
    """Seconds, and the most memory that the process tree held, with shared pages counted once where possible."""
    started, peak = time.perf_counter(), 0
    process = start(*arguments, environment=environment)
    while True:
        with suppress(subprocess.TimeoutExpired):
            output = process.communicate(timeout=1)
            break
        with suppress(psutil.Error):
            runner = psutil.Process(process.pid)
            uses = [member.memory_full_info() for member in (runner, *runner.children(recursive=True))]
            peak = max(peak, sum(getattr(use, "pss", use.rss) for use in uses))
    if process.returncode:
        raise SystemExit("".join(output))
    return time.perf_counter() - started, peak


def make(out: Path, model: Callable[[Any], str], delay: float = 0, prompt: str = "blocks") -> tuple[float, int]:
    with MessagesServer(model, delay=delay) as server:
        return timed_command("make", prompt, "--out", out, environment=server.environment)


def show(what: str, value: float, target: float, unit: str, detail: str) -> None:
    print(
        f"{'met   ' if value <= target else 'MISSED'} {what}: {value:.2f}{unit} (at most {target:.3g}{unit}; {detail})"
    )


def waiting(folder: Path, name: str = "tricycle") -> None:
    """At default settings, with the answers of an example that passed at the first try."""
    model = RecordedModel(name)
    seconds, _ = make(folder / name, model, CALL_SECONDS, model.example.prompt)
    critical = CALLS_ON_CRITICAL_PATH * CALL_SECONDS
    show(f"{name} against the model's critical path", seconds / critical, 1.3, "x", f"{seconds:.1f} s, {critical} s")
    for task, times in model.asked.items():
        print(f"       {task}: {len(times)} asked from {times[0]:.1f} to {times[-1]:.1f} s")


def plain_step(
    parts: list[dict[str, Any]], bevel: float, work: Callable[[Blender, Workspace, Assembly], object]
) -> None:
    """A fresh Blender, no cache, and the parts built again."""
    with tempfile.TemporaryDirectory() as folder, Blender() as blender:
        workspace = Workspace(Path(folder))
        scripts = {p["name"]: box_script(p, bevel=bevel if p["name"] == FIXED_PART else 0.002) for p in parts}
        meshes = {name: build_part(blender, workspace, name, script) for name, script in scripts.items()}
        work(blender, workspace, cut_clearances(workspace, Assembly.of(Design.model_validate(DESIGN), meshes))[0])


def plain_recipe() -> float:
    started = time.perf_counter()
    for bevel in (0.002, 0.0021):
        for part in DESIGN["parts"]:
            plain_step([part], bevel, lambda *_: None)
            plain_step([part], bevel, partial(render_part, part=part["name"]))
        for in_runner in (check_assembly, export_glb, export_urdf, export_mjcf, export_usd):
            plain_step(DESIGN["parts"], bevel, lambda _, workspace, assembly, step=in_runner: step(workspace, assembly))
        for in_blender in (render_views, render_limits, render_motion, export_blend):
            plain_step(DESIGN["parts"], bevel, in_blender)
    return time.perf_counter() - started


def recipe(folder: Path) -> None:
    model = ScriptedModel(DESIGN, {"judge": [verdict(0.5, (FIXED_PART, "Softer.")), verdict(0.9)]})
    (ours, _), plain = make(folder / "recipe", model), plain_recipe()
    show("one fix round against the plain recipe", ours / plain, 1 / 3, "x", f"{ours:.1f} s, {plain:.1f} s")


def rebuild(folder: Path) -> None:
    root = write_workspace(folder / "rebuild", DESIGN)
    (first, _), (again, _) = timed_command("build", root), timed_command("build", root)
    show("an unchanged rebuild against the first build", again / first, 0.1, "x", f"{again:.2f} s, {first:.1f} s")
    joints = root / "src" / "joints.yaml"
    joints.write_bytes(joints.read_bytes().replace(b"[-0.1, 0.1]", b"[-0.05, 0.1]", 1))
    show("a rebuild after one joint changed", timed_command("build", root, "--no-render")[0], 2, " s", "no renders")


def scale(folder: Path) -> None:
    (few, _), (many, peak) = (make(folder / f"scale{count}", ScriptedModel(row_of_drawers(count))) for count in (3, 30))
    show("30 parts against 3", many / few, 12, "x", f"{many:.1f} s, {few:.1f} s")
    show("memory of the process tree", peak / 1e9, 2, " GB", "30 parts")


def replays(folder: Path, old_python: str) -> None:
    def demo(python: str, *arguments: object) -> tuple[str, float]:
        before, command = os.times(), [python, "-I", "-m", "opentopos", "demo", *map(str, arguments)]
        said = subprocess.run(command, capture_output=True, check=True, encoding="utf-8").stdout
        return said, sum(os.times()[2:4]) - sum(before[2:4])

    names = [line.split()[0] for line in demo(old_python, "--list")[0].splitlines()]
    sides = {"old": old_python, "new": sys.executable}
    rows = [[demo(python, name, "--out", folder / side / name)[1] for side, python in sides.items()] for name in names]
    old, new = map(statistics.median, zip(*rows, strict=True))
    show("the median replay's CPU time", new / old, 0.5, "x", f"{new:.1f} s, {old:.1f} s")


def main() -> None:
    measurements: dict[str, Callable[..., None]] = {f.__name__: f for f in (waiting, recipe, rebuild, scale)}
    with tempfile.TemporaryDirectory() as folder:
        for argument in sys.argv[1:] or measurements:
            name, *options = argument.split("=")
            {**measurements, "replays": replays}[name](Path(folder), *options)


if __name__ == "__main__":
    main()
