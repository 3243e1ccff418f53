import csv
import json
import shutil
import xml.etree.ElementTree as ET
from contextlib import nullcontext

import opentopos
import pytest
import trimesh
from opentopos.engine.asset.patch import patch_design
from opentopos.engine.cli.main import main
from opentopos.engine.substrate.errors import InputError
from opentopos.engine.workflows.batch import one_variant, pools, whole_batch
from opentopos.tests.support.batches import read_results
from opentopos.tests.support.family_fixtures import copy_family, parametric_chest, stored_design, write_chest
from opentopos.tests.support.scripted_model import write_workspace

pytestmark = pytest.mark.blender


@pytest.fixture
def variants(tmp_path, blender, monkeypatch):
    """On the tests' own Blender."""
    monkeypatch.setattr(pools, "Blender", lambda _: nullcontext(blender))
    monkeypatch.setattr(blender, "close", lambda: None)

    def make(count, out="out", **more):
        options = {"render": False, "formats": ["glb"]} | more
        return opentopos.variants(tmp_path / "asset", count, out=tmp_path / out, **options)

    return make


def test_variants_are_true_to_their_values_seeded_and_resumed(tmp_path, variants):
    source, out = write_chest(tmp_path / "asset"), tmp_path / "out"
    assert variants(3, seed=5).exit_status == 0
    rows = read_results(out)
    for row in rows:
        values, scene = row["parameters"], trimesh.load(out / row["glb"])
        assert scene.extents[0] == pytest.approx(values["width"], abs=1e-4)
        assert len(scene.graph.nodes_geometry) == 2 + values["blocks"] + values["knob"]
        assert {name: one["value"] for name, one in stored_design(out / row["name"])["parameters"].items()} == values
    with (out / "results.csv").open(encoding="utf-8-sig") as table:
        assert [float(row["parameters.width"]) for row in csv.DictReader(table)] == [
            r["parameters"]["width"] for r in rows
        ]
    assert f"width = {rows[0]['parameters']['width']}" in (out / "index.html").read_text(encoding="utf-8")
    assert [path.name for path in source.iterdir()] == ["src"] and not list(out.glob(".opentopos-*"))

    kept = (out / rows[0]["glb"]).stat().st_mtime_ns
    shutil.rmtree(out / rows[1]["name"])
    again = variants(4, seed=5).results
    assert [one.parameters for one in again[:3]] == [row["parameters"] for row in rows] and again[3].passed
    assert (out / rows[0]["glb"]).stat().st_mtime_ns == kept
    with pytest.raises(InputError, match="not made from this design, seed"):
        variants(4, seed=6)
    assert len(variants(2, seed=5).results) == len(read_results(out)) == 4


def test_a_value_can_be_held_while_the_others_vary(tmp_path, variants):
    before = stored_design(write_chest(tmp_path / "asset"))
    drawn = [one.parameters for one in variants(3, values={"Blocks": "3"}).results]
    assert {one["blocks"] for one in drawn} == {3} and len({one["width"] for one in drawn}) == 3
    assert stored_design(tmp_path / "asset") == before
    with pytest.raises(InputError, match="not made from this design"):
        variants(3, values={"blocks": 1})


@pytest.mark.slow
def test_a_setting_with_an_error_is_replaced_and_counted(tmp_path, variants, monkeypatch):
    adrift = {"Knob": {"box": [[-0.02, -0.02, 0.34], [0.02, 0.02, 0.35]]}}
    unloadable = {"hinge": {"limit": [0, "-1 if blocks == 3 else 1.5"]}}
    write_chest(tmp_path / "asset", patch_design(parametric_chest(), {"parts": adrift, "joints": unloadable}))
    result = variants(3)
    assert result.exit_status == 0 and not any(
        one.parameters["knob"] or one.parameters["blocks"] == 3 for one in result.results
    )
    records = [json.loads((tmp_path / "out" / one.name / "variant.json").read_bytes()) for one in result.results]
    errors = [entry["error"] for record in records for entry in record["replaced"]]
    assert any("Knob" in error for error in errors) and any("must be [lower, upper]" in error for error in errors)
    assert sum(one.replaced for one in result.results) == len(errors) and f"error: {len(errors)}." in result.message

    (tmp_path / "asset/src/parts/Block.py").write_text("raise ValueError('broken')", encoding="utf-8")
    monkeypatch.setattr(one_variant, "MAX_DRAWS", 2)
    result = variants(5, out="none")
    assert result.exit_status == 2 and "2 settings in a row had an error" in result.message
    assert not list((tmp_path / "none").glob("chest-*"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--count", "0"], "from 1 to 100,000"), (["--formats", "obj"], "no format 'obj'"), ([], "has no parameters")],
)
def test_bad_requests_are_refused_before_anything_is_written(tmp_path, capsys, arguments, message):
    source = (write_chest if arguments else write_workspace)(tmp_path / "asset")
    assert main(["variants", str(source), "--out", str(tmp_path / "out"), *arguments]) == 2
    assert message in capsys.readouterr().err and not (tmp_path / "out").exists()


@pytest.mark.slow
def test_linkages_from_worker_processes_load_in_mujoco(tmp_path, monkeypatch):
    mujoco = pytest.importorskip("mujoco")
    monkeypatch.setattr(whole_batch, "JOBS_PER_PROCESS", 1)
    source, out = copy_family("pumpjack", tmp_path / "asset"), tmp_path / "out"
    assert main(["variants", str(source), "--count=2", "--assets=2", f"--out={out}", "--no-render"]) == 0
    rows = read_results(out)
    assert len(rows) == 2 and not any(row["replaced"] for row in rows)
    for row in rows:
        model = mujoco.MjModel.from_xml_path(str(out / row["name"] / "artifacts" / "object.xml"))
        data, values = mujoco.MjData(model), row["parameters"]
        mujoco.mj_forward(model, data)
        side = 1 if values["facing"] == "left" else -1
        assert data.joint("rock").xanchor[2] == pytest.approx(values["tower"], abs=1e-4)
        assert data.joint("drive").xanchor[0] == pytest.approx(side * values["reach"], abs=1e-4)
        assert ET.parse(out / row["urdf"]).find("joint[@name='drive']") is not None
