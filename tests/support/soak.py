"""Kills runs with SIGKILL at random moments, fails a fifth of their calls, and compares what they end with."""

import json
import multiprocessing
import os
import random
import shutil
import sys
import time
from collections import Counter
from dataclasses import dataclass, field

import psutil
from opentopos.engine.backends.ledger import Ledger
from opentopos.engine.cli.main import main
from opentopos.engine.substrate.workspace import Workspace
from opentopos.engine.workflows.new_workspace import Order, create_workspace
from opentopos.engine.workflows.settings import Settings
from opentopos.tests.support.runs import light_plan
from opentopos.tests.support.scripted_model import CHEST, ScriptedModel, box_script, fenced, kind_of, verdict
from opentopos.tests.support.servers import Fault, MessagesServer, texts

FAILURES = (Fault(429), Fault(529), Fault(500), Fault(text="```py"), Fault(text="```py", stream_error=True))
# An answer that left the server this shortly before a kill may not have reached the runner.
IN_FLIGHT_SECONDS = 1.0


@dataclass
class Trial:
    seed: int
    kills: int = 0
    calls: int = 0
    failed_calls: int = 0
    lost_in_flight: int = 0
    faults: list[str] = field(default_factory=list)


def _model():
    """A run with a traceback, a part fix and a joints fix. Each answer depends on its request alone."""

    def lid(body):
        return fenced(box_script(CHEST["parts"][1]) if len(texts(body)) > 1 else "def build_lid():\n    1 / 0\n")

    def judge(body):
        opened = "to 109 degrees" in texts(body)[0]
        return verdict(0.9) if opened else verdict(0.5, ("@joints", "Wider."), ("Leg", "Softer."))

    joints = [fenced({"joints": {"lid_hinge": {"limit": [0, 1.9]}}})]
    return ScriptedModel(answers={"part:Lid": lid, "judge": judge, "joints": joints})


def _resume(root, environment):
    os.environ.clear()
    os.environ.update(environment, HOME=str(root.parent), PATH=os.defpath)
    with (root.parent / f"{root.name}.log").open("a", encoding="utf-8") as sys.stdout:
        sys.stderr = sys.stdout
        status = main(["resume", str(root)])
    os._exit(status)


def _asset(root):
    files = [*(root / "src").rglob("*"), *(root / "artifacts").rglob("*")]
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in files if path.is_file()}


def _disturbed(context, root, seed, duration):
    trial, chance, model = Trial(seed), random.Random(seed), _model()
    attempts, sent, kills = Counter(), {}, []

    def respond(body):
        key = json.dumps([kind_of(body), texts(body)])
        trial.calls += 1
        attempts[key] += 1
        dice = random.Random(f"{seed} {key} {attempts[key]}")
        if duration and dice.random() < 0.2:
            trial.failed_calls += 1
            return dice.choice(FAILURES)
        # A part's two judgings differ only in their pictures.
        key = json.dumps(body["messages"])
        if key in sent:
            in_flight = any(abs(kill - sent[key]) < IN_FLIGHT_SECONDS for kill in kills)
            trial.lost_in_flight += in_flight
            trial.faults += [] if in_flight else [f"{kind_of(body)} was asked for again"]
        sent[key] = time.monotonic()
        return model(body)

    with MessagesServer(respond, keep_requests=False) as server:
        moments = [chance.uniform(0, duration * 0.7) for _ in range(chance.randint(1, 3))] if duration else []
        # Status 3 means that the service failed too often in a row, and is answered as a user would.
        for moment in [*moments, *[None] * 5]:
            process = context.Process(target=_resume, args=(root, server.environment))
            process.start()
            process.join(moment)
            if process.is_alive():
                children = psutil.Process(process.pid).children(recursive=True)
                kills.append(time.monotonic())
                process.kill()
                process.join()
                _, alive = psutil.wait_procs(children, timeout=20)
                trial.faults += [f"left behind: {child}" for child in alive if child.status() != psutil.STATUS_ZOMBIE]
            elif process.exitcode != 3:
                break
    trial.kills = len(kills)
    if process.exitcode != 0:
        trial.faults.append((root.parent / f"{root.name}.log").read_text(encoding="utf-8")[-1500:])
    answered = Counter((e.task, e.turn) for e in Ledger(Workspace(root)).entries if e.text is not None)
    trial.faults += [f"{call} was paid for twice" for call, count in answered.items() if count > 1]
    return trial


def soak(folder, seeds):
    """The disturbed runs start with the undisturbed one's cached pictures, which saves nine tenths of the time."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, "anthropic", "genai_prices.data", "opentopos.engine.workflows.make"])
    plan = light_plan(folder / "plan.json", {"usd", "blend", "motion"})

    def new(name):
        create_workspace(Workspace(folder / name), Order("a chest", plan=plan), Settings())
        if name != "undisturbed":
            shutil.copytree(folder / "undisturbed" / "cache" / "views", folder / name / "cache" / "views")
        return folder / name

    assert not (faults := _disturbed(context, new("undisturbed"), 0, None).faults), faults
    started = time.monotonic()
    _disturbed(context, new("timed"), 0, None)
    duration, expected, trials = time.monotonic() - started, _asset(folder / "undisturbed"), []
    for seed in seeds:
        root = new(f"seed{seed}")
        trial, found = _disturbed(context, root, seed, duration), _asset(root)
        trial.faults += [f"{name} differs" for name in {*expected, *found} if expected.get(name) != found.get(name)]
        trials.append(trial)
        shutil.rmtree(root)
    return trials
