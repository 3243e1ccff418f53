from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from opentopos.engine.asset.family import Family
from opentopos.engine.geometry.mesh import Mesh, joined
from opentopos.engine.geometry.solids import solid_of
from opentopos.engine.orchestrator.articulation import fit_design
from opentopos.engine.tools.rigging.original import Original, save_original
from opentopos.engine.tools.rigging.outside import changed_shares
from opentopos.engine.tools.rigging.piece_splitting import MAX_PIECES, pieces_of, subset
from opentopos.tests.support.mechanisms import box, joint, mesh_of


def as_in_an_stl(solids, seed=0):
    corners = np.concatenate([mesh.vertices[mesh.triangles] for mesh in map(mesh_of, solids)])
    corners = np.random.default_rng(seed).permutation(corners)
    mesh = Mesh.flat_shaded(corners.reshape(-1, 3), np.arange(3 * len(corners)).reshape(-1, 3))
    return joined([replace(mesh, uv_maps={"UVMap": corners[..., [0, 2]].astype("f4")})])


@given(st.sets(st.tuples(*[st.integers(0, 2)] * 3), min_size=1, max_size=9), st.integers(0, 9))
def test_blocks_that_share_faces_edges_or_corners_come_apart_whole(cells, seed):
    pieces = pieces_of([("", as_in_an_stl([box(cell, np.add(cell, 1)) for cell in sorted(cells)], seed))])
    assert {tuple(mesh.bounds[0]) for _, mesh in pieces} == cells
    assert all(len(mesh.triangles) == 12 and len(mesh.vertices) == 8 for _, mesh in pieces)


def test_a_rack_is_one_piece_and_too_many_studs_go_with_what_they_are_on():
    rods = [box((x, 0, 1), (x + 0.004, 0.6, 1.004)) for x in np.arange(12) * 0.05] + [
        box((0, 0.3, 1.003), (0.6, 0.304, 1.007))
    ]
    studs = [box((x, y, 0.1), (x + 0.01, y + 0.01, 0.11)) for x in np.arange(20) * 0.04 for y in np.arange(10) * 0.04]
    pieces = [mesh for _, mesh in pieces_of([("", as_in_an_stl([box((-0.1, -0.1, 0), (1, 1, 0.1)), *rods, *studs]))])]
    assert len(pieces) == MAX_PIECES and [len(mesh.triangles) // 12 for mesh in pieces[:3]] == [53, 13, 1]


@pytest.fixture
def fused(workspace):
    """A block with a front that is one solid with it, and a knob."""
    body = box((-0.2, -0.2, 0), (0.2, 0.2, 0.3)) + box((-0.18, -0.218, 0.02), (0.18, -0.19, 0.28))
    save_original(
        workspace, pieces_of([("", as_in_an_stl([body, box((-0.01, -0.24, 0.2), (0.01, -0.218, 0.22))]))]), ""
    )
    return Original(workspace)


def answer(body=None, front=None, **joint_fields):
    cut = {"piece": 1, "planes": [{"xyz": [0, -0.2004, 0], "normal": [0, -1, 0]}]}
    parts = [
        {"name": "Body", "pieces": "rest", "cavities": [[[-0.17, -0.2, 0.03], [0.17, 0.18, 0.27]]], **(body or {})},
        {"name": "Front", "pieces": [2], "cuts": [cut], **(front or {})},
    ]
    hinge = joint("hinge", "Body", "Front", "revolute", (-0.17, -0.205, 0.1), (0.05, 0, 1), (0, 2))
    return {"parts": parts, "joints": [hinge | joint_fields]}


def test_a_fused_door_is_cut_free_on_its_plane_and_looks_as_it_did(workspace, fused):
    fitted = fit_design(workspace, fused, answer(), {})
    design = Family(fitted.data).design()
    meshes, (hinge,) = fused.meshes(design), design.joints
    assert not fitted.faults and not fitted.findings
    assert (*hinge.axis, *hinge.origin_xyz[:2]) == pytest.approx((0, 0, -1, -0.18, -0.2), abs=1e-4)
    assert hinge.limit == pytest.approx((0, np.pi / 2), abs=0.1)  # where its edge meets the block
    assert solid_of(meshes["Body"]).manifold.volume() == pytest.approx(0.048 - 0.34 * 0.38 * 0.24, rel=0.01)
    assert sum(changed_shares([fused.whole], meshes).values()) < 1e-4
    corners = meshes["Front"].vertices[meshes["Front"].triangles]
    face = np.isclose(corners[..., 1], -0.218).all(axis=1)
    assert face.any() and meshes["Front"].uv_maps["UVMap"][face] == pytest.approx(corners[face][..., [0, 2]], abs=1e-6)


def test_two_doors_are_cut_from_a_skin_that_has_no_underside(workspace):
    doors = box((-0.18, -0.218, 0.02), (-0.01, -0.19, 0.28)) + box((0.01, -0.218, 0.02), (0.18, -0.19, 0.28))
    mesh = as_in_an_stl([box((-0.2, -0.2, 0), (0.2, 0.2, 0.3)) + doors])
    skin = subset(mesh, np.flatnonzero(mesh.vertices[mesh.triangles][..., 2].any(axis=1)))
    save_original(workspace, pieces_of([("", skin)]), "")
    front, left = {"xyz": [0, -0.2, 0], "normal": [0, -1, 0]}, {"xyz": [0, 0, 0], "normal": [-1, 0, 0]}
    design = answer({"cavities": []}, {"pieces": [], "cuts": [{"piece": 1, "planes": [front, left]}]})
    design["joints"][0].update(origin_xyz=(-0.179, -0.201, 0.1), axis=(0, 0, -1), limit=(0, 1.5))
    design["parts"].append({"name": "Other", "cuts": [{"piece": 1, "planes": [front]}]})
    design["joints"].append(joint("other", "Body", "Other", "revolute", (0.18, -0.2, 0.1), (0, 0, 1), (0, 1.5)))
    fitted = fit_design(workspace, Original(workspace), design, {})
    boxes = np.array([part["box"] for part in fitted.data["parts"][1:]])
    assert not fitted.findings and boxes[..., 0].ravel() == pytest.approx([-0.18, -0.01, 0.01, 0.18], abs=2e-4)


@pytest.mark.parametrize(
    ("body", "front", "message"),
    [
        ({"pieces": [1, 2]}, {}, "piece 2 is in more than one part"),
        ({"pieces": [1]}, {"pieces": []}, "piece 2 is in no part"),
        ({}, {"pieces": [7]}, "no piece 7"),
        ({}, {"instances": [{}, {"mirror": "x"}]}, "can't have instances"),
        ({}, {"cuts": [{"piece": 1, "planes": [{"xyz": [0, 0, 1], "normal": [0, 0, 1]}]}]}, "nothing of piece 1"),
        ({"cavities": [[[-0.1, -0.2, 0.1], [0.1, 0.3, 0.2]]]}, {}, "as it is seen from outside"),
    ],
)
def test_an_answer_that_would_lose_or_change_some_of_the_model_is_of_no_use(workspace, fused, body, front, message):
    assert message in " ".join(fit_design(workspace, fused, answer(body, front), {}).faults)
