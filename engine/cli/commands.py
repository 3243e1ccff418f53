"""Each command: read its arguments, call a workflow, and show the result."""

import json
from argparse import Namespace
from pathlib import Path

from ..backends.replay import list_examples
from ..substrate.blender import Blender
from ..substrate.documents import read_bytes
from ..substrate.errors import InputError
from ..workflows import build as building
from ..workflows import make as making
from ..workflows.doctor import diagnose
from ..workflows.evaluation import evaluate, markdown_table
from ..workflows.new_workspace import Order
from ..workflows.session import Host, RunResult
from .console import Console
from .parser import settings_options
from .summary import finding_lines, last_screen


def _host(console: Console, head_start: Blender | None = None) -> Host:
    return Host(console.on_event, console.cancel, console.attached, head_start)


def _text(given: str | None, file: Path | None) -> str:
    try:
        return read_bytes(file).decode("utf-8-sig").replace("\r\n", "\n") if file else given or ""
    except UnicodeDecodeError:
        raise InputError(f"{file}: not UTF-8 text") from None


def _show(console: Console, result: RunResult) -> int:
    console.say(last_screen(result))
    return console.finish(result.exit_status, result.report["message"])


def make(arguments: Namespace, console: Console) -> int:
    rubrics = {name: path for name, path in (("assembly", arguments.rubric), ("part", arguments.part_rubric)) if path}
    prompt = _text(arguments.prompt, arguments.prompt_file)
    order = Order(prompt, arguments.image, rubrics, arguments.plan, arguments.review)
    return _show(console, making.make(order, arguments.out, settings_options(arguments), _host(console)))


def demo(arguments: Namespace, console: Console) -> int:
    if arguments.list:
        console.say("\n".join(f"{example.name:<18} {example.prompt}" for example in list_examples()))
        return console.finish(0, "")
    console.say("This is a replay: the model's answers are recorded, and everything else runs for real.")
    options = settings_options(arguments)
    return _show(console, making.demo(arguments.name, arguments.out, options, _host(console), arguments.review))


def resume(arguments: Namespace, console: Console) -> int:
    options, host = settings_options(arguments), _host(console)
    result = making.resume(arguments.directory, options, host, review=arguments.review, unlock=arguments.unlock)
    return _show(console, result)


def edit(arguments: Namespace, console: Console) -> int:
    change, options = _text(arguments.change, arguments.change_file), settings_options(arguments)
    review, host = bool(arguments.review), _host(console)
    result = making.edit(arguments.directory, change, options, host, review=review, unlock=arguments.unlock)
    return _show(console, result)


def restore(arguments: Namespace, console: Console) -> int:
    return _show(console, building.restore(arguments.directory, settings_options(arguments), _host(console)))


def build(arguments: Namespace, console: Console, blender: Blender) -> int:
    options, render, host = settings_options(arguments), not arguments.no_render, _host(console, blender)
    result = building.build(arguments.directory, options, host, render=render, fit_limits=arguments.fit_limits)
    return _show(console, result)


def check(arguments: Namespace, console: Console) -> int:
    result = building.check(arguments.directory, settings_options(arguments), _host(console))
    findings, message = result.report["findings"], result.report["message"]
    if result.exit_status == 3:
        return console.fail(3, message)
    console.say(
        json.dumps({"findings": findings}, indent=1)
        if arguments.json
        else "\n".join([*finding_lines(findings), message])
    )
    return console.finish(result.exit_status, message)


def simulate(arguments: Namespace, console: Console) -> int:
    result = building.simulate_workspace(arguments.directory, settings_options(arguments), _host(console))
    console.say("\n".join([*result.lines, *([f"Animation: {result.animation}"] if result.animation else [])]))
    return console.finish(0 if result.passed else 1, result.lines[-1])


def evaluation(arguments: Namespace, console: Console) -> int:
    table = evaluate(arguments.directories)
    console.say(json.dumps(table, indent=1) if arguments.json else markdown_table(table))
    return console.finish(0, "")


def doctor(arguments: Namespace, console: Console) -> int:
    diagnoses = []
    for diagnosis in diagnose(settings_options(arguments), arguments.connect):
        diagnoses.append(diagnosis)
        console.say(f"{diagnosis.state:<6}{diagnosis.topic:<11}{diagnosis.text}".replace("\n", "\n" + " " * 17))
    faults = [diagnosis.text for diagnosis in diagnoses if diagnosis.state == "fault"]
    models = [diagnosis.text for diagnosis in diagnoses if diagnosis.topic in ("Model", "Judge")]
    return console.finish(2 if faults else 0, "\n".join(faults or models))


COMMANDS = {
    "make": make,
    "demo": demo,
    "resume": resume,
    "edit": edit,
    "restore": restore,
    "check": check,
    "simulate": simulate,
    "eval": evaluation,
    "doctor": doctor,
}
