"""The command line's grammar. Imports nothing heavy, so that --help and mistakes are answered at once."""

import argparse
import re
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


def address_flags(arguments: argparse.Namespace) -> list[str]:
    """A workspace is not trusted to say where a key is sent, so these are given each time."""
    given = {flag: getattr(arguments, flag.replace("-", "_"), None) for flag in ("base-url", "judge-base-url")}
    return [word for flag, url in given.items() if url for word in (f"--{flag}", url)]


def own_rubrics(arguments: argparse.Namespace) -> dict[str, Path]:
    return {name: path for name, path in (("assembly", arguments.rubric), ("part", arguments.part_rubric)) if path}


def _words(text: str) -> list[str]:
    return text.lower().replace(",", " ").split()


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name.strip() and equals):
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE, such as width=0.6. Put DIR before --set")
    return name.strip(), value.strip()


def _color(text: str) -> list[float]:
    if not re.fullmatch(r"#?[0-9a-fA-F]{6}", text.strip()):
        raise argparse.ArgumentTypeError(f"{text!r} is not six hexadecimal digits, such as b03020")
    return [byte / 255 for byte in bytes.fromhex(text.strip()[-6:])]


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

    def command(
        name: str, summary: str | None, *, directory: bool = False, models: bool = False
    ) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary) if summary else commands.add_parser(name)
        if directory:
            sub.add_argument("directory", type=Path, metavar="DIR", help="the workspace")
        if models:
            add_model_options(sub)
        sub.add_argument("--blender", type=Path, metavar="PATH", help="a Blender program (default: the bpy wheel)")
        sub.add_argument("--config", type=Path, metavar="FILE", help="default: ~/.config/opentopos/config.yaml")
        # For the add-on: events as JSON lines, and the run ends when standard input closes.
        sub.add_argument("--attached", action="store_true", help=argparse.SUPPRESS)
        return sub

    def text(sub: argparse.ArgumentParser, flag: str, summary: str | None = None, required: bool = True) -> None:
        name = flag.lstrip("-")
        either = sub.add_mutually_exclusive_group(required=required and name == flag)
        either.add_argument(flag, nargs="?" if name == flag else None, metavar=name.upper(), help=summary)
        either.add_argument(f"--{name}-file", type=Path, metavar="FILE", help=f"read the {name} from a UTF-8 file")

    make = command("make", "Make an asset from a prompt.", models=True)
    text(make, "prompt")
    articulate = command("articulate", "Make a static mesh move, and model what is missing inside it.", models=True)
    articulate.add_argument("file", type=Path, metavar="FILE", help="GLB, glTF, FBX, OBJ, STL or DAE")
    text(articulate, "hint", "what it is, or what should move", required=False)
    text(make, "--size", 'such as "0.9 m wide"')
    for sub in (make, articulate):
        sub.add_argument("--image", type=Path, action="append", default=[], metavar="FILE", help="a reference image")
        text(sub, "--style", 'such as "art deco"')
        sub.add_argument("--triangles", type=int, metavar="N", help="a triangle budget for the whole asset")

    demo = command("demo", "Replay an example's recorded model answers; the asset is built for real.")
    demo.add_argument("name", nargs="?", metavar="NAME", help="an example, or a folder that `record` wrote")
    demo.add_argument("--list", action="store_true", help="list the examples")
    record = command("record", "Keep a run's model answers as an example, for `demo` to replay.", directory=True)
    record.add_argument("--to", dest="folder", required=True, type=Path, help="such as examples/NAME")
    record.add_argument("--mesh", type=Path, metavar="GLB", help="the file that a run of `articulate` began with")
    importing = command("import", "Make a workspace of a URDF or a mesh file, with no model.")
    importing.add_argument("file", type=Path, metavar="FILE", help="URDF, GLB, glTF, FBX, OBJ, STL or DAE")
    joint = command("joint", "Give a part a joint that is guessed from the geometry, with no model.", directory=True)
    which = joint.add_mutually_exclusive_group(required=True)
    which.add_argument("part", nargs="?", metavar="PART", help="the part that moves")
    which.add_argument("--mesh", type=Path, metavar="FILE", help="add this mesh file as a new part")
    joint.add_argument("--parent", metavar="PART", help="what it hangs on (default: as now, or the nearest)")
    joint.add_argument("--type", type=str.lower, choices=("auto", "revolute", "continuous", "prismatic", "fixed"))
    joint.add_argument("--fit-limits", action="store_true", help="keep the axis, and find how far it is free to go")
    joint.add_argument("--bores", action=argparse.BooleanOptionalAction, help="let the exports have holes for its pins")
    for sub in (importing, joint, articulate):
        sub.add_argument("--units", type=str.lower, choices=("m", "cm", "mm", "in"), help="of a mesh file")
        sub.add_argument("--up", type=str.lower, choices=("y", "z"), help="of a mesh file, or a URDF's glTF meshes")
    for sub in (make, articulate, demo, importing):
        sub.add_argument("--out", type=Path, metavar="DIR", help="the new workspace (default: under outputs/)")
    for sub in (make, articulate, demo):
        sub.add_argument("--review", action="store_true", help=argparse.SUPPRESS)

    resume = command("resume", "Go on with a stopped run.", directory=True, models=True)
    edit = command("edit", "Change an asset by prompt.", directory=True, models=True)
    text(edit, "change")
    for sub in (resume, edit):
        sub.add_argument("--review", action=argparse.BooleanOptionalAction, help="have parts await review in Blender")
        sub.add_argument("--unlock", action="store_true", help="let agents change what is locked, where they must")
    for sub in (make, articulate, demo, edit):
        sub.add_argument("--review-design", action="store_true", help="stop after the design, for your approval")
    answer = resume.add_mutually_exclusive_group()
    answer.add_argument("--approve", action="store_true", help="go on with the design that awaits approval")
    answer.add_argument("--revise", metavar="NOTE", help="send that design back with a note")
    command("restore", "Go back to the version before the last edit.", directory=True)

    build = command("build", "Check, render and export src/, with no model.", directory=True)
    material = command("material", "Change a material's colour or finish and build, with no model.", directory=True)
    material.add_argument("material", metavar="NAME", help="a material of the design, or a part")
    material.add_argument("--color", "--colour", type=_color, metavar="RRGGBB", help="in hexadecimal sRGB")
    material.add_argument("--finish", type=str.lower, choices=("matte", "satin", "gloss"))
    variants = command("variants", "Make checked variants of a parametric asset, with no model.", directory=True)
    variants.add_argument("--count", type=int, default=12, metavar="N", help="default: %(default)s")
    variants.add_argument("--seed", type=int, default=0, metavar="S", help="default: %(default)s")
    variants.add_argument("--out", type=Path, metavar="FOLDER", help="default: DIR-variants, beside DIR")
    variants.add_argument("--assets", type=int, metavar="N", help="variants in work at once (default: the cores)")
    variants.add_argument("--scheduler", metavar="ADDRESS", help="run on the Dask cluster at this address")
    command("follow", None, directory=True)  # for the panel's sliders
    commands.add_parser("worker").set_defaults(attached=False)  # one of the processes of `variants`
    for sub in (build, material, variants):
        sub.add_argument("--no-render", action="store_true", help="skip the pictures")
        sub.add_argument("--formats", type=_words, metavar="LIST", help="the exports to write, such as glb,urdf")
    for sub, effect in ((build, "change parameters, for good"), (variants, "give all variants these values")):
        sub.add_argument("--set", type=_assignment, nargs="+", action="extend", metavar="NAME=VALUE", help=effect)
    build.add_argument(
        "--fit-ranges", action="store_true", help="narrow the parameters' ranges to where the checks pass"
    )
    build.add_argument("--to", type=Path, metavar="FOLDER", help="also copy the exports there")
    build.add_argument("--name", help="for the copies (default: the asset's)")
    build.add_argument("--triangles", type=int, metavar="N", help="a budget for the format `game`")
    build.add_argument("--fit-limits", action="store_true", help="narrow colliding joints to their free range")
    check = command("check", "Measure src/ and list the findings, with no model.", directory=True)
    check.add_argument("--json", action="store_true")

    export = command("export", "Write the asset as one program wants it, with no model.", directory=True)
    export.add_argument("--for", dest="target", required=True, help="game, ros2, robosuite or pybullet")
    export.add_argument("--to", dest="folder", required=True, type=Path, help="the folder to write into")
    export.add_argument("--triangles", type=int, metavar="N", help="a triangle budget for the visible meshes")
    view = command("view", "Show the asset in a browser, with its joints, colliders and sites.", directory=True)
    view.add_argument("--port", type=int, default=8080, help="default: 8080, or the next that is free")
    view.add_argument("--no-browser", action="store_true", help="only print the address")

    many = command("batch", "Make an asset for each row of a file.", models=True)
    batch.add_arguments(many)
    for sub in (make, articulate, many):
        sub.add_argument("--rubric", type=Path, metavar="FILE", help="your own rubric for the whole asset")
        sub.add_argument("--part-rubric", type=Path, metavar="FILE", help="your own rubric for parts")
        sub.add_argument("--plan", type=Path, metavar="FILE", help="your own plan.json")
    command("simulate", "Drop the asset on a floor in MuJoCo and drive each joint.", directory=True)
    evaluate = command("eval", "Tabulate workspaces: pass, score, findings, calls, tokens, first tries.")
    evaluate.add_argument("directories", type=Path, nargs="+", metavar="DIR")
    evaluate.add_argument("--json", action="store_true")
    doctor = command("doctor", "Say what works on this machine.", models=True)
    doctor.add_argument("--connect", action="store_true", help="also try the model's service")
    return parser
