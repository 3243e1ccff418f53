from opentopos.engine.motion.mechanism import Mechanism
from opentopos.engine.tools.render.demo_poses import limit_values, motion_values
from opentopos.tests.support.mechanisms import assemble, box, joint


def mechanism(**joints):
    shapes = {name.title(): box((0, 0, 0), (1, 1, 1)) for name in ("base", *joints)}
    entries = [
        joint(name, "Base", name.title(), "revolute" if limit else "continuous", (0, 0, 0), (0, 0, 1), limit, **more)
        for name, (limit, more) in joints.items()
    ]
    return Mechanism(assemble("test", shapes, entries))


def needs(name, lower, upper):
    return {"requires": {"joint": name, "range": (lower, upper)}}


def test_the_first_pose_is_wide_open_and_the_second_has_the_other_limits():
    poses = limit_values(mechanism(lid=((-2, 0), {}), lever=((-0.5, 1), {})))
    assert poses == [{"lid": -2, "lever": 1}, {"lever": -0.5}]


def test_joints_that_exclude_each_other_get_a_pose_each():
    poses = limit_values(mechanism(lid=((0, 2), {}), latch=((0, 1), needs("lid", 0, 0.05))))
    assert {"lid": 2} in poses
    assert any(pose.get("latch") == 1 and pose.get("lid", 0) <= 0.05 for pose in poses)


def test_a_tray_waits_for_its_door_in_the_film():
    film, loops = motion_values(mechanism(tray=((0, 1), needs("door", 1.5, 2)), door=((0, 2), {})), 15)
    assert not loops
    assert (film[0], film[-1]) == ({"tray": 0, "door": 0}, {"tray": 1, "door": 2})
    assert all(frame["door"] == 2 for frame in film if frame["tray"])
    assert len({frame["door"] for frame in film}) > 5


def test_a_crank_turns_round_and_round():
    film, loops = motion_values(mechanism(crank=(None, {})), 4)
    assert loops
    assert [round(frame["crank"], 2) for frame in film] == [0, 1.57, 3.14, 4.71]
