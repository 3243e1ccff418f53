"""Measurements of one part against its box and its briefing, made before its neighbours exist."""

from collections.abc import Iterator

import numpy as np
from manifold3d import Manifold

from ...asset.assembly import Assembly
from ...asset.design import Part
from ...asset.finding import Finding
from ...asset.meetings import Contact, Face, Pivot, meetings_of
from ...asset.phrases import direction, millimetres, number, spans, vector
from ...geometry.arrays import Array
from ...geometry.mesh import Mesh
from ...geometry.solids import arrays_of, bounds_of, solid_of
from ...geometry.transforms import frame_along

BOX_TOLERANCE = 0.005
ROUNDING = 1e-6  # Blender's coordinates are 32-bit
MAX_SLICES = 48
MIN_CIRCLE_CORNERS = 8


def check_box(part: Part, mesh: Mesh, tolerance_scale: float = 1.0) -> Finding | None:
    wanted, found = part.box.bounds, mesh.bounds
    shifts, growths = found.mean(axis=0) - wanted.mean(axis=0), np.ptp(found, axis=0) - np.ptp(wanted, axis=0)
    errors, tolerance = np.maximum(np.abs(shifts), np.abs(growths)), BOX_TOLERANCE * tolerance_scale
    axes = np.flatnonzero(errors > tolerance + ROUNDING).tolist()
    if not axes:
        return None
    faults = [
        f"it spans {spans(found, [axis])} and should span {spans(wanted, [axis])} "
        f"(centre off by {millimetres(shifts[axis])}, extent by {millimetres(growths[axis])})"
        for axis in axes
    ]
    message = f"{part.name} misses its box by more than {millimetres(tolerance)}: {'; '.join(faults)}."
    message += _box_hint(part, found, tolerance)
    return Finding(
        code="bbox", severity="error", parts=(part.name,), message=message, depth=float(errors.max()), mend=(part.name,)
    )


def _box_hint(part: Part, found: Array, tolerance: float) -> str:
    extents, wanted = np.ptp(found, axis=0), np.array(part.world_extents)
    if np.abs(extents - wanted).max() <= tolerance:
        return f" The size is right: move it by {vector(np.array(part.world_xyz) - found.mean(axis=0))}."
    if np.abs(np.sort(extents) - np.sort(wanted)).max() <= tolerance:
        return " The extents are right but on the wrong axes: it is turned."
    for factor in (0.5, 2, 100, 1000):
        if np.abs(extents / factor - wanted).max() <= tolerance:
            return f" It is {factor} times its size: world_extents are full lengths, in metres."
    return " Every protrusion counts towards the box."


def check_mating(assembly: Assembly, part: str, mesh: Mesh) -> list[str]:
    """What the mesh misses of the faces, points and axes that the part's briefing demands."""
    meetings, _ = meetings_of(assembly, part)
    if not meetings or (solid := solid_of(mesh).manifold).is_empty():
        return []
    tolerance, faults = assembly.tolerance / 2, []
    for meeting in meetings:
        if isinstance(meeting, Face) and not meeting.moves:
            faults.append(_face_fault(solid, meeting, tolerance))
        elif isinstance(meeting, Contact):
            faults.append(_contact_fault(solid, meeting))
        elif isinstance(meeting, Pivot):
            faults.append(_pivot_fault(solid, meeting, tolerance, assembly.joint_gap))
    return [fault for fault in faults if fault]


def _block(bounds: Array) -> Manifold:
    return Manifold.cube(tuple(bounds[1] - bounds[0])).translate(tuple(bounds[0]))


def _face_fault(solid: Manifold, face: Face, tolerance: float) -> str | None:
    patch, across = np.array(face.patch), [axis for axis in range(3) if axis != face.axis]
    column = patch + np.array([[-tolerance], [tolerance]])
    column[:, face.axis] = bounds_of(solid)[:, face.axis] + [-1, 1]
    plane, behind = patch[0, face.axis], solid ^ _block(column)
    where = f"{'xyz'[face.axis]} = {number(plane)} within {spans(patch, across)}"
    if behind.is_empty():
        return f"It has no material in line with {face.neighbour}, which it must touch at {where}."
    short = face.side * (plane - bounds_of(behind)[max(face.side, 0), face.axis])
    if short <= tolerance + ROUNDING:
        return None
    return f"It stops {millimetres(short)} short of {face.neighbour}: extend it to {where}."


def _contact_fault(solid: Manifold, contact: Contact) -> str | None:
    point = np.array(contact.point)
    probe = _block(point + np.array([[-ROUNDING], [ROUNDING]]))
    if solid.min_gap(probe, 2 * contact.tolerance) <= contact.tolerance + ROUNDING:
        return None
    distance = solid.min_gap(probe, float(np.linalg.norm(np.abs(bounds_of(solid) - point).max(axis=0))))
    return (
        f"It is {millimetres(distance)} from {vector(point)}, where it meets {contact.neighbour}: "
        f"bring material to within {millimetres(contact.tolerance)} of that point."
    )


def _pivot_fault(solid: Manifold, pivot: Pivot, tolerance: float, near_miss: float) -> str | None:
    """A part needs no pin or bore of its own, so only one that narrowly misses the axis is a fault."""
    axis = np.array(pivot.axis) / np.linalg.norm(pivot.axis)
    frame = frame_along(axis, np.array(pivot.origin))
    misses = []
    for center, radius in _circles(solid.transform(np.linalg.inv(frame)[:3])):
        offset = float(np.linalg.norm(center))
        if offset <= tolerance + ROUNDING:
            return None
        if offset < min(radius, near_miss):
            misses.append((radius, offset, tuple(-frame[:3, :2] @ center)))
    if not misses:
        return None
    radius, offset, shift = min(misses)
    return (
        f"Its round feature of radius {millimetres(radius)} is {millimetres(offset)} off the axis shared with "
        f"{pivot.neighbour} (through {vector(pivot.origin)} along {direction(axis)}): move it by {vector(shift)}."
    )


def _circles(solid: Manifold) -> Iterator[tuple[Array, float]]:
    """The centre and radius of each round outline or hole in slices across Z."""
    levels = np.unique(arrays_of(solid)[0][:, 2].round(6))
    thickest = np.argsort(-np.diff(levels), kind="stable")[:MAX_SLICES]
    for height in (levels[thickest] + levels[thickest + 1]) / 2:
        for outline in solid.slice(float(height)).simplify(ROUNDING).to_polygons():
            if len(outline) >= MIN_CIRCLE_CORNERS:
                mean = outline.mean(axis=0)
                points = outline - mean
                terms = np.column_stack([2 * points, np.ones(len(points))])
                center = np.linalg.lstsq(terms, (points**2).sum(axis=1), rcond=None)[0][:2]
                radii = np.linalg.norm(points - center, axis=1)
                longest_side = np.linalg.norm(points - np.roll(points, 1, axis=0), axis=1).max()
                # The corners of a rounded square lie nearly on a circle too, but its sides are long.
                if np.ptp(radii) < 0.09 * radii.mean() and longest_side < 0.8 * radii.mean():
                    yield mean + center, float(radii.max())
