"""Friction, damping, springs and effort for each joint, from its kind and from what it has to move."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ...asset.design import Dynamics, Joint
from ...motion.joint_tree import Motion
from ...motion.mechanism import Mechanism
from .loads import GRAVITY, Load, Loads
from .mass import Inertial

RESERVE = 1.5  # times the force of gravity, for what holds or springs back
# As shares of the weight carried; for a turn, at the radius of gyration.
BEARING_FRICTION = {"prismatic": 0.05, "path": 0.05, "revolute": 0.02, "continuous": 0.005}
IMBALANCE = 0.1  # that even a free joint's friction holds
ROLLING = 0.012  # of the asset's weight
DECAY_RATES = {"prismatic": 2.0, "path": 2.0, "revolute": 1.0, "continuous": 0.5}  # per second, when coasting
# What a hand feels at the far edge of a part of HAND_SIZE or more, in newtons.
# A latch drags over its whole travel, and at twice this MuJoCo's default fingers creep off a round bar.
HAND_FORCES = {"holds": 2.0, "spring": 3.0, "latch": 5.0}
HAND_SIZE = 0.3
DRAG = 0.15  # of the asset's weight: a harder pull might drag it along the floor
SCREW_LOAD = 200.0  # newtons that any screw holds; a heavy asset's holds five times its weight
FASTEST_MASS = 5.0  # metres a second, at the radius of gyration
SLOWEST_STROKE = 3.0  # seconds, for what takes many turns
STEEPEST_RATIO = 30.0  # near a dead point a linkage's ratio has no bound
# Armature keeps a light part within what a simulator's time step can follow.
QUICKEST_START = 0.02  # seconds to full speed
STIFFEST_SPRING = 100.0  # radians a second


@dataclass(frozen=True)
class Behaviour:
    """In newtons and metres for a slide, and in newton metres and radians for a turn."""

    kind: str | None  # None for a joint that follows another
    friction: float
    damping: float
    effort: float
    velocity: float
    inertia: float  # of all that it moves, with the armature
    armature: float = 0.0
    stiffness: float = 0.0
    spring_rest: float = 0.0  # where the spring is slack: beyond the limit, if it presses the joint against that
    rest_friction: float = 0.0  # what keeps it at rest in a format that has no spring
    light_push: float = 0.0  # moves it if it is free, and doesn't if it is a latch
    falls: bool = False  # from rest, as the design has asked


def joint_behaviours(mechanism: Mechanism, inertials: Mapping[str, Inertial]) -> dict[str, Behaviour]:
    """For every moving joint, given each instance's inertial in the world at rest."""
    loads = Loads(inertials, mechanism)
    drivers = {driver.name: driver for driver in mechanism.drivers}
    found = {name: _follower(loads, motion) for name, motion in mechanism.motions.items() if name not in drivers}
    for name, driver in drivers.items():
        load = loads.on(driver)
        ratios = {other: min(ratio, STEEPEST_RATIO) for other, ratio in load.ratios.items() if other != name}
        followers = [(ratio, found[other]) for other, ratio in ratios.items()]
        found[name] = own = _driver(mechanism, driver, load, loads.weight, followers)
        for other in (other for other in ratios if not (mechanism.joints[other].dynamics or Dynamics()).velocity):
            found[other] = replace(found[other], velocity=max(found[other].velocity, ratios[other] * own.velocity))
    return {name: found[name] for name in mechanism.motions}


def _natural_speed(motion: Motion, span: float, radius: float) -> float:
    """As fast as it would fall or swing by itself; what spins goes faster."""
    if motion.slides:
        return math.sqrt(GRAVITY * max(span, 1e-3)) / 2
    speed = min(math.sqrt(GRAVITY / radius), 4 * math.pi) * (4 if motion.joint.type == "continuous" else 1)
    return min(speed, FASTEST_MASS / radius)


def _follower(loads: Loads, motion: Motion) -> Behaviour:
    """Its driver has the friction for both. Its effort is for simulators in which the user must drive it."""
    stated, bodies = motion.joint.dynamics or Dynamics(), [loads.bodies[b] for b in loads.carried[motion.joint.name]]
    mass = inertia = sum(body.mass for body in bodies)
    if not motion.slides:
        inertia = sum(float(motion.axis @ body.about(motion.origin) @ motion.axis) for body in bodies)
    speed = _natural_speed(motion, float(np.ptp(motion.joint.limit or 0)), math.sqrt(inertia / mass))
    return Behaviour(
        kind=None,
        friction=stated.friction or 0.0,
        damping=stated.damping or 0.0,
        effort=stated.effort or 3 * GRAVITY * math.sqrt(inertia * mass),
        velocity=stated.velocity or speed,
        inertia=inertia,
        stiffness=stated.stiffness or 0.0,
        rest_friction=stated.friction or 0.0,
    )


def stated_kind(mechanism: Mechanism, driver: Joint) -> str | None:
    """Its own, or else that of a joint that follows it."""
    joints = (driver, *(motion.joint for motion in mechanism.moved_by([driver.name])))
    stated = [joint.dynamics for joint in joints if joint.dynamics]
    sprung = "spring" if driver.dynamics and driver.dynamics.stiffness else None
    return next((each.kind for each in stated if each.kind), sprung)


def _driver(
    mechanism: Mechanism, driver: Joint, load: Load, asset_weight: float, followers: list[tuple[float, Behaviour]]
) -> Behaviour:
    motion, stated, (lower, upper) = (
        mechanism.motions[driver.name],
        driver.dynamics or Dynamics(),
        mechanism.travel(driver),
    )
    weight, falling = load.weight, load.falling
    bearing = max(BEARING_FRICTION[driver.type] * weight, ROLLING * load.rolled)
    heaviest = float(np.abs(load.gravity).max()) + abs(load.from_floor)
    lead, named = _screw_lead(mechanism, driver), stated_kind(mechanism, driver)
    kind = named or ("holds" if lead or RESERVE * falling > bearing else "free")
    hand = _hand_force(mechanism, motion, kind, asset_weight) if named else 0.0

    stiffness, spring_rest, holding = stated.stiffness or 0.0, 0.0, max(RESERVE * heaviest, bearing)
    if kind == "spring":
        friction = 0.0
        stiffness, spring_rest = _spring(load, (lower, upper), hand, stated.stiffness)
    elif kind == "free":
        friction = max(bearing, RESERVE * falling * (falling < IMBALANCE * weight))
    else:
        locked = lead * max(SCREW_LOAD * mechanism.assembly.tolerance_scale**2, 5 * asset_weight)
        friction = max(holding + hand * (kind == "latch"), hand, locked)
    friction = friction if stated.friction is None else stated.friction

    speed = _natural_speed(motion, upper - lower, math.sqrt(load.inertia / load.mass))
    velocity = stated.velocity or max(speed, (upper - lower - math.tau) / SLOWEST_STROKE * (not motion.slides))
    farthest = max(upper - spring_rest, spring_rest - lower)
    resisting = heaviest + friction + stiffness * farthest
    resisting += sum(r * (f.friction + r * (f.stiffness * farthest + f.damping * velocity)) for r, f in followers)
    pushing = max(2 * resisting, weight / 2, 10 * ROLLING * load.rolled)
    inertia = max(load.inertia, pushing * QUICKEST_START / velocity, stiffness / STIFFEST_SPRING**2)
    damping = max(DECAY_RATES[driver.type] * inertia, friction / velocity, 1.6 * math.sqrt(stiffness * inertia))
    if not mechanism.limit_of(driver):  # nothing else would bound its speed
        damping = max(damping, pushing / (4 * velocity))
    damping = damping if stated.damping is None else stated.damping
    return Behaviour(
        kind=kind,
        friction=friction,
        damping=damping,
        effort=stated.effort or pushing + damping * min(velocity, upper - lower),
        velocity=velocity,
        inertia=inertia,
        armature=inertia - load.inertia,
        stiffness=stiffness,
        spring_rest=spring_rest,
        rest_friction=max(friction, holding if kind == "spring" else 0),
        falls=kind != "spring" and falling > friction,
        light_push=hand / 2 if kind == "latch" else 3 * max(bearing, IMBALANCE * weight),
    )


def _screw_lead(mechanism: Mechanism, driver: Joint) -> float:
    """How far a slide goes for a unit of the driver, if a turn along the same line is geared to it; or else 0."""
    geared = [motion for motion in mechanism.moved_by([driver.name]) if motion.source == driver.name]
    turns = [motion for motion in geared if not motion.slides]
    slides = (m for m in geared if m.is_straight and any(abs(m.axis @ turn.axis) > 0.99 for turn in turns))
    return max((abs(motion.multiplier) for motion in slides), default=0.0)


def _hand_force(mechanism: Mechanism, motion: Motion, kind: str, asset_weight: float) -> float:
    """In the joint's units. A small part takes less."""
    assembly = mechanism.assembly
    corners = np.concatenate([assembly.box_corners(name) for name in mechanism.bodies[motion.joint.child]])
    share = min(max(float(np.ptp(corners, axis=0).max()) / HAND_SIZE, 0.3 * assembly.tolerance_scale**2), 1)
    force = share * HAND_FORCES.get(kind, 0)
    if assembly.design.mounting == "floor":
        force = min(force, DRAG * asset_weight)
    arms = np.linalg.norm(np.cross(corners - motion.origin, motion.axis), axis=1)
    return force * (1 if motion.slides else float(arms.max()))


def _spring(load: Load, travel: tuple[float, float], hand: float, stated: float | None) -> tuple[float, float]:
    """A stiffness and a slack value that bring it back from every pose, against gravity."""
    lower, upper = travel
    span, at_rest = max(upper - lower, 1e-6), float(load.gravity[0])
    away = np.abs(load.values) > 0.1 * span
    values, gravity = load.values[away], load.gravity[away]
    if lower < 0 < upper:  # it balances at rest
        preload, needed = at_rest, RESERVE * (at_rest - gravity) / values
    else:  # it is pressed against its limit
        side = 1 if upper > 0 else -1
        preload = -side * (hand / 2 + RESERVE * max(-side * at_rest, 0))
        needed = (preload - RESERVE * gravity) / values
    stiffness = stated or float(needed.max(initial=0)) + hand / max(upper, -lower, 1e-6) / 2
    return stiffness, preload / stiffness
