"""Damping, friction, effort and velocity for each joint, from the size and weight of what it carries."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ...motion.joint_tree import Motion
from ...motion.mechanism import Mechanism
from .mass import Inertial

GRAVITY = 9.81
EFFORT_RESERVE = 3.0  # times what holds the load out level
FASTEST_MASS = 5.0  # metres a second, at the radius of gyration
STEEPEST_RATIO = 30.0  # near a dead point a linkage's ratio has no bound
DECAY_RATES = {"prismatic": 2.0, "revolute": 1.0, "continuous": 0.2}  # per second, when coasting
FRICTION_SHARES = {"prismatic": 0.05, "revolute": 0.01, "continuous": 0.002}  # of the weight carried


@dataclass(frozen=True)
class Dynamics:
    """In newtons and metres for a slide, and in newton metres and radians for a turn."""

    damping: float
    friction: float
    effort: float
    velocity: float


def joint_dynamics(mechanism: Mechanism, inertials: Mapping[str, Inertial]) -> dict[str, Dynamics]:
    """For every moving joint, given each instance's inertial in the world at rest."""
    loads: dict[str, list[tuple[Inertial, float]]] = {name: [] for name in mechanism.motions}
    for instance, inertial in inertials.items():
        point, stretch = inertial.center, 0.0
        for motion in reversed(mechanism.chain(instance)):
            arm = point - motion.origin
            lever = stretch + float(np.linalg.norm(np.cross(arm, motion.axis)))
            loads[motion.joint.name].append((inertial, lever))
            if motion.slides:
                stretch += max(map(abs, mechanism.travel(motion.joint)))
            else:
                point, stretch = motion.origin, stretch + float(np.linalg.norm(arm))
    own = {name: _for_load(mechanism, motion, loads[name]) for name, motion in mechanism.motions.items()}
    dynamics = dict(own)
    for name, motion in mechanism.motions.items():
        for driver in (driver for driver in mechanism.drivers_of(name) if driver.name != name):
            inputs = np.linspace(*mechanism.within_period(driver.name, mechanism.travel(driver), [motion]), 33)
            if inputs[0] == inputs[-1]:
                continue
            outputs = mechanism.values([motion], {driver.name: inputs})[0]
            ratio = float(np.abs(np.diff(outputs) / np.diff(inputs)).max())
            ratio = min(ratio, STEEPEST_RATIO * max(float(np.ptp(outputs) / np.ptp(inputs)), 1))
            effort = dynamics[driver.name].effort + ratio * own[name].effort
            dynamics[driver.name] = replace(own[driver.name], effort=effort)
            velocity = max(dynamics[name].velocity, ratio * own[driver.name].velocity)
            dynamics[name] = replace(dynamics[name], velocity=velocity)
    return dynamics


def _for_load(mechanism: Mechanism, motion: Motion, load: list[tuple[Inertial, float]]) -> Dynamics:
    kind = motion.joint.type
    mass = sum(inertial.mass for inertial, _ in load)
    if motion.slides:
        stroke = max(float(np.ptp(mechanism.travel(motion.joint))), 1e-3)
        weight = mass * GRAVITY
        speed = math.sqrt(GRAVITY * stroke) / 2
        return Dynamics(DECAY_RATES[kind] * mass, FRICTION_SHARES[kind] * weight, EFFORT_RESERVE * weight, speed)
    inertia = sum(float(motion.axis @ inertial.about(motion.origin) @ motion.axis) for inertial, _ in load)
    radius = math.sqrt(inertia / mass)
    holding = GRAVITY * max(mass * radius, sum(inertial.mass * lever for inertial, lever in load))
    # As fast as it would swing by itself; what spins goes faster.
    speed = min(math.sqrt(GRAVITY / radius), 4 * math.pi) * (4 if kind == "continuous" else 1)
    speed = min(speed, FASTEST_MASS / radius)
    friction = FRICTION_SHARES[kind] * mass * GRAVITY * radius
    return Dynamics(DECAY_RATES[kind] * inertia, friction, EFFORT_RESERVE * holding, speed)
