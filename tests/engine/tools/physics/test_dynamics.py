"""Each kind of joint, as MuJoCo finds it in the unedited export."""

import mujoco
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from opentopos.engine.substrate.cache import PRODUCT
from opentopos.engine.substrate.workspace import Workspace
from opentopos.engine.tools.exports import export_mjcf, export_urdf
from opentopos.tests.support.machines import small_hinge
from opentopos.tests.support.manipulation import described, let_go, pulled, pushed_distance
from opentopos.tests.support.mechanisms import X, Y, Z, assemble, box, cylinder, joint, pedal_lid, with_joint
from opentopos.tests.support.simulators import drifting, load_mujoco, travel_covered, urdf_joints


def exported(workspace, assembly):
    export_urdf(workspace, assembly)
    export_mjcf(workspace, assembly)
    return workspace.artifact()


def shelf(scale=1.0, tilt=0.0, limit=(-0.5, 1.5), **dynamics):
    """A flap that sticks out from a post."""
    flap = box((0, 0.002, -0.005), (0.3, 0.25, 0.005)).rotate((tilt, 0, 0)).translate((0, 0, 0.3))
    shapes = {
        "Post": box((-0.03, -0.3, 0), (-0.001, 0.3, 0.31)) + box((-0.03, -0.3, 0), (0.4, 0.3, 0.02)),
        "Flap": flap,
    }
    hinge = joint("hinge", "Post", "Flap", "revolute", (0, 0, 0.3 * scale), X, limit, dynamics=dynamics or None)
    return assemble("shelf", {name: shape.scale((scale,) * 3) for name, shape in shapes.items()}, [hinge])


@settings(max_examples=8, deadline=None)
@given(
    scale=st.sampled_from([0.05, 1.0, 20.0]),
    tilt=st.sampled_from([0, 45, 90]),
    kind=st.sampled_from([None, "holds", "spring", "latch"]),
)
def test_a_flap_of_any_size_stays_at_rest_and_can_be_driven(tmp_path_factory, scale, tilt, kind):
    folder = exported(Workspace(tmp_path_factory.mktemp("flap")), shelf(scale, tilt, kind=kind))
    assert drifting(folder, "mujoco-mjcf", 3) == drifting(folder, "mujoco-urdf", 3) == {}
    assert travel_covered(folder, "mujoco-mjcf")["hinge"] > 0.95


def test_by_default_what_gravity_would_move_holds_and_the_rest_is_free(workspace):
    assert let_go(exported(workspace, shelf()), "hinge", 0.7) == pytest.approx((0.7, 0.7), abs=0.02)
    assert let_go(exported(workspace, shelf(limit=(0, 1.2))), "hinge", 0.7) == pytest.approx((0.7, 0), abs=0.02)


def test_a_free_joint_falls_and_the_export_says_so(workspace):
    assert "gravity moves hinge from rest" in export_mjcf(workspace, shelf(kind="free")).notes[0]
    assert drifting(workspace.artifact(), "mujoco-mjcf", 1).keys() == {"hinge"}


@pytest.mark.parametrize(("limit", "value"), [((-0.5, 1.5), 1.5), ((-0.5, 1.5), -0.5), ((-1, 0), -1), ((0, 3), 3)])
def test_a_spring_returns_against_gravity(workspace, limit, value):
    folder = exported(workspace, shelf(limit=limit, kind="spring"))
    assert let_go(folder, "hinge", value) == pytest.approx((value, 0), abs=0.03)


def test_a_latch_holds_a_light_pull_and_gives_to_a_firm_one(workspace):
    door = with_joint(shelf(), "hinge", axis=Z, limit=(-1, 0), dynamics={"kind": "latch"})
    folder = exported(workspace, door)
    assert abs(pulled(folder, "hinge", -4 * 0.3)) < 0.01 and pulled(folder, "hinge", -25 * 0.3) < -0.9


def test_the_kind_of_a_linkages_follower_is_its_drivers(workspace):
    folder = exported(workspace, with_joint(pedal_lid(), "lid_hinge", dynamics={"kind": "holds"}))
    held, released = let_go(folder, "pedal_press", 0.1, "lid_hinge")
    assert held > 0.4 and released == pytest.approx(held, abs=0.02)


def test_stated_numbers_reach_the_files_as_they_are(workspace):
    numbers = {"friction": 0.7, "damping": 0.3, "stiffness": 9.0, "effort": 40.0, "velocity": 1.5}
    folder = exported(workspace, shelf(**numbers))
    model, limits = load_mujoco(folder, "mujoco-mjcf")[0], urdf_joints(folder)["hinge"]
    hinge = model.joint("hinge")
    found = [
        hinge.frictionloss[0],
        hinge.damping[0],
        hinge.stiffness[0],
        model.actuator_ctrlrange[0, 1],
        limits.velocity,
    ]
    assert found == pytest.approx(list(numbers.values()))
    assert described(folder)["joints"]["hinge"]["dynamics"].items() >= (numbers | {"kind": "spring"}).items()


def test_a_screw_locks_itself(workspace):
    shapes = {
        "Body": box((0, 0, 0), (0.2, 0.1, 0.05)),
        "Jaw": box((0, 0, 0.051), (0.05, 0.1, 0.1)),
        "Screw": cylinder((-0.1, 0.05, 0.075), (-0.001, 0.05, 0.075), 0.01),
    }
    joints = [
        joint(
            "jaw",
            "Body",
            "Jaw",
            "prismatic",
            (0, 0.05, 0.075),
            X,
            (0, 0.1),
            mimic={"joint": "turn", "multiplier": 0.002},
        ),
        joint("turn", "Jaw", "Screw", "continuous", (0, 0.05, 0.075), X),
    ]
    assert pulled(exported(workspace, assemble("vise", shapes, joints)), "jaw", 150) < 0.001


def test_legs_that_bear_the_asset_do_not_fold_under_it(workspace):
    leg = box((0.2, -0.2, 0.29), (0.22, 0.2, 0.299)) + box((0.3, -0.2, 0), (0.32, 0.2, 0.01))
    shapes = {"Top": box((-0.3, -0.2, 0.3), (0.3, 0.2, 0.5)), "Leg": leg.hull()}
    fold = joint("fold", "Top", "Leg", "revolute", (0.21, 0, 0.295), Y, (-0.6, 0))
    table = assemble("table", shapes, [fold], part_fields={"Leg": {"instances": [{}, {"mirror": "x"}]}})
    assert drifting(exported(workspace, table), "mujoco-scene") == {}


def test_casters_swivel_and_roll_under_a_light_push(workspace):
    shapes = {
        "Deck": box((-0.3, -0.3, 0.1), (0.3, 0.3, 0.12)),
        "Fork": box((0.24, 0.24, 0.082), (0.29, 0.26, 0.099)),
        "Wheel": cylinder((0.28, 0.23, 0.04), (0.28, 0.27, 0.04), 0.04),
    }
    joints = [
        joint("swivel", "Deck", "Fork", "continuous", (0.25, 0.25, 0.1), Z),
        joint("roll", "Fork", "Wheel", "continuous", (0.28, 0.25, 0.04), Y),
    ]
    corners = {"instances": [{"rotation_euler": (0, 0, n * np.pi / 2)} for n in range(4)]}
    folder = exported(workspace, assemble("dolly", shapes, joints, (), {"Fork": corners, "Wheel": corners}, mass=15))
    assert drifting(folder, "mujoco-scene") == {}
    assert pushed_distance(folder, np.array([15.0, 0, 0])) > 1


def test_parts_without_a_mass_share_what_the_others_leave(workspace):
    shapes = {
        name: box((x, 0, 0), (x + size, 0.1, 0.1))
        for name, x, size in (("A", 0, 0.1), ("B", 0.1, 0.1), ("C", 0.2, 0.3))
    }
    fields = {
        "A": {"mass": 2, "instances": [{}, {"translation": (0, 0.1, 0)}]},
        "B": {"density": 3000},
        "C": {"density": 500},
    }
    assembly = assemble("row", shapes, [joint("a", "B", "A"), joint("c", "B", "C")], (), fields, mass=10)
    model = load_mujoco(exported(workspace, assembly), "mujoco-mjcf")[0]
    assert [model.body(name).mass[0] for name in ("A_0", "A_1", "B", "C")] == pytest.approx([2, 2, 4, 2])
    assert model.body("A_0").inertia == pytest.approx([2 * 0.01 / 6] * 3)


def test_two_assets_and_a_ball_share_a_scene_that_keeps_its_options(tmp_path):
    for name, assembly in (("shelf", shelf()), ("hinge", small_hinge())):
        export_mjcf(Workspace(tmp_path / name), assembly)
    (tmp_path / "world.xml").write_text(
        """<mujoco><option timestep="0.004" cone="elliptic"/>
        <include file="shelf/artifacts/object.xml"/><include file="hinge/artifacts/object.xml"/>
        <worldbody><body name="ball" pos="1 1 1"><freejoint/><geom size="0.1"/></body></worldbody></mujoco>""",
        encoding="utf-8",
    )
    model = mujoco.MjModel.from_xml_path(str(tmp_path / "world.xml"))
    assert (model.opt.timestep, model.opt.cone, model.opt.integrator, model.nu) == (0.004, 1, 0, 2)
    assert model.body("ball").mass[0] > 4


def test_assets_with_the_same_names_are_attached_as_the_manual_shows(tmp_path):
    manual = (PRODUCT / "docs" / "exports.md").read_text(encoding="utf-8")
    (tmp_path / "world.xml").write_text(manual.split("```xml\n")[1].split("```")[0], encoding="utf-8")
    for name, scale in (("cabinet", 1), ("microwave", 0.5)):
        export_mjcf(Workspace(tmp_path / name), shelf(scale))
    model = mujoco.MjModel.from_xml_path(str(tmp_path / "world.xml"))
    data = mujoco.MjData(model)
    mujoco.mj_step(model, data, 1000)
    assert [data.joint(f"{name}/hinge").qpos[0] for name in ("cabinet", "oven")] == pytest.approx([0, 0], abs=0.002)
    large, small = (model.geom_rbound[model.body(f"{name}/Flap").geomadr[0]] for name in ("cabinet", "oven"))
    assert large == pytest.approx(2 * small, rel=1e-3) and model.nu == 2
