"""What the workspace says about its run, and the decisions that the user sends back."""

import json
import time
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from ...engine.substrate.files import patiently, write_json
from ...engine.substrate.workspace import Workspace
from .connection import ROOT

Status = dict[str, Any]

STATUS_VERSION = 1
RESUMABLE = ("budget", "cancel", "disk", "handoff", "backend", "locked", "review", "failed")


def stamp_of(path: Path) -> str:
    """Changes whenever the file is replaced; empty if there is none."""
    try:
        stat = path.stat()
    except OSError:
        return ""
    return f"{stat.st_mtime_ns} {stat.st_size} {stat.st_ino}"


def read_status(folder: Path) -> Status:
    """Empty if there is none. Cheap enough to call while drawing."""
    path = folder / "cache" / "status.json"
    return _parsed(path, stamp_of(path))


@lru_cache(maxsize=8)
def _parsed(path: Path, _stamp: str) -> Status:
    try:
        status = json.loads(patiently(path.read_bytes))
    except (OSError, ValueError):
        return {}
    return status if isinstance(status, dict) and status.get("version") == STATUS_VERSION else {}


def part_status(status: Status, name: str) -> Status:
    return next((part for part in status.get("parts", ()) if part["name"] == name), {})


def is_unfinished(status: Status) -> bool:
    """For a workspace with no runner: `running` is still true if the last one was killed."""
    return bool(status.get("running")) or status.get("stop_reason") in RESUMABLE


def send_decision(folder: Path, action: str, **details: Any) -> None:
    workspace, number = Workspace(folder), time.time_ns()
    # Windows' clock can give several decisions the same time.
    while (path := workspace.path("inbox", f"{number}.json")).exists():
        number += 1
    write_json(path, {"action": action, **details})


@cache
def examples() -> dict[str, str]:
    """The prompt of each recorded run, by name."""
    files = sorted(ROOT.glob("examples/*/example.json"))
    return {path.parent.name: json.loads(path.read_bytes())["prompt"] for path in files}


def has_shape(part: Status) -> bool:
    return part["state"] in ("built", "review", "accepted")


def has_fix_rounds(example: str) -> bool:
    return any((ROOT / "examples" / example / "answers").glob("r1.*"))
