import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from opentopos.engine.collision.charts import Screw
from opentopos.engine.critic.assembly.assembly_checks import check_assembly
from opentopos.engine.geometry.transforms import into_frame, transformed
from opentopos.engine.tools.modelling.cuts import cut_clearances
from opentopos.opentopos_addon import kit
from opentopos.tests.support.flexibles import kit_mesh
from opentopos.tests.support.mechanisms import Z, assemble, joint


def press(hole, pitch=0.003, stroke=0.06):
    """Its knob is 119 mm above the frame."""
    frame = kit.box((-0.05, -0.05, 0), (0.05, 0.05, 0.01)) + kit.box((0.03, -0.02, 0), (0.05, 0.02, 0.2))
    holes = {"plain": kit.cylinder((0, 0, 0.17), (0, 0, 0.21), 0.0085), "none": []}
    holes["tapped"] = kit.thread((0, 0, 0.17), (0, 0, 0.21), 0.0085, pitch)
    solids = {
        "Frame": frame + kit.box((-0.02, -0.02, 0.18), (0.05, 0.02, 0.2)) - holes[hole],
        "Pad": kit.box((-0.015, -0.015, 0.14), (0.0295, 0.015, 0.1495)),
        "Screw": kit.thread((0, 0, 0.15), (0, 0, 0.32), 0.008, pitch) + kit.cylinder((0, 0, 0.319), (0, 0, 0.33), 0.02),
    }
    lead = {"joint": "turn", "multiplier": pitch / math.tau}
    joints = [
        joint("advance", "Frame", "Pad", "prismatic", (0, 0, 0.15), Z, (-stroke, 0), mimic=lead),
        joint("turn", "Pad", "Screw", "continuous", (0, 0, 0.15), Z),
    ]
    return assemble("press", {name: kit_mesh(solid) for name, solid in solids.items()}, joints)


@pytest.mark.parametrize(("hole", "pitch"), [("plain", 0.0015), ("none", 0.005), ("tapped", 0.004)])
def test_a_threaded_screw_runs_free_through_its_whole_stroke(workspace, hole, pitch):
    assembly, cuts = cut_clearances(workspace, press(hole, pitch, stroke=0.11))
    assert [finding.code for finding in cuts] == ["bore_cut"] * (hole == "none")
    assert check_assembly(workspace, assembly) == []


def test_a_threaded_screw_that_goes_too_far_collides(workspace):
    (finding,) = check_assembly(workspace, press("plain", 0.005, stroke=0.125))
    assert finding.code == "collision"
    assert finding.free_range[0] * 0.005 / math.tau == pytest.approx(-0.12, abs=0.001)


@given(st.integers(0, 10_000), st.floats(-3000, 3000), st.floats(0, 0.1))
def test_a_screws_chart_holds_each_triangle_all_along_its_helix(seed, twist, time):
    random = np.random.default_rng(seed)
    screw = Screw(into_frame(np.array([0.6, 0, 0.8]), random.uniform(-0.01, 0.01, 3)), np.eye(4), twist)
    triangles = random.uniform(-0.02, 0.02, (1, 3, 30)) + random.uniform(-1, 1, (3, 3, 30)) * np.geomspace(
        1e-4, 0.03, 30
    )
    low, high, _ = screw.chart(triangles, (0, 1))
    points = np.einsum("c,cxt->tx", random.dirichlet((1, 1, 1)), triangles)
    moved = transformed(points, screw.frame @ screw.at(time)).T
    charted = screw.chart(np.stack([moved] * 3), None)[0] - [[0], [0], [time]]
    assert (low - 1e-9 <= charted).all() and (charted <= high + 1e-9).all()
