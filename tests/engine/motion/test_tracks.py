import math
import random

import mujoco
import numpy as np
import pytest
from opentopos.engine.asset.overrides import Overrides
from opentopos.engine.asset.overriding import as_exported, as_shown
from opentopos.engine.critic.assembly.assembly_checks import check_assembly
from opentopos.engine.critic.design.design_checks import check_design
from opentopos.engine.geometry.tracks import Carriage, Track
from opentopos.engine.geometry.transforms import transformed
from opentopos.engine.motion.mechanism import Mechanism
from opentopos.engine.tools.exports.glb import export_glb
from opentopos.engine.tools.exports.mjcf import export_mjcf
from opentopos.engine.tools.exports.urdf import export_urdf
from opentopos.engine.tools.exports.usd import export_usd
from opentopos.tests.support.mechanisms import Z, assemble, box, joint, loop, part_meshes, with_part
from opentopos.tests.support.simulators import gltf_errors, urdf_errors, usd_errors
from opentopos.tests.support.tracks import CORNER, cart, off_path, sectional_door, tambour


def place(assembly, values, instance, point):
    return transformed(np.array(point), Mechanism(assembly).poses(values)[instance])


def errors_of(workspace, assembly):
    findings = [*check_design(assembly), *check_assembly(workspace, assembly)]
    return [finding for finding in findings if finding.is_error or finding.code == "unmeasured"]


def test_a_value_is_the_distance_run_and_the_child_turns_with_the_tangent():
    bend_ends, half = 0.2 + 0.1 * math.pi, 0.2 * math.sqrt(0.5)
    assert place(cart(), {"run": 0.15}, "Cart", (0.1, 0, 0.1)) == pytest.approx((0.25, 0, 0.1))
    assert place(cart(), {"run": 0.2 + 0.05 * math.pi}, "Cart", (0.1, 0, 0.1)) == pytest.approx(
        (0.3 + half, 0.2 - half, 0.1)
    )
    assert place(cart(), {"run": bend_ends + 0.1}, "Cart", (0.15, 0.03, 0.14)) == pytest.approx((0.47, 0.35, 0.14))


@pytest.mark.parametrize("seed", range(12))
def test_both_points_stay_on_any_track_and_the_motion_is_rigid_and_smooth(seed):
    dice = random.Random(seed)
    headings = np.cumsum([dice.uniform(-1.6, 1.6) for _ in range(dice.randint(1, 5))])
    flat = np.cumsum([(0, 0), *(dice.uniform(0.5, 1) * np.array([np.cos(h), np.sin(h)]) for h in headings)], axis=0)
    plane = np.linalg.qr(np.random.default_rng(seed).normal(size=(3, 3)))[0]
    track = Track([tuple(point) for point in flat @ plane[:2]], 0.2, tuple(plane[2]))
    points = transformed(np.insert(track.at(np.array([0.05, 0.25]))[0], 2, 0, axis=1), track.frame)
    carriage = Carriage.on(track, *points)
    values = np.linspace(*carriage.room, 200)
    moved = transformed(points, carriage.at(values))
    assert max(track.locate(point)[1] for point in moved[::9].reshape(-1, 3)) < 1e-8
    assert [track.locate(point)[0] - 0.05 for point in moved[::9, 0]] == pytest.approx(values[::9], abs=1e-8)
    assert np.linalg.norm(np.diff(moved, axis=0), axis=2).max() < 1.5 * (values[1] - values[0])


def test_a_closed_track_comes_round_again():
    ring = ((0, 0, 0.1), (0.5, 0, 0.1), (0.5, 0.4, 0.1), (-0.2, 0.4, 0.1), (-0.2, 0, 0.1), (0, 0, 0.1))
    assembly, lap = cart(path=ring, limit=(-2, 4)), 0.6 + 0.4 * math.pi
    for laps in (-1, 1, 2):
        assert place(assembly, {"run": laps * lap + 0.1}, "Cart", (0.15, 0, 0.1)) == pytest.approx((0.25, 0, 0.1))


def test_the_panels_of_a_door_keep_their_rollers_on_the_track_and_their_distance():
    door = sectional_door()
    for value in np.linspace(0, 2.1, 15):
        poses = Mechanism(door).poses({"lift_0": value})
        assert max(off_path(j, p, poses[j.child]) for j in door.joints for p in (j.origin_xyz, j.trail_xyz)) < 1e-7
        for below, above in zip(door.joints, door.joints[1:], strict=False):
            ends = (
                transformed(np.array(p), poses[j.child])
                for j, p in ((below, below.trail_xyz), (above, above.origin_xyz))
            )
            assert math.dist(*ends) == pytest.approx(0.1, abs=0.0005)


def test_a_mirrored_copy_gets_a_mirrored_track():
    pair = with_part(cart(), "Cart", instances=[{}, {"mirror": "x"}])
    one, other = (place(pair, {f"run_{n}": 0.6}, f"Cart_{n}", (0.15 * side, 0, 0.1)) for n, side in ((0, 1), (1, -1)))
    assert other == pytest.approx(one * (-1, 1, 1))


def test_a_scaled_asset_has_a_scaled_track():
    large = as_exported(as_shown(cart(), Overrides(scale=(2, 2, 2)), {}))
    assert large.joints[0].limit == pytest.approx((0, 1.4))
    assert place(large, {"run": 0.8}, "Cart", (0.3, 0, 0.2)) == pytest.approx(
        2 * place(cart(), {"run": 0.4}, "Cart", (0.15, 0, 0.1))
    )


def test_a_linkage_drives_a_body_along_its_track():
    shapes = {name: box((0, 0, 0), (0.5, 0.5, 0.1)) for name in ("Rail", "Cart", "Rod", "Ram")}
    joints = [
        joint("run", "Rail", "Cart", "path", (0.2, 0, 0.1), Z, (0, 0.7), path=CORNER, bend=0.2, passive=True),
        joint("push", "Rail", "Ram", "prismatic", (-0.3, 0, 0.1), (1, 0, 0), (0, 0.3)),
        joint("swing", "Ram", "Rod", "continuous", (-0.3, 0, 0.1), Z, passive=True),
    ]
    mechanism = Mechanism(assemble("pusher", shapes, joints, [loop("Rod", "Cart", (0.2, 0, 0.1), Z)]))
    pin = transformed(np.array([0.2, 0, 0.1]), mechanism.poses({"push": 0.3})["Cart"])
    assert math.dist(pin, (0, 0, 0.1)) == pytest.approx(0.5) and pin[1] > 0.1


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"bend": 0.6}, "at most 0.5"),
        ({"bend": 0}, "needs bend"),
        ({"axis": (1, 0, 0)}, "one plane"),
        ({"path": [(0, 0, 0)]}, "two or more points"),
        ({"path": [(0, 0, 0), (1, 0, 0), (0.5, 0, 0)]}, "doubles back"),
    ],
)
def test_a_path_that_is_no_track_is_refused_with_its_cause(changes, cause):
    with pytest.raises(ValueError, match=cause):
        cart(**changes)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"limit": (0, 0.9)}, "past the end of its path"), ({"origin": (0.1, 0.01, 0.1)}, "10 mm off")],
)
def test_a_body_that_leaves_its_path_is_an_error_of_the_design(changes, cause):
    (finding,) = check_design(cart(**changes))
    assert finding.is_error and cause in finding.message


@pytest.mark.parametrize(
    "make", [cart, *(pytest.param(one, marks=pytest.mark.slow) for one in (tambour, sectional_door))]
)
def test_a_sound_track_passes(workspace, make):
    assert errors_of(workspace, make()) == []


def test_a_post_beyond_the_bend_stops_the_cart(workspace):
    (finding,) = errors_of(workspace, cart(box((0.49, 0.3, 0.05), (0.51, 0.302, 0.13))))
    assert finding.code == "collision" and finding.free_range[1] == pytest.approx(0.25 + 0.1 * math.pi, abs=0.002)


@pytest.mark.slow
def test_a_bolt_in_the_bend_of_a_groove_stops_a_roller(workspace):
    door = sectional_door(box((1.0, 0.1, 2.205), (1.02, 0.106, 2.24)))
    (finding,) = errors_of(workspace, door)
    assert finding.code == "collision" and 0.2 < finding.free_range[1] < 0.3


def test_a_rail_that_does_not_follow_the_path_is_an_error(workspace):
    assert [finding.code for finding in errors_of(workspace, cart(path=((0, 0, 0.1), (0.9, 0, 0.1))))][-1] == "detached"


@pytest.mark.parametrize(("limit", "collide"), [(0.15, False), (0.3, True)])
def test_two_carts_that_are_each_free_alone_may_collide_together(workspace, limit, collide):
    shapes = {"Rail": box((0, -0.1, 0), (0.6, 0.6, 0.099))}
    shapes |= {"A": box((0.05, -0.03, 0.1), (0.15, 0.03, 0.14)), "B": box((0.47, 0.35, 0.1), (0.53, 0.45, 0.14))}
    runs = (("a", "A", (0.1, 0, 0.1), (0, 0.35)), ("b", "B", (0.5, 0.4, 0.1), (-limit, 0)))
    joints = [joint(name, "Rail", child, "path", at, Z, ends, path=CORNER, bend=0.2) for name, child, at, ends in runs]
    assert [finding.code for finding in errors_of(workspace, assemble("carts", shapes, joints))] == [
        "collision"
    ] * collide


@pytest.mark.parametrize(
    "make", [cart, *(pytest.param(one, marks=pytest.mark.slow) for one in (tambour, sectional_door))]
)
def test_its_own_motor_drives_it_along_the_track_in_mujoco(workspace, make):
    assembly = make()
    mechanism, model = Mechanism(assembly), mujoco.MjModel.from_xml_path(str(export_mjcf(workspace, assembly).path))
    data, driver = mujoco.MjData(model), mechanism.drivers[0]
    mujoco.mj_step(model, data, 1000)
    assert abs(data.joint(driver.name).qpos[0]) < 0.001
    data.ctrl[0], misses = model.actuator_ctrlrange[0, 1], []
    while data.time < 8 and (value := data.joint(driver.name).qpos[0]) < driver.limit[1]:
        mujoco.mj_kinematics(model, data)
        for each in assembly.joints:
            body, corners = data.body(each.child), assembly.box_corners(each.child)
            found = body.xpos + (corners - each.origin_xyz) @ body.xmat.reshape(3, 3).T
            misses.append(
                np.linalg.norm(
                    found - transformed(corners, mechanism.poses({driver.name: value})[each.child]), axis=1
                ).max()
            )
        mujoco.mj_step(model, data, 10)
    assert value > 0.99 * driver.limit[1] and max(misses) < 0.004 and not data.warning.number.any()


@pytest.mark.slow
def test_urdf_and_usd_get_the_nearest_motion_and_say_how_far_off_it_is(workspace):
    import yourdfpy

    for assembly, kind in ((cart(), "revolute"), (cart(limit=(0, 0.22)), "prismatic")):
        urdf = export_urdf(workspace, assembly)
        robot, (finding,) = yourdfpy.URDF.load(str(urdf.path), load_meshes=False), urdf.findings
        assert robot.joint_map["run"].type == kind and export_usd(workspace, assembly).findings == [finding]
        rest, corners, misses = robot.get_transform("Cart"), assembly.box_corners("Cart"), []
        for share in np.linspace(0, 1, 65):
            robot.update_cfg([share * robot.joint_map["run"].limit.upper])
            true = place(assembly, {"run": share * assembly.joints[0].limit[1]}, "Cart", corners)
            misses.append(
                np.linalg.norm(transformed(corners, robot.get_transform("Cart") @ np.linalg.inv(rest)) - true, axis=1)
            )
        assert np.max(misses) == pytest.approx(finding.depth, abs=1e-5) and finding.depth < 0.07
    export_glb(workspace, cart())
    assert not any(errors(workspace.artifact()) for errors in (urdf_errors, usd_errors, gltf_errors))


def test_a_cable_that_trails_a_cart_stays_on_it_in_the_urdf(workspace):
    import yourdfpy

    plain = cart()
    shapes = part_meshes(plain) | {"Cable": box((0, -0.002, 0.098), (0.052, 0.002, 0.12))}
    joints = [plain.joints[0].model_dump(), joint("clip", "Rail", "Cable")]
    assembly = assemble("cart", shapes, joints, part_fields={"Cable": {"flexible": {"ties": ["Cart"]}}})
    bounds = yourdfpy.URDF.load(str(export_urdf(workspace, assembly).path)).scene.bounds
    assert bounds == pytest.approx(assembly.bounds, abs=1e-4)
