"""`detached`: within its limits, a moving body leaves its parent body or slides out of its guide."""

from collections.abc import Iterator

from ...asset.finding import Caused, Finding
from ...asset.phrases import joint_value, literal, millimetres, pose_text
from ...collision.contacts import toward_zero
from ...collision.free_travel import FreeTravel
from ...collision.scene import Scene
from ...collision.support import partings
from ...geometry.arrays import point_of
from ...geometry.transforms import transformed
from ...motion.joint_tree import Motion
from ...motion.trajectory import Trajectory, first_time
from ...substrate.progress import counting


def find_detached(scene: Scene, travel: FreeTravel) -> Iterator[Caused]:
    """Only within the free ranges: what happens beyond a collision is that collision's doing."""
    motions = counting("Measuring support", scene.mechanism.motions.values())
    found = [parting for motion in motions for parting in _along_trajectories(scene, travel, motion)]
    for trajectory, _, (free, _), _ in found:
        travel.narrow(trajectory.driver, trajectory.end, toward_zero(free * trajectory.end))
    for trajectory, motion, times, leaves_guide in found:
        yield _finding(scene, travel.ranges[trajectory.driver], trajectory, motion, times, leaves_guide)


def _along_trajectories(
    scene: Scene, travel: FreeTravel, motion: Motion
) -> Iterator[tuple[Trajectory, Motion, tuple[float, float], bool]]:
    if not all(scene.is_complete(scene.mechanism.body_of[end]) for end in (motion.joint.child, motion.joint.parent)):
        return
    for driver in scene.mechanism.drivers_of(motion.joint):
        for end in reversed(travel.ranges[driver.name]):
            if not (whole := Trajectory.of(scene.mechanism, driver.name, end, {})):
                continue
            trajectory, is_held = whole.up_to_repeat([motion]), True
            times = trajectory.times([motion])
            values = trajectory.values([motion], times)[0]
            for sign in (1, -1):
                furthest = float((sign * values).max())
                for parting in partings(scene, motion, sign * furthest) if furthest > 1e-9 else ():
                    free, gone = (first_time(times, sign * values, sign * at) for at in (parting.free, parting.gone))
                    is_held = False
                    yield trajectory, motion, (free, gone), parting.leaves_guide
            if is_held and abs(trajectory.end) < abs(end):
                break  # the other way goes through the same poses


def _finding(
    scene: Scene,
    free: tuple[float, float],
    trajectory: Trajectory,
    motion: Motion,
    times: tuple[float, float],
    leaves_guide: bool,
) -> Caused:
    joint, driver = motion.joint, scene.mechanism.joints[trajectory.driver]
    last = toward_zero(times[0] * trajectory.end)
    pose = {name: round(value, 5) for name, value in trajectory.pose(times[1]).items()}
    if leaves_guide:
        fault = f"slides out of its guide in {joint.parent}"
    else:
        fault = f"gets more than {millimetres(scene.joint_gap)} from {joint.parent}"
    (lower, upper), room = scene.mechanism.travel(joint), motion.carriage.room if motion.carriage else None
    lacks_track = room and room[0] - scene.tolerance <= lower and upper <= room[1] + scene.tolerance
    if lacks_track:
        advice = f"Give {joint.parent} a track that follows the joint's path, within reach of {joint.child} all along."
    elif room:
        advice = f"It runs past the end of its path: lengthen that, or keep {joint.name} within {literal(room)}."
    elif motion.slides:
        advice = f"The limit is probably too generous: keep {driver.name} well within {literal(free)}."
    else:
        advice = (
            f"The axis of {joint.name} probably misses the place where they meet: move its origin_xyz there, or give "
            "the parts a hinge that reaches the axis."
        )
    centre = scene.bodies[joint.child][0].box.mean(axis=0)
    finding = Finding(
        code="detached",
        severity="error",
        parts=(joint.child, joint.parent),
        joint=driver.name,
        message=(
            f"{joint.child} {fault} beyond {joint_value(driver, last)}, "
            f"as with {pose_text(scene.mechanism.joints, pose)}. {advice}"
        ),
        free_range=free,
        free_ranges={driver.name: free},
        location=point_of(transformed(centre[None], scene.mechanism.poses(pose)[joint.child])[0]),
        pose=pose,
        agent="part" if lacks_track else "joints",
        mend=scene.parts_of((joint.parent, joint.child) if lacks_track else (joint.child, joint.parent)),
    )
    return scene.parts_of((joint.child, joint.parent)), finding
