"""Families in whole runs, and changing their parameters afterwards."""

import gc
import json
import time

import numpy as np
import pytest
import yaml
from opentopos.engine.asset.patch import patch_design
from opentopos.engine.collision.shapes import Shape
from opentopos.engine.geometry.mesh import Mesh
from opentopos.engine.orchestrator.ranges import fit_ranges
from opentopos.engine.substrate.errors import InputError
from opentopos.engine.substrate.workspace import Workspace
from opentopos.engine.tools.modelling.part_builds import PartError, build_part, build_with_values
from opentopos.engine.workflows.build import build
from opentopos.engine.workflows.host import Host
from opentopos.tests.support.family_fixtures import BOX_SCRIPT, parametric_chest, stored_design, write_chest
from opentopos.tests.support.scripted_model import ScriptedModel, fenced, verdict

pytestmark = pytest.mark.blender


def script(name):
    return BOX_SCRIPT.format(name=name.lower())


def modeller(design=None, **answers):
    design = design or parametric_chest()
    scripts = {f"part:{part['name']}": [fenced(script(part["name"]))] for part in design["parts"]}
    return ScriptedModel(design, scripts | {kind.replace("_", ":"): said for kind, said in answers.items()})


@pytest.fixture
def ran(blender, monkeypatch):
    names, run_script = [], blender.run_script
    monkeypatch.setattr(blender, "run_script", lambda name, *more: names.append(name) or run_script(name, *more))
    return names


def set_values(root, blender, **values):
    return build(root, {}, Host(blender=blender), render=False, formats=["glb"], values=values)


def test_a_mesh_is_kept_for_as_long_as_what_its_script_read_stays(blender, workspace, ran):
    source = script("Part").replace("low, high = p.box", "low, high = (0, 0, 0), (p.a if p.wide else p['b'], 1, 1)")

    def width(**values):
        mesh, reads = build_with_values(blender, workspace, "Part", source, 1, {"a": 2, "b": 3} | values)
        return mesh.bounds[1, 0], reads, len(ran)

    assert width(wide=True) == width(wide=True, b=5) == (2, ["a", "wide"], 1)
    assert width(wide=False) == width(wide=False, a=5) == (3, ["b", "wide"], 2)
    assert width(wide=True, a=5) == (5, ["a", "wide"], 3)
    with pytest.raises(PartError, match=r"p has no wide. Did you mean p.wider\?"):
        width(wider=True)


def test_an_argument_with_a_default_keeps_it(blender, workspace):
    source = script("Part").replace("(p)", "(high=(1, 2, 3))").replace("high = p.box", "_ = (0, 0, 0), 0")
    assert build_part(blender, workspace, "Part", source).bounds[1].tolist() == [1, 2, 3]


def test_set_keeps_the_change_and_rebuilds_only_what_reads_it(tmp_path, blender, ran):
    root = write_chest(tmp_path)
    assert set_values(root, blender).passed and sorted(ran) == ["Block", "Body", "Lid"]
    ran.clear()
    assert set_values(root, blender, width="0.9", blocks="3").passed and sorted(ran) == ["Body", "Lid"]
    assert set_values(root, blender, finish="steel", knob="on").passed and ran[2:] == ["Knob"]
    kept = {name: entry["value"] for name, entry in stored_design(root)["parameters"].items()}
    assert kept == {"width": 0.9, "blocks": 3, "knob": True, "finish": "steel"}
    assert b"Block_2" in (root / "artifacts" / "object.glb").read_bytes()
    for values, message in (({"width": 1}, "outside the range"), ({"width": 0.3}, "constraint")):
        with pytest.raises(InputError, match=message):
            set_values(root, blender, **values)
    assert stored_design(root)["parameters"]["width"]["value"] == 0.9
    assert json.loads((root / "run_report.json").read_bytes())["passed"]


def test_a_setting_leaves_nothing_large_to_the_garbage_collector(tmp_path, blender):
    """It counts objects and not their bytes, so sliders and variants would hold gigabytes before it ran."""
    design = patch_design(parametric_chest(), {"materials": {"body": {"prompt": "worn, rusty painted steel"}}})
    root = write_chest(tmp_path / "chest", design)
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        assert set_values(root, blender, width=0.5).passed
        gc.collect()
        left = [*gc.garbage, *gc.get_referents(*gc.garbage)]
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
    assert not [one for one in left if isinstance(one, Shape)]
    assert sum(one.nbytes for one in left if isinstance(one, np.ndarray)) < 100_000


def test_the_users_joints_and_meshes_outlast_a_change(tmp_path, blender):
    design = patch_design(parametric_chest(), {"parts": {"Lid": {"when": "blocks > 1"}}})
    root, joints_file = write_chest(tmp_path, design), tmp_path / "src" / "joints.yaml"
    set_values(root, blender)
    joints_file.write_text(joints_file.read_text().replace("1.5]", "0.7]"))
    set_values(root, blender, blocks=1)
    set_values(root, blender, blocks=2, width=0.6)
    (hinge,) = (joint for joint in yaml.safe_load(joints_file.read_text())["joints"] if joint["name"] == "hinge")
    assert (hinge["limit"], hinge["origin_xyz"][0]) == ([0, 0.7], 0.3)

    box = {"box": [[-0.3, -0.15, 0.301], [0.3, 0.15, 0.35]]}
    build_with_values(blender, Workspace(root), "Lid", script("Lid"), 1, box)[0].save(root / "src/parts/Lid.npz")
    notes = set_values(root, blender, width=0.7).report["notes"]
    assert "Lid keeps the shape that you gave it, so it doesn't follow width." in notes
    assert Mesh.load(root / "src/parts/Lid.npz").bounds[1, 0] == pytest.approx(0.3)


def test_a_new_colour_is_for_the_option_in_use(tmp_path, blender):
    tint = {"by": "knob", "cases": {"true": [0, 0, 0, 1], "false": [1, 1, 1, "width"]}}
    root = write_chest(tmp_path, patch_design(parametric_chest(), {"parts": {"Block": {"color_rgba": tint}}}))
    for name in ("body", "Block"):
        build(
            root, {}, Host(blender=blender), render=False, formats=[], material={"material": name, "color": [1, 0, 0]}
        )
    design = stored_design(root)
    assert [case.get("color_rgba") for case in design["materials"]["body"]["cases"].values()] == [[1, 0, 0, 1], None]
    assert design["parts"][2]["color_rgba"]["cases"] == {"true": [0, 0, 0, 1], "false": [1, 0, 0, 0.4]}


@pytest.mark.slow
def test_a_family_is_made_whole_and_an_edit_moves_a_parameter(runs):
    design = parametric_chest()
    design["parts"][0]["geometry_strategy"] = "With as many feet as `blocks`."
    fixed_width = script("Lid").replace("p.box", "(-0.2, -0.15, 0.301), (0.2, 0.15, 0.321)")
    model = modeller(
        design,
        part_Lid=[fenced(fixed_width), fenced(script("Lid"))],
        part_Body=[fenced(script("Body"))],
        edit=[fenced({"parameters": {"width": {"value": 0.6}}})],
    )
    assert runs.make(model).passed
    assert "p.box" in runs.script("Lid") and "p.box" in runs.script("Knob") and "judge:Knob" not in model.kinds
    assert "width = 0.4 (0.3 to 0.9 m)" in model.said_to("part:Lid") and "origin_xyz: [half," in model.said_to(
        "part:Lid"
    )
    assert "With width = 0.3" in model.said_to("part:Lid", 1) and "misses its box" in model.said_to("part:Lid", 1)
    assert "never reads p.blocks" in model.said_to("part:Body", 1) and model.kinds.count("part:Body") == 2

    runs.decide(action="accept", part="Lid")
    model.asked.clear()
    assert runs.edit(model, "make it 20 cm wider").passed
    assert model.kinds == ["edit", "judge"] and "Lid: 1 of 600 x 300" in model.said_to("judge")
    assert stored_design(runs.root)["parameters"]["width"] == design["parameters"]["width"] | {
        "value": 0.6,
        "default": 0.4,
    }


@pytest.mark.slow
def test_a_range_that_fails_is_narrowed_and_the_asset_stands(runs, monkeypatch):
    monkeypatch.setattr("opentopos.engine.workflows.make.FAMILY_SECONDS", 1000)
    drifting = {"Block": {"box": [[-0.02, -0.2, 0.1], [0.02, "-0.15 - max(0, width - 0.7) / 10", 0.14]]}}
    design = patch_design(parametric_chest(), {"parts": drifting})
    model = modeller(design, part_Knob=["I can't."])
    result = runs.make(model)
    assert result.passed and result.report["verdict"] and "artifacts/object.glb" in result.report["files"]
    assert model.kinds.count("design") == 2 and "With width = 0.9" in model.said_to("design", 1)
    parameters = stored_design(runs.root)["parameters"]
    assert 0.64 < parameters["width"]["range"][1] <= 0.71 and parameters["knob"]["options"] == [False]
    assert parameters["blocks"] == design["parameters"]["blocks"]
    assert any(note.startswith("width was narrowed from 0.3 to 0.9 m to 0.3 to") for note in result.report["notes"])

    again = build(runs.root, {}, runs.host(), render=False).report
    assert (again["stop_reason"], again["verdict"], again["notes"]) == (
        "passed",
        *map(result.report.get, ("verdict", "notes")),
    )


@pytest.mark.slow
def test_a_cancel_during_the_check_of_the_family_leaves_the_asset_passed(runs, monkeypatch):
    def listen(event):
        if "Checking its family" in event.get("message", ""):
            assert json.loads((runs.root / "run_report.json").read_bytes())["passed"]
            host.cancel.set()

    def once_the_run_knows(run, seconds):
        assert run.cancel.wait(60)
        fit_ranges(run, seconds)

    monkeypatch.setattr("opentopos.engine.workflows.make.fit_ranges", once_the_run_knows)
    host = runs.host(listener=listen)
    result = runs.make(modeller(), host)
    assert result.exit_status == 0 and "cut short after no settings" in result.report["notes"][0]


@pytest.mark.slow
def test_the_family_is_measured_while_the_judge_thinks(runs, ran):
    def judge(body):
        deadline = time.monotonic() + 60
        while len(ran) == built.setdefault("when asked", len(ran)) and time.monotonic() < deadline:
            time.sleep(0.05)
        built["when answered"] = len(ran)
        return verdict(0.9)

    built = {}
    assert runs.make(modeller(judge=judge)).passed
    assert built["when answered"] > built["when asked"]
