"""Telling a missing bore from a real clash, and the shape that cuts it. Solids come in a frame whose Z is the axis."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from manifold3d import CrossSection, Manifold

from ...geometry.solids import arrays_of, bounds_of
from .coaxial_pairs import Coupling
from .outlines import extruded, grown, outer_half, profile_of, revolved, shifts, swept_outline

# Lengths are for a tolerance scale of 1.
CLEARANCE = 0.0005
HARMLESS = 0.0009  # a shallower overlap is no fault, and is left alone
FILM = 0.00002  # what rounding leaves between faces that touch
SMALL_SHAFT = 0.04

ROUND = 0.9  # the share of its circle that a pin fills: 0.95 with 12 sides
FACETED = 0.78  # a hexagon fills 0.83; a square, at 0.64, is a peg that jams
ATTACHED = 0.55  # a knuckle may be the rounded end of its link, but no more of its rim than that is attached
FREE_STANDING = 0.05
HELD = 0.62  # of a pin's rim lies in its host: half for a face that is merely sunk, more in a groove or bore
EVEN = 0.85  # the share of its prism that a sliding bar fills; a drawer is hollow
SLENDER = 2.5
STOWED = 0.75  # of a drawer lies in its host at rest
UNCHANGED = 0.9  # of an overlap is left at either end of the travel


@dataclass(frozen=True, eq=False)
class Bore:
    host: int  # which of the two solids is cut; the other holds the pin
    cutter: Manifold
    width: float
    held: float  # the share of the pin's rim that the host surrounds


class BoreFinder:
    def __init__(self, solids: tuple[Manifold, Manifold], coupling: Coupling, scale: float) -> None:
        self._solids, self._coupling, self._scale = solids, coupling, scale
        self._clearance, self._harmless = CLEARANCE * scale, HARMLESS * scale

    def choices(self) -> Iterator[list[Bore]]:
        """For each overlap that is a missing bore, the ways to cut it, best first."""
        overlap = self._solids[0] ^ self._solids[1]
        if overlap.volume() < self._harmless**3 / 20:
            return
        for lump in _cores(overlap, FILM * self._scale):
            if not self._matters(lump):
                continue
            if bores := self._best_bores(lump, FILM * self._scale / 2):
                yield bores
                continue
            # Faces that are slightly sunk into each other can hide the pin that runs through them.
            for core in _cores(lump, self._harmless):
                if bores := self._best_bores(core, self._harmless / 2):
                    yield bores

    def _best_bores(self, lump: Manifold, eroded: float) -> list[Bore]:
        """A wheel sunk into a body is first bored for the body's axle, which the wheel's recess would cut off."""
        whole, stub = self._bores(lump, eroded), self._stub_bores(lump, eroded)
        return stub if stub and not (whole and whole[0].host == stub[0].host) else whole

    def _stub_bores(self, lump: Manifold, eroded: float) -> list[Bore]:
        """For an axle that sticks out of a wider overlap: a bore through all of it."""
        bottom, top = bounds_of(lump)[:, 2]
        for side, end in ((1, top), (-1, bottom)) if self._coupling.turns and self._coupling.direct else ():
            tip = lump.trim_by_plane((0, 0, side), side * end - self._harmless)
            radius = float(np.linalg.norm(arrays_of(tip)[0][:, :2], axis=1).max())
            clash = lump - extruded(CrossSection.circle(1.5 * radius), bottom - 1, top + 1)
            if clash.is_empty() or tip.project().area() < FACETED * math.pi * radius**2:
                continue
            stub = lump.trim_by_plane((0, 0, side), side * bounds_of(clash)[max(side, 0), 2] + self._harmless)
            for bore in () if stub.is_empty() else self._bores(stub, eroded):
                if bore.held >= HELD:
                    margin = eroded + self._clearance
                    through = extruded(grown(bore.cutter.project(), self._clearance / 2), bottom - margin, top + margin)
                    return [replace(bore, cutter=through)]
        return []

    def _matters(self, lump: Manifold) -> bool:
        """Deep enough across the axis and along it; or a pin that is merely thin, or passes through a thin sheet."""
        outline, (low, high) = lump.project(), bounds_of(lump)
        if outline.offset(-self._harmless / 2).is_empty() and outline.area() < 0.3 * (high - low)[:2].max() ** 2:
            return False
        beyond = [lump.translate((0, 0, side * 1.5 * self._harmless)) for side in (-1, 1)]
        return bool(high[2] - low[2] > self._harmless) or any(
            all(_share(solid, shape) > 0.5 for shape in beyond) for solid in self._solids
        )

    def _bores(self, lump: Manifold, eroded: float) -> list[Bore]:
        bores = []
        for host in (0, 1):
            lower, upper = self._coupling.travel
            travel = (-upper, -lower) if host else (lower, upper)
            if self._coupling.turns:
                bore = self._round_bore(lump, eroded, host, travel)
            else:
                bore = self._sliding_bore(lump, eroded, host, travel)
            slides = upper > lower
            if bore and (bore.held >= HELD or (self._coupling.direct and not slides)):
                bores.append(bore)
        return sorted(bores, key=lambda bore: (-round(bore.held, 1), -self._solids[bore.host].volume()))

    def _round_bore(
        self,
        lump: Manifold,
        eroded: float,
        host: int,
        travel: tuple[float, float],
        center: tuple[float, float] = (0, 0),
    ) -> Bore | None:
        to_axis, tolerance = (-center[0], -center[1], 0), self._clearance / 8
        lump = lump.translate(to_axis)
        pin, around = self._solids[1 - host].translate(to_axis), self._solids[host].translate(to_axis)
        profile = profile_of(lump)
        if profile.is_empty():
            return None
        half, radius = outer_half(profile), profile.bounds()[2] + eroded
        step = max(self._clearance, 2 * eroded)
        rim = revolved(half.translate((2 * step, 0)) - half.translate((step, 0)) - half, tolerance)
        attached = _share(pin, rim)
        if attached > ATTACHED:
            return None
        # The facets of a pin would count against it in a thin ring, so it is also measured right to the axis.
        to_centre = swept_outline(half, shifts(np.array([[0, 0], [-radius, 0]])))
        fill = max(_share(pin, revolved(shape, tolerance)) for shape in (half, to_centre))
        if fill < ROUND and not (
            fill >= FACETED
            and attached <= FREE_STANDING
            and self._is_shaft(pin, CrossSection.circle(radius), 2 * radius)
        ):
            return None
        path = swept_outline(profile, shifts(np.array([[0, travel[0]], [0, travel[1]]]))) if any(travel) else profile
        cutter = revolved(grown(path, eroded + self._clearance), tolerance)
        if any(travel):
            cutter = self._within_one_wall(cutter, revolved(path, tolerance) ^ around, lump, around)
        return Bore(host, cutter.translate((*center, 0)), 2 * radius, _share(around, rim))

    def _sliding_bore(self, lump: Manifold, eroded: float, host: int, travel: tuple[float, float]) -> Bore | None:
        outline, (low, high) = lump.project(), bounds_of(lump)
        filled = CrossSection([contour for contour in outline.to_polygons() if CrossSection(contour).area() > 0])
        center = (low + high)[:2] / 2
        radius = np.linalg.norm(arrays_of(lump)[0][:, :2] - center, axis=1).max()
        if filled.area() >= (ROUND + 0.02) * math.pi * radius**2:
            return self._round_bore(lump, eroded, host, travel, (center[0], center[1]))
        pin, around, width = self._solids[1 - host], self._solids[host], float((high - low)[:2].max()) + 2 * eroded
        rim = extruded(grown(filled, eroded + self._clearance) - grown(filled, 2 * eroded), low[2], high[2])
        bar = _within(pin, outline)
        is_even = bar.volume() >= EVEN * outline.area() * np.ptp(bounds_of(bar)[:, 2])
        if not (is_even and self._is_shaft(pin, outline, width) and _share(pin, rim) <= 1 - HELD):
            return None
        if _is_drawn_out(bar, around, travel):
            return None
        bottom, top, margin = low[2] + travel[0], high[2] + travel[1], eroded + self._clearance
        cutter = extruded(grown(outline, margin), bottom - margin, top + margin)
        cutter = self._within_one_wall(cutter, extruded(outline, bottom, top) ^ around, lump, around)
        return Bore(host, cutter, width, _share(around, rim))

    def _is_shaft(self, pin: Manifold, outline: CrossSection, width: float) -> bool:
        """Long or small, as a lid or a drawer is not."""
        return width <= SMALL_SHAFT * self._scale or np.ptp(bounds_of(_within(pin, outline))[:, 2]) >= SLENDER * width

    def _within_one_wall(self, cutter: Manifold, in_the_way: Manifold, lump: Manifold, host: Manifold) -> Manifold:
        """What the pin reaches only by sliding is an obstruction, and is left for the checks to report."""
        bottom, top = bounds_of(lump)[:, 2]
        spans = [bounds_of(wall)[:, 2] for wall in in_the_way.decompose()]
        met = np.array([(bottom, top), *(span for span in spans if span[0] < top and span[1] > bottom)])
        low, high = met.min() - 2 * self._clearance, met.max() + 2 * self._clearance
        # A bore that is merely too tight ends at its cap.
        outline = lump.project()
        if not (hollow := (outline.hull() - outline).offset(-self._clearance)).is_empty():
            caps = [bounds_of(cap)[:, 2] for cap in (host ^ extruded(hollow, low, high)).decompose()]
            low = max([low, *(cap[1] for cap in caps if cap[1] < bottom + self._clearance)])
            high = min([high, *(cap[0] for cap in caps if cap[0] > top - self._clearance)])
        return cutter.trim_by_plane((0, 0, 1), low).trim_by_plane((0, 0, -1), -high)


def _is_drawn_out(bar: Manifold, host: Manifold, travel: tuple[float, float]) -> bool:
    """As a drawer is, however slender. A bolt or a button keeps its overlap, and a ram stands out at rest."""
    at_rest, *at_ends = (_share(host, bar.translate((0, 0, shift))) for shift in (0, *travel))
    return at_rest >= STOWED and min(at_ends) < UNCHANGED * at_rest


def _share(solid: Manifold, region: Manifold) -> float:
    return float((solid ^ region).volume() / max(region.volume(), 1e-30))


def _within(solid: Manifold, outline: CrossSection) -> Manifold:
    bottom, top = bounds_of(solid)[:, 2]
    return solid ^ extruded(outline, 2 * bottom - top, 2 * top - bottom)


def _cores(solid: Manifold, thickness: float) -> list[Manifold]:
    """The separate lumps left when half of `thickness` is taken off every side."""
    for shift in np.eye(3) * thickness / 2:
        solid = solid.translate(tuple(shift)) ^ solid.translate(tuple(-shift))
    return [lump for lump in solid.decompose() if lump.volume() > thickness**3]
