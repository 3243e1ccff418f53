"""The limits that the meshes leave to joints, by the checks' own searches."""

import math
from collections.abc import Container

import numpy as np

from ...asset.assembly import Assembly
from ...collision.combinations import Combinations
from ...collision.contacts import fault_at, toward_zero
from ...collision.free_travel import FreeTravel
from ...collision.scene import Scene
from ...collision.support import partings
from ...geometry.bounds import meeting_pairs
from ...geometry.transforms import IDENTITY
from ...motion.joint_tree import Range
from ...substrate.workspace import Workspace
from ..modelling.cuts import cut_clearances

GUIDED = 0.8  # of the way on which a slide would leave its guide
SLACK_TURN, SLACK_SLIDE = math.radians(3), 3  # or tolerances: less is only the play of a part that is shut


def free_ranges(workspace: Workspace, assembly: Assembly, names: Container[str], together: bool) -> dict[str, Range]:
    """For these drivers, within their limits. With `together`, wherever the joints beside them are.

    Bodies that overlap at rest don't stop each other: the checks report them.
    """
    scene = Scene(workspace, cut_clearances(workspace, assembly)[0])
    bodies, mechanism = list(scene.bodies), scene.mechanism
    pairs = [(bodies[b], bodies[a]) for a, b in meeting_pairs(np.array(list(scene.body_boxes.values())))]
    travel = FreeTravel(scene, [pair for pair in pairs if fault_at(scene, pair, IDENTITY)], [])
    drivers = [mechanism.motions[joint.name] for joint in mechanism.drivers if joint.name in names]
    for motion in drivers:
        joint = motion.joint
        if motion.slides and all(scene.is_complete(mechanism.body_of[end]) for end in (joint.child, joint.parent)):
            for end in filter(None, travel.ranges[joint.name]):
                for parting in partings(scene, motion, end):
                    travel.narrow(joint.name, end, GUIDED * parting.free)
    if together:
        list(Combinations(travel).side_by_side())  # it narrows the ranges
    ranges = {}
    for motion in drivers:
        name, slack = motion.joint.name, SLACK_SLIDE * scene.tolerance if motion.slides else SLACK_TURN
        ends = zip(travel.ranges[name], motion.joint.limit or (-math.inf, math.inf), strict=True)
        lower, upper = (
            free if free == stated else toward_zero(free) * (abs(free) > slack) + 0.0 for free, stated in ends
        )
        ranges[name] = lower, upper
    return ranges
