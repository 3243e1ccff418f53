import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from opentopos.engine.asset.assembly import Assembly
from opentopos.engine.asset.design import Design
from opentopos.engine.asset.patch import patch_design
from opentopos.engine.critic.design.design_checks import check_design
from opentopos.engine.motion.mechanism import Mechanism
from opentopos.engine.substrate.documents import read_document
from opentopos.engine.substrate.errors import InputError
from opentopos.tests.support.scripted_model import CHEST


def load(tmp_path, content):
    path = tmp_path / "design.json"
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return Assembly.of(read_document(path, Design), source=str(path))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_design_reads_the_same_as_editors_save_it(tmp_path, encoding):
    saved = json.dumps(CHEST, indent="\t").replace("\n", "\r\n").encode(encoding)
    assert load(tmp_path, saved).digest == load(tmp_path, CHEST).digest


@pytest.mark.parametrize(
    ("patch", "message"),
    [
        ({"parts": {"Lid": {"world_extent": [1, 1, 1]}}}, r"parts\[Lid\].world_extent: .*did you mean 'world_extents'"),
        ({"parts": {"Lid": {"world_xyz": [0, float("nan"), 0]}}}, r"parts\[Lid\].world_xyz\[1\]"),
        ({"parts": {"Lid": {"name": "BODY"}}}, "Body, BODY are the same or differ only in case"),
        ({"parts": {"Lid": {"name": "Leg_1"}}}, "Leg_1"),
        ({"parts": {"Lid": {"name": "../Lid"}}}, "must be ASCII letters"),
        ({"parts": {"Lid": {"name": "Aux"}}}, "can't be a file name on Windows"),
        ({"parts": {"Leg": {"instances": [{}] * 2001}}}, "2000"),
        ({"parts": {"Lid": {"material": "teak"}}}, "'teak' is not in materials"),
        ({"joints": {"lid_hinge": {"axis": [0, 0, 0]}}}, r"joints\[lid_hinge\].axis: an axis can't be zero"),
        ({"joints": {"lid_hinge": {"limit": [0.1, 1]}}}, "include 0"),
        ({"joints": {"lid_hinge": {"name": "Lid"}}}, "a part has this name"),
        ({"joints": {"lid_hinge": {"parent": "Leg"}}}, "Leg has 4 copies, not 1"),
        ({"joints": {"lid_hinge": {"mimic": {"joint": "lid_hinge"}}}}, "mimic: a cycle"),
        ({"joints": {"lid_hinge": None}}, "Body, Lid have none"),
        ({"joints": {"back": {"parent": "Lid", "child": "Body", "type": "fixed"}}}, "a cycle: .*Lid"),
        ({"version": 2}, "version"),
    ],
)
def test_a_bad_design_is_refused_by_file_and_field(tmp_path, patch, message):
    with pytest.raises(InputError, match=f"design.json: .*{message}"):
        load(tmp_path, patch_design(CHEST, patch))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"parts": [],}', "not valid JSON.*line 1"),
        (b"// mine\n{}", "not valid JSON.*line 1.*// mine"),
        (b'{"parts": [], "parts": []}', "given twice"),
        (b"[" * 100_000, "not valid JSON"),
        (b" " * 8_000_001, "larger than the limit"),
    ],
    ids=["comma", "comment", "repeat", "deep", "large"],
)
def test_a_file_that_is_no_design_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, content)


def test_a_limit_in_degrees_goes_back_to_the_designer_but_a_person_may_write_many_turns(tmp_path):
    assembly = load(tmp_path, patch_design(CHEST, {"joints": {"lid_hinge": {"limit": [0, 90]}}}))
    assert any(finding.is_error and "like degrees" in finding.message for finding in check_design(assembly))


triples = st.tuples(*[st.floats(-3, 3)] * 3)


@given(st.sampled_from([None, "x", "y", "z"]), triples, triples, st.sampled_from(["revolute", "prismatic"]))
def test_every_copy_moves_as_the_image_of_the_original(mirror, rotation, translation, kind):
    copy = {"mirror": mirror, "rotation_euler": rotation, "translation": translation}
    patch = {"parts": {"Lid": {"instances": [{}, copy]}}, "joints": {"lid_hinge": {"type": kind, "axis": [1, 2, 3]}}}
    assembly = Assembly.of(Design.model_validate(patch_design(CHEST, patch)))
    poses, matrix = (
        Mechanism(assembly).poses({"lid_hinge_0": 0.7, "lid_hinge_1": 0.7}),
        assembly.instances["Lid_1"].matrix,
    )
    np.testing.assert_allclose(poses["Lid_1"] @ matrix, matrix @ poses["Lid_0"], atol=1e-6)


def test_a_default_joint_name_leaves_room_for_the_number_of_its_copy():
    box, name = {"world_xyz": (0, 0, 0), "world_extents": (1, 1, 1)}, "L" * 54
    parts = [{"name": "Seat", **box}, {"name": name, "instances": [{}, {}], **box}]
    design = Design.model_validate({"parts": parts, "joints": [{"parent": "Seat", "child": name, "type": "fixed"}]})
    assert [joint.name for joint in Assembly.of(design).joints] == [f"{'L' * 48}_joint_{n}" for n in range(2)]
