"""Narrowing limits to their free ranges, and remembering that they were designed wider."""

from ..motion.limits import fit_limits
from .run import Run
from .state import Narrowing

MIN_TRAVEL_KEPT = 0.7


def fit_for_person(run: Run) -> dict[str, float]:
    """Narrows and locks each colliding joint. Returns the share of its travel that each keeps."""
    inspection = run.inspector.inspect()
    fitted, shares = fit_limits(inspection.assembly, inspection.findings)
    with run.store.changing() as state:
        run.sources.write_joints(run.sources.latest_joints().changed(fitted, by_person=True))
        state.epoch += bool(shares)
    return shares


def narrow_limits(run: Run) -> None:
    """The last resort for a collision that outlasted the fix rounds."""
    outcome = run.state.outcome
    if not outcome or outcome.limits_settled:
        return
    with run.store.lock:
        if outcome.iteration.epoch != run.state.epoch:
            return
        # From the iteration's own files, in case a crash came between narrowing and noting it.
        run.sources.restore(outcome.iteration.snapshot)
    if outcome.iteration.errors:
        inspection = run.inspector.inspect()
        fitted, shares = fit_limits(inspection.assembly, inspection.findings)
        with run.store.lock:
            wide = run.sources.latest_joints()
            narrow = wide.changed(fitted, by_person=False)
            with run.store.changing() as state:
                state.narrowings += [
                    Narrowing(before=before, after=after, share=shares.get(after.name))
                    for before, after in zip(wide.joints, narrow.joints, strict=True)
                    if before != after
                ]
            run.sources.write_joints(narrow)
    with run.store.changing():
        outcome.limits_settled = True


def _standing(run: Run) -> list[Narrowing]:
    joints = run.sources.joints().current
    return [one for one in run.state.narrowings if joints.get(one.after.child) == one.after]


def narrowed_shares(run: Run) -> dict[str, float]:
    return {one.after.name: one.share for one in _standing(run) if one.share is not None}


def widen_limits(run: Run) -> None:
    """For a fresh attempt, which must be measured on the travel that was designed."""
    with run.store.lock:
        if standing := _standing(run):
            designed = [one.before for one in standing]
            run.sources.write_joints(run.sources.latest_joints().changed(designed, by_person=False))
