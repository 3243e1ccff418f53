"""The fix loop: run the plan, measure, order fixes, and go round until a stop rule says otherwise."""

from ..substrate.errors import Stopped
from ..substrate.files import digest
from .agents.judges import assembly_verdict
from .delivery import best_restorable, deliver, deliver_best_so_far
from .executor import execute_plan
from .expansion import load_plan
from .inspection import Inspection
from .locks import locked_stop, unlock
from .narrowing import narrow_limits, widen_limits
from .orders import route
from .run import Run
from .sources import DESIGN
from .state import Iteration, Orders, Outcome
from .status_board import StatusBoard
from .stopping import has_passed, reason_to_give_up

# Failures that no agent could mend.
_NO_FIX_FOR = ("design", "joints", "texture", "build", "checks", "views", "limits", "judge")


def is_judged(run: Run) -> bool:
    return any(task.action == "judge" for task in load_plan(run.workspace).tasks)


def run_to_the_end(run: Run, board: StatusBoard) -> None:
    """Leaves the outcome in the run's state and its artifacts in the workspace, or raises Stopped."""
    while True:
        _take_up(run)
        run.delivering = False
        try:
            while run.state.outcome is None:
                _round(run, board)
        except Stopped as stop:
            if stop.reason == "budget":
                deliver_best_so_far(run, board)
            raise
        narrow_limits(run)
        outcome, delivered = run.state.outcome, run.sources.snapshot()
        deliver(run, board)
        run.sources.notice_edits()
        # What the person changed during the delivery is neither judged nor exported yet. Accepting changes nothing.
        unchanged = run.sources.snapshot() == delivered and run.sources.has_shapes_of(outcome.iteration.snapshot)
        unchanged &= all(run.state.part(part.name).rejection is None for part in run.sources.design().parts)
        if outcome.iteration.epoch == run.state.epoch or (unchanged and outcome.limits_settled):
            return


def _take_up(run: Run) -> None:
    state = run.state
    if state.parked is not None:
        if (
            state.iterations[-1:]
            and state.iterations[-1].epoch == state.epoch
            and run.sources.can_restore(state.parked)
        ):
            run.sources.restore(state.parked)
            with run.store.changing():
                state.parked = None
        else:
            with run.store.changing():
                state.begin_series(Orders())
    if outcome := state.outcome:
        used = state.fix_rounds
        is_outdated = outcome.iteration.epoch != state.epoch or outcome.terms != _terms(run)
        # A part that never got an answer, as when the service refused it, is asked for again.
        is_outdated |= not all(run.sources.has_shape(part.name) for part in run.sources.design().parts)
        if is_outdated or (outcome.stop_reason == "max_iterations" and used < run.options.max_fix_rounds):
            with run.store.changing():
                state.begin_series(Orders())
                state.fix_rounds = 0 if is_outdated else used
    if state.narrowings and not (state.outcome or state.iterations or state.round_ran) and run.sources.has_design:
        widen_limits(run)


def _terms(run: Run) -> str:
    plan = load_plan(run.workspace)
    return digest(plan.expanded_from or digest(plan.model_dump()), run.rubric("assembly").model_dump())


def _round(run: Run, board: StatusBoard) -> None:
    if not run.state.round_ran:
        failures = run.failures = execute_plan(run, board, load_plan(run.workspace))
        with run.store.changing() as state:
            fatal = next((action for action in _NO_FIX_FOR if action in failures), None)
            if fatal:
                # A resume tries again, in a fresh conversation.
                state.next_round(state.orders if fatal == "design" else Orders())
            state.round_ran = not fatal
        if fatal:
            raise Stopped("failed", failures[fatal])
    _decide(run, board)


def _decide(run: Run, board: StatusBoard) -> None:
    run.sources.notice_edits()
    epoch = run.state.epoch
    inspection = run.inspector.inspect()
    # No decision of the person's may come between the measurement and a rollback.
    with run.store.lock:
        run.sources.notice_edits()
        in_the_way = _choose_course(run, inspection) if epoch == run.state.epoch else []
    if in_the_way:
        _ask_to_unlock(run, board, in_the_way)


def _choose_course(run: Run, inspection: Inspection) -> list[str]:
    """Order another round, or settle the outcome. Returns what is locked, if nothing else could mend the asset."""
    state, plan = run.state, load_plan(run.workspace)
    iteration, judged = _iteration(run, inspection), is_judged(run)
    rejected = any(task.action == "part" and state.part(str(task.part)).rejection is not None for task in plan.tasks)
    if rejected or (judged and iteration.verdict is None and not iteration.missing_parts):
        # The person changed something after the tasks concerned had run, or else the plan never gets to them.
        with run.store.changing():
            state.next_round(Orders())
        if run.repeated_for == state.epoch:
            raise Stopped("failed", " ".join(["The plan does not get as far as a verdict.", *run.failures.values()]))
        run.repeated_for = state.epoch
        return []

    passed, iterations = has_passed(iteration, judged), [*state.iterations, iteration]
    routing = route(run, iteration, passed)
    reason = reason_to_give_up(iterations, run.options.max_fix_rounds)
    if routing.orders and not reason:
        with run.store.changing():
            for name in routing.judged:
                state.part(name).judge_fixes += 1
            routing.orders.design = iteration.snapshot[DESIGN]
            state.next_round(routing.orders)
            state.iterations = iterations
            state.fix_rounds += 1
    elif routing.locked and not routing.orders and not passed and run.options.max_fix_rounds:
        if reason:
            # Or a part would be unlocked, and no round be left to mend it.
            with run.store.changing():
                state.begin_series(Orders())
        return routing.locked
    else:
        best = best_restorable(run, iterations) or iteration
        with run.store.changing():
            state.iterations = iterations
            stop_reason = "passed" if has_passed(best, judged) else reason or "saturation"
            state.outcome = Outcome(stop_reason=stop_reason, iteration=best, terms=_terms(run))
            state.restoring = best.snapshot
        run.sources.restore(best.snapshot)
    return []


def _ask_to_unlock(run: Run, board: StatusBoard, names: list[str]) -> None:
    parts = [
        part.name for part in run.sources.design().parts if part.name in names and run.state.part(part.name).locked
    ]
    if not (run.options.unlock and parts):
        deliver(run, board)
        raise locked_stop(run, names, "Only what you locked could mend this asset.")
    for part in parts:
        unlock(run, part)


def _iteration(run: Run, inspection: Inspection) -> Iteration:
    return Iteration(
        number=run.state.round,
        epoch=run.state.epoch,
        fix_rounds=run.state.fix_rounds,
        snapshot=run.sources.snapshot(),
        missing_parts=inspection.missing_parts,
        findings=list(inspection.findings),
        verdict=assembly_verdict(run, inspection.assembly),
    )
