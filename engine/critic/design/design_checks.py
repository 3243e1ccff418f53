"""What boxes and joints show before any part is written."""

from collections.abc import Iterator

from ...asset.assembly import Assembly
from ...asset.finding import Finding, merged
from ...collision.box_layout import BoxLayout
from ...substrate.progress import checkpoint
from ...substrate.workspace import Workspace
from . import directions, joint_settings, misplaced_boxes, units
from .detached_boxes import leaves_guide, leaves_parent, leaves_track
from .falling_joints import falling_joints
from .floating_boxes import floating_boxes
from .loop_open import check_loops
from .masses import masses
from .misplaced_sites import misplaced_sites
from .requirement import check_requirements
from .untied_boxes import untied_boxes

_OF_THE_ASSET = (
    *(units.size_in_millimetres, units.rotations_in_degrees, floating_boxes),
    *(misplaced_boxes.far_parents, misplaced_boxes.contacts, misplaced_boxes.axes),
    *(misplaced_boxes.floor, misplaced_boxes.copies),
    *(joint_settings.linkages, masses, falling_joints, misplaced_sites, untied_boxes),
)
# One cause often shows in several ways, so a joint gets only the first finding of each list.
_OF_A_JOINT = (
    (joint_settings.undriven, joint_settings.no_travel, joint_settings.mimic_past_limit),
    (joint_settings.unreachable_requirement,),
    (
        *(units.limit_in_degrees, units.limit_in_millimetres, leaves_track, leaves_parent, leaves_guide),
        *(directions.slides_backwards, directions.swings_inwards, directions.enters_floor),
    ),
)


def check_design(assembly: Assembly, workspace: Workspace | None = None) -> list[Finding]:
    """Errors first. What repeats over the copies of a part is reported once.

    With a workspace, the requirements are measured on the meshes.
    """
    findings = merged(
        ((check, frozenset(assembly.instances[name].part.name for name in finding.parts)), finding)
        for check, finding in _findings(BoxLayout(assembly))
        if check.__module__ == joint_settings.__name__  # the rest judge by boxes, and an empty part has none
        or not any(assembly.instances[name].part.empty for name in finding.parts)
    )
    findings += [*check_loops(assembly), *check_requirements(assembly, workspace)]
    return sorted(findings, key=lambda finding: not finding.is_error)


def _findings(layout: BoxLayout) -> Iterator[tuple[object, Finding]]:
    for check in _OF_THE_ASSET:
        yield from ((check, finding) for finding in check(layout))
    for motion in layout.mechanism.motions.values():
        checkpoint()
        for checks in _OF_A_JOINT:
            for joint_check in checks:
                if finding := joint_check(layout, motion):
                    yield joint_check, finding
                    break
