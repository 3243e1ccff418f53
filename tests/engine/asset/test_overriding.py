import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from opentopos.engine.asset.overrides import Overrides
from opentopos.engine.asset.overriding import as_exported, as_shown, designed_joints
from opentopos.engine.motion.mechanism import Mechanism
from opentopos.tests.support.mechanisms import cabinet, four_bar

CABINET = cabinet()


def exported(assembly, **fields):
    return as_exported(as_shown(assembly, Overrides(**fields), {}))


def posed(assembly, values):
    poses = Mechanism(assembly).poses(values)
    return {name: assembly.world_mesh(name).transformed(poses[name]).vertices for name in assembly.meshes}


@given(size=st.floats(0.1, 10), signs=st.tuples(*[st.sampled_from((1, -1))] * 3))
def test_a_scaled_or_mirrored_asset_moves_as_the_original_does(size, signs):
    scale = size * np.array(signs)
    before = posed(CABINET, {"door_hinge_1": 1, "drawer_slide": 0.1})
    after = posed(exported(CABINET, scale=tuple(scale)), {"door_hinge_1": 1, "drawer_slide": 0.1 * size})
    for name, vertices in before.items():
        assert after[name] == pytest.approx(vertices * scale, abs=1e-5)


def test_an_uneven_scale_stretches_a_slide_and_a_fitted_limit_goes_back_unscaled():
    stretched = exported(CABINET, scale=(1, 2, 3))
    for name in CABINET.meshes:
        assert stretched.world_mesh(name).vertices == pytest.approx(
            CABINET.world_mesh(name).vertices * (1, 2, 3), abs=1e-6
        )
    designed = {joint.child: joint for joint in CABINET.joints}
    slide = next(joint for joint in stretched.joints if joint.name == "drawer_slide")
    assert slide.limit[1] == pytest.approx(2 * designed["Drawer"].limit[1])
    fitted = [*stretched.joints, slide.model_copy(update={"limit": (0, 0.1)})]
    assert designed_joints(fitted, stretched, designed) == (designed["Drawer"].model_copy(update={"limit": (0, 0.05)}),)


@pytest.mark.parametrize("assembly", [CABINET, four_bar()], ids=["cabinet", "linkage"])
@given(data=st.data())
def test_whatever_is_deleted_the_rest_is_one_mechanism_and_stays_in_place(assembly, data):
    names = sorted(assembly.instances)
    removed = data.draw(st.sets(st.sampled_from(names), min_size=1, max_size=len(names) - 1))
    left = exported(assembly, removed=tuple(removed))
    assert len(left.joints) == len(left.instances) - 1 and left.instances.keys() == set(names) - removed
    for name, vertices in posed(left, {}).items():
        assert vertices == pytest.approx(assembly.world_mesh(name).vertices, abs=1e-6)
