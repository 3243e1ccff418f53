"""cache/status.json and cache/scene.json: the run as Blender's panel and viewport show it."""

import time
from typing import Any

from ..asset.design import Design, Finish, Part
from ..asset.family import Family
from ..asset.materials import Material, material_for
from ..backends.ledger import Ledger
from ..substrate.files import write_json
from ..tools.render.scene_file import write_scene
from .actions import ACTIONS
from .agents.judges import part_verdict
from .plan import Task
from .proposal import proposal
from .run import Run
from .sources import mesh_name

_PART_STAGES = {"part": "Modelling parts", "review": "Waiting for your review", "judge_part": "Judging parts"}
_IN_EVENTS = ("stage", "progress", "done", "total", "seconds", "cost_usd", "model_calls")


def _parameters(family: Family) -> dict[str, Any]:
    return {
        name: one.model_dump(include={"range", "type", "label", "unit"})
        | {"value": family.values[name], "default": family.defaults[name], "options": one.choices}
        | {"decimals": one.decimals}
        for name, one in family.parameters.items()
    }


class StatusBoard:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._started = time.monotonic() - run.state.seconds
        self._published: dict[str, Any] = {}
        self._scene: object = None
        self._proposal: tuple[object, dict[str, Any]] | None = None
        self._shown_at: object = None
        self._earlier_calls = Ledger(run.workspace).totals()

    @property
    def seconds(self) -> float:
        return round(time.monotonic() - self._started, 2)

    def publish(self, report: dict[str, Any] | None = None) -> None:
        """Rewrite what changed. `report` is the run's report, once it has ended."""
        run = self._run
        moment = (int(self.seconds), run.store.saved, dict(run.results))
        if not report and moment == self._shown_at:
            return
        self._shown_at, inbox_read_at = moment, run.store.inbox_read_at
        assembly = run.inspector.preview() if run.sources.has_design and run.options.attached else None
        scripts = {name: run.sources.script_blob(name) or "" for name in run.sources.part_names()}
        if assembly and self._scene != (scene := (assembly.digest, assembly.overrides, scripts, run.is_sliding)):
            write_scene(run.workspace, assembly, scripts, inbox_read_at, may_bake=not run.is_sliding)
            self._scene = scene
            run.events.emit("scene", logged=False)
        if run.state.phase != "awaiting_approval":
            self._proposal = None
        elif self._proposal is None or self._proposal[0] != run.state.files:
            self._proposal = run.sources.snapshot(), proposal(run)
        with run.store.lock:  # so that no change is shown half made
            status = self._status(report)
        if status != self._published:
            self._published = status
            write_json(run.workspace.cache("status.json"), status)
            run.events.emit("status", logged=False, **{key: status[key] for key in _IN_EVENTS})

    def _status(self, report: dict[str, Any] | None) -> dict[str, Any]:
        run, state = self._run, self._run.state
        running, progress = run.tasks_that_are("running"), next(filter(None, dict(run.progress).values()), "")
        failed = {task.part for task in run.tasks_that_are("failed") if task.action in ("part", "verify")}
        writing = {task.part for task in running if task.action == "part"} | run.rewriting
        design = run.sources.design() if run.sources.has_design else None
        totals = run.gateway.totals() if run.gateway else self._earlier_calls
        shown = report or (state.iterations[-1].model_dump(mode="json") if state.iterations else {})
        if report:
            failed = {name for entry in report["findings"] if entry["code"] == "part_error" for name in entry["parts"]}
        return {
            "version": 1,
            "prompt": state.prompt,
            "name": design.robot_name if design else "",
            "running": report is None,
            "phase": state.phase,
            "stage": "" if report else self._stage(running) + (progress and f": {progress}"),
            "progress": progress,
            "done": len(run.results) - len(running),
            "total": len(run.tasks),
            "seconds": int(self.seconds),
            "cost_usd": totals.cost_usd,
            "model_calls": totals.calls,
            "replay": state.replay,
            "passed": shown.get("passed"),
            "stop_reason": shown.get("stop_reason"),
            "message": shown.get("message", ""),
            "continue_with": shown.get("continue_with", run.command),
            "proposal": self._proposal[1] if self._proposal and state.phase == "awaiting_approval" else None,
            "parts": [self._part(p, p.name in writing, p.name in failed) for p in (design.parts if design else ())],
            "mass_kg": shown.get("mass_kg"),
            "parameters": _parameters(run.sources.family()) if design else {},
            "materials": self._materials(design) if design else {},
            "locked_parts": sorted(run.locked_in_the_way),
            "verdict": shown.get("verdict"),
            "rendering": shown.get("rendering"),
            "findings": shown.get("findings", []),
            "views": [name for name in shown.get("files", ()) if name.startswith("artifacts/view_")],
            "can_restore": bool(state.revisions),
        }

    def _materials(self, design: Design) -> dict[str, dict[str, Any]]:
        """By the name of a named material, or of a part that has its own."""
        looks = self._run.sources.stored_overrides().looks

        def entry(material: Material, finish: Finish | None) -> dict[str, Any]:
            shown = {"name": material.name, "color": material.color[:3], "finish": finish}
            return shown | {"has_look": material.name in looks, "parts": []}

        found = {n: entry(material_for(design, design.parts[0], n), one.finish) for n, one in design.materials.items()}
        for part in design.parts:
            material, named = material_for(design, part), design.materials.get(part.material or "")
            own = entry(material, part.finish or (named.finish if named else None))
            found.setdefault(material.name if material.name == part.material else part.name, own)["parts"] += [
                part.name
            ]
        return found

    def _stage(self, running: list[Task]) -> str:
        state, actions = self._run.state, [task.action for task in running]
        order = ["part", "review", *(task.action for task in running if not task.part), "judge_part"]
        action = "part" if self._run.rewriting else next((action for action in order if action in actions), None)
        idle = "Waiting for your approval" if state.phase == "awaiting_approval" else "Working"
        stage = _PART_STAGES.get(action) or ACTIONS[action].title if action else idle
        return f"Fix round {state.fix_rounds}: {stage}" if state.fix_rounds and self._run.gateway else stage

    def _part(self, part: Part, writing: bool, failed: bool) -> dict[str, Any]:
        run, name = self._run, part.name
        record, blob, verdict = run.state.part(name), run.sources.script_blob(name), part_verdict(run, name)
        states = {
            "failed": failed,
            "accepted": record.locked or part.is_original,
            "writing": writing,
            "waiting": record.rejection is not None or not run.inspector.mesh_if_built(name),
            "review": run.state.review,
        }
        return {
            "name": name,
            "instances": part.instance_names,
            "state": next((state for state, holds in states.items() if holds), "built"),
            "score": verdict.score if verdict else None,
            "version": record.versions.index(blob) + 1 if blob in record.versions else 0,
            "versions": len(record.versions),
            "locked": record.locked,
            "own": run.sources.is_own(name),
            "may_cut": part.may_cut,
            "edited": any(mesh_name(one) in run.state.files for one in (name, *part.instance_names)),
        }
