"""The joints agent, which fixes the articulation without touching a mesh."""

import json

from ...asset.assembly import Assembly
from ...asset.design import Joint
from ...asset.instances import check_tree
from ...asset.joints_file import JointsFile
from ...asset.patch import patch_entries
from ...critic.design.design_checks import check_design
from ...skills.prompts import prompt, sections
from ...substrate.documents import validate
from ...substrate.errors import InputError
from ...substrate.files import digest
from ..conversation import Assignment, Measured, converse
from ..descriptions import bullets, describe_finding
from ..plan import Task
from ..replies import parse_reply
from ..run import Run
from ..sources import design_text
from ..state import JOINTS
from .design_agent import design_system


def run_joints_agent(run: Run, task: Task) -> str | None:
    order = run.state.orders.joints
    if not order:
        return None
    design, joints = run.sources.design(), run.sources.joints()
    entries = [joint.model_dump(mode="json", exclude_defaults=True) for joint in joints.joints]
    locked = sorted(joints.locked_names)

    def measure(block: str) -> Measured[tuple[Joint, ...]]:
        try:
            answer = parse_reply(block)
            changes = answer.get("joints") if isinstance(answer, dict) else None
            if not isinstance(changes, dict):
                raise InputError('Expected {"joints": {name: changed fields}}.')
            if forbidden := [name for name in changes if name in locked]:
                raise InputError(f"The user has locked {', '.join(forbidden)}.")
            changed = validate({"joints": patch_entries(entries, changes, "joints")}, JointsFile, JOINTS).joints
            check_tree(design, changed, JOINTS)
            check_tree(design, joints.changed(changed, by_user=False).joints, JOINTS)  # the root can't change
        except InputError as error:
            return Measured(None, f"{error}\n\nAnswer again with all of your changes.")
        errors = [finding for finding in check_design(Assembly.of(design, joints=changed)) if finding.is_error]
        feedback = f"{bullets(map(describe_finding, errors))}\n\nAnswer again with all of your changes."
        return Measured(changed, feedback if errors else "", len(errors))

    def apply(changed: tuple[Joint, ...]) -> None:
        with run.store.changing():
            run.sources.write_joints(run.sources.latest_joints().changed(changed, by_user=False))

    goal = prompt(
        "joints_goal",
        request=run.state.request,
        design=design_text(run.sources.design_data()).strip(),
        joints="\n".join(json.dumps(entry) for entry in entries if entry["type"] != "fixed"),
        report=order,
        locks=f"The user has locked {', '.join(locked)}." if locked else "",
    )
    return converse(
        run,
        Assignment(
            call_id=run.call_id(task),
            subject=digest(order, task.goal),
            system=design_system(run),
            opening=lambda: (sections(goal, task.goal), ()),
            form="json",
            measure=measure,
            apply=apply,
            effort="medium",
        ),
    )
