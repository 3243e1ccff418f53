"""Telling a missing bore from a collision, and the shape that cuts it. Solids come in a frame whose Z is the axis."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from manifold3d import CrossSection, Manifold

from ...asset.assembly import Assembly
from ...geometry.solids import arrays_of, bounds_of
from ...substrate.progress import checkpoint
from .coaxial_pairs import CoaxialPair
from .outlines import (
    coarsely_revolved,
    extruded,
    heights,
    offset,
    outer_half,
    profile_of,
    revolved,
    share_in,
    slid_outline,
)
from .walls import makes_hole, side_openings, within_one_wall

# Lengths are in the assembly's tolerances.
CLEARANCE = 0.5
HARMLESS = 0.9  # a shallower overlap is no fault, and is left alone
FILM = 0.02  # what rounding leaves between faces that touch
SMALL_SHAFT = 40
KNUCKLE, KNUCKLE_SHARE = 25, 0.03  # the widest; or that share of the asset's size
DRUM_SHARE = 0.25  # of the asset's size: anything wider is a body of its own, and not a pin

ROUND = 0.87  # the share of its circle that a pin fills: 0.9 with 8 sides
FACETED = 0.78  # a hexagon fills 0.83; a square, at 0.64, is a peg that jams
ATTACHED = 0.55  # a knuckle may be the rounded end of its link, but no more of its rim than that is attached
FREE_STANDING = 0.05
HELD = 0.62  # of a pin's rim lies in its host: half for a face that is merely sunk, more in a groove or bore
RECESS = 0.25  # of a wheel's face lies in the part that it is sunk into; less if only its rim scrapes
WALL_LEFT = 0.5  # behind a recess, as a share of its depth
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
    def __init__(self, solids: tuple[Manifold, Manifold], pair: CoaxialPair, assembly: Assembly) -> None:
        self._solids, self._pair, self._size, self._tolerance = solids, pair, assembly.size, assembly.tolerance
        self._clearance, self._harmless = CLEARANCE * assembly.tolerance, HARMLESS * assembly.tolerance
        self._has_budget = bool(assembly.design.most_triangles)

    def choices(self) -> Iterator[list[Bore]]:
        """For each overlap that is a missing bore, the ways to cut it, best first."""
        overlap = self._solids[0] ^ self._solids[1]
        if overlap.volume() < self._harmless**3 / 20:
            return
        for lump in _eroded_lumps(overlap, FILM * self._tolerance):
            checkpoint()
            if not self._matters(lump):
                continue
            if bores := self._best_bores(lump, FILM * self._tolerance / 2):
                yield bores
                continue
            # Faces that are slightly sunk into each other can hide the pin that runs through them.
            for inner in _eroded_lumps(lump, self._harmless):
                if bores := self._best_bores(inner, self._harmless / 2):
                    yield bores

    def _best_bores(self, lump: Manifold, eroded: float) -> list[Bore]:
        """A wheel sunk into a body is first bored for the body's axle, which the wheel's recess would cut off."""
        whole, stub = self._bores(lump, eroded), self._stub_bores(lump, eroded)
        return stub if stub and not (whole and whole[0].host == stub[0].host) else whole

    def _stub_bores(self, lump: Manifold, eroded: float) -> list[Bore]:
        """For an axle that sticks out of a wider overlap: a bore through all of it."""
        bottom, top = heights(lump)
        for side, end in ((1, top), (-1, bottom)) if self._pair.turns and self._pair.direct else ():
            tip = lump.trim_by_plane((0, 0, side), side * end - self._harmless)
            radius = float(np.linalg.norm(arrays_of(tip)[0][:, :2], axis=1).max())
            wider = lump - extruded(CrossSection.circle(1.5 * radius), bottom - 1, top + 1)
            if wider.is_empty() or tip.project().area() < FACETED * math.pi * radius**2:
                continue
            stub = lump.trim_by_plane((0, 0, side), side * bounds_of(wider)[max(side, 0), 2] + self._harmless)
            for bore in () if stub.is_empty() else self._bores(stub, eroded):
                if bore.held >= HELD:
                    margin = eroded + self._clearance
                    outline = offset(bore.cutter.project(), self._clearance / 2)
                    return [replace(bore, cutter=extruded(outline, bottom - margin, top + margin))]
        return []

    def _matters(self, lump: Manifold) -> bool:
        """Deep enough across the axis and along it; or a pin that is merely thin, or passes through a thin sheet."""
        outline, (low, high) = lump.project(), bounds_of(lump)
        if outline.offset(-self._harmless / 2).is_empty() and outline.area() < 0.3 * (high - low)[:2].max() ** 2:
            return False
        beyond = [lump.translate((0, 0, side * 1.5 * self._harmless)) for side in (-1, 1)]
        return bool(high[2] - low[2] > self._harmless) or any(
            all(share_in(solid, shape) > 0.5 for shape in beyond) for solid in self._solids
        )

    def _bores(self, lump: Manifold, eroded: float) -> list[Bore]:
        bores = []
        for host in (0, 1):
            lower, upper = self._pair.travel
            travel = (-upper, -lower) if host else (lower, upper)
            if self._pair.turns:
                bore = self._round_bore(lump, eroded, host, travel)
            else:
                bore = self._sliding_bore(lump, eroded, host, travel)
            slides = upper > lower
            if bore and (bore.held >= HELD or (self._pair.direct and not slides)):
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
        attached = share_in(pin, rim)
        if attached > ATTACHED:
            return None
        whole = offset(half, eroded)
        fill = share_in(pin, revolved(whole, tolerance))
        if fill < ROUND:  # the facets of a pin count against it in a thin ring, so it is also measured to the axis
            fill = max(fill, share_in(pin, revolved(slid_outline(whole, (0, 0), (-radius, 0)), tolerance)))
        circle = CrossSection.circle(radius, 96)
        is_faceted = fill >= FACETED and attached <= FREE_STANDING
        if fill < ROUND and not (is_faceted and self._is_shaft(pin, circle, 2 * radius)):
            return None
        path = slid_outline(profile, (0, travel[0]), (0, travel[1])) if any(travel) else profile
        room = offset(path, eroded + self._clearance)
        # A smooth bore takes 200 triangles, which no part's share of a budget allows for.
        cutter = coarsely_revolved(room, self._clearance) if self._has_budget else revolved(room, tolerance)
        if any(travel):
            cutter = within_one_wall(cutter, revolved(path, tolerance), lump, around, self._clearance)
        bore = Bore(host, cutter, 2 * radius, share_in(around, rim))
        if self._opens_wall(bore, lump, circle, pin, around):
            return None
        return replace(bore, cutter=cutter.translate((*center, 0)))

    def _sliding_bore(self, lump: Manifold, eroded: float, host: int, travel: tuple[float, float]) -> Bore | None:
        outline, (low, high) = lump.project(), bounds_of(lump)
        filled = CrossSection([contour for contour in outline.to_polygons() if CrossSection(contour).area() > 0])
        center = (low + high)[:2] / 2
        radius = np.linalg.norm(arrays_of(lump)[0][:, :2] - center, axis=1).max()
        if filled.area() >= (ROUND + 0.02) * math.pi * radius**2:
            return self._round_bore(lump, eroded, host, travel, (center[0], center[1]))
        pin, around, width = self._solids[1 - host], self._solids[host], float((high - low)[:2].max()) + 2 * eroded
        rim = extruded(offset(filled, eroded + self._clearance) - offset(filled, 2 * eroded), low[2], high[2])
        bar = _within(pin, outline)
        is_even = bar.volume() >= EVEN * outline.area() * np.ptp(heights(bar))
        if not (is_even and self._is_shaft(pin, outline, width) and share_in(pin, rim) <= 1 - HELD):
            return None
        if _is_drawn_out(bar, around, travel):
            return None
        bottom, top, margin = low[2] + travel[0], high[2] + travel[1], eroded + self._clearance
        cutter = extruded(offset(outline, margin), bottom - margin, top + margin)
        cutter = within_one_wall(cutter, extruded(outline, bottom, top), lump, around, self._clearance)
        bore = Bore(host, cutter, width, share_in(around, rim))
        return None if self._opens_wall(bore, lump, offset(filled, eroded), pin, around) else bore

    def _opens_wall(self, bore: Bore, lump: Manifold, outline: CrossSection, pin: Manifold, host: Manifold) -> bool:
        """Only a pin may go through its host, and only a knuckle's notch or a wheel's recess be open at the side."""
        openings = side_openings(host, outline, heights(lump), self._clearance)
        if not openings:
            is_pin = bore.width <= DRUM_SHARE * self._size or self._is_shaft(pin, outline, bore.width)
            return not is_pin and makes_hole(host, bore.cutter)
        is_knuckle = bore.width <= max(KNUCKLE * self._tolerance, KNUCKLE_SHARE * self._size)
        is_shallow = self._pair.turns and np.ptp(heights(lump)) <= bore.width / 2
        behind = max(share_in(host, lump.translate((0, 0, side * np.ptp(heights(lump))))) for side in (1, -1))
        is_recess = is_shallow and behind >= WALL_LEFT and lump.project().area() >= RECESS * outline.area()
        is_notch = (is_knuckle and bore.held < HELD) or (openings == 1 and (is_knuckle or is_recess))
        return not is_notch or makes_hole(host, bore.cutter)

    def _is_shaft(self, pin: Manifold, outline: CrossSection, width: float) -> bool:
        """Long or small, as a lid or a drawer is not."""
        return width <= SMALL_SHAFT * self._tolerance or np.ptp(heights(_within(pin, outline))) >= SLENDER * width


def _is_drawn_out(bar: Manifold, host: Manifold, travel: tuple[float, float]) -> bool:
    """As a drawer is, however slender. A bolt or a button keeps its overlap, and a ram stands out at rest."""
    at_rest, *at_ends = (share_in(host, bar.translate((0, 0, shift))) for shift in (0, *travel))
    return at_rest >= STOWED and min(at_ends) < UNCHANGED * at_rest


def _within(solid: Manifold, outline: CrossSection) -> Manifold:
    bottom, top = heights(solid)
    return solid ^ extruded(outline, 2 * bottom - top, 2 * top - bottom)


def _eroded_lumps(solid: Manifold, thickness: float) -> list[Manifold]:
    """The separate lumps left when half of `thickness` is taken off every side."""
    for shift in np.eye(3) * thickness / 2:
        solid = solid.translate(tuple(shift)) ^ solid.translate(tuple(-shift))
    return [lump for lump in solid.decompose() if lump.volume() > thickness**3]
