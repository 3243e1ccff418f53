"""Whole runs with a scripted model: they test the engine, and say nothing of how well a real model answers."""

from functools import partial

import numpy as np
import pytest
import trimesh
from opentopos.engine.backends import replay
from opentopos.engine.substrate.errors import InputError
from opentopos.engine.substrate.workspace import Workspace
from opentopos.engine.workflows import make as workflows
from opentopos.engine.workflows.new_workspace import Order
from opentopos.tests.support.closed_chest import LEVELS, closed_chest
from opentopos.tests.support.mechanisms import joint
from opentopos.tests.support.runs import light_plan
from opentopos.tests.support.scripted_model import ScriptedModel, fenced, verdict
from opentopos.tests.support.simulators import dropped_cube

pytestmark = [pytest.mark.blender, pytest.mark.slow]
TRAY = """import kit

def build_tray():
    outside = kit.box((-0.268, -0.2, 0.491), (0.268, 0.17, 0.64))
    return kit.finish("Tray", outside - kit.box((-0.258, -0.19, 0.5), (0.258, 0.16, 1)))
"""


def design():
    """Its drawers have no trays yet, and their slides are askew."""
    fronts = [{"name": f"Front{n}", "pieces": [3 + n, 6 + n]} for n in range(3)]
    cavities = [[[-0.27, -0.2, z + 0.01], [0.27, 0.18, z + 0.18]] for z in LEVELS]
    slides = [
        joint(
            f"slide{n}",
            "Body",
            f"Front{n}",
            "prismatic",
            (0, -0.2, 0.5),
            (0.05, -1, 0),
            (0, 0.6),
            dynamics={"kind": "free"},
        )
        for n in range(3)
    ]
    return {
        "robot_name": "chest",
        "mass": 25,
        "parts": [{"name": "Body", "pieces": "rest", "cavities": cavities}, *fronts],
        "joints": slides,
    }


def trays(travel):
    copies = [{"translation": [0, 0, -0.2 * n], "parent": f"Front{n}"} for n in range(3)]
    tray = {"box": [[-0.268, -0.2, 0.491], [0.268, 0.17, 0.64]], "geometry_strategy": "A tray.", "instances": copies}
    limits = {f"slide{n}": {"limit": [0, travel]} for n in range(3)}
    return {
        "parts": {"Tray": tray},
        "joints": {"mount": {"parent": "Front0", "child": "Tray", "type": "fixed"}, **limits},
    }


def test_a_closed_block_becomes_a_chest_whose_drawers_hold_a_cube(runs, tmp_path, monkeypatch):
    (example := tmp_path / "examples" / "chest").mkdir(parents=True)
    (file := example / "chest.glb").write_bytes(closed_chest())
    complaint = verdict(0.4, ("Front0", "Open it further."), rubric="articulation")
    answers = {
        "design": [fenced(design()), fenced(trays(0.2))],
        "part:Tray": [fenced(TRAY)],
        "judge": [complaint, verdict(0.9, rubric="articulation")],
        "build": [fenced({"joints": {"slide0": {"limit": [0, 0.28]}}})],
        "fix:Tray": [fenced(TRAY)],
    }
    plan = light_plan(tmp_path / "plan.json", {"shapes", "usd", "blend", "motion"})
    with runs.serving(model := ScriptedModel(answers=answers)):
        result = workflows.make(Order("", model=file, plan=plan), runs.root, {}, runs.host())
    assert result.passed, result.report["message"]
    assert "detached" in model.said_to("design", 1) and "Open it further" in model.said_to("build")
    assert [kind for kind in model.kinds if ":" in kind and "Tray" not in kind] == []

    folder = runs.root / "artifacts"
    before, after = (trimesh.load(path).to_geometry() for path in (file, folder / "object.glb"))
    points = np.random.default_rng(0).normal(size=(500, 3)) * 5
    depths = [
        mesh.ray.intersects_location(points, (0, 0.35, 0) - points, multiple_hits=False)[0] for mesh in (before, after)
    ]
    assert depths[0] == pytest.approx(depths[1], abs=1e-4)
    _, shut_in = dropped_cube(folder, "mujoco-mjcf", {"slide0": 0.28}, (0, -0.35, 0.7))
    assert shut_in == pytest.approx((0, -0.07, 0.51), abs=0.02)

    replay.record_example(Workspace(runs.root), result.report["prompt"], example)
    monkeypatch.setattr(replay, "EXAMPLES", example.parent)
    again = workflows.demo("chest", tmp_path / "again", {}, runs.host(), review_design=True)
    assert again.report["stop_reason"] == "review" and "5 parts and 3 moving joints" in again.report["message"]


def test_a_handoff_shows_the_numbered_pieces_and_a_bad_file_leaves_nothing(runs, tmp_path):
    (file := tmp_path / "chest.glb").write_bytes(b"glTF")
    start = partial(workflows.make, Order("the top drawer", model=file), runs.root, {"backend": "handoff"}, runs.host())
    with pytest.raises(InputError, match=r"chest\.glb: damaged"):
        start()
    assert not runs.root.exists()
    file.write_bytes(closed_chest())
    assert start().exit_status == 3
    text = (request := runs.root / "handoff" / "01_design.1" / "request.md").read_text(encoding="utf-8")
    assert "the top drawer" in text and len(list(request.parent.glob("image_*"))) == 7
    assert "1: x -0.3..0.3, y -0.2..0.2, z 0.06..0.69; box; colour" in text
