"""cache/status.json and cache/scene.json: the run as Blender's panel and viewport show it."""

import threading
import time
from typing import Any

from ..backends.ledger import Ledger
from ..substrate.files import write_json
from ..tools.render.scene_file import write_scene
from .agents.judges import part_verdict
from .plan import EXPORTS, Plan, Task
from .run import Run
from .scheduler import Result

_TITLES = {
    "design": "Designing",
    "build_agent": "Revising the design",
    "joints": "Compiling joints",
    "joints_agent": "Revising joints",
    "parts": "Planning parts",
    "part": "Modelling",
    "texture": "Texturing",
    "verify": "Measuring",
    "shapes": "Making collision shapes for",
    "render_part": "Rendering",
    "judge_part": "Judging",
    "review": "Awaiting review of",
    "build": "Assembling",
    "checks": "Checking fit and motion",
    "views": "Rendering views",
    "limits": "Rendering joint limits",
    "judge": "Judging the asset",
    "motion": "Rendering motion",
    **{action: f"Exporting {action.upper()}" for action in EXPORTS},
}
_PART_STAGES = {"part": "Modelling parts", "review": "Waiting for your review", "judge_part": "Judging parts"}


def task_title(task: Task) -> str:
    return f"{_TITLES[task.action]} {task.part or ''}".strip()


class StatusBoard:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._lock = threading.Lock()
        self._tasks: dict[str, Task] = {}
        self._results: dict[str, Result] = {}
        self._started = time.monotonic()
        self._earlier_seconds = run.state.seconds
        self._published: dict[str, Any] = {}
        self._scene_digest = ""
        self._stale = True
        self._shown_at = (0, -1)
        self._earlier_calls = Ledger(run.workspace).totals()

    @property
    def seconds(self) -> float:
        return round(self._earlier_seconds + time.monotonic() - self._started, 2)

    def begin(self, plan: Plan) -> None:
        with self._lock:
            self._tasks, self._results = {task.id: task for task in plan.tasks}, {}

    def update(self, task: Task, result: Result) -> None:
        with self._lock:
            self._results[task.id] = result
            self._stale = True
            if result.expanded:
                self._tasks = {task.id: task for task in result.expanded.tasks}

    def publish(self, report: dict[str, Any] | None = None) -> None:
        """Rewrite what changed. `report` is the run's report, once it has ended."""
        run = self._run
        moment = (int(self.seconds), run.state.epoch)
        if not (report or self._stale or moment != self._shown_at):
            return
        self._stale, self._shown_at = False, moment
        if run.sources.has_design and run.options.attached:
            self._publish_scene()
        status = self._status(report)
        if status != self._published:
            self._published = status
            write_json(run.workspace.cache("status.json"), status)
            progress = {key: status[key] for key in ("stage", "done", "total", "seconds", "cost_usd", "model_calls")}
            run.events.emit("status", logged=False, **progress)

    def _publish_scene(self) -> None:
        run = self._run
        assembly = run.inspector.preview()
        if assembly.digest != self._scene_digest:
            write_scene(run.workspace, assembly)
            self._scene_digest = assembly.digest
            run.events.emit("scene", logged=False)

    def _status(self, report: dict[str, Any] | None) -> dict[str, Any]:
        run, state = self._run, self._run.state
        with self._lock:
            results = [
                (task, self._results[task.id].status) for task in self._tasks.values() if task.id in self._results
            ]
            total = len(self._tasks)
        running = [task for task, status in results if status == "running"]
        failed = {task.part for task, status in results if status == "failed" and task.action in ("part", "verify")}
        writing = {task.part for task in running if task.action == "part"} | run.rewriting
        design = run.sources.design() if run.sources.has_design else None
        totals = run.gateway.totals() if run.gateway else self._earlier_calls
        latest = state.iterations[-1].model_dump(mode="json") if state.iterations else {}
        shown = report or latest
        if report:
            failed = {
                name for finding in report["findings"] if finding["code"] == "part_error" for name in finding["parts"]
            }
        return {
            "version": 1,
            "prompt": state.prompt,
            "name": design.robot_name if design else "",
            "running": report is None,
            "stage": "" if report else self._stage(running),
            "done": len(results) - len(running),
            "total": total,
            "seconds": int(self.seconds),
            "cost_usd": totals.cost_usd,
            "model_calls": totals.calls,
            "replay": state.replay,
            "passed": shown.get("passed"),
            "stop_reason": shown.get("stop_reason"),
            "message": shown.get("message", ""),
            "parts": [
                self._part(part.name, part.instance_names, part.name in writing, part.name in failed)
                for part in (design.parts if design else ())
            ],
            "locked_parts": sorted(run.locked_in_the_way),
            "verdict": shown.get("verdict"),
            "findings": shown.get("findings", []),
            "views": [name for name in shown.get("files", ()) if name.startswith("artifacts/view_")],
            "can_restore": bool(state.revisions),
        }

    def _stage(self, running: list[Task]) -> str:
        actions = [task.action for task in running]
        order = ["part", "review", *(task.action for task in running if not task.part), "judge_part"]
        action = "part" if self._run.rewriting else next((action for action in order if action in actions), None)
        stage = _PART_STAGES.get(action) or _TITLES[action] if action else "Working"
        return f"Fix round {self._run.state.fix_rounds}: {stage}" if self._run.state.fix_rounds else stage

    def _part(self, name: str, instances: list[str], writing: bool, failed: bool) -> dict[str, Any]:
        run = self._run
        record, blob, verdict = run.state.part(name), run.sources.script_blob(name), part_verdict(run, name)
        if failed:
            state = "failed"
        elif record.locked:
            state = "accepted"
        elif writing:
            state = "writing"
        elif record.rejection is not None or not run.inspector.mesh_if_built(name):
            state = "waiting"
        else:
            state = "review" if run.state.review else "built"
        return {
            "name": name,
            "instances": instances,
            "state": state,
            "score": verdict.score if verdict else None,
            "version": record.versions.index(blob) + 1 if blob in record.versions else 0,
            "versions": len(record.versions),
            "locked": record.locked,
            "edited": run.workspace.edited_mesh(name).exists(),
        }
