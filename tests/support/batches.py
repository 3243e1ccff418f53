"""Batches of very small assets against a loopback model."""

import json
import os
import re
import sys
import threading
from collections import Counter
from contextlib import suppress

import psutil
from opentopos.engine.orchestrator.planning import default_plan
from opentopos.tests.support.scripted_model import box_script, fenced, kind_of, verdict
from opentopos.tests.support.servers import texts


def prompt_for(number):
    return f"a toy block, number {number}"


def height_of(number):
    return 0.05 + 0.001 * number


def block(number):
    height = height_of(number)
    return {"name": f"Block{number}", "world_xyz": [0, 0, height / 2], "world_extents": [0.3, 0.3, height]}


class BlockModel:
    """Makes each prompt a block of its own height. `interfere(kind, number, body)` may give another reply."""

    def __init__(self, interfere=None):
        self.interfere = interfere or (lambda *_: None)
        self.asked = Counter()
        self._lock = threading.Lock()

    def __call__(self, body):
        kind, _, part = kind_of(body).partition(":")
        number = int(re.search(r"(?:number |Block)(\d+)", part or texts(body)[0])[1])
        with self._lock:
            self.asked[kind, number] += 1
        if reply := self.interfere(kind, number, body):
            return reply
        if kind == "judge":
            return verdict(0.9, rubric="part" if part else "assembly")
        design = {"robot_name": f"block_{number}", "parts": [block(number)], "joints": []}
        return fenced(design if kind == "design" else box_script(block(number)))


def write_short_plan(path):
    """Design, a part built in Blender, the checks, GLB and URDF; no renders, and so no judge."""
    plan = default_plan().only({"design", "joints", "parts", "build", "checks", "glb", "urdf"}).model_dump()
    for task in plan["tasks"]:
        task["steps"] = [step for step in task["steps"] if step in ("part", "texture", "verify")]
    path.write_text(json.dumps(plan), encoding="utf-8")
    return path


def batch_command(*arguments):
    return [sys.executable, "-m", "opentopos", "batch", *map(str, arguments)]


def bare_environment(home, more=None):
    """None of the developer's keys or settings."""
    kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT", "PYTHONPATH") if name in os.environ}
    return kept | {"HOME": str(home), "USERPROFILE": str(home), "PYTHONUTF8": "1"} | (more or {})


def read_results(out):
    path = out / "results.jsonl"
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()] if path.exists() else []


def still_running(processes, patience=15):
    alive = []
    for process in psutil.wait_procs(list(processes), timeout=0)[1]:
        with suppress(psutil.NoSuchProcess):
            for _ in range(patience * 10):
                if process.status() == psutil.STATUS_ZOMBIE:
                    break
                threading.Event().wait(0.1)
            else:
                alive.append(process)
    return alive
