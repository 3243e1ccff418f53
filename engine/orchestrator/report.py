"""run_report.json: the verdict, the findings, and what each task took."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..asset.finding import Finding
from ..asset.phrases import counted
from ..backends.ledger import Ledger
from ..critic.design.requirement import read_requirements
from ..critic.rubric import Verdict
from ..tools.physics.mass import world_inertials
from ..tools.render.figures import rendering_figures
from .agents.judges import part_verdict
from .executor import failures, outdated_artifacts
from .inspection import Inspection
from .narrowing import MIN_TRAVEL_KEPT, narrowed_shares
from .planning import plan_has
from .ranges import standing_check
from .run import Run
from .state import same_shapes
from .triangle_budget import asked_budget

REPORT_VERSION = 1
_WHY_IT_ENDED = {
    "max_iterations": "the fix rounds are used up",
    "regression": "two fix rounds running made it worse",
    "saturation": "fixing no longer helps",
}


@dataclass(frozen=True)
class Ending:
    exit_status: int
    stop_reason: str
    message: str
    passed: bool = False
    inspection: Inspection | None = None
    verdict: Verdict | None = None


def measured_ending(run: Run) -> Ending:
    """The last verdict stands for as long as the design and the parts are those that were judged."""
    state, inspection = run.state, run.inspector.inspect()
    outcome = state.outcome if state.outcome and same_shapes(state.outcome.iteration.snapshot, state.files) else None
    verdict, narrowed = outcome.iteration.verdict if outcome else None, narrowed_shares(run.sources)
    reason = outcome.stop_reason if outcome and not outcome.outdated else "built"
    faults = [f"it has {counted(len(inspection.errors), 'error')}"] if inspection.errors else []
    faults += [failure.splitlines()[0] for failure in failures(run).values()]
    broken = bool(faults)
    misses = [*inspection.assembly.design.unmet, *(answer.text for answer in (verdict.misses if verdict else ()))]
    if verdict and not verdict.passed and not verdict.misses:
        faults.append("the judge did not pass it")
    if misses:
        faults.append(f"the request is not met ({'; '.join(text.rstrip('.') for text in misses)})")
        reason = "unmet" if reason == "passed" else reason
    if run.gateway and not verdict and plan_has(run.workspace, "judge"):
        faults.append("it was too incomplete to judge")
    if state.prompt and not state.outcome:
        reason = state.stopped_for or "cancel"
        faults.append("its run has not finished")
    faults += [
        f"{name} keeps only {kept:.0%} of its travel" for name, kept in narrowed.items() if kept < MIN_TRAVEL_KEPT
    ]
    message = f"Not passed: {'; '.join(faults)}." if faults else ""
    if not run.gateway:
        message = f"Measured: {inspection.summary}. {message}".strip()
    elif not faults:
        message = f"Passed, with narrowed limits on {', '.join(narrowed)}." if narrowed else "Passed."
    elif reason in _WHY_IT_ENDED:
        message += f" It ended because {_WHY_IT_ENDED[reason]}."
    return Ending(int(bool(faults) if run.gateway else broken), reason, message, not faults, inspection, verdict)


def _over_budget(run: Run, inspection: Inspection | None) -> list[Finding]:
    count, budget = (
        (inspection.triangles, asked_budget(run.state, inspection.assembly.design)) if inspection else (0, 0)
    )
    message = f"It has {count:,} triangles, over the budget of {budget or 0:,}. The game export brings it within that."
    is_over = budget and count > budget and inspection and budget != inspection.assembly.design.most_triangles
    return [Finding(code="triangles", severity="warning", message=message)] if is_over else []


def _requirements(run: Run, ending: Ending) -> list[dict[str, Any]]:
    if not ending.inspection:
        return []
    assembly = ending.inspection.assembly
    rows = [(one.text, one.met, "code", one.evidence) for one in read_requirements(assembly, run.workspace).values()]
    rows += [
        (one.text, one.met, "judge", one.evidence) for one in (ending.verdict.requirements if ending.verdict else ())
    ]
    rows += [(text, False, "design", "no design can express it") for text in assembly.design.unmet]
    return [dict(zip(("text", "met", "by", "evidence"), row, strict=True)) for row in rows]


def _mass(run: Run, inspection: Inspection | None) -> float | None:
    if not inspection or inspection.missing_parts:
        return None
    return float(f"{sum(each.mass for each in world_inertials(run.workspace, inspection.assembly).values()):.4g}")


def _part_rows(run: Run) -> dict[str, Any]:
    rows = {}
    for name in run.sources.part_names():
        record, verdict = run.state.part(name), part_verdict(run, name)
        rows[name] = {
            "score": verdict.score if verdict else None,
            "first_try_ran": record.first_try_ran,
            "first_try_box": record.first_try_box,
            "lines": len((run.sources.script(name) or "").strip().splitlines()),
        }
    return rows


def build_report(run: Run, ending: Ending, seconds: float, model: dict[str, Any]) -> dict[str, Any]:
    state = run.state
    ledger = Ledger(run.workspace)
    totals = ledger.totals()
    exports = [run.export_notes[action] for action in sorted(run.export_notes)]
    last = state.iterations[-1] if state.iterations else None
    measured = ending.inspection.findings if ending.inspection else last.findings if last else ()
    findings = [
        *measured,
        *_over_budget(run, ending.inspection),
        *{finding.message: finding for _, found in exports for finding in found}.values(),  # formats share some
    ]
    artifacts = sorted(set(filter(Path.is_file, run.workspace.artifact().glob("[!.]*"))) - outdated_artifacts(run))
    has_design, unfinished = run.sources.has_design, bool(state.prompt) and not state.outcome
    return {
        "version": REPORT_VERSION,
        "prompt": state.prompt,
        "changes": state.changes,
        "name": run.sources.design().robot_name if has_design else "",
        "passed": ending.passed,
        "stop_reason": ending.stop_reason,
        "message": ending.message,
        "continue_with": run.command if ending.exit_status == 3 else "resume" if unfinished else None,
        "model_calls": totals.calls,
        "cost_usd": totals.cost_usd,
        "cost_estimated": totals.estimated,
        "tokens": asdict(totals.usage),
        "seconds": seconds,
        "backend": model.get("backend"),
        "model": model.get("model"),
        "replay": state.replay,
        "verdict": ending.verdict.model_dump(mode="json") if ending.verdict else None,
        "requirements": _requirements(run, ending),
        "findings": [finding.model_dump(mode="json") for finding in findings],
        "rendering": rendering_figures(run.workspace, ending.inspection.assembly) if ending.inspection else None,
        "narrowed": narrowed_shares(run.sources) if has_design else {},
        "parameters": run.sources.design().parameters if has_design else {},
        "mass_kg": _mass(run, ending.inspection),
        "parts": _part_rows(run),
        "iterations": [
            {
                "number": iteration.number,
                "missing_parts": iteration.missing_parts,
                "errors": iteration.errors,
                "score": iteration.verdict.score if iteration.verdict else None,
            }
            for iteration in state.iterations
        ],
        "delivered_iteration": state.outcome.iteration.number if state.outcome else None,
        "tasks": [
            {"id": name, **task.model_dump(), "success": task.status == "done", **_spent(ledger, name)}
            for name, task in sorted(state.tasks.items())
        ],
        "files": [run.workspace.relative(path) for path in artifacts],
        "notes": [
            *dict.fromkeys(note for notes, _ in exports for note in notes),
            *(run.sources.overrides() if has_design else ()),
            *(check.notes if (check := standing_check(run)) else ()),
            *(failures(run).values() if run.delivering else ()),
            *(run.gateway.notes() if run.gateway else ()),
        ],
    }


def _spent(ledger: Ledger, task: str) -> dict[str, Any]:
    totals = ledger.totals(task)
    return {"model_calls": totals.calls, "cost_usd": totals.cost_usd, "tokens": asdict(totals.usage)}
