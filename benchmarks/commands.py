"""How long a user waits for each command, with a model that answers at once.

python benchmarks/commands.py [EXAMPLE ...]      the default is a small one and the largest
"""

import json
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import opentopos
from opentopos.engine.asset.family import Family
from opentopos.tests.support.family_fixtures import stored_design
from opentopos.tests.support.scripted_model import fenced, kind_of
from opentopos.tests.support.servers import MessagesServer
from speed import RecordedModel, timed_command

VARIANTS = 16


def through_the_command_line(name: str, folder: Path) -> Iterator[tuple[str, float]]:
    model, change = RecordedModel(name), dict[str, object]()
    with MessagesServer(lambda body: fenced(change) if kind_of(body) == "edit" else model(body)) as server:

        def with_model(*arguments: object) -> tuple[float, float]:
            """Seconds until the asset is ready, and those that the check of its family takes after that."""
            started, seconds = time.time(), timed_command(*arguments, environment=server.environment)[0]
            events = map(json.loads, (folder / "events.jsonl").read_bytes().splitlines())
            ready = [one["time"] - started for one in events if "is ready" in one.get("message", "")]
            delivered = next((moment for moment in ready if moment > 0), seconds)
            return delivered, seconds - delivered

        yield from zip(("make", "its family"), with_model("make", model.example.prompt, "--out", folder), strict=True)
        family = Family(stored_design(folder))
        size = next(name for name, value in family.values.items() if isinstance(value, float))
        change["parameters"] = {size: {"value": family.parameters[size].at(0.8)}}
        yield from zip(("edit", "its family"), with_model("edit", folder, f"change {size}"), strict=True)
    for target in ("game", "ros2"):
        yield f"export for {target}", timed_command("export", folder, "--for", target, "--to", f"{folder}-{target}")[0]
    yield "a variant", timed_command("variants", folder, "--count", VARIANTS, "--out", f"{folder}-many")[0] / VARIANTS


def through_the_panel(folder: Path) -> Iterator[tuple[str, float]]:
    import bpy
    from opentopos.opentopos_addon.selection import active_asset

    def export(*formats: str) -> float:
        started = time.perf_counter()
        assert bpy.ops.opentopos.export(directory=f"{folder}-panel", formats=set(formats)) == {"FINISHED"}
        return time.perf_counter() - started

    bpy.ops.wm.read_factory_settings(use_empty=True)
    opentopos.register()
    bpy.ops.opentopos.load(directory=str(folder))
    yield "Export of a GLB", export("glb")
    mesh = max((one.data for one in active_asset(bpy.context).objects("part").values()), key=lambda m: len(m.vertices))
    mesh.vertices[0].co.z += 1e-4
    mesh.update()
    yield "again, a vertex moved", export("glb")
    yield "then URDF and MJCF", export("urdf", "mjcf")
    opentopos.unregister()


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or ("bedside-cabinet", "excavator"):
            folder = Path(scratch).resolve() / name
            for steps in (through_the_command_line(name, folder), through_the_panel(folder)):
                for step, seconds in steps:
                    print(f"{name}: {step}: {seconds:.1f} s", flush=True)


if __name__ == "__main__":
    main()
