"""Tracks in MuJoCo, which has no such joint.

The child gets two slides and a hinge in the track's plane, each tied to the driver by a Chebyshev series. MuJoCo's
couplings stop at the fourth power, so each term is a hidden joint, coupled to lower ones by T(2k) = 2 T(k)^2 - 1 and
T(2k+1) = 2 T(k) T(k+1) - T(1). The joint itself, with its limits, friction and motor, is a slide on a hidden body.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from ...asset.phrases import millimetres
from ...geometry.arrays import Array, cross
from ...geometry.transforms import transformed
from ...motion.joint_tree import Motion
from .markup import add, section
from .model import Model

DEGREES = (1, 4, 6, 8, 12, 16, 24, 32, 48, 64)
PRECISION = 1.5  # in tolerances
OVERRUN = 1.06  # the series also holds a little beyond the limits, which are soft
HIDDEN_INERTIA = 0.01  # what the terms add to the driver's


def hidden_body(parent: Element, name: str) -> Element:
    body = add(parent, "body", name=name)
    # Off centre, or MuJoCo takes a short cut that ignores the armature, and makes the joint's limits limp.
    add(body, "inertial", pos=(0, 0, 1e-3), mass=1e-6, diaginertia=(1e-12,) * 3)
    return body


def add_tracks(root: Element, bodies: Mapping[str, Element], model: Model, stiff: Mapping[str, Any]) -> None:
    for series in _fitted(model).values():
        series.write(section(root, "tendon"), section(root, "equality"), bodies, stiff)


def track_notes(model: Model) -> list[str]:
    return [
        f"In MuJoCo, {source} strays by up to {millimetres(series.error)} from its track, which is long for its bends."
        for source, series in _fitted(model).items()
        if series.error > model.mechanism.assembly.joint_gap
    ]


def _fitted(model: Model) -> dict[str, "_Series"]:
    trains: dict[str, list[Motion]] = defaultdict(list)
    for motion in model.mechanism.motions.values():
        if motion.carriage:
            trains[motion.source].append(motion)
    return {source: _Series(model, source, motions) for source, motions in trains.items()}


class _Series:
    def __init__(self, model: Model, source: str, motions: Sequence[Motion]) -> None:
        self._model, self._source, self._motions = model, source, motions
        assembly, (lower, upper) = model.mechanism.assembly, model.mechanism.travel(source)
        middle, self._half = (lower + upper) / 2, max(OVERRUN * (upper - lower) / 2, 1e-6)
        nodes = np.cos(np.linspace(0, np.pi, 8 * DEGREES[-1]))
        targets = np.hstack(
            [_in_plane(motion, motion.multiplier * (middle + self._half * nodes)) for motion in motions]
        )
        corners = np.array([assembly.box_corners(motion.joint.child) - motion.origin for motion in motions])
        arms = np.linalg.norm(cross(corners, np.array([[motion.axis] for motion in motions])), axis=-1).max(axis=1)
        for degree in DEGREES:
            # MuJoCo couples the joints' distances from rest.
            self._at_rest = chebvander(-middle / self._half, degree)[0]
            terms = (chebvander(nodes, degree) - self._at_rest)[:, 1:]
            self._weights = np.linalg.lstsq(terms, targets, rcond=None)[0]
            misses = (terms @ self._weights - targets).reshape(len(nodes), -1, 3)
            self.error = float((np.linalg.norm(misses[..., :2], axis=-1) + arms * np.abs(misses[..., 2])).max())
            if self.error <= PRECISION * assembly.tolerance:
                break

    def write(self, tendons: Element, ties: Element, bodies: Mapping[str, Element], stiff: Mapping[str, Any]) -> None:
        model, at_rest, degree = self._model, self._at_rest, len(self._weights)
        driver, holder = model.alias(self._source), bodies[self._motions[0].joint.parent]
        names = {k: f"{driver}.term{k}" for k in range(2, degree + 1)}

        def tendon(name: str, terms: Mapping[int, float], own: str | None = None) -> str:
            fixed = add(tendons, "fixed", name=name)
            for k, weight in terms.items():
                add(fixed, "joint", joint=names.get(k, driver), coef=weight / (1 if k in names else self._half))
            if own:
                add(fixed, "joint", joint=own, coef=-1)
            return name

        for k, name in names.items():
            armature = HIDDEN_INERTIA * model.behaviours[self._source].inertia * (self._half / (2 * k)) ** 2 / degree
            add(hidden_body(holder, name), "joint", name=name, **_plain("hinge"), armature=armature)
            low, high = k // 2, (k + 1) // 2
            if low == high:
                left, right, square = {k: 0.5}, {low: 1.0}, at_rest[low]
            else:  # by way of (T(low) + T(high))^2
                left = {1: 1.0, k - 1: 0.5, k: 1.0, k + 1: 0.5}
                right, square = {low: 1.0, high: 1.0}, at_rest[low] + at_rest[high]
            sides = {"tendon1": tendon(f"{name}.square", left), "tendon2": tendon(f"{name}.root", right)}
            add(ties, "tendon", **sides, polycoef=(0, 2 * square, 1, 0, 0), **stiff)
        for number, motion in enumerate(self._motions):
            assert motion.carriage
            link, axes = model.links[motion.joint.child], motion.carriage.track.frame[:3, :3].T
            for column, (suffix, kind) in enumerate((("x", "slide"), ("y", "slide"), ("turn", "hinge"))):
                name = f"{model.alias(motion.joint.name)}.{suffix}"
                add(
                    bodies[motion.joint.child], "joint", name=name, **_plain(kind), axis=link.direction_of(axes[column])
                )
                weights = dict(enumerate(self._weights[:, 3 * number + column].tolist(), 1))
                add(ties, "tendon", tendon1=tendon(name, weights, name), **stiff)


def _plain(kind: str) -> dict[str, Any]:
    """Whatever defaults the user's scene has."""
    return {"type": kind, "limited": "false", "damping": 0, "frictionloss": 0, "stiffness": 0}


def _in_plane(motion: Motion, values: Array) -> Array:
    """(N, 3): how far its origin has gone along the track's X and Y, and its turn."""
    assert motion.carriage
    shifts = (transformed(motion.origin, motion.at(values)) - motion.origin) @ motion.carriage.track.frame[:3, :2]
    return np.column_stack([shifts, motion.carriage.turns(values)])
