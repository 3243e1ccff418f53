"""Findings, verdicts, joints and neighbours, put into words for a prompt."""

import math
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from ..asset.assembly import Assembly
from ..asset.design import Joint
from ..asset.finding import Finding
from ..asset.phrases import literal
from ..asset.ties import ties_of
from ..critic.rubric import Verdict

MAX_NEIGHBOURS = 8


def bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines) or "- none"


def millimetres(sizes: Iterable[float]) -> str:
    return " x ".join(f"{1000 * size:.0f}" for size in sizes)


def describe_finding(finding: Finding) -> str:
    return f"{finding.severity} `{finding.code}`: {finding.message}"


def describe_scores(verdict: Verdict) -> str:
    return bullets(f"{entry.name} {entry.score:.2f}: {entry.feedback}" for entry in verdict.criteria)


def describe_joints(assembly: Assembly) -> list[str]:
    """One line for the joints of a part's copies, if they move alike."""
    alike: dict[object, list[Joint]] = defaultdict(list)
    for joint in (joint for joint in assembly.joints if joint.moves):
        alike[
            assembly.instances[joint.child].part.name, joint.type, joint.limit, joint.passive, not joint.mimic
        ].append(joint)
    return [
        describe_joint(first) + (f". The same for {len(others)} more" if others else "")
        for first, *others in alike.values()
    ]


_KINDS = {
    "free": "it moves at a touch",
    "holds": "it stays wherever it is left",
    "spring": "it springs back to rest",
    "latch": "it stays put until it is forced",
}


def describe_joint(joint: Joint) -> str:
    if joint.passive:
        motion = "is driven by a linkage"
    elif joint.limit is None:
        motion = "spins freely"
    elif joint.slides:
        verb = "runs along a track" if joint.path else "slides"
        motion = f"{verb} from {1000 * joint.limit[0]:.0f} to {1000 * joint.limit[1]:.0f} mm"
    else:
        motion = f"turns from {math.degrees(joint.limit[0]):.0f} to {math.degrees(joint.limit[1]):.0f} degrees"
    follows = f", following {joint.mimic.joint}" if joint.mimic else ""
    gate = f", only while {joint.requires.joint} is within {literal(joint.requires.range)}" if joint.requires else ""
    kind = f"; {_KINDS[joint.dynamics.kind]}" if joint.dynamics and joint.dynamics.kind else ""
    return f"{joint.name}: {joint.child} {motion} on {joint.parent}{follows}{gate}{kind}"


def describe_neighbours(blueprint: Assembly, name: str) -> str:
    """The briefs of the parts that this one is joined or pinned to, then of those that its box meets."""
    part_of = {instance.name: instance.part.name for instance in blueprint.instances.values()}
    links = [(joint.child, joint.parent) for joint in blueprint.joints] + [(loop.a, loop.b) for loop in blueprint.loops]
    links += [(one, copies[0]) for one in blueprint.flexible for copies in ties_of(blueprint, one).values()]
    joined = [part_of[b] for pair in links for a, b in (pair, pair[::-1]) if part_of[a] == name]
    own = blueprint.box_corners(blueprint.design.part(name).instance_names[0])

    def meets(instance: str) -> bool:
        other = blueprint.box_corners(instance)
        return bool(np.all(own.min(axis=0) <= other.max(axis=0)) and np.all(other.min(axis=0) <= own.max(axis=0)))

    near = [part for instance, part in part_of.items() if meets(instance)]
    neighbours = [blueprint.design.part(part) for part in dict.fromkeys([*joined, *near]) if part != name]
    return bullets(f"{part.name}: {part.geometry_strategy}" for part in neighbours[:MAX_NEIGHBOURS])
