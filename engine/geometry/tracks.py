"""A flat path with rounded corners, and the motion of a body that rides on it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from .arrays import Array, Point, dots
from .transforms import IDENTITY, frame_along, transformed

FLAT = 1e-3  # metres by which a path's points may differ along its axis
BEND_SLACK = 0.02  # a bend that is too wide by this share, as from rounded coordinates, is tightened to fit
STRAIGHT = 1e-6  # radians

Step = tuple[float, bool]  # a signed length, and whether it is a straight line rather than along the track


def _towards(headings: Array) -> Array:
    return np.stack([np.cos(headings), np.sin(headings)], axis=-1)


def _wrapped(angles: Array) -> Array:
    return np.asarray((angles + math.pi) % math.tau - math.pi)


class Track:
    """A station is a distance from the start. It runs on straight past both ends, unless it ends where it starts.

    Points and headings are in `frame`, whose Z is the axis.
    """

    def __init__(self, points: Sequence[Point], bend: float, axis: Point) -> None:
        self.frame = frame_along(np.array(axis), np.array(points[0]))
        self.inverse = np.linalg.inv(self.frame)
        local = transformed(np.array(points), self.inverse)
        if np.ptp(local[:, 2]) > FLAT:
            raise ValueError("path must lie in one plane, and axis must be square to that plane")
        corners = local[np.append(True, np.linalg.norm(np.diff(local[:, :2], axis=0), axis=1) > 1e-9), :2]
        if len(corners) < 2:
            raise ValueError("path needs two different points")
        self.closed = len(corners) > 3 and bool(np.linalg.norm(corners[-1]) < 1e-9)
        legs = np.diff(corners, axis=0)
        lengths, headings = np.linalg.norm(legs, axis=1), np.unwrap(np.arctan2(legs[:, 1], legs[:, 0]))
        turns = _wrapped(np.roll(headings, -1) - headings)  # at the end of each leg
        turns[-1] *= self.closed
        turns[np.abs(turns) < STRAIGHT] = 0
        self.bend = _fitting_bend(bend, lengths, turns)
        cuts = self.bend * np.tan(np.abs(turns) / 2)
        before = np.roll(cuts, 1)
        # Lines and arcs in turn, either of which may have no length.
        starts = (
            np.stack([before, lengths - cuts], axis=1)[..., None] * _towards(headings)[:, None] + corners[:-1, None]
        )
        sizes = np.column_stack([(lengths - before - cuts).clip(0), self.bend * np.abs(turns)]).ravel()
        self._starts, self._headings = starts.reshape(-1, 2), np.repeat(headings, 2)
        self._curvatures = np.column_stack([0 * turns, np.sign(turns) / (self.bend or 1)]).ravel()
        self.joins = np.append(0, np.cumsum(sizes))
        self._turned = np.append(0, np.cumsum(sizes * np.abs(self._curvatures)))
        self.length, self._lap_turn = float(self.joins[-1]), float(turns.sum())

    def _laps(self, stations: Array) -> Array:
        return np.floor(stations / self.length) if self.closed else np.zeros_like(stations)

    def at(self, stations: Array) -> tuple[Array, Array]:
        """(..., 2) points, and the tangents' angles."""
        laps = self._laps(stations)
        stations = stations - laps * self.length
        index = (np.searchsorted(self.joins, stations, "right") - 1).clip(0, len(self._starts) - 1)
        run = stations - self.joins[index]
        half, headings = self._curvatures[index] * run / 2, self._headings[index]
        points = self._starts[index] + (run * np.sinc(half / math.pi))[..., None] * _towards(headings + half)
        return points, headings + 2 * half + laps * self._lap_turn

    def turned(self, stations: Array) -> Array:
        """How far the tangent has turned since the start, either way."""
        laps = self._laps(stations)
        return np.asarray(np.interp(stations - laps * self.length, self.joins, self._turned) + laps * self._turned[-1])

    def locate(self, point: Point | Array) -> tuple[float, float]:
        """The station nearest to a point in the world, and how far off that is within the plane."""
        target, stations = transformed(np.array(point), self.inverse)[:2], (self.joins[:-1] + self.joins[1:]) / 2
        for _ in range(8):
            points, headings = self.at(stations)
            stations = (stations + dots(target - points, _towards(headings))).clip(self.joins[:-1], self.joins[1:])
        gaps = np.linalg.norm(self.at(stations)[0] - target, axis=1)
        return float(stations[gaps.argmin()]), float(gaps.min())

    def tangent(self, station: float) -> Array:
        """In the world."""
        return np.asarray(self.frame[:3, :2] @ _towards(self.at(np.array(station))[1]))

    def walk(self, stations: Array, steps: Sequence[Step]) -> Array:
        for length, is_chord in steps:
            stations = self._chord_end(stations, length) if is_chord and self.bend else stations + length
        return stations

    def _chord_end(self, stations: Array, chord: float) -> Array:
        start, ends, way = self.at(stations)[0], stations + chord, math.copysign(1, chord)
        for _ in range(60):
            points, headings = self.at(ends)
            spans = np.linalg.norm(points - start, axis=-1)
            if np.abs(short := abs(chord) - spans).max(initial=0) < 1e-10:
                break
            # Newton's step, held back where the track runs across the chord.
            ends = ends + way * short / np.maximum(
                way * dots(points - start, _towards(headings)) / (spans + 1e-30), 0.3
            )
        return ends

    def chord(self, start: float, end: float) -> float:
        return math.copysign(math.dist(*self.at(np.array([start, end]))[0]), end - start)


track_of = lru_cache(maxsize=256)(Track)


def _fitting_bend(bend: float, lengths: Array, turns: Array) -> float:
    if not turns.any():
        return 0.0
    if np.abs(turns).max() > math.pi - 1e-3:
        raise ValueError("path doubles back on itself: make a U from two corners")
    reaches = np.tan(np.abs(turns) / 2)
    needs = (reaches + np.roll(reaches, 1)) / lengths
    widest, leg = 1 / float(needs.max()), int(needs.argmax())
    if not bend:
        raise ValueError(f"a path with corners needs bend, the radius that rounds them: up to {widest:.4g}")
    if bend > widest * (1 + BEND_SLACK):
        raise ValueError(f"bend {bend:g} doesn't fit between points {leg} and {leg + 1} of path: at most {widest:.4g}")
    return min(bend, widest)


@dataclass(frozen=True, eq=False)
class Carriage:
    """A body with one point on a track, which turns with the tangent; or with two, if it has a `span`.

    Its value moves the station `lead`. From there, `steps` go over the bodies that it is hinged to, to its own origin.
    """

    track: Track
    lead: float
    span: float = 0.0
    steps: tuple[Step, ...] = ()

    @classmethod
    def on(cls, track: Track, origin: Point, trail: Point | None) -> "Carriage":
        station = track.locate(origin)[0]
        if trail is None:
            return cls(track, station)
        apart = track.locate(trail)[0] - station
        apart -= track.closed * round(apart / track.length) * track.length
        return cls(track, station, track.chord(station, station + apart))

    def behind(self, leader: "Carriage", train: Sequence["Carriage"]) -> "Carriage":
        """Coupled in a train: on a bend, each rigid body between the two takes up more than its length of track."""
        way = math.copysign(1, self.lead - leader.lead)
        spans = sorted(np.sort(way * one.stations(np.zeros(()))).tolist() for one in train if one.span)
        here, steps = way * leader.lead, list[Step]()
        for start, end in spans:
            if start > here - FLAT and end < way * self.lead + FLAT:
                steps += [(way * (start - here), False), (self.track.chord(way * start, way * end), True)]
                here = end
        return Carriage(self.track, leader.lead, self.span, (*steps, (self.lead - way * here, False)))

    @property
    def rate(self) -> float:
        """The most radians that it turns in a metre."""
        return 1 / self.track.bend if self.track.bend else 0.0

    def stations(self, values: Array) -> Array:
        """(points, ...): of its origin, and of its second point if it has one."""
        own = self.track.walk(self.lead + values, self.steps)
        return np.stack([own, self.track.walk(own, [(self.span, True)])] if self.span else [own])

    def values_at(self, stations: Array) -> Array:
        """(points, ...): the values at which each of its points is at these stations."""
        back = [(-length, is_chord) for length, is_chord in self.steps[::-1]]
        ways = [back, [(-self.span, True), *back]] if self.span else [back]
        return np.stack([self.track.walk(stations, steps) - self.lead for steps in ways])

    @property
    def room(self) -> tuple[float, float]:
        """The values within which it stays on the track."""
        if self.track.closed:
            return -math.inf, math.inf
        first, last = self.values_at(np.array([0, self.track.length])).T
        return float(first.max()), float(last.min())

    def breaks(self, lower: float, upper: float) -> Array:
        """The values between these two at which it passes from a line to an arc, or back."""
        track = self.track
        laps = np.arange(lower // track.length - 1, upper // track.length + 3) if track.closed else np.zeros(1)
        joins = track.joins[1:] if track.closed else track.joins[1:-2]
        values = np.unique(self.values_at((joins + track.length * laps[:, None]).ravel()).round(9))
        return np.asarray(values[(values > lower + 1e-6) & (values < upper - 1e-6)])

    def turning(self, values: Array) -> Array:
        """From each value to the next: how far it turns, or the track does under it, whichever is more."""
        under = np.abs(np.diff(self.track.turned(self.stations(values)))).sum(axis=0)
        return np.asarray(np.maximum(under, np.abs(np.diff(self.turns(values)))))

    def _placed(self, values: Array) -> tuple[Array, Array]:
        points, headings = self.track.at(self.stations(values))
        heading = headings.mean(axis=0)
        if self.span:
            x, y = np.moveaxis((points[1] - points[0]) / self.span, -1, 0)
            heading = heading + _wrapped(np.arctan2(y, x) - heading)
        return points[0], heading

    def turns(self, values: Array) -> Array:
        """About the axis, from rest."""
        return np.asarray(self._placed(values)[1] - self._placed(np.zeros(()))[1])

    def at(self, values: Array) -> Array:
        """(..., 4, 4): its motion in the world, from rest."""
        points, headings = self._placed(np.append(0.0, values))
        along = _towards(headings[1:] - headings[0])
        local = np.tile(IDENTITY, (len(along), 1, 1))
        local[:, :2, 0], local[:, :2, 1] = along, along[:, ::-1] * (-1, 1)
        local[:, :2, 3] = points[1:] - local[:, :2, :2] @ points[0]
        return np.reshape(self.track.frame @ local @ self.track.inverse, (*np.shape(values), 4, 4))
