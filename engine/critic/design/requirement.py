"""`requirement`: a quantity that misses what the request asks for. `unmet`: what the design says that it can't do."""

import math
from dataclasses import dataclass

from ...asset.assembly import Assembly
from ...asset.finding import Finding
from ...asset.phrases import kilograms, millimetres
from ...asset.requirements import Requirement
from ...motion.mechanism import Mechanism
from ...substrate.errors import InputError
from ...substrate.workspace import Workspace
from ...tools.physics.measures import Measurer

LEVEL = math.radians(0.5)  # an angle that is asked to be 0 has no share to be met within
HEAVIEST = 3  # parts that are asked to shed triangles


@dataclass(frozen=True)
class Reading:
    text: str
    met: bool
    evidence: str
    pose: dict[str, float]


def read_requirements(assembly: Assembly, workspace: Workspace | None = None) -> dict[int, Reading]:
    """By place in the design's list. With no workspace, only what its boxes rule out is not met."""
    measured = {index: one for index, one in enumerate(assembly.design.requirements) if one.measure}
    if not measured:
        return {}
    mechanism = Mechanism(assembly)
    return {index: _read(mechanism, Measurer(mechanism, workspace), one) for index, one in measured.items()}


def _read(mechanism: Mechanism, measurer: Measurer, requirement: Requirement) -> Reading:
    try:
        (least, most), pose = measurer.of(requirement), measurer.pose(requirement)
    except InputError as error:
        return Reading(requirement.text, False, f"it can't be measured, since {error}", {})
    joint = next(
        (j for name, j in mechanism.joints.items() if requirement.joint in (name, name.rpartition("_")[0])), None
    )
    is_angle = requirement.measure == "tilt" or (requirement.measure == "travel" and joint and not joint.slides)

    def spelt(value: float) -> str:
        if requirement.measure in ("count", "triangles"):
            return f"{value:,.0f}"
        if requirement.measure == "mass":
            return kilograms(value)
        return f"{value:.3f} rad ({math.degrees(value):.0f} degrees)" if is_angle else millimetres(value)

    lower, upper = requirement.allowed
    rounding = LEVEL if is_angle else mechanism.assembly.tolerance / 2
    rounding *= requirement.measure not in ("count", "triangles", "mass", "stability")
    short, over = most < lower - rounding, least > upper + rounding
    bound = "" if math.isclose(least, most, abs_tol=1e-6) else "at most " if short else "at least "
    if requirement.value is not None:
        asked = spelt(requirement.value)
    else:
        ends = (("at least", lower), ("at most", upper))
        asked = " and ".join(f"{word} {spelt(end)}" for word, end in ends if math.isfinite(end))
    subject = " of ".join(filter(None, (requirement.measure, requirement.joint or requirement.part)))
    posed = "".join(f" with {name} at {value}" for name, value in requirement.pose.items())
    found = most if short else least
    evidence = f"{subject}{posed} is {bound}{spelt(found)}, for {asked}" if math.isfinite(found) else "not yet measured"
    return Reading(requirement.text, not (short or over), evidence, pose)


def check_requirements(assembly: Assembly, workspace: Workspace | None = None) -> list[Finding]:
    design, findings = assembly.design, []
    for index, reading in read_requirements(assembly, workspace).items():
        if not reading.met:
            requirement, text = design.requirements[index], reading.text.rstrip(".")
            names = [n for n, one in assembly.instances.items() if requirement.part in (n, one.part.name)]
            message = f'The request asks for "{text}", but {reading.evidence}.'
            miss = Finding(
                code="requirement",
                severity="error",
                parts=tuple(names),
                message=message,
                pose=reading.pose,
                agent="build",
            )
            findings += _lighter_parts(assembly, requirement, miss) if requirement.measure == "triangles" else [miss]
    unmet = (f"The request is not met: {text}" for text in design.unmet)
    return [*findings, *(Finding(code="unmet", severity="warning", message=text, agent="build") for text in unmet)]


def _lighter_parts(assembly: Assembly, requirement: Requirement, miss: Finding) -> list[Finding]:
    """The heaviest parts, each asked to shed the same share."""
    counts: dict[str, int] = {}
    for name, mesh in assembly.meshes.items():
        if not miss.parts or name in miss.parts:
            part = assembly.instances[name].part.name
            counts[part] = counts.get(part, 0) + len(mesh.triangles)
    excess, heaviest = sum(counts.values()) - requirement.allowed[1], sorted(counts, key=lambda part: -counts[part])
    if excess <= 0:
        return [miss]
    chosen = heaviest[:HEAVIEST] if sum(counts[part] for part in heaviest[:HEAVIEST]) > 2 * excess else heaviest
    share = min(1.1 * excess / sum(counts[part] for part in chosen), 0.95)
    return [
        miss.model_copy(
            update={
                "parts": tuple(assembly.design.part(part).instance_names[:1]),
                "message": f"{miss.message} {part} has {counts[part]:,} of them: it must lose {share:.0%}.",
                "agent": "part",
                "mend": (part,),
            }
        )
        for part in chosen
    ]
