"""The fix loop: run the plan, measure, order fixes, and go round until a stop rule says otherwise."""

from ..substrate.errors import Stopped
from ..substrate.files import digest
from .actions import ACTIONS
from .agents.judges import assembly_verdict
from .executor import deliver, execute_plan, failures
from .inspection import Inspection
from .narrowing import narrow_limits, widen_limits
from .planning import load_plan, plan_has
from .proposal import describe_proposal
from .routing import route
from .run import Run
from .state import Iteration, Orders, Outcome
from .stopping import best_iteration, has_passed, reason_to_give_up


def run_to_the_end(run: Run) -> None:
    """Leaves the outcome in the run's state and its artifacts in the workspace, or raises Stopped."""
    state = run.state
    while True:
        _resume_state(run)
        run.delivering = False
        try:
            while state.phase != "finished":
                _STEPS[state.phase](run)
        except Stopped as stop:
            if stop.reason == "budget":
                _deliver_best_so_far(run)
            raise
        deliver(run)
        if state.outcome and not state.outcome.outdated:
            return


def _resume_state(run: Run) -> None:
    """Take a parked round up again, and drop an outcome that no longer holds."""
    sources = run.sources
    with run.store.changing() as state:
        if state.phase == "parked":
            usable = not state.iterations[-1].superseded and sources.can_restore(state.parked or {})
            sources.restore(state.unpark()) if usable else state.restart()
        if outcome := state.outcome:
            # A part that never got an answer, as when the service refused it, is asked for again.
            if (
                outcome.outdated
                or outcome.terms != _terms(run)
                or not all(map(sources.has_shape, sources.part_names()))
            ):
                state.restart()
            elif outcome.stop_reason == "max_iterations" and state.fix_rounds < run.options.max_fix_rounds:
                state.restart(state.fix_rounds)
        if state.phase in ("designing", "working") and not state.iterations and sources.has_design:
            widen_limits(sources)


def _terms(run: Run) -> str:
    plan = load_plan(run.workspace)
    return digest(plan.expanded_from or digest(plan.model_dump()), run.rubric("assembly").model_dump())


def _work(run: Run) -> None:
    plan = load_plan(run.workspace)
    execute_plan(run, plan.only({"design", "joints"}) if run.state.phase == "designing" else plan)
    failed = failures(run)
    fatal = [name for name in failed if name == "texture" or (ACTIONS[name].essential and ACTIONS[name].number)]
    with run.store.changing() as state:
        if not fatal:
            return state.end_round()
        # A resume tries again, in a fresh conversation.
        state.next_round(state.orders if "design" in fatal else Orders(), state.phase)
    raise Stopped("failed", failed[fatal[0]])


def _await_approval(run: Run) -> None:
    message = "" if run.options.attached else describe_proposal(run)
    run.wait_for_user(message)
    run.sources.notice_edits()


def _decide(run: Run) -> None:
    run.sources.notice_edits()
    measured, inspection = run.sources.snapshot(), run.inspector.inspect()
    # No decision of the user's may come between the measurement and a rollback.
    with run.store.changing():
        run.sources.notice_edits()
        stop = _choose_course(run, inspection) if run.sources.snapshot() == measured else None
    if stop:
        if stop.reason == "locked":
            deliver(run)
        raise stop


def _choose_course(run: Run, inspection: Inspection) -> Stopped | None:
    """Order another round, or settle the outcome, or say why neither can be done."""
    state, plan, judged = run.state, load_plan(run.workspace), plan_has(run.workspace, "judge")
    iteration = Iteration(
        number=state.round,
        fix_rounds=state.fix_rounds,
        snapshot=run.sources.snapshot(),
        missing_parts=inspection.missing_parts,
        findings=list(inspection.findings),
        verdict=assembly_verdict(run, inspection.assembly),
    )
    records = [state.part(str(task.part)) for task in plan.tasks if task.action == "part"]
    rejections = [record.rejections for record in records if record.rejection is not None]
    if rejections or (judged and iteration.verdict is None and not iteration.missing_parts):
        # The user changed something after the tasks concerned had run, or else the plan never gets to them.
        state.next_round(Orders())
        cause = iteration.snapshot, [record.rejections for record in records]
        in_vain, run.repeated_for = run.repeated_for == cause, cause
        message = " ".join(["The plan does not get as far as a verdict.", *failures(run).values()])
        return Stopped("failed", message) if in_vain else None

    passed, iterations = has_passed(iteration, judged), [*state.iterations, iteration]
    routing, reason = route(run, iteration, passed), reason_to_give_up(iterations, run.options.max_fix_rounds)
    if routing.orders and not reason:
        state.order_fixes(iteration, routing.orders, routing.judged)
    elif routing.locked and not routing.orders and not passed and run.options.max_fix_rounds:
        if reason:
            state.restart()  # or a part would be unlocked, and no round be left to fix it
        parts = [name for name in routing.locked if name in state.locked_parts and not run.sources.is_own(name)]
        if not (run.options.unlock and parts):
            return run.locked_stop(routing.locked, "Only what you locked could fix this asset.")
        for part in parts:
            run.sources.unlock(part)
    else:
        best = _best_restorable(run, iterations) or iteration
        stop_reason = "passed" if has_passed(best, judged) else reason or "saturation"
        state.conclude(iteration, Outcome(stop_reason=stop_reason, iteration=best, terms=_terms(run)))
        run.sources.restore(best.snapshot)
    return None


def _narrow(run: Run) -> None:
    """The last resort for a collision that outlasted the fix rounds."""
    inspection = run.inspector.inspect()
    with run.store.changing() as state:
        run.sources.notice_edits()
        if inspection.errors and state.outcome and not state.outcome.outdated:
            narrow_limits(run.sources, inspection.assembly, inspection.findings)
        state.finish()


def _best_restorable(run: Run, iterations: list[Iteration]) -> Iteration | None:
    usable = [one for one in iterations if not one.superseded and run.sources.can_restore(one.snapshot)]
    return best_iteration(usable) if usable else None


def _deliver_best_so_far(run: Run) -> None:
    with run.store.changing() as state:
        run.sources.notice_edits()
        if best := _best_restorable(run, state.iterations):
            state.park()
            run.sources.restore(best.snapshot)
    if run.sources.has_design:
        deliver(run)


_STEPS = {
    "designing": _work,
    "awaiting_approval": _await_approval,
    "working": _work,
    "deciding": _decide,
    "narrowing": _narrow,
}
