"""The command line's grammar. Imports nothing heavy, so that --help and mistakes are answered at once."""

import argparse
from pathlib import Path
from typing import Any

from ... import __version__

BACKENDS = ("anthropic", "claude-cli", "openai", "gemini", "handoff")
_SETTINGS = (
    *("backend", "model", "base_url", "judge_backend", "judge_model", "judge_base_url", "image_backend", "image_model"),
    *("max_cost", "workers", "fix_rounds", "blender", "skills", "config"),
)


def settings_options(arguments: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, name, None) for name in _SETTINGS}


def add_model_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("models")
    group.add_argument("--backend", choices=BACKENDS, help="how to reach a model (default: anthropic)")
    group.add_argument("--model", help="default: the backend's own")
    group.add_argument("--base-url", metavar="URL", help="another address for the backend, such as a local server")
    group.add_argument("--judge-backend", choices=(*BACKENDS, "same"), help="default: same, as the agents'")
    group.add_argument("--judge-model", metavar="MODEL")
    group.add_argument("--judge-base-url", metavar="URL")
    group.add_argument("--image-backend", choices=("openai", "gemini", "none"), help="a model that paints textures")
    group.add_argument("--image-model", metavar="MODEL")
    group.add_argument("--max-cost", type=float, metavar="USD", help="cost cap for an asset (default: 5)")
    group.add_argument("--workers", type=int, metavar="N", help="agents at work at once (default: 4, widening to 16)")
    group.add_argument("--fix-rounds", type=int, metavar="N", help="default: 3")
    group.add_argument("--skills", type=Path, action="append", metavar="DIR", help="a folder of your own skills")


def build_parser() -> argparse.ArgumentParser:
    from . import batch

    parser = argparse.ArgumentParser(prog="opentopos", description="Articulated 3D assets from a prompt.")
    parser.add_argument("--version", action="version", version=f"opentopos {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, *, directory: bool = False, models: bool = False) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary)
        if directory:
            sub.add_argument("directory", type=Path, metavar="DIR", help="the workspace")
        if models:
            add_model_options(sub)
        sub.add_argument("--blender", type=Path, metavar="PATH", help="a Blender program (default: the bpy wheel)")
        sub.add_argument("--config", type=Path, metavar="FILE", help="default: ~/.config/opentopos/config.yaml")
        # For the add-on: events as JSON lines, and the run ends when standard input closes.
        sub.add_argument("--attached", action="store_true", help=argparse.SUPPRESS)
        return sub

    def text(sub: argparse.ArgumentParser, name: str) -> None:
        either = sub.add_mutually_exclusive_group(required=True)
        either.add_argument(name, nargs="?", metavar=name.upper())
        either.add_argument(f"--{name}-file", type=Path, metavar="FILE", help=f"read the {name} from a UTF-8 file")

    make = command("make", "Make an asset from a prompt.", models=True)
    text(make, "prompt")
    make.add_argument("--image", type=Path, action="append", default=[], metavar="FILE", help="a reference image")
    make.add_argument("--rubric", type=Path, metavar="FILE", help="your own rubric for the whole asset")
    make.add_argument("--part-rubric", type=Path, metavar="FILE", help="your own rubric for parts")
    make.add_argument("--plan", type=Path, metavar="FILE", help="your own plan.json")

    demo = command("demo", "Replay an example's recorded model answers; all else runs for real.")
    demo.add_argument("name", nargs="?", metavar="NAME")
    demo.add_argument("--list", action="store_true", help="list the examples")
    for sub in (make, demo):
        sub.add_argument("--out", type=Path, metavar="DIR", help="the new workspace (default: under outputs/)")
        sub.add_argument("--review", action="store_true", help=argparse.SUPPRESS)

    resume = command("resume", "Go on with a stopped run.", directory=True, models=True)
    edit = command("edit", "Change an asset by prompt.", directory=True, models=True)
    text(edit, "change")
    for sub in (resume, edit):
        sub.add_argument("--review", action=argparse.BooleanOptionalAction, help="have parts await review in Blender")
        sub.add_argument("--unlock", action="store_true", help="let agents change what is locked, where they must")
    command("restore", "Go back to the version before the last edit.", directory=True)

    build = command("build", "Check, render and export src/, with no model.", directory=True)
    build.add_argument("--no-render", action="store_true", help="skip the views")
    build.add_argument("--fit-limits", action="store_true", help="narrow colliding joints to their free range")
    check = command("check", "Measure src/ and list the findings, with no model.", directory=True)
    check.add_argument("--json", action="store_true")

    batch.add_arguments(command("batch", "Make an asset for each row of a file.", models=True))
    command("simulate", "Drop the asset on a floor in MuJoCo and drive each joint.", directory=True)
    evaluate = command("eval", "Tabulate workspaces: pass, score, findings, calls, tokens, first tries.")
    evaluate.add_argument("directories", type=Path, nargs="+", metavar="DIR")
    evaluate.add_argument("--json", action="store_true")
    doctor = command("doctor", "Say what works on this machine.", models=True)
    doctor.add_argument("--connect", action="store_true", help="also try the model's service")
    return parser
