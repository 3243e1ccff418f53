"""Every shipped example replays to a pass, and what it exports works unedited in other people's programs."""

import numpy as np
import pytest
from opentopos.engine.backends.replay import list_examples
from opentopos.engine.orchestrator import tool_tasks
from opentopos.engine.workflows.make import demo
from opentopos.tests.support.command import opentopos
from opentopos.tests.support.manipulation import (
    described,
    joint_of,
    let_go,
    obstructed_shares,
    opened_by_gripper,
    pulled,
    pushed_distance,
    site_on,
)
from opentopos.tests.support.simulators import (
    ENGINES,
    drifting,
    drive,
    dropped_cube,
    gltf_errors,
    moved_copy,
    rig,
    travel_covered,
    urdf_errors,
    usd_errors,
)

EXAMPLES = {example.name: example for example in list_examples()}
INEXACT_MIMICS = {"umbrella": 2, "microphone-boom": 0}  # ribs and stretchers; parallelograms
# In kg: typical of such products.
REAL_MASSES = {
    **{"bedside-cabinet": 16, "microwave": 12, "pedal-bin": 2.5, "desk-fan": 4, "office-chair": 15},
    **{"washing-machine": 70, "tricycle": 6, "excavator": 2700},
}


def use_cabinet(folder):
    slide = joint_of(folder, "drawer")
    assert opened_by_gripper(folder, slide) > 0.9
    cavity, out = site_on(folder, slide, "cavity"), max(slide["limit"], key=abs)
    low, high = np.array(cavity["bounds"])
    above = (low + high) / 2 + (out + 0.2 * np.ptp([low, high], axis=0) @ np.abs(slide["axis"])) * np.array(
        slide["axis"]
    )
    _, shut_in = dropped_cube(folder, "mujoco-mjcf", {slide["name"]: out}, above)
    assert (low < shut_in).all() and (shut_in < high).all() and shut_in[2] == pytest.approx(low[2] + 0.01, abs=0.004)


def use_microwave(folder):
    assert opened_by_gripper(folder, joint_of(folder, "door")) > 0.9


def use_chair(folder):
    assert min(pushed_distance(folder, 15 * np.array(way)) for way in ((1, 0, 0), (0, 1, 0), (0, -1, 0))) > 0.5


def use_bin(folder):
    pedal, lid = joint_of(folder, "pedal"), joint_of(folder, "lid")
    pressed, released = let_go(folder, pedal["name"], max(pedal["limit"], key=abs), lid["name"])
    assert abs(pressed) > 1 and abs(released) < 0.02


def use_vise(folder):
    jaw = next(
        name for name, joint in described(folder)["joints"].items() if "mimic" in joint and joint["type"] == "prismatic"
    )
    assert abs(pulled(folder, jaw, 50)) < 0.001


def use_toaster(folder):
    carriage, lever = joint_of(folder, "carriage"), joint_of(folder, "lever")
    down, aside = carriage["limit"][1], lever["limit"][1]
    assert let_go(folder, carriage["name"], down) == pytest.approx((down, 0), abs=0.003)
    with rig(folder, "mujoco-mjcf") as simulator:
        for name in (carriage["name"], lever["name"]):
            targets = {carriage["name"]: down, lever["name"]: aside * (name == lever["name"])}
            drive(simulator, targets, name)
        simulator.wait(4)
        assert simulator.value(carriage["name"]) > 0.9 * down


def use_crate(folder):
    assert abs(pulled(folder, joint_of(folder, "lid")["name"], 15)) < 0.05


def use_jack(folder):
    crank = joint_of(folder, "crank")
    cranked, left = let_go(folder, crank["name"], crank["limit"][1] / 2)
    assert cranked > 10 and left == pytest.approx(cranked, abs=0.1)


USES = {
    "toaster": use_toaster,
    "crate": use_crate,
    "scissor-jack": use_jack,
    "bedside-cabinet": use_cabinet,
    "closed-chest": use_cabinet,
    "microwave": use_microwave,
    "office-chair": use_chair,
    "pedal-bin": use_bin,
    "bench-vise": use_vise,
}


@pytest.mark.slow
@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_replays_to_a_pass_and_moves_in_simulators(runs, monkeypatch, tmp_path, name):
    monkeypatch.setattr(tool_tasks, "render_motion", lambda *_: None)
    report = demo(name, runs.root, {}, runs.host()).report
    assert (report["passed"], report["narrowed"]) == (True, {}), report["message"]
    if name in INEXACT_MIMICS:
        assert [one["code"] for one in report["findings"]].count("urdf_mimic") == INEXACT_MIMICS[name]
    assert report["model_calls"] == len(list((EXAMPLES[name].folder / "answers").iterdir()))

    folder = moved_copy(runs.root / "artifacts", tmp_path / "moved elsewhere")
    runs.root.rename(tmp_path / "out of the way")
    assert drifting(folder, "mujoco-mjcf") == {}
    assert drifting(folder, "mujoco-scene") == {}
    assert {joint: share for joint, share in obstructed_shares(folder).items() if share > 0.8} == {}
    for engine in ENGINES:
        shares = travel_covered(folder, engine)
        assert {joint: share for joint, share in shares.items() if share < 0.95} == {}, engine
    assert usd_errors(folder) + urdf_errors(folder) + gltf_errors(folder) == []

    if name in REAL_MASSES:
        assert 1 / 1.5 < report["mass_kg"] / REAL_MASSES[name] < 1.5
    if name in USES:
        USES[name](folder)


@pytest.mark.slow
def test_the_demo_needs_no_key_and_says_that_it_is_a_replay(tmp_path):
    assert [line.split()[0] for line in opentopos("demo", "--list").stdout.splitlines()] == list(EXAMPLES)
    done = opentopos("demo", cwd=tmp_path)
    assert done.returncode == 0 and "This is a replay" in done.stdout
    assert (tmp_path / "outputs" / "bedside-cabinet" / "artifacts" / "view_007.png").is_file()
    assert opentopos("demo", "no-such-example", cwd=tmp_path).returncode == 2
