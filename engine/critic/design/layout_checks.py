"""Design checks on the boxes at rest. Each finding comes with a topic, by which repeats are merged."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ...asset.design import Joint, Point
from ...asset.finding import Finding
from ...asset.meetings import contact_tolerance
from ...asset.phrases import direction, listing, millimetres, number, spans, vector
from ...geometry.arrays import Array
from ...geometry.bounds import bounds_gaps
from ...geometry.boxes import Box
from ...geometry.transforms import IDENTITY
from ...motion.mechanism import Mechanism

ROUNDING = 1e-6
FAR_AXIS = 0.1  # as a share of the asset's size


def design_finding(
    code: str, certain: bool, parts: Sequence[str], message: str, joint: Joint | None = None, **more: Any
) -> Finding:
    more.setdefault("agent", "joints" if joint else "build")
    return Finding(
        code=code,
        severity="error" if certain else "warning",
        parts=tuple(parts),
        joint=joint.name if joint else None,
        message=message,
        **more,
    )


class Layout:
    def __init__(self, mechanism: Mechanism) -> None:
        self.mechanism, self.assembly = mechanism, mechanism.assembly
        self.boxes = {name: instance.box for name, instance in self.assembly.instances.items()}
        self.touching = self.assembly.tolerance + ROUNDING
        self.running = self.assembly.joint_gap + ROUNDING

    def body(self, instance: str) -> list[str]:
        return self.mechanism.bodies[self.mechanism.body_of[instance]]

    def bounds(self, names: Sequence[str]) -> Array:
        return np.array([self.boxes[name].bounds for name in names])

    def nearest(
        self, names: Sequence[str], others: Sequence[str], enough: float, motion: Array = IDENTITY
    ) -> tuple[float, str, str]:
        """The gap and names of the nearest two boxes once `names` have moved, or of any two within `enough`."""
        boxes, other_bounds = [self.boxes[name].transformed(motion) for name in names], self.bounds(others)
        rough = np.array([bounds_gaps(box.bounds, other_bounds) for box in boxes])
        best = (np.inf, names[0], others[0])
        for flat in np.argsort(rough, axis=None, kind="stable").tolist():
            row, column = divmod(flat, len(others))
            if rough[row, column] >= best[0] or best[0] <= enough:
                break
            gap = max(boxes[row].gap(self.boxes[others[column]]), float(rough[row, column]))
            best = min(best, (gap, names[row], others[column]))
        return best


def check_layout(layout: Layout) -> Iterator[tuple[str, Finding]]:
    for check in (_check_support, _check_contacts, _check_axes, _check_floor, _check_parts):
        yield from ((check.__name__, finding) for finding in check(layout))


def _groups(layout: Layout, names: list[str]) -> list[list[str]]:
    """The boxes that are linked by touching. The first group has the first name."""
    bounds, unseen, groups = layout.bounds(names), np.ones(len(names), bool), []
    while unseen.any():
        group = [int(np.argmax(unseen))]
        unseen[group[0]] = False
        for member in group:
            for other in np.flatnonzero(unseen & (bounds_gaps(bounds[member], bounds) <= layout.touching)).tolist():
                if layout.boxes[names[member]].gap(layout.boxes[names[other]]) <= layout.touching:
                    unseen[other] = False
                    group.append(other)
        groups.append([names[index] for index in group])
    return groups


def _check_support(layout: Layout) -> Iterator[Finding]:
    holder = {joint.child: joint for joint in layout.assembly.joints}
    for root, names in layout.mechanism.bodies.items():
        groups = _groups(layout, names)
        loose = groups[1:]
        if root in holder:
            parent = layout.body(holder[root].parent)
            loose = [group for group in groups if layout.nearest(group, parent, layout.running)[0] > layout.running]
            if len(loose) == len(groups):
                yield _apart(layout, names, parent, layout.running)
                loose = groups[1:]
        for group in loose:
            yield _apart(layout, group, [name for name in names if name not in group], layout.touching)
        for group in groups:
            for joint in (holder[name] for name in group if name != root and holder[name].parent in group):
                if (gap := layout.boxes[joint.child].gap(layout.boxes[joint.parent])) > layout.running:
                    message = (
                        f"{joint.name} fixes {joint.child} to {joint.parent}, but their boxes are {millimetres(gap)} "
                        "apart, so it depends on other parts for its hold. Make its parent a part that it touches."
                    )
                    yield design_finding("design", False, (joint.child, joint.parent), message, joint)


def _apart(layout: Layout, group: list[str], others: list[str], allowed: float) -> Finding:
    gap, name, other = layout.nearest(group, others, 0.0)
    message = (
        f"{listing(group)} would float: the box of {name} ({spans(layout.boxes[name].bounds)}) is {millimetres(gap)} "
        f"from that of {other} ({spans(layout.boxes[other].bounds)}), where {millimetres(allowed)} is allowed. "
        "Move or enlarge one until they touch, or add a part between them."
    )
    return design_finding("floating", True, (name, other), message, depth=gap)


def _check_contacts(layout: Layout) -> Iterator[Finding]:
    for joint in layout.assembly.joints:
        for name in (joint.child, joint.parent) if joint.contact_xyz else ():
            point, box = np.array(joint.contact_xyz), layout.boxes[name]
            if (distance := float(box.distances(point))) > contact_tolerance(layout.assembly, joint) + ROUNDING:
                message = (
                    f"{joint.name}: contact_xyz {vector(point)} is {millimetres(distance)} outside the box of {name} "
                    f"({spans(box.bounds)}). Choose a point in both boxes, where both parts have material."
                )
                yield design_finding("design", True, (joint.child, joint.parent), message, joint)
                break


def _check_axes(layout: Layout) -> Iterator[Finding]:
    pivots: list[tuple[str, str, Point | None, Point | None, Joint | None]] = [
        (joint.child, joint.parent, joint.origin_xyz, joint.axis, joint)
        for joint in layout.assembly.joints
        if joint.type in ("revolute", "continuous")
    ]
    pivots += [(loop.a, loop.b, loop.origin_xyz, loop.axis, None) for loop in layout.assembly.loops]
    far = FAR_AXIS * layout.assembly.size
    for first, second, origin, axis, joint in pivots:
        start, along = np.array(origin), np.array(axis)
        for name in (first, second):
            distance = min(_distance_to_line(layout.boxes[member], start, along) for member in layout.body(name))
            if distance > (far if joint else layout.running):
                subject = joint.name if joint else f"The loop between {first} and {second}"
                message = (
                    f"{subject}: the axis through {vector(start)} along {direction(along)} passes "
                    f"{millimetres(distance)} from {name}, so no pin could join them. "
                    "Put origin_xyz where the two parts meet, in world coordinates."
                )
                yield design_finding("design", False, (first, second), message, joint, agent="joints")
                break


def _distance_to_line(box: Box, start: Array, along: Array) -> float:
    heights = (box.corners - start) @ along
    low, high = heights.min(), heights.max()
    # The distance is convex along the line, so the search can close in on the best sample.
    for _ in range(3):
        samples = np.linspace(low, high, 33)
        distances = box.distances(start + samples[:, None] * along)
        best = int(np.argmin(distances))
        low, high = samples[max(best - 1, 0)], samples[min(best + 1, 32)]
    return float(distances[best])


def _check_floor(layout: Layout) -> Iterator[Finding]:
    design = layout.assembly.design
    name = min(layout.boxes, key=lambda name: round(layout.boxes[name].bounds[0, 2], 6))
    box = layout.boxes[name]
    height = float(box.bounds[0, 2])
    if design.mounting != "floor" or abs(height) <= layout.running:
        return
    # A tilted box dips lower than the part in it; and a design that names no mounting may not be meant for a floor.
    level = bool(np.abs(box.axes[2]).max() > 1 - 1e-6)
    if height > 0 or level or box.center[2] < 0:
        message = (
            f"The lowest part, {name}, is {millimetres(abs(height))} {'above' if height > 0 else 'below'} the floor. "
            f"Stand the asset on Z = 0 (move it by {number(-height)} in Z), or set `mounting` to wall or handheld."
        )
        yield design_finding("design", "mounting" in design.model_fields_set, (name,), message)


def _check_parts(layout: Layout) -> Iterator[Finding]:
    for part in layout.assembly.design.parts:
        if sorted(part.world_extents)[1] == 0:
            message = f"{part.name} has world_extents {vector(part.world_extents)}: give it a size on every axis."
            yield design_finding("design", True, part.instance_names[:1], message)
        places: dict[bytes, str] = {}
        for name in part.instance_names:
            twin = places.setdefault((layout.assembly.instances[name].matrix.round(5) + 0.0).tobytes(), name)
            if twin != name:
                message = f"{twin} and {name} are in the same place: give each instance its own transform."
                yield design_finding("design", True, (twin, name), message)
                break
