"""The examples' colliders, MuJoCo steps a second and CPU time of cold exports, against an earlier checkout's.

python benchmarks/exports.py OLD_PYTHON [EXAMPLE ...]

OLD_PYTHON is that of the earlier checkout's .venv. Each side replays its own examples, once, into --out.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

STEP_SECONDS = 0.4
ROUNDS = 3


def export_cold(folder: str) -> None:
    """Runs on either side's Python: checks the asset, as a build would first, and then times its exports."""
    from opentopos.engine.cli.main import main
    from opentopos.engine.orchestrator import inspection
    from opentopos.engine.tools import exports

    checked, check = [], inspection.check_assembly
    inspection.check_assembly = lambda *arguments: checked.append(arguments) or check(*arguments)
    main(["check", folder])
    workspace, assembly = checked[-1]
    for made in (workspace.artifact(), *map(workspace.cache, ("physics", "exports", "textures"))):
        shutil.rmtree(made, ignore_errors=True)
    assembly, start = replace(assembly), time.process_time()
    for export in (exports.export_glb, exports.export_urdf, exports.export_mjcf):
        export(workspace, assembly)
    print(json.dumps(time.process_time() - start))


def steps_a_second(model: object) -> float:
    """With its base fixed and no control, at the file's own options."""
    import mujoco

    data, start, steps = mujoco.MjData(model), time.process_time(), 0
    while (spent := time.process_time() - start) < STEP_SECONDS:
        mujoco.mj_step(model, data, 200)
        steps += 200
    return steps / spent


def compare(name: str, pythons: dict[str, str], out: Path) -> list[float]:
    import mujoco

    seconds, models = [], []
    for side, python in pythons.items():
        folder = out / side / name
        if not folder.is_dir():
            subprocess.run([python, "-m", "opentopos", "demo", name, "--out", folder], cwd=out, check=True)
        done = subprocess.run([python, __file__, "--cold", folder], cwd=out, check=True, capture_output=True)
        seconds.append(json.loads(done.stdout.splitlines()[-1]))
        models.append(mujoco.MjModel.from_xml_path(str(folder / "artifacts" / "object.xml")))
    rates = [max(side) for side in zip(*([*map(steps_a_second, models)] for _ in range(ROUNDS)), strict=True)]
    colliders = [int((model.geom_contype != 0).sum()) for model in models]
    return [*colliders, *rates, rates[1] / rates[0], *seconds, seconds[1] / seconds[0]]


def main() -> None:
    from opentopos.engine.backends.replay import list_examples

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("old_python", type=Path)
    parser.add_argument(
        "examples", nargs="*", default=[example.name for example in list_examples() if not example.model]
    )
    parser.add_argument("--out", type=Path, default=Path("outputs", "benchmark"))
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)
    pythons, rows = {"old": str(given.old_python.absolute()), "new": sys.executable}, []
    line = "{:<18} colliders {:4.0f} -> {:3.0f}   steps/s {:7,.0f} -> {:7,.0f} ({:5.1f}x)"
    line += "   CPU s {:5.1f} -> {:4.1f} ({:.2f})"
    for name in given.examples:
        rows.append(compare(name, pythons, given.out.resolve()))
        print(line.format(name, *rows[-1]), flush=True)
    print(line.format("median", *map(statistics.median, zip(*rows, strict=True))))


if __name__ == "__main__":
    export_cold(sys.argv[2]) if sys.argv[1:2] == ["--cold"] else main()
