"""The figures of docs/parameters.md.

    python benchmarks/families.py table [ASSET...] [--draws 40]      how many draws pass, a slider's delay, the cost
    python benchmarks/families.py sheet [ASSET...] --out FOLDER      a picture of twelve variants of each
    python benchmarks/families.py many ASSET [--count 1000]          CPU time and memory; loads each one in MuJoCo

An ASSET is a workspace, an example (which is replayed first), or a fixture of the tests: cabinet or pumpjack.
The default is every example. A slider's delay is wall time, so it needs an idle machine; its CPU time does not.
"""

import argparse
import json
import math
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import opentopos
import psutil
from opentopos.engine.asset.family import Family
from opentopos.engine.asset.sampling import towards
from opentopos.engine.backends.replay import list_examples
from opentopos.tests.support.batches import read_results
from opentopos.tests.support.family_fixtures import FOLDER, copy_family, stored_design
from PIL import Image

COMMAND = [sys.executable, "-m", "opentopos"]
COLUMNS, ROWS, TILE = 6, 2, 280
# The estimates for the examples as they were recorded with literal designs, in dollars, thinking included.
LITERAL_COSTS = {
    **{"bedside-cabinet": 0.17, "stool": 0.16, "pedal-bin": 0.24, "laptop": 0.19, "microwave": 0.23, "desk-fan": 0.31},
    **{"office-chair": 0.40, "secateurs": 0.30, "bench-vise": 0.24, "washing-machine": 0.38, "tricycle": 0.36},
    "excavator": 0.60,
}


def workspace_of(asset: str, scratch: Path) -> Path:
    """A copy, since the sliders change it."""
    copy = scratch / Path(asset).name
    if (Path(asset) / "src").is_dir():
        return Path(shutil.copytree(asset, copy))
    if (FOLDER / asset).is_dir():
        return copy_family(asset, copy)
    subprocess.run([*COMMAND, "demo", asset, "--out", copy], capture_output=True, check=True)
    # A replay on a busy machine may cut the check of the family short.
    subprocess.run([*COMMAND, "build", copy, "--fit-ranges", "--no-render"], capture_output=True, check=True)
    return copy


class Tree:
    """The CPU time of a process and all that it starts. A script's fork counts through the Blender that reaps it."""

    def __init__(self, pid: int) -> None:
        self._root, self._seconds = psutil.Process(pid), dict[int, float]()

    def sample(self) -> tuple[float, float]:
        """CPU seconds so far, and resident megabytes."""
        memory = 0
        with suppress(psutil.Error):
            for process in (self._root, *self._root.children(recursive=True)):
                with suppress(psutil.Error):
                    words = process.cmdline()
                    forks = any('"role": "template"' in word for word in words)
                    if not forks or words != process.parent().cmdline():
                        self._seconds[process.pid] = sum(process.cpu_times()[: 4 if forks else 2])
                        memory += process.memory_info().rss
        return sum(self._seconds.values()), memory / 1e6


def slider_delays(folder: Path) -> dict[str, tuple[float, float]]:
    """By parameter: wall and CPU seconds from a value that was never built until Blender's objects show it."""
    import bpy
    from opentopos.opentopos_addon.client import following, sliders

    bpy.ops.wm.read_factory_settings(use_empty=True)
    opentopos.register()
    bpy.ops.opentopos.load(directory=str(folder))
    shutil.rmtree(folder / "cache" / "parts")  # the check of the family built some of these values
    bpy.ops.opentopos.load(directory=str(folder))
    shown, family, tree, delays = (
        sliders.in_sight(folder),
        Family(stored_design(folder)),
        Tree(psutil.Process().pid),
        {},
    )

    def wait(until_checked: bool) -> None:
        while shown.is_unsent or shown.is_awaited or (until_checked and shown.is_busy):
            shown.step()
            following.catch_up(math.inf)
            time.sleep(0.01)
        assert not shown.fault, shown.fault

    shown.move(family.values)  # as the panel's coming into sight does, this starts the runner
    wait(until_checked=True)
    for name, parameter in family.parameters.items():
        targets = (towards(family, family.values | {name: parameter.at(share)}) for share in (0.8, 0.2, 0.5))
        if values := next((target for target in targets if target != family.values), None):
            cpu, started = tree.sample()[0], time.monotonic()
            shown.move(values)
            wait(until_checked=False)
            delays[name] = time.monotonic() - started, tree.sample()[0] - cpu
            shown.move(family.values)
            wait(until_checked=True)
    opentopos.unregister()
    return delays


def table(folders: list[Path], draws: int) -> None:
    print("| asset | parameters | draws that pass | slider: median, slowest | its CPU | cost | of literal |")
    print("|---" * 7 + "|")
    for folder in folders:
        out = folder.with_name(f"{folder.name}-draws")
        results = opentopos.variants(folder, draws, out=out, render=False, formats=[]).results
        passed = sum(one.passed and not one.replaced for one in results)
        cost = ["", ""]
        if folder.name in LITERAL_COSTS:
            printed = subprocess.run([*COMMAND, "eval", folder, "--json"], capture_output=True, check=True).stdout
            dollars = json.loads(printed)["assets"][0]["cost_cached_with_thinking"]
            cost = [f"${dollars:.2f}", f"{dollars / LITERAL_COSTS[folder.name]:.2f}"]
        delays = slider_delays(folder)
        walls, (slowest, (wall, cpu)) = [one[0] for one in delays.values()], max(delays.items(), key=lambda one: one[1])
        cells = [folder.name, len(stored_design(folder)["parameters"]), f"{passed} of {len(results)}"]
        cells += [f"{statistics.median(walls):.2f} s, {wall:.2f} s ({slowest})", f"{cpu:.2f} s", *cost]
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def sheet(folder: Path, target: Path) -> None:
    out = folder.with_name(f"{folder.name}-sheet")
    page = Image.new("RGB", (COLUMNS * TILE, ROWS * TILE), "white")
    for index, result in enumerate(opentopos.variants(folder, COLUMNS * ROWS, out=out, formats=[]).results):
        with Image.open(out / result.picture) as view:
            tile = view.resize((TILE - 4, TILE - 4), Image.Resampling.LANCZOS)
        page.paste(tile, (index % COLUMNS * TILE + 2, index // COLUMNS * TILE + 2))
    target.parent.mkdir(parents=True, exist_ok=True)
    page.save(target, quality=88)


def many(folder: Path, count: int) -> None:
    import mujoco

    out = folder.with_name(f"{folder.name}-many")
    options = [f"--count={count}", f"--out={out}", "--no-render", "--formats=urdf,mjcf"]
    started, runner = (
        time.monotonic(),
        subprocess.Popen([*COMMAND, "variants", folder, *options], stderr=subprocess.DEVNULL),
    )
    tree, samples = Tree(runner.pid), []
    while runner.poll() is None:
        samples.append(tree.sample())
        time.sleep(0.25)
    wall, rows, seconds = time.monotonic() - started, read_results(out), samples[-1][0]
    early, late = (
        statistics.median(memory for cpu, memory in samples if low <= cpu / seconds < low + 0.25)
        for low in (0.25, 0.74)
    )
    for row in rows:
        mujoco.MjModel.from_xml_path(str(out / row["name"] / "artifacts" / "object.xml"))
        mujoco.MjModel.from_xml_path(str(out / row["urdf"]))
    figures = {
        "passed, and loaded in MuJoCo as MJCF and as URDF": sum(row["passed"] for row in rows),
        "replaced": sum(row["replaced"] for row in rows),
        "CPU seconds each, start-up included": round(seconds / count, 2),
        "wall seconds each": round(wall / count, 2),
        "MB of all processes, in the second and the last quarter": [round(early), round(late)],
    }
    print(json.dumps(figures, indent=1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=("table", "sheet", "many"))
    parser.add_argument(
        "assets", nargs="*", default=[example.name for example in list_examples() if not example.model], metavar="ASSET"
    )
    parser.add_argument("--draws", type=int, default=40)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--out", type=Path, default=Path("outputs"))
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folders = [workspace_of(asset, Path(scratch).resolve()) for asset in given.assets]
        for folder in [folder for folder in folders if not stored_design(folder).get("parameters")]:
            print(f"{folder.name} has no parameters.")
            folders.remove(folder)
        if given.what == "table":
            table(folders, given.draws)
        for folder in folders if given.what != "table" else ():
            sheet(folder, given.out / f"{folder.name}.jpg") if given.what == "sheet" else many(folder, given.count)


if __name__ == "__main__":
    main()
