"""Workspaces for the benchmarks, with no model: the examples' sources, linkages, and assets of many parts."""

import json
import math
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

REPLAYS = Path("outputs", "replays")
X, Y, Z = [1, 0, 0], [0, 1, 0], [0, 0, 1]

Sources = dict[str, str]  # by path under src/
Triple = tuple[float, float, float]


def replayed(name: str, replays: Path) -> Path:
    """An example's finished workspace, which is replayed once for all benchmarks."""
    if not (folder := replays / name).is_dir():
        subprocess.run([sys.executable, "-m", "opentopos", "demo", name, "--out", folder], check=True)
    return folder


def example(name: str, replays: Path) -> Sources:
    source = replayed(name, replays) / "src"
    files = [source / "design.json", *source.glob("parts/*.py")]
    return {file.relative_to(source).as_posix(): file.read_text(encoding="utf-8") for file in files}


class _Asset:
    def __init__(self) -> None:
        self.design: dict[str, Any] = {"parts": [], "joints": [], "loops": [], "mounting": "wall"}
        self.scripts: Sources = {}

    def part(self, name: str, low: Triple, high: Triple, solid: str = "", **fields: Any) -> None:
        centre, extents = (
            [(a + b) / 2 for a, b in zip(low, high, strict=True)],
            [b - a for a, b in zip(low, high, strict=True)],
        )
        self.design["parts"].append({"name": name, "world_xyz": centre, "world_extents": extents, **fields})
        solid = solid or f"kit.box({low}, {high}, edge=0.0005)"
        self.scripts[f"parts/{name}.py"] = (
            f"import kit\ndef build_{name.lower()}():\n    return kit.finish({name!r}, {solid})"
        )

    def joint(self, parent: str, child: str, kind: str, origin: Triple, axis: list[int], **fields: Any) -> None:
        ends = {"name": f"{child.lower()}_joint", "parent": parent, "child": child}
        self.design["joints"].append({**ends, "type": kind, "origin_xyz": origin, "axis": axis, **fields})

    def sources(self) -> Sources:
        return {"design.json": json.dumps(self.design), **self.scripts}


def _copies(places: list[Triple]) -> list[dict[str, Triple]]:
    return [{"translation": place} for place in places]


def piano(keys: int) -> Sources:
    """The engine cuts each key's path out of the bed."""
    asset, width = _Asset(), 0.024 * keys
    bed = f"kit.box((-0.02, -0.15, 0), ({width + 0.02}, 0.1, 0.08)) - kit.box((0, -0.2, 0.049), ({width}, 0.05, 0.1))"
    asset.part("Bed", (-0.02, -0.15, 0), (width + 0.02, 0.1, 0.08), bed, clear_of=["Key"])
    asset.part(
        "Key", (0.001, -0.14, 0.05), (0.023, 0.04, 0.07), instances=_copies([(0.024 * n, 0, 0) for n in range(keys)])
    )
    asset.joint("Bed", "Key", "revolute", (0, 0.025, 0.05), X, limit=[0, 0.12])
    return asset.sources()


def buttons(count: int) -> Sources:
    asset, across = _Asset(), math.ceil(math.sqrt(count))
    asset.part("Panel", (0, 0, 0), (0.02 * across, 0.02 * across, 0.02))
    places = [(0.02 * (n % across), 0.02 * (n // across), 0.0) for n in range(count)]
    asset.part("Button", (0.002, 0.002, 0.024), (0.018, 0.018, 0.03), instances=_copies(places))
    asset.joint("Panel", "Button", "prismatic", (0, 0, 0.02), [0, 0, -1], limit=[0, 0.003])
    return asset.sources()


def louvres(slats: int) -> Sources:
    """Each is free on its own, and collides with the next when both are turned."""
    asset, top = _Asset(), 0.03 * slats + 0.05
    frame = f"kit.box((-0.32, -0.02, 0), (0.32, 0.02, {top})) - kit.box((-0.3, -1, 0.01), (0.3, 1, {top - 0.01}))"
    asset.part("Frame", (-0.32, -0.02, 0), (0.32, 0.02, top), frame)
    slat = "kit.box((-0.299, -0.018, 0.0385), (0.299, 0.018, 0.0415), edge=0.0005)"
    slat += " + kit.cylinder((-0.31, 0, 0.04), (0.31, 0, 0.04), 0.0025)"
    places = _copies([(0, 0, 0.03 * n) for n in range(slats)])
    asset.part("Slat", (-0.31, -0.018, 0.0375), (0.31, 0.018, 0.0425), slat, instances=places)
    asset.joint("Frame", "Slat", "revolute", (0, 0, 0.04), X, limit=[-1.5, 1.5])
    return asset.sources()


def scissor_lift(stages: int) -> Sources:
    """The engine cuts the bore of every pin."""
    asset, width, rise = _Asset(), 0.5, 0.12

    def link(name: str, start: Triple, end: Triple, layer: float, pins: list[Triple]) -> None:
        eyes = (f"kit.cylinder(({x}, {layer}, {z}), ({x}, {layer + 0.01}, {z}), 0.018)" for x, _, z in (start, end))
        solid = f"kit.hull({', '.join(eyes)})"
        solid += "".join(f" + kit.cylinder(({x}, -0.011, {z}), ({x}, 0.011, {z}), 0.005)" for x, _, z in pins)
        low, high = (-0.011, 0.011) if pins else (layer, layer + 0.01)
        asset.part(name, (-0.018, low, start[2] - 0.018), (width + 0.018, high, end[2] + 0.018), solid)

    post = "kit.box((-0.05, -0.1, 0), (0.55, 0.1, 0.02)) + kit.box((-0.02, 0.001, 0.01), (0.02, 0.011, 0.07))"
    asset.part("Base", (-0.05, -0.1, 0), (0.55, 0.1, 0.07), post)
    asset.part("Foot", (width - 0.02, -0.011, 0.0205), (width + 0.02, -0.001, 0.07))
    asset.joint("Base", "Foot", "prismatic", (width, 0, 0.05), [-1, 0, 0], limit=[0, 0.2])
    below = "Base", "Foot"
    for stage in range(stages):
        left, right = ([(x, 0.0, 0.05 + rise * level) for level in (stage, stage + 1)] for x in (0.0, width))
        front, back, cross = f"Front{stage}", f"Back{stage}", (width / 2, 0.0, left[0][2] + rise / 2)
        link(front, left[0], right[1], -0.011, [left[0], cross])
        link(back, right[0], left[1], 0.001, [right[0]])
        for parent, child, pivot in zip(below, (front, back), (left[0], right[0]), strict=True):
            asset.joint(parent, child, "continuous", pivot, Y, passive=True)
        asset.design["loops"].append({"a": front, "b": back, "origin_xyz": cross, "axis": Y})
        below = back, front
    return asset.sources()


def gear_train(teeth: tuple[int, ...]) -> Sources:
    asset, module, x = _Asset(), 0.004, 0.0
    asset.part("Plate", (-0.1, -0.1, 0), (module * sum(teeth), 0.1, 0.01))
    for index, count in enumerate(teeth):
        x += module * (count + teeth[index - 1]) / 2 if index else 0
        radius, ends = module * (count + 2) / 2, f"({x}, 0, 0.0105), ({x}, 0, 0.02)"
        solid = f"kit.gear({ends}, {module}, {count}, {'gap' if index % 2 else 'tooth'}_at=(1, 0, 0))"
        asset.part(f"Gear{index}", (x - radius, -radius, 0.0105), (x + radius, radius, 0.02), solid)
        ratio = {"joint": "gear0_joint", "multiplier": (-1) ** index * teeth[0] / count}
        asset.joint("Plate", f"Gear{index}", "continuous", (x, 0, 0), Z, mimic=ratio if index else None)
    return asset.sources()


def robot_arm(links: int) -> Sources:
    """A turntable and a chain of elbows, which can fold onto itself."""
    asset, parent = _Asset(), "Turret"
    asset.part("Stand", (-0.15, -0.15, 0), (0.15, 0.15, 0.1))
    asset.part("Turret", (-0.04, -0.06, 0.1005), (0.04, -0.001, 0.25))
    asset.joint("Stand", "Turret", "continuous", (0, 0, 0.1), Z)
    for index in range(links):
        z, y = 0.2 + 0.25 * index, -0.06 * (index % 2)
        solid = f"kit.box((-0.03, {y}, {z - 0.03}), (0.03, {y + 0.059}, {z + 0.28}), edge=0.012)"
        asset.part(f"Link{index}", (-0.03, y, z - 0.03), (0.03, y + 0.059, z + 0.28), solid)
        asset.joint(parent, f"Link{index}", "revolute", (0, 0, z), Y, limit=[-1.3, 1.3])
        parent = f"Link{index}"
    return asset.sources()


LINKAGES: dict[str, Callable[[], Sources]] = {
    "three-stage scissor lift": partial(scissor_lift, 3),
    "gears of 12, 30 and 18 teeth": partial(gear_train, (12, 30, 18)),
    "six-joint arm": partial(robot_arm, 5),
}
MANY_PARTS = {piano: 9, buttons: 190, louvres: 6}  # with the smaller count


def write(sources: Sources, folder: Path) -> Path:
    for name, text in sources.items():
        (folder / "src" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "src" / name).write_text(text, encoding="utf-8")
    return folder
