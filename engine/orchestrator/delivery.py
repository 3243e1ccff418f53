"""Writing the artifacts of the assembly that the user gets."""

from .executor import execute_plan
from .expansion import load_plan
from .plan import EXPORTS, RENDERS
from .run import Run
from .state import Iteration
from .status_board import StatusBoard
from .stopping import best_iteration

_ARTIFACTS = {
    "glb": "object.glb",
    "urdf": "object.urdf",
    "mjcf": "object.xml",
    "usd": "object.usdz",
    "blend": "object.blend",
    "motion": "motion.gif",
}


def deliver(run: Run, board: StatusBoard, render: bool = True) -> None:
    actions = {"joints", "build", "checks", *EXPORTS, *(RENDERS if render else ())}
    run.delivering = True
    run.export_notes.clear()
    plan = load_plan(run.workspace).only(actions)
    failures = execute_plan(run, board, plan)
    run.failed_artifacts = list(failures.values())
    # What could not be made again would pass for this version.
    stale = [_ARTIFACTS[t.action] for t in plan.tasks if t.action in _ARTIFACTS and t.action not in run.export_notes]
    if "views" in failures or not run.inspector.assemble().assembly.meshes:
        stale += [path.name for path in run.workspace.artifact().glob("view_*.png")]
    for name in stale:
        run.workspace.artifact(name).unlink(missing_ok=True)


def best_restorable(run: Run, iterations: list[Iteration]) -> Iteration | None:
    """The best iteration since the person's last change whose files are still in the history."""
    usable = [one for one in iterations if one.epoch == run.state.epoch and run.sources.can_restore(one.snapshot)]
    return best_iteration(usable) if usable else None


def deliver_best_so_far(run: Run, board: StatusBoard) -> None:
    """For a stop in mid-round. The half-done round is set aside, and a resume takes it up again."""
    state = run.state
    with run.store.lock:
        run.sources.notice_edits()
        if best := best_restorable(run, state.iterations):
            with run.store.changing():
                state.parked, state.restoring = run.sources.snapshot(), best.snapshot
            run.sources.restore(best.snapshot)
    if run.sources.has_design:
        deliver(run, board)
