"""Each command: read its arguments, call a workflow, and show the result. Each imports only what it needs."""

import json
import os
import sys
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..substrate.blender import Blender
from ..substrate.documents import read_bytes
from ..substrate.errors import InputError
from ..workflows.host import Host
from ..workflows.settings import resolve_settings
from . import batch
from .console import Console
from .parser import own_rubrics, settings_options
from .summary import finding_lines, last_screen

if TYPE_CHECKING:
    from ..workflows.session import RunResult


def _setting(given: Namespace, console: Console, head_start: Blender | None = None) -> tuple[dict[str, Any], Host]:
    return settings_options(given), Host(console.on_event, console.cancel, console.attached, head_start)


def _text(given: Namespace, name: str) -> str:
    file: Path | None = getattr(given, f"{name}_file")
    try:
        return read_bytes(file).decode("utf-8-sig").replace("\r\n", "\n") if file else getattr(given, name) or ""
    except UnicodeDecodeError:
        raise InputError(f"{file}: not UTF-8 text") from None


def _named(given: Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(given, name) for name in names}


def _show(console: Console, result: "RunResult") -> int:
    console.say(last_screen(result.directory, result.report, result.exit_status == 3, console.flags))
    return console.finish(result.exit_status, result.report["message"])


def make(given: Namespace, console: Console) -> int:
    from ..workflows.make import make
    from ..workflows.new_workspace import Order

    prompt, size, style = (_text(given, name) for name in ("prompt", "size", "style"))
    more = _named(given, "plan", "review", "review_design", "triangles")
    order = Order(prompt, given.image, own_rubrics(given), size=size, style=style, **more)
    return _show(console, make(order, given.out, *_setting(given, console)))


def articulate(given: Namespace, console: Console) -> int:
    from ..workflows.make import make
    from ..workflows.new_workspace import Order

    more = _named(given, "plan", "review", "review_design", "triangles", "units", "up")
    hint, style = _text(given, "hint"), _text(given, "style")
    order = Order(hint, given.image, own_rubrics(given), style=style, model=given.file, **more)
    return _show(console, make(order, given.out, *_setting(given, console)))


def demo(given: Namespace, console: Console) -> int:
    from ..backends.replay import list_examples
    from ..workflows.make import demo

    if given.list:
        console.say("\n".join(f"{example.name:<18} {example.prompt}" for example in list_examples()))
        return console.finish(0, "")
    console.say("This is a replay: the model's answers are recorded, and the asset is built and checked for real.")
    return _show(console, demo(given.name, given.out, *_setting(given, console), given.review, given.review_design))


def record(given: Namespace, console: Console) -> int:
    from ..workflows.recording import record_run

    console.say(record_run(given.directory, given.folder, given.mesh))
    return console.finish(0, "")


def resume(given: Namespace, console: Console) -> int:
    from ..workflows.make import resume

    more = _named(given, "review", "unlock", "approve", "revise")
    return _show(console, resume(given.directory, *_setting(given, console), **more))


def edit(given: Namespace, console: Console) -> int:
    from ..workflows.make import edit

    more: dict[str, Any] = _named(given, "review_design", "unlock") | {"review": bool(given.review)}
    return _show(console, edit(given.directory, _text(given, "change"), *_setting(given, console), **more))


def restore(given: Namespace, console: Console) -> int:
    from ..workflows.build import restore

    return _show(console, restore(given.directory, *_setting(given, console)))


def build(given: Namespace, console: Console) -> int:
    """Also `material`. Much of a rebuild is starting Blender and importing the engine, so they go side by side."""
    more = {"render": not given.no_render, "formats": given.formats}
    if given.command == "build":
        more |= _named(given, "fit_limits", "fit_ranges", "triangles") | {"values": dict(given.set or ())}
        if given.name is not None and not given.to:
            raise InputError("--name is for the copies that --to makes: give --to as well.")
    elif given.color or given.finish:
        more["material"] = _named(given, "material", "color", "finish")
    else:
        raise InputError("Give --color, --finish or both.")
    with Blender(resolve_settings(settings_options(given)).blender) as blender:
        blender.warm_up(parts=bool(more.get("values")), trusted=not given.no_render or given.formats is None)
        from ..tools.exports.destination import Destination
        from ..workflows.build import build

        if given.command == "build" and given.to:
            more["destination"] = Destination(given.to, given.name)
        return _show(console, build(given.directory, *_setting(given, console, blender), **more))


def check(given: Namespace, console: Console) -> int:
    if console.attached:
        from ..workflows.build import refresh

        result = refresh(given.directory, *_setting(given, console))
        return console.finish(result.exit_status, result.report["message"])
    from ..workflows.check import check

    inspection, notes = check(given.directory, *_setting(given, console))
    findings = [finding.model_dump(mode="json") for finding in inspection.findings]
    found = {"findings": findings, "notes": notes, "design": inspection.assembly.design.model_dump(exclude_none=True)}
    lines = [*finding_lines(findings), *(f"Note     {note}" for note in notes), f"Measured: {inspection.summary}."]
    console.say(json.dumps(found, indent=1) if given.json else "\n".join(lines))
    return console.finish(1 if inspection.errors else 0, lines[-1])


def export(given: Namespace, console: Console) -> int:
    from ..workflows.export import export

    result = export(given.directory, given.target, given.folder, given.triangles, *_setting(given, console))
    lines = finding_lines([finding.model_dump(mode="json") for finding in result.findings])
    lines += [*(f"Note     {note}" for note in result.notes), f"Wrote {result.files[0]}"]
    console.say("\n".join(lines))
    return console.finish(result.exit_status, lines[-1])


def importing(given: Namespace, console: Console) -> int:
    from ..workflows.importing import import_file

    result = import_file(given.file, given.out, *_setting(given, console), given.units, given.up)
    if console.attached:
        from ..workflows.build import refresh

        checked = refresh(result.directory, *_setting(given, console))
        return console.finish(checked.exit_status, " ".join([result.summary, *result.notes]))
    advice = f"Workspace: {result.directory}\n`opentopos build` checks, renders and exports it."
    console.say("\n".join([*(f"Note     {note}" for note in result.notes), result.summary, advice]))
    return console.finish(0, result.summary)


def joint(given: Namespace, console: Console) -> int:
    from ..workflows.jointing import JointOrder, set_joint

    order = JointOrder(
        **_named(given, "part", "mesh", "units", "up", "parent", "type", "bores"), keep_axis=given.fit_limits
    )
    return _show(console, set_joint(given.directory, order, *_setting(given, console)))


def follow(given: Namespace, console: Console) -> int:
    with Blender(resolve_settings(settings_options(given)).blender) as blender:
        blender.warm_up(trusted=False)
        from ..workflows.follow import follow

        follow(given.directory, *_setting(given, console, blender), console.on_event)
    return console.finish(0, "")


def view(given: Namespace, console: Console) -> int:
    import webbrowser

    from ..workflows.view import view

    def announce(address: str) -> None:
        console.say(f"Showing it at {address} until Ctrl-C.")
        if not given.no_browser and (sys.platform != "linux" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}):
            webbrowser.open(address)  # with no display, that would start a text browser in this terminal

    view(given.directory, given.port, *_setting(given, console), announce)
    return console.finish(0, "")


def simulate(given: Namespace, console: Console) -> int:
    from ..workflows.build import simulate_workspace

    result = simulate_workspace(given.directory, *_setting(given, console))
    console.say("\n".join([*result.lines, *([f"Animation: {result.animation}"] if result.animation else [])]))
    return console.finish(0 if result.passed else 1, result.lines[-1])


def evaluation(given: Namespace, console: Console) -> int:
    from ..workflows.scorecard import evaluate, markdown_table

    table = evaluate(given.directories)
    console.say(json.dumps(table, indent=1) if given.json else markdown_table(table))
    return console.finish(0, "")


def doctor(given: Namespace, console: Console) -> int:
    from ..workflows.doctor import diagnose

    diagnoses = []
    for diagnosis in diagnose(settings_options(given), given.connect):
        diagnoses.append(diagnosis)
        console.say(f"{diagnosis.state:<6}{diagnosis.topic:<11}{diagnosis.text}".replace("\n", "\n" + " " * 17))
    faults = [diagnosis.text for diagnosis in diagnoses if diagnosis.state == "fault"]
    models = [diagnosis.text for diagnosis in diagnoses if diagnosis.topic in ("Model", "Judge")]
    return console.finish(2 if faults else 0, "\n".join(faults or models))


COMMANDS = {
    command.__name__: command for command in (make, demo, resume, edit, restore, build, check, simulate, doctor)
}
COMMANDS |= {
    "export": export,
    "record": record,
    "view": view,
    "import": importing,
    "articulate": articulate,
    "joint": joint,
    "material": build,
    "eval": evaluation,
    "follow": follow,
    "batch": batch.run,
    "variants": batch.variants,
    "worker": batch.worker,
}
