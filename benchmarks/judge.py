"""Whether a judge fails examples that have a planted fault, and passes the sound ones, through the `handoff` backend.

    python benchmarks/judge.py prepare FOLDER [--replays DIR]    writes a request for each case, and lists them
    python benchmarks/judge.py score FOLDER                      once each request has its answer.md

Give each request to a fresh model that sees only the request's own folder, and no two cases of one example to the same
one. A case in which code finds an error is refused, since it would not test the judge.
"""

import argparse
import json
import random
import shutil
from collections import Counter
from contextlib import suppress
from pathlib import Path

from mechanisms import REPLAYS, replayed
from opentopos.engine.asset.patch import patch_design
from opentopos.engine.backends.budget import Budget
from opentopos.engine.backends.gateway import Gateway
from opentopos.engine.backends.handoff import HandoffBackend, pending_requests
from opentopos.engine.critic.rubric import Verdict
from opentopos.engine.orchestrator.agents.judges import assembly_verdict, run_assembly_judge
from opentopos.engine.orchestrator.plan import Task
from opentopos.engine.substrate.errors import Stopped
from opentopos.engine.substrate.workspace import Workspace
from opentopos.engine.workflows.host import Host
from opentopos.engine.workflows.session import open_session
from opentopos.engine.workflows.settings import Settings
from planted_faults import FAULTS, Fault

SOUND = [Fault(example, "sound", "no fault") for example in sorted({fault.example for fault in FAULTS})]
# A folder's name tells nothing of its case.
CASES = dict(enumerate(random.Random(0).sample([*FAULTS, *SOUND], len(FAULTS) + len(SOUND)), 1))


def plant(fault: Fault, finished: Path, folder: Path) -> None:
    for name in ("src", "cache"):
        shutil.copytree(finished / name, folder / name)
    file = folder / "src" / "design.json"
    design = patch_design(json.loads(file.read_bytes()), fault.design)
    # As when a design leaves the demand out: the judge has only the user's words for it.
    design["requirements"] = [one for one in design["requirements"] if one.get("measure") not in fault.unmeasured]
    if all("mass" in part for part in design["parts"]):  # they may no longer add up to it
        del design["mass"]
    file.write_text(json.dumps(design), encoding="utf-8")
    for part, old, new in fault.scripts:
        script = folder / "src" / "parts" / f"{part}.py"
        text = script.read_text(encoding="utf-8")
        if old not in text:
            raise SystemExit(f"{fault.example}, {fault.what}: {part}'s script has no {old!r}")
        script.write_text(text.replace(old, new), encoding="utf-8")
    prompt = json.loads((finished / "state.json").read_bytes())["prompt"]
    (folder / "prompt.txt").write_text(prompt, encoding="utf-8")


def judged(folder: Path, host: Host) -> Verdict | None:
    """None until the request has its answer."""
    workspace = Workspace(folder)
    with host.children(None) as blender, open_session(workspace, Settings(), host, blender) as session:
        run, backend = session.run, HandoffBackend(workspace, None)
        with run.store.changing() as state:
            run.sources.notice_edits()
            state.prompt = (folder / "prompt.txt").read_text(encoding="utf-8")
        run.gateway = Gateway(workspace, backend, backend, Budget(0), run.cancel)
        inspection = run.inspector.inspect()
        if inspection.errors:
            raise SystemExit(f"{folder}: code finds this fault. {inspection.errors[0].message}")
        with suppress(Stopped):
            run_assembly_judge(run, Task(id="judge", kind="agent", action="judge"))
        return assembly_verdict(run, inspection.assembly)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=("prepare", "score"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("--replays", type=Path, default=REPLAYS)
    given, failed, total = parser.parse_args(), Counter[str](), Counter[str]()
    for number, case in CASES.items():
        folder = given.folder.resolve() / f"{number:02}"
        if not folder.exists():
            plant(case, replayed(case.example, given.replays), folder)
        if not (verdict := judged(folder, Host())):
            print(case.example, *(one.request for one in pending_requests(Workspace(folder))), flush=True)
        elif given.what == "score":
            total[case.kind] += 1
            failed[case.kind] += not verdict.passed
            said = verdict.misses[0].evidence if verdict.misses else ""
            print(f"{'passed' if verdict.passed else 'FAILED'} {verdict.score:.2f} {case.example}, {case.what}. {said}")
    for kind in total:
        print(f"{kind}: {failed[kind]} of {total[kind]} failed")


if __name__ == "__main__":
    main()
