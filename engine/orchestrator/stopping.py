"""When the fix rounds end, and which iteration is delivered."""

from collections.abc import Sequence
from itertools import pairwise

from .state import Iteration

SATURATION_GAIN = 0.02
REGRESSION_LOSS = 0.10
_ROUNDING = 1e-9


def has_passed(iteration: Iteration, judged: bool) -> bool:
    """`judged` is False for a plan without a judge, which the measurements alone decide."""
    return not iteration.errors and (iteration.verdict.passed if iteration.verdict else not judged)


def _regressed(before: Iteration, after: Iteration) -> bool:
    if after.missing_parts != before.missing_parts:
        return after.missing_parts > before.missing_parts
    return after.faults > before.faults or before.score - after.score >= REGRESSION_LOSS - _ROUNDING


def _saturated(before: Iteration, after: Iteration) -> bool:
    return (
        after.missing_parts >= before.missing_parts
        and after.faults >= before.faults
        and after.score - before.score < SATURATION_GAIN - _ROUNDING
    )


def reason_to_give_up(iterations: Sequence[Iteration], max_fix_rounds: int) -> str | None:
    # A round that only measured the user's change says nothing of the agents' progress.
    steps = [(before, after) for before, after in pairwise(iterations) if after.fix_rounds > before.fix_rounds]
    if len(steps) >= 2 and all(_regressed(*step) for step in steps[-2:]):
        return "regression"
    if iterations[-1].fix_rounds >= max_fix_rounds:
        return "max_iterations"
    # A first regression gets another round, or a second could never happen.
    if steps and steps[-1][1] is iterations[-1] and _saturated(*steps[-1]) and not _regressed(*steps[-1]):
        return "saturation"
    return None


def best_iteration(iterations: Sequence[Iteration]) -> Iteration:
    """The later wins a tie."""

    def rank(iteration: Iteration) -> tuple[int, int, bool, int, float, int]:
        passed = bool(iteration.verdict and iteration.verdict.passed)
        return -iteration.missing_parts, -iteration.errors, passed, -iteration.faults, iteration.score, iteration.number

    return max(iterations, key=rank)
