import json

import pytest
from opentopos.engine.orchestrator.planning import default_plan, load_plan, plan_for_parts, save_plan
from opentopos.engine.substrate.errors import InputError


def change(workspace, name, edit):
    plan = json.loads(workspace.path(name).read_bytes())
    edit({task["id"]: task for task in plan["tasks"]})
    workspace.path(name).write_text(json.dumps(plan), encoding="utf-8")


@pytest.fixture
def planned(workspace):
    save_plan(workspace, default_plan())
    return workspace


def test_the_assembly_needs_every_part_but_no_part_judge(planned):
    needs = next(task.needs for task in plan_for_parts(planned, ["A", "B"]).tasks if task.action == "build")
    assert {"03_verify_A", "03_verify_B", "03_review_B"} <= set(needs)
    assert not [need for need in needs if "judge" in need]


def test_an_edit_to_either_plan_file_takes_effect(planned):
    plan_for_parts(planned, ["A", "B"])
    change(planned, "plan.expanded.json", lambda tasks: tasks["03_part_A"].update(goal="only A"))
    assert [task.goal for task in plan_for_parts(planned, ["A", "B"]).tasks if task.action == "part"] == ["only A", ""]
    change(planned, "plan.json", lambda tasks: tasks["03_parts"].update(goal="all"))
    assert [task.goal for task in plan_for_parts(planned, ["A", "B"]).tasks if task.action == "part"] == ["all", "all"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"needs": ["06_judge"]}, "a cycle: .*01_design"),
        ({"needs": ["nothing"]}, r"tasks\[01_design\].needs: no task has the id nothing"),
        ({"action": "desing"}, "'desing' is no agent action"),
        ({"gaol": "x"}, "gaol: unknown field; did you mean 'goal'"),
        ({"id": "../out"}, r"\.id: String should match"),
    ],
)
def test_a_bad_plan_is_refused_by_file_and_field(planned, fields, message):
    change(planned, "plan.json", lambda tasks: tasks["01_design"].update(fields))
    with pytest.raises(InputError, match=f"plan.json: .*{message}"):
        load_plan(planned)
