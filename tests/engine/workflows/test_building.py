"""What `build` and `check` say is true of the sources, and of the files in artifacts/."""

import json
import shutil

import pytest
from opentopos.engine.orchestrator import tool_tasks
from opentopos.engine.substrate.errors import InputError
from opentopos.engine.substrate.files import write_file
from opentopos.engine.workflows.build import build
from opentopos.engine.workflows.check import check
from opentopos.tests.support.scripted_model import CHEST, box_script, chest, write_workspace


@pytest.fixture
def built(runs):
    """Builds the design that it is given, over the one before."""

    def rebuild(design=None, host=None, **options):
        if design:
            write_workspace(runs.root, design)
            shutil.copy(runs.plan, runs.root)
        return build(runs.root, {}, host or runs.host(), **{"render": False, **options})

    return rebuild


def hinged(**fields):
    design = chest()
    design["joints"][1].update(fields)
    return design


def codes(result):
    return [(finding["code"], finding["severity"]) for finding in result.report["findings"]]


def test_check_and_build_give_the_designs_own_findings(runs, built):
    design = chest() | {"mounting": "floor"}
    for part in design["parts"]:
        part["world_xyz"][2] += 0.05
    design["joints"][1]["origin_xyz"][2] += 0.05
    result = built(design)
    assert (result.exit_status, codes(result)) == (1, [("design", "error")])
    assert "50 mm above the floor" in check(runs.root, {}, runs.host())[0].errors[0].message


def test_a_joint_fitted_to_no_travel_never_passes_and_the_corrected_axis_is_used(runs, built):
    for result in (built(hinged(axis=[1, 0, 0]), fit_limits=True), built()):
        assert (result.exit_status, result.passed) == (1, False) and ("limit_narrowed", "error") in codes(result)
    result = built(CHEST)
    assert (result.passed, codes(result), result.report["notes"]) == (True, [], [])
    assert b'upper="1.5"' in (runs.root / "artifacts" / "object.urdf").read_bytes()


def test_a_joint_narrowed_by_hand_to_nothing_is_jammed_but_a_slip_of_units_can_be_put_right(runs, built):
    path = runs.root / "src" / "joints.yaml"
    built(hinged(limit=[0, 30]))
    path.write_bytes(path.read_bytes().replace(b"30.0]", b"0.52]"))
    result = built()
    assert result.passed and "limit is [0.0, 0.52], not [0.0, 30.0]" in result.report["notes"][0]
    path.write_bytes(path.read_bytes().replace(b"0.52]", b"0.05]"))
    assert ("limit_narrowed", "error") in codes(built())


def test_a_fit_that_leaves_too_little_travel_is_remembered(built):
    assert not built(hinged(limit=[0, 6]), fit_limits=True).passed
    result = built()
    assert (result.exit_status, result.passed, list(result.report["narrowed"])) == (0, False, ["lid_hinge"])


def test_a_build_that_is_killed_or_cancelled_leaves_no_pass_and_advises_build(runs, built, monkeypatch):
    def die(*_):
        raise SystemExit

    assert built(CHEST).passed
    write_file(runs.root / "src" / "parts" / "Lid.py", box_script(CHEST["parts"][1], bevel=0.001))
    monkeypatch.setattr(tool_tasks, "export_urdf", die)
    with pytest.raises(SystemExit):
        built()
    report = json.loads((runs.root / "run_report.json").read_bytes())
    assert (report["passed"], report["continue_with"]) == (False, "build")
    assert "Not passed" in (runs.root / "report.html").read_text(encoding="utf-8")
    host = runs.host()
    host.cancel.set()
    result = built(host=host)
    assert (result.exit_status, result.report["continue_with"]) == (3, "build")


def test_what_a_build_skips_stays_only_while_it_shows_this_version(runs, built, monkeypatch):
    artifacts = runs.root / "artifacts"
    monkeypatch.setattr(tool_tasks, "render_views", lambda *_: [write_file(artifacts / "view_000.png", b"a picture")])
    built(CHEST, render=True)
    write_file(artifacts / "mine.txt", "mine")
    assert len(built(formats=["glb"]).report["files"]) == 6
    assert built(hinged(limit=[0, 1]), formats=["glb"]).passed
    assert sorted(path.name for path in artifacts.rglob("*.*")) == ["mine.txt", "object.glb"]
    with pytest.raises(InputError, match="no format 'fbz'"):
        built(formats=["fbz"])
