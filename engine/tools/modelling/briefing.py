"""What an agent that writes one part needs to know of the others, so that they meet and never collide."""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from ...asset.assembly import Assembly
from ...asset.meetings import Contact, Face, Meeting, Pivot, meetings_of
from ...asset.phrases import direction, listing, millimetres, number, spans, vector
from ...geometry.bounds import bounds_around
from ...geometry.boxes import Box
from ...geometry.transforms import transformed
from ...motion.joint_tree import Motion
from ...motion.mechanism import Mechanism
from ..flexible.instructions import flexing_lines
from .swept_boxes import Intrusion, intrusions_into, swept_box

MAX_REGIONS = 4
MAX_NEIGHBOURS = 12
VAGUE = 0.6  # a region that covers more of the box than this says nothing of its shape
SITE_NEEDS = {
    "handle": "The middle of a grip, with room for fingers, at",
    "button": "A face to press at",
    "surface": "A face to set things on at",
    "cavity": "A hollow around",
}

_mechanism = lru_cache(maxsize=4)(Mechanism)  # one for all the parts of a design


def part_briefing(assembly: Assembly, part: str) -> str:
    """Markdown, in the part's own frame and merged over its instances."""
    entry, mechanism = assembly.design.part(part), _mechanism(assembly)
    low, high = entry.box.bounds
    lines = [f"Box: min {vector(low)}, max {vector(high)}."]
    if entry.instances:
        lines.append("Build it once, in this box; the engine places the copies. All coordinates here are for this box.")
    lines += flexing_lines(assembly, part)
    meetings, unlisted = meetings_of(assembly, part)
    meetings = [one for one in meetings if not isinstance(one, Pivot) or _is_within_reach(assembly, entry.box, one)]
    tolerance = millimetres(assembly.tolerance / 2)
    sections = {
        f"Where it meets its neighbours (measured to {tolerance}):": [
            *_meeting_lines(meetings),
            *(f"More copies of {name} meet it in the same way." for name in unlisted),
        ],
        "Robots will act on it here:": [f"{SITE_NEEDS[site.kind]} {vector(site.xyz)}." for site in entry.sites],
        "Tracks (`kit.stroke` and `kit.sweep` take the same points and bend):": list(_track_lines(assembly, part)),
        "How it moves:": list(dict.fromkeys(_motion_lines(mechanism, part))),
        "Parts that move against it (worked out from boxes, so their real shapes may need less room):": list(
            _intrusion_lines(assembly, part, intrusions_into(mechanism, part))
        ),
    }
    for heading, items in sections.items():
        if items:
            lines += ["", heading, *(f"- {item}" for item in items)]
    return "\n".join(lines)


def _is_within_reach(assembly: Assembly, box: Box, pivot: Pivot) -> bool:
    """A part may turn about an axis far outside it, as in a curved guide, and then has no pin there."""
    return Box.along_line(np.array(pivot.origin), np.array(pivot.axis)).gap(box) <= assembly.joint_gap


def _meeting_lines(meetings: list[Meeting]) -> Iterator[str]:
    places = defaultdict(list)
    for meeting in meetings:
        sentence, place = _describe(meeting)
        places[meeting.neighbour, sentence].append(place)
    for (neighbour, sentence), alike in places.items():
        yield f"{neighbour}: {sentence.format('; and '.join(alike))}"


def _describe(meeting: Meeting) -> tuple[str, str]:
    """A sentence, and the place that fills its gap."""
    if isinstance(meeting, Contact):
        return f"have material within {millimetres(meeting.tolerance)} of {{}}.", vector(meeting.point)
    if isinstance(meeting, Pivot):
        along = direction(np.array(meeting.axis)).lstrip("+")
        return f"centre any pin, knuckle or bore on the axis along {along} through {{}}.", vector(meeting.origin)
    if isinstance(meeting, Face):
        plane = f"{'xyz'[meeting.axis]} = {number(meeting.patch[0][meeting.axis])}"
        patch = spans(np.array(meeting.patch), [axis for axis in range(3) if axis != meeting.axis])
        if meeting.moves:
            return f"they move against each other at {plane}, within {{}}. Come up to that plane, not past it.", patch
        return f"reach the plane {plane} within {{}}.", patch
    return "the boxes overlap in {}. Touch it there; fixed parts may overlap.", spans(np.array(meeting.bounds))


def _track_lines(assembly: Assembly, part: str) -> Iterator[str]:
    seen = set()
    for joint in (joint for joint in assembly.joints if joint.path):
        parent, child = assembly.instances[joint.parent], assembly.instances[joint.child]
        if parent.part.name == part:
            points = ", ".join(map(vector, transformed(np.array(joint.path), np.linalg.inv(parent.matrix))))
            line = f"{child.part.name} runs along {points}, bend {number(joint.bend)}. Guide it all the way."
        elif child.part.name == part:
            riding = np.array([point for point in (joint.origin_xyz, joint.trail_xyz) if point])
            points = " and ".join(map(vector, transformed(riding, np.linalg.inv(child.matrix))))
            along = direction(child.matrix[:3, :3].T @ joint.axis).lstrip("+")
            line = f"Centre its pins or rollers on the line along {along} through {points}."
        else:
            continue
        if line not in seen:
            seen.add(line)
            yield line


def _motion_lines(mechanism: Mechanism, part: str) -> Iterator[str]:
    """For one copy on each of the design's joints: the others move alike."""
    assembly, seen = mechanism.assembly, set()
    for name in assembly.design.part(part).instance_names:
        for motion in mechanism.chain(name)[-1:]:
            parent, child = (assembly.instances[end].part.name for end in (motion.joint.parent, motion.joint.child))
            if child in seen:
                continue
            seen.add(child)
            subject = "It" if child == part else f"With {child}, it"
            reach = spans(swept_box(mechanism, motion.joint.parent, name))
            yield f"{subject} {_travel(mechanism, motion, name)} relative to {parent}; its box sweeps {reach}."


def _travel(mechanism: Mechanism, motion: Motion, instance: str) -> str:
    to_own = np.linalg.inv(mechanism.assembly.instances[instance].matrix)
    axis, joint = to_own[:3, :3] @ motion.axis, motion.joint
    lower, upper = mechanism.travel(joint)
    if motion.carriage:
        return f"runs {number(round(lower, 4))}..{number(round(upper, 4))} along a track"
    if motion.slides:
        return f"slides {number(round(lower, 4))}..{number(round(upper, 4))} along {direction(axis)}"
    turn = f"{math.degrees(lower):z.0f}..{math.degrees(upper):z.0f} degrees" if joint.limit else "freely"
    about = direction(axis * np.sign(np.linalg.det(to_own)))
    return f"turns {turn} about {about} (right-handed) through {vector(transformed(motion.origin, to_own))}"


def _intrusion_lines(assembly: Assembly, part: str, intrusions: list[Intrusion]) -> Iterator[str]:
    by_neighbour = defaultdict(list)
    for intrusion in intrusions:
        by_neighbour[intrusion.neighbour].append(intrusion)
    own = assembly.design.part(part)
    box = own.box
    # Of two parts whose boxes run through each other, the larger one makes the room.
    smaller = [name for name in by_neighbour if assembly.design.part(name).box.volume <= box.volume]
    for name in smaller[:MAX_NEIGHBOURS]:
        regions = list(dict.fromkeys(spans(intrusion.swept) for intrusion in by_neighbour[name]))
        if len(regions) > MAX_REGIONS:
            overall = bounds_around(np.array([intrusion.swept for intrusion in by_neighbour[name]]))
            regions = [*regions[:MAX_REGIONS], f"{len(regions) - MAX_REGIONS} more places, all within {spans(overall)}"]
        first = by_neighbour[name][0]
        cut = " The engine cuts its path out of this part." if name in own.clear_of else ""
        if np.ptp(first.swept, axis=0).prod() > VAGUE * np.ptp(box.bounds, axis=0).prod():
            yield f"{name} moves within your box. Its own box doesn't tell where: go by the descriptions.{cut}"
            continue
        at_rest = ""
        if len(regions) == 1 and not np.allclose(first.rest, first.swept, atol=1e-4):
            at_rest = f" At rest its box is {spans(first.rest)}."
        # A drawer's box takes in its overlay front: leaving all of it free would leave no carcass.
        fills = (first.rest[0] < box.bounds[0] + 1e-4) & (first.rest[1] > box.bounds[1] - 1e-4)
        lip = ""
        if fills.any() and Box.filling(first.rest).gap(box) < 0:
            lip = " Its box spans yours, so it may take in a lip or a fork: size the opening by the descriptions."
        yield f"{name} stays within {'; and '.join(regions)}.{at_rest}{cut or lip}"
    if smaller[MAX_NEIGHBOURS:]:
        yield f"Also in this box: {listing(smaller[MAX_NEIGHBOURS:], MAX_NEIGHBOURS)}."
    if smaller:
        gap = millimetres(assembly.tolerance)
        yield f"Elsewhere nothing meets you. There, clear their described shapes by about {gap}, and stay in one piece."
    if larger := [name for name in by_neighbour if name not in smaller]:
        yield f"{listing(larger, MAX_NEIGHBOURS)} must make room for it: stay in your box, at the sizes described."
