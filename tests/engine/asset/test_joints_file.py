import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from opentopos.engine.asset.design import Design
from opentopos.engine.asset.joints_file import JointsFile, Provenance, merge_joints
from opentopos.engine.substrate.errors import InputError
from opentopos.tests.support.scripted_model import chest

SOURCES = ("design.json", "joints.yaml")


def design(upper=1.5):
    data = chest()
    data["joints"][1]["limit"] = [0, upper]
    return Design.model_validate(data)


def compiled():
    return merge_joints(design(), JointsFile(), Provenance(), SOURCES)


def reloaded(joints, new_design, provenance=None):
    stored = JointsFile.model_validate(yaml.safe_load(joints.to_yaml()))
    return merge_joints(new_design, stored, provenance or joints.provenance(), SOURCES)


def opened(upper, by_user):
    joints = compiled()
    return joints.changed([joints.current["Lid"].model_copy(update={"limit": (0.0, upper)})], by_user=by_user)


@given(
    st.lists(
        st.tuples(st.sampled_from(["design", "agent", "person"]), st.floats(0.01, 3)),
        max_size=6,
        unique_by=lambda step: step[1],
    )
)
def test_a_persons_change_outlasts_all_others_and_otherwise_the_latest_stands(steps):
    joints, current, expected, locked = compiled(), design(), 1.5, False
    for who, upper in steps:
        upper += 3.0
        if who == "design":
            current = design(upper)
        else:
            changed = joints.current["Lid"].model_copy(update={"limit": (0.0, upper)})
            joints = joints.changed([changed], by_user=who == "person")
        joints = reloaded(joints, current)
        expected = upper if who == "person" or not locked else expected
        locked |= who == "person"
        assert (joints.current["Lid"].limit[1], "Lid" in joints.edits) == (expected, locked)


def test_an_edit_overrides_only_its_own_fields_and_says_so():
    moved = chest()
    moved["joints"][1].update(origin_xyz=[0, -0.15, 0.301], limit=[0, 2])
    joints = reloaded(opened(1.0, by_user=True), Design.model_validate(moved))
    assert (joints.current["Lid"].origin_xyz[1], joints.current["Lid"].limit) == (-0.15, (0, 1))
    assert joints.overrides() == [
        "src/joints.yaml overrides the design in lid_hinge: limit is [0.0, 1.0], not [0.0, 2.0]. "
        "Delete an entry, or set a field back, to follow the design."
    ]


def test_an_edited_limit_outlasts_a_design_that_lets_the_joint_spin():
    spinning = chest()
    spinning["joints"][1]["type"] = "continuous"
    assert reloaded(opened(1.0, by_user=True), Design.model_validate(spinning)).current["Lid"].limit == (0, 1)


def test_the_users_comments_stay_with_their_entries_when_the_file_is_rewritten():
    text = (
        compiled()
        .to_yaml()
        .replace("- name: lid_hinge", "# tested\r\n- name: lid_hinge")
        .replace("1.5]", "1.5] # wall")
    )
    once = opened(1.0, by_user=True).to_yaml(f"# mine\n{text}")
    assert "# tested\n# wall\n- name: lid_hinge" in once and "# mine\nversion" in once
    assert opened(1.0, by_user=True).to_yaml(once) == once


def test_a_hand_written_file_overrides_only_the_entries_that_it_has():
    joints = merge_joints(design(), JointsFile(joints=[opened(0.5, True).current["Lid"]]), Provenance(), SOURCES)
    assert (len(joints.joints), joints.current["Lid"].limit, joints.edits) == (
        5,
        (0, 0.5),
        {"Lid": {"limit": (0, 0.5)}},
    )


def test_a_misspelt_child_is_named():
    stray = compiled().current["Lid"].model_copy(update={"child": "Lidd", "name": "other"})
    with pytest.raises(InputError, match=r"joints\.yaml: joints\[other\]\.child: no part or instance is named Lidd"):
        merge_joints(design(), JointsFile(joints=[stray]), Provenance(), SOURCES)
