"""Measurements of one part against its briefing, made before its neighbours exist."""

import numpy as np
from manifold3d import Manifold

from ...asset.assembly import Assembly
from ...asset.meetings import Contact, Face, Pivot, meetings_of
from ...asset.phrases import direction, millimetres, number, spans, vector
from ...asset.tolerances import ROUNDING
from ...geometry.circles import circles_across_z
from ...geometry.mesh import Mesh
from ...geometry.solids import block, bounds_of, solid_of
from ...geometry.transforms import frame_along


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


def _face_fault(solid: Manifold, face: Face, tolerance: float) -> str | None:
    patch, across = np.array(face.patch), [axis for axis in range(3) if axis != face.axis]
    column = patch + np.array([[-tolerance], [tolerance]])
    column[:, face.axis] = bounds_of(solid)[:, face.axis] + [-1, 1]
    plane, behind = patch[0, face.axis], solid ^ block(column)
    where = f"{'xyz'[face.axis]} = {number(plane)} within {spans(patch, across)}"
    if behind.is_empty():
        return f"It has no material in line with {face.neighbour}, which it must touch at {where}."
    short = face.side * (plane - bounds_of(behind)[max(face.side, 0), face.axis])
    if short <= tolerance + ROUNDING:
        return None
    return f"It stops {millimetres(short)} short of {face.neighbour}: extend it to {where}."


def _contact_fault(solid: Manifold, contact: Contact) -> str | None:
    point = np.array(contact.point)
    probe = block(point + np.array([[-ROUNDING], [ROUNDING]]))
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
    for center, radius, _ in circles_across_z(solid.transform(np.linalg.inv(frame)[:3])):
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
