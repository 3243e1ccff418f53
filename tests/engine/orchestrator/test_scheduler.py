import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from opentopos.engine.orchestrator.plan import Plan
from opentopos.engine.orchestrator.planning import make_task
from opentopos.engine.orchestrator.scheduler import Scheduler
from opentopos.engine.substrate.errors import InputError, Stopped, TaskError


def run(tasks, execute, workers=4, cancel=None):
    scheduler = Scheduler(execute, lambda *_: None, workers, cancel or threading.Event())
    return {name: result.status for name, result in scheduler.run(Plan(tasks=tasks)).items()}


@st.composite
def dags(draw):
    count = draw(st.integers(1, 12))
    needs = {f"t{i}": [f"t{j}" for j in range(i) if draw(st.booleans())] for i in range(count)}
    return needs, draw(st.sets(st.sampled_from(sorted(needs)), max_size=2))


@given(dags(), st.randoms(use_true_random=False))
def test_tasks_run_after_their_needs_and_a_failure_skips_exactly_its_dependants(dag, random):
    needs, failing = dag
    ran = []

    def execute(task):
        assert set(task.needs) <= set(ran)
        ran.append(task.id)
        if task.id in failing:
            raise TaskError("no")
        return "yes"

    expected = {}
    for name in needs:
        blocked = any(expected[need] != "done" for need in needs[name])
        expected[name] = "skipped" if blocked else "failed" if name in failing else "done"
    tasks = [make_task(name, "design", *needs[name]) for name in needs]
    random.shuffle(tasks)
    assert run(tasks, execute) == expected
    assert sorted(ran) == sorted(name for name in needs if expected[name] != "skipped")


def test_a_task_starts_without_waiting_for_unrelated_ones():
    released = threading.Event()

    def execute(task):
        if task.id == "slow":
            assert released.wait(30)
        if task.id == "second":
            released.set()
        return ""

    tasks = [make_task("slow", "design"), make_task("first", "design"), make_task("second", "design", "first")]
    assert set(run(tasks, execute, workers=2).values()) == {"done"}


def test_as_many_agents_run_at_once_as_there_are_workers():
    together, busy, most = threading.Barrier(3, timeout=30), [], []

    def execute(task):
        busy.append(task.id)
        together.wait()
        most.append(len(busy))
        together.wait()
        busy.remove(task.id)
        return ""

    run([make_task(f"t{index}", "design") for index in range(9)], execute, workers=3)
    assert max(most) == 3


def test_a_stopped_task_holds_its_dependants_while_the_rest_go_on():
    def execute(task):
        if task.id == "asks":
            raise Stopped("handoff", "later")
        return ""

    tasks = [make_task("asks", "design"), make_task("after", "build", "asks"), make_task("other", "build")]
    assert run(tasks, execute) == {"asks": "waiting", "after": "waiting", "other": "done"}


def test_bad_set_up_ends_the_whole_run():
    cancel = threading.Event()

    def execute(task):
        if task.id == "bad":
            raise InputError("bad key")
        assert cancel.wait(30)
        return ""

    with pytest.raises(InputError):
        run([make_task("other", "design"), make_task("bad", "design")], execute, cancel=cancel)
    assert cancel.is_set()
