import pytest
from opentopos.engine.asset.finding import Finding
from opentopos.engine.critic.rubric import Verdict
from opentopos.engine.orchestrator.state import Iteration
from opentopos.engine.orchestrator.stopping import best_iteration, has_passed, reason_to_give_up


def history(*rounds):
    """Each round is (missing parts, errors, score)."""
    return [
        Iteration(
            number=number,
            fix_rounds=number,
            snapshot={},
            missing_parts=missing,
            findings=[Finding(code="overlap", severity="error", message="")] * errors,
            verdict=Verdict(score=score, passed=score >= 0.65, criteria=()),
        )
        for number, (missing, errors, score) in enumerate(rounds)
    ]


@pytest.mark.parametrize(
    ("rounds", "reason"),
    [
        ([(0, 2, 0.5)], None),
        ([(0, 2, 0.5), (0, 1, 0.5)], None),
        ([(0, 2, 0.5), (0, 2, 0.52)], None),
        ([(0, 2, 0.5), (0, 2, 0.519)], "saturation"),
        ([(0, 2, 0.5), (0, 3, 0.5)], None),
        ([(0, 2, 0.5), (0, 3, 0.5), (0, 3, 0.4)], "regression"),
        ([(0, 2, 0.5), (0, 3, 0.5), (0, 1, 0.5)], None),
        ([(1, 1, 0.0), (0, 4, 0.0)], None),
        ([(0, 5, 0.5), (0, 4, 0.5), (0, 3, 0.5), (0, 2, 0.5)], "max_iterations"),
    ],
)
def test_stop_rules(rounds, reason):
    assert reason_to_give_up(history(*rounds), 3) == reason


def test_the_best_has_fewest_missing_parts_then_fewest_errors_then_the_highest_score():
    assert best_iteration(history((1, 1, 0.9), (0, 3, 0.9), (0, 2, 0.6), (0, 2, 0.5))).number == 2


def test_a_measurement_overrules_the_judge():
    assert [has_passed(iteration, True) for iteration in history((0, 1, 1.0), (0, 0, 0.7))] == [False, True]
