"""For formats that can't follow a track: the slide or the turn that comes nearest."""

from dataclasses import replace

import numpy as np

from ..asset.design import Dynamics, Joint
from ..asset.overriding import with_units
from ..geometry.arrays import Array, point_of, unit
from ..geometry.transforms import IDENTITY, transformed
from .joint_tree import Motion
from .mechanism import FIT_SAMPLES, Mechanism


def without_tracks(mechanism: Mechanism) -> tuple[Mechanism, dict[str, float]]:
    """With how far each stand-in puts its child from its true place."""
    if any(motion.carriage for linkage in mechanism.linkages for motion in linkage.motions):
        mechanism = mechanism.without_loops()  # they would no longer close
    joints, stretches, errors = dict(mechanism.joints), dict.fromkeys(mechanism.joints, 1.0), {}
    for name, motion in mechanism.motions.items():
        if motion.carriage:
            errors[name], joints[name], stretches[name] = _nearest(mechanism, motion)
    rescaled = tuple(with_units(joint, stretches) for joint in joints.values())
    return Mechanism(replace(mechanism.assembly, joints=rescaled)), errors


def _nearest(mechanism: Mechanism, motion: Motion) -> tuple[float, Joint, float]:
    """Its error, the joint, and its value for a metre of track. Least squares, over the corners of the child's box."""
    assert motion.carriage
    joint, values = motion.joint, np.linspace(*mechanism.travel(motion.joint), FIT_SAMPLES)
    corners = mechanism.assembly.box_corners(joint.child)
    true, weights = transformed(corners, motion.at(values)), values / max(float(values @ values), 1e-30)

    def tried(stretch: float, kind: str, origin: Array, axis: Array) -> tuple[float, Joint, float]:
        fields = {"type": kind, "origin_xyz": point_of(origin, 9), "axis": point_of(axis, 12), "path": (), "bend": 0.0}
        forces = joint.dynamics and Dynamics(kind=joint.dynamics.kind) if kind == "revolute" else joint.dynamics
        stand_in = joint.model_copy(update={**fields, "trail_xyz": None, "dynamics": forces})
        placed = transformed(corners, Motion.of(stand_in, "", 1).at(stretch * values))
        return float(np.linalg.norm(placed - true, axis=-1).max()), stand_in, stretch

    speed = weights @ (true - corners).mean(axis=1)
    speed = speed if speed.any() else motion.carriage.track.tangent(motion.carriage.lead)
    options = [tried(float(np.linalg.norm(speed)), "prismatic", motion.origin, unit(speed))]
    if abs(rate := float(weights @ motion.carriage.turns(values))) * np.ptp(values) > 0.1:
        axis = np.sign(rate) * motion.axis
        turns = Motion.of(tried(1, "revolute", motion.origin, axis)[1], "", 1).at(abs(rate) * values)
        left = (true - transformed(corners, turns)).mean(axis=1).ravel()
        shift = np.linalg.lstsq((IDENTITY - turns)[:, :3, :3].reshape(-1, 3), left, rcond=1e-6)[0]
        options.append(tried(abs(rate), "revolute", motion.origin + shift, axis))
    return min(options, key=lambda option: option[0])
