"""`design`: boxes, contact points and axes that are in the wrong place at rest."""

from collections.abc import Iterator

import numpy as np

from ...asset.design import Joint, Loop
from ...asset.finding import Finding
from ...asset.meetings import contact_tolerance
from ...asset.phrases import direction, millimetres, number, spans, vector
from ...asset.tolerances import ROUNDING
from ...collision.box_layout import BoxLayout
from .design_finding import design_finding

FAR_AXIS = 0.1  # as a share of the asset's size


def far_parents(layout: BoxLayout) -> Iterator[Finding]:
    groups = (group for names in layout.bodies.values() for group in layout.touching_groups(names))
    leaders = {name: group[0] for group in groups for name in group}
    for joint in (joint for joint in layout.assembly.rigid.joints if leaders[joint.child] == leaders[joint.parent]):
        if (gap := layout.boxes[joint.child].gap(layout.boxes[joint.parent])) > layout.running:
            message = (
                f"{joint.name} fixes {joint.child} to {joint.parent}, but their boxes are {millimetres(gap)} apart, "
                "so it depends on other parts for its hold. Make its parent a part that it touches."
            )
            yield design_finding(False, (joint.child, joint.parent), message, joint)


def contacts(layout: BoxLayout) -> Iterator[Finding]:
    for joint in layout.assembly.joints:
        for name in (joint.child, joint.parent) if joint.contact_xyz else ():
            point, box = np.array(joint.contact_xyz), layout.boxes[name]
            if (distance := float(box.distances(point))) > contact_tolerance(layout.assembly, joint) + ROUNDING:
                message = (
                    f"{joint.name}: contact_xyz {vector(point)} is {millimetres(distance)} outside the box of {name} "
                    f"({spans(box.bounds)}). Choose a point in both boxes, where both parts have material."
                )
                yield design_finding(True, (joint.child, joint.parent), message, joint)
                break


def axes(layout: BoxLayout) -> Iterator[Finding]:
    assembly = layout.assembly
    hinges = (motion.joint for motion in layout.mechanism.motions.values() if not motion.slides)
    pivots: list[Joint | Loop] = [*hinges, *assembly.loops]
    for pivot in pivots:
        joint, origin, axis = (
            pivot if isinstance(pivot, Joint) else None,
            np.array(pivot.origin_xyz),
            np.array(pivot.axis),
        )
        ends = (pivot.child, pivot.parent) if isinstance(pivot, Joint) else (pivot.a, pivot.b)
        distance, name = max((layout.distance_to_axis(name, origin, axis), name) for name in ends)
        if distance > (FAR_AXIS * assembly.size if joint else layout.running):
            subject = joint.name if joint else f"The loop between {ends[0]} and {ends[1]}"
            message = (
                f"{subject}: the axis through {vector(origin)} along {direction(axis)} passes {millimetres(distance)} "
                f"from {name}, so no pin could join them. Put origin_xyz where the two parts meet, in world "
                f"coordinates{' and in metres, not millimetres' if distance > 10 * assembly.size else ''}."
            )
            yield design_finding(False, ends, message, joint, agent="joints")


def floor(layout: BoxLayout) -> Iterator[Finding]:
    design = layout.assembly.design
    name, box = min(layout.boxes.items(), key=lambda item: round(item[1].bounds[0, 2], 6))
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
        yield design_finding("mounting" in design.model_fields_set, (name,), message)


def copies(layout: BoxLayout) -> Iterator[Finding]:
    for part in layout.assembly.design.parts:
        if sorted(part.world_extents)[1] == 0:
            message = f"{part.name} has a box of {vector(part.world_extents)}: give it a size on every axis."
            yield design_finding(True, part.instance_names[:1], message)
        places: dict[bytes, str] = {}
        for name in filter(layout.assembly.instances.__contains__, part.instance_names):  # the user may delete one
            twin = places.setdefault((layout.assembly.instances[name].matrix.round(5) + 0.0).tobytes(), name)
            if twin != name:
                message = f"{twin} and {name} are in the same place: give each instance its own transform."
                yield design_finding(True, (twin, name), message)
                break
