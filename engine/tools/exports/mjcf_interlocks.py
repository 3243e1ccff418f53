"""Enforces a `requires` in MuJoCo where the colliders are too coarse to, as for a hasp or a lever in its notch.

Two joints' allowed values form an L, which no limit or tendon can express. So a hidden ball moves along X with the one
and along Y with the other, and hidden blocks fill the corners that are forbidden.
"""

from collections.abc import Mapping
from itertools import product
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from ...asset.design import Joint
from .markup import add, section
from .mjcf_tracks import hidden_body
from .model import Model

STROKE = 0.1  # metres of the ball's, for a joint's whole range
PLAY = 0.0015
BALL = 0.005
ARMATURE = 0.05  # of each joint's inertia
UNSEEN = {"contype": 0, "conaffinity": 0, "group": 5, "rgba": (0, 0, 0, 0)}


def add_interlocks(root: Element, base: Element, model: Model, stiff: Mapping[str, Any]) -> None:
    mechanism = model.mechanism
    ungated = [{driver.name for driver in mechanism.drivers_between(*pair)} for pair in model.contacts.ungated]
    for joint in mechanism.joints.values():
        if joint.requires and joint.limit and (other := mechanism.joints[joint.requires.joint]).limit:
            drivers = {driver.name for one in (joint, other) for driver in mechanism.drivers_of(one)}
            if len(drivers) > 1 and any(drivers <= between for between in ungated):
                _add_interlock(root, base, model, (joint, other), joint.requires.range, stiff)


def _add_interlock(
    root: Element,
    base: Element,
    model: Model,
    joints: tuple[Joint, Joint],
    allowed: tuple[float, float],
    stiff: Mapping[str, Any],
) -> None:
    name = f"{model.alias(joints[0].name)}.interlock"
    body, forbidden = hidden_body(base, name), []
    add(body, "geom", name=name, type="sphere", size=BALL, **UNSEEN)
    for joint, letter, axis, free in zip(joints, "xy", np.eye(3), ((0, 0), allowed), strict=False):
        lower, upper = model.mechanism.travel(joint)
        scale, slide = STROKE / max(upper - lower, 1e-6), f"{name}.{letter}"
        armature = ARMATURE * model.behaviours[joint.name].inertia / scale**2
        own = {"limited": "false", "damping": 0, "frictionloss": 0, "stiffness": 0, "armature": armature}
        add(body, "joint", name=slide, type="slide", axis=axis, **own)
        gearing = {"joint1": slide, "joint2": model.alias(joint.name), "polycoef": (0, scale, 0, 0, 0)}
        add(section(root, "equality"), "joint", **gearing, **stiff)
        sides = (side for side, has_room in ((0, lower < free[0]), (1, upper > free[1])) if has_room)
        forbidden.append([scale * free[side] + (2 * side - 1) * (PLAY + BALL + STROKE) for side in sides])
    for number, middle in enumerate(product(*forbidden)):
        add(base, "geom", name=f"{name}.{number}", type="box", size=(STROKE,) * 3, pos=(*middle, 0), **UNSEEN)
        add(section(root, "contact"), "pair", geom1=name, geom2=f"{name}.{number}", condim=1, **stiff)
