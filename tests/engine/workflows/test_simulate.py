import sys

import pytest
from opentopos.engine.asset.assembly import Assembly
from opentopos.engine.substrate.errors import InputError
from opentopos.engine.workflows import simulate as workflow
from opentopos.engine.workflows.simulate import simulate
from opentopos.tests.support.machines import chest, crane, cupboard, small_hinge
from opentopos.tests.support.mechanisms import X, assemble, box, cabinet, joint, pedal_lid, with_joint
from PIL import Image


@pytest.fixture
def unfilmed(workspace, monkeypatch):
    monkeypatch.setattr(workflow, "_animation", lambda *_: None)
    return lambda assembly: simulate(None, workspace, assembly)


@pytest.mark.blender
def test_a_linkage_stands_works_and_is_filmed(blender, workspace, monkeypatch):
    pytest.importorskip("mujoco")
    monkeypatch.setattr(workflow, "ANIMATION_SIZE", 96)
    monkeypatch.setattr(workflow, "MAX_FRAMES", 4)
    result = simulate(blender, workspace, pedal_lid())
    assert result.passed
    assert result.lines[0].startswith("Stands on the floor")
    assert result.lines[1].startswith("pedal_press: 0 to 9°, 100% of its range; loops stay closed to 0.")
    with Image.open(result.animation) as animation:
        assert animation.n_frames == 4


@pytest.mark.parametrize(("build", "joints"), [(cabinet, 3), (cupboard, 2), (small_hinge, 1), (crane, 2)])
def test_sound_assets_of_any_size_pass(unfilmed, build, joints):
    result = unfilmed(build())
    assert result.passed, result.lines
    assert sum("100% of its range" in line for line in result.lines) == joints


def test_a_jam_fails_and_names_what_meets(unfilmed):
    result = unfilmed(chest(1, stop=box((-0.03, -0.1, 0.1), (0.03, -0.08, 0.175))))
    assert not result.passed
    assert result.lines[1].startswith("slide_0: 0 to 242 mm, 86% of its range. Jammed: ")
    assert set(result.lines[1].removesuffix(".").split()[-3:]) == {"Stop", "meets", "Drawer_0"}


def test_an_asset_that_falls_over_fails(unfilmed):
    gallows = box((0, 0, 0), (0.05, 0.05, 0.5)) + box((0, 0, 0.45), (0.5, 0.05, 0.5))
    result = unfilmed(assemble("gallows", {"Post": gallows}, []))
    assert not result.passed
    assert result.lines[0].startswith("Falls over")


def test_a_joint_that_tips_the_asset_over_is_driven_with_the_base_held(unfilmed):
    shapes = {"Foot": box((0, 0, 0), (0.1, 0.1, 0.3)), "Boom": box((-0.2, 0, 0.3), (0.3, 0.1, 0.4))}
    result = unfilmed(assemble("boom", shapes, [joint("out", "Foot", "Boom", "prismatic", (0, 0, 0.3), X, (0, 0.2))]))
    assert result.passed
    assert "with the base held; standing free, it tips over" in result.lines[1]


def test_without_mujoco_it_says_what_to_install(unfilmed, monkeypatch):
    monkeypatch.setitem(sys.modules, "mujoco", None)
    monkeypatch.delitem(sys.modules, "opentopos.engine.tools.physics.bench", raising=False)
    with pytest.raises(InputError, match=r"opentopos\[simulate\]"):
        unfilmed(cabinet())


def test_unbuilt_parts_are_named(unfilmed):
    with pytest.raises(InputError, match=r"Carcass.*not built"):
        unfilmed(Assembly.of(cupboard().design))


def test_each_stated_kind_is_proved(unfilmed):
    for kind, words in workflow.PROVED.items():
        result = unfilmed(
            with_joint(
                pedal_lid() if kind != "free" else chest(1),
                "pedal_press" if kind != "free" else "slide",
                dynamics={"kind": kind},
            )
        )
        assert result.passed and result.lines[1].endswith(words), result.lines


@pytest.mark.parametrize(
    ("build", "name", "dynamics"),
    [
        (pedal_lid, "pedal_press", {"kind": "holds", "friction": 0}),
        (cabinet, "drawer_slide", {"kind": "spring", "friction": 50}),
        (cabinet, "drawer_slide", {"kind": "free", "friction": 50}),
        (cabinet, "drawer_slide", {"kind": "latch", "friction": 0}),
    ],
)
def test_numbers_that_belie_the_kind_fail(unfilmed, build, name, dynamics):
    result = unfilmed(with_joint(build(), name, dynamics=dynamics))
    assert not result.passed and f"It is not `{dynamics['kind']}`" in result.lines[1]


def test_a_heavy_joint_comes_to_a_stop_before_it_is_let_go(unfilmed):
    result = unfilmed(with_joint(crane(), "slew", dynamics={"kind": "holds"}))
    assert result.passed, result.lines


def test_a_joint_that_drifts_fails(unfilmed):
    result = unfilmed(with_joint(small_hinge(), "swing", limit=(-1, 1), dynamics={"kind": "free"}))
    assert not result.passed and result.lines[-1].startswith("swing drifts from rest to -")
