import pytest
from opentopos.engine.orchestrator.triangle_budget import budget_in


@pytest.mark.parametrize(
    ("prompt", "budget"),
    [
        ("a crate, under 2,500 triangles", 2500),
        ("A 1.5k-Tri barrel", 1500),
        ("a 1950s radio, 800 polys", 800),
        ("a sign with 20 triangles", None),
        ("a 300 tricycle", None),
    ],
)
def test_a_budget_is_read_from_a_prompt(prompt, budget):
    assert budget_in(prompt) == budget
