"""The person's decisions, which arrive as files in inbox/, and the wait for them."""

from typing import Any, Literal

from pydantic import Field

from ..asset.design import Joint, Name, Text
from ..asset.instances import check_tree
from ..geometry.mesh import Mesh
from ..substrate.documents import Document, read_document, validate
from ..substrate.errors import InputError, Stopped
from .agents.part_agent import answer_rejection
from .expansion import load_plan
from .locks import unlock
from .plan import Task
from .run import Run
from .sources import mesh_name, script_name

POLL_SECONDS = 0.1


class Decision(Document):
    action: Literal["accept", "reject", "unlock", "use_version", "keep_mesh", "joints"]
    part: Name | None = None
    note: Text = ""
    version: int = 0
    mesh: str = Field("", pattern=r"^(inbox/[\w-]+\.npz)?$")
    joints: dict[Name, dict[str, Any]] = {}  # the changed fields, by child


def take_decisions(run: Run) -> None:
    """Apply the inbox in order. A decision that can't be applied is set aside, and raised after the rest."""
    refusals = []
    with run.store.lock:
        for path in sorted(run.workspace.path("inbox").glob("[0-9]*.json")):
            try:
                decision = read_document(run.workspace.path("inbox", path.name), Decision)
                decide(run, decision)
            except InputError as error:
                refusals.append(str(error))
                path.replace(path.with_suffix(".refused"))
                continue
            path.unlink()
            if decision.mesh:
                run.workspace.path(decision.mesh).unlink(missing_ok=True)
    if refusals:
        raise InputError("\n".join(refusals))


def decide(run: Run, decision: Decision) -> None:
    sources = run.sources
    with run.store.changing() as state:
        if decision.action == "joints":
            stored = sources.latest_joints()
            if gone := sorted(decision.joints.keys() - stored.current.keys()):
                raise InputError(f"The design no longer has a joint for {', '.join(gone)}.")
            edited = [
                validate(stored.current[child].model_dump() | fields, Joint, f"the joint of {child}")
                for child, fields in decision.joints.items()
            ]
            joints = stored.changed(edited, by_person=True)
            check_tree(sources.design(), joints.joints, "the edited joints")
            # Before the write, which saves the state: no crash may leave this change open to a rollback.
            state.epoch += joints.current != sources.joints().current
            sources.write_joints(joints)
            return
        part = next((part for part in sources.design().parts if part.name == decision.part), None)
        if part is None:
            raise InputError(f"The design has no part named {decision.part}.")
        sources.notice_edits(script_name(part.name), mesh_name(part.name))
        record = state.part(part.name)
        if decision.action == "use_version" and not 1 <= decision.version <= len(record.versions):
            raise InputError(f"{part.name} has no version {decision.version}.")
        if decision.action == "accept" and not sources.has_shape(part.name):
            raise InputError(f"{part.name} has not been modelled yet.")
        script = sources.recall(record.versions[decision.version - 1]) if decision.action == "use_version" else None
        if decision.action in ("reject", "unlock", "use_version"):
            unlock(run, part.name)
        if script is not None:
            sources.write(script_name(part.name), script)
        if decision.action == "keep_mesh":
            path = run.workspace.path(decision.mesh)
            if not path.is_file():
                raise InputError(f"{path}: no such file")
            sources.write(mesh_name(part.name), Mesh.load(path).to_bytes())
        record.locked = decision.action in ("accept", "keep_mesh", "use_version")
        if record.locked and (blob := sources.script_blob(part.name)):
            record.briefs[blob] = sources.brief(part.name)
        record.rejection = decision.note if decision.action == "reject" else None
        record.rejections += decision.action == "reject"
        state.epoch += 1


def await_review(run: Run, task: Task) -> str | None:
    """Lasts until all parts are accepted, so that the person can still turn down one that they accepted."""
    if not run.state.review:
        return None
    name = str(task.part)
    record = run.state.part(name)
    # Not a part that was added to the design since: it has no shape to accept until the next round.
    planned = {other.part for other in load_plan(run.workspace).tasks if other.action == "review"}
    while True:
        if record.rejection is not None:
            answer_rejection(run, run.sources.design().part(name))
        with run.store.lock:
            parts = [part.name for part in run.sources.design().parts if part.name in planned]
            if all(run.state.part(part).locked or part in run.unreviewable for part in parts):
                return "accepted"
        if not run.options.attached:
            raise Stopped("review", "Parts await your review: resume in Blender's panel, or with --no-review.")
        if run.cancel.wait(POLL_SECONDS):
            raise Stopped("cancel", "Cancelled.")
