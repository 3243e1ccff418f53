"""Every shipped example replays to a pass, and what it exports works unedited in other people's programs."""

import pytest
from opentopos.engine.backends.replay import list_examples
from opentopos.engine.orchestrator import tool_tasks
from opentopos.engine.workflows.make import demo
from opentopos.tests.support.command import opentopos
from opentopos.tests.support.simulators import (
    ENGINES,
    drifting,
    gltf_errors,
    moved_copy,
    travel_covered,
    urdf_errors,
    usd_errors,
)

EXAMPLES = {example.name: example for example in list_examples()}


@pytest.mark.slow
@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_replays_to_a_pass_and_moves_in_simulators(runs, monkeypatch, tmp_path, name):
    monkeypatch.setattr(tool_tasks, "render_motion", lambda *_: None)
    report = demo(name, runs.root, {}, runs.host()).report
    assert (report["passed"], report["narrowed"]) == (True, {}), report["message"]
    assert report["model_calls"] == len(list((EXAMPLES[name].folder / "answers").iterdir()))

    folder = moved_copy(runs.root / "artifacts", tmp_path / "moved elsewhere")
    runs.root.rename(tmp_path / "out of the way")
    assert drifting(folder, "mujoco-mjcf") == {}
    for engine in ENGINES:
        shares = travel_covered(folder, engine)
        assert {joint: share for joint, share in shares.items() if share < 0.95} == {}, engine
    assert usd_errors(folder) + urdf_errors(folder) + gltf_errors(folder) == []


@pytest.mark.slow
def test_the_demo_needs_no_key_and_says_that_it_is_a_replay(tmp_path):
    assert [line.split()[0] for line in opentopos("demo", "--list").stdout.splitlines()] == list(EXAMPLES)
    done = opentopos("demo", cwd=tmp_path)
    assert done.returncode == 0 and "This is a replay" in done.stdout
    assert (tmp_path / "outputs" / next(iter(EXAMPLES)) / "artifacts" / "view_007.png").is_file()
    assert opentopos("demo", "no-such-example", cwd=tmp_path).returncode == 2
