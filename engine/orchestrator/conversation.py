"""The agent loop: a model answers, the engine measures the answer, and what is wrong goes back."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

from pydantic import Field

from ..asset.phrases import counted
from ..backends.messages import AnswerForm, Message, Request
from ..substrate.documents import read_document
from ..substrate.errors import TaskError
from ..substrate.files import write_file
from .replies import code_block
from .run import Run
from .state import Record

ValueT = TypeVar("ValueT")


@dataclass(frozen=True)
class Measured(Generic[ValueT]):
    value: ValueT | None  # None if the answer is of no use at all
    feedback: str = ""  # empty if nothing is wrong
    faults: float = 0


@dataclass(frozen=True)
class Assignment(Generic[ValueT]):
    call_id: str
    # A digest of what the task is about. A saved conversation about something else is not resumed.
    subject: str
    system: str
    opening: Callable[[], tuple[str, tuple[Path, ...]]]
    form: AnswerForm
    measure: Callable[[str], Measured[ValueT]]
    apply: Callable[[ValueT], None]
    role: Literal["agent", "judge"] = "agent"
    effort: Literal["low", "medium", "high"] = "low"
    max_turns: int = 3
    max_tokens: int = 16_000
    schema: dict[str, Any] | None = None


class SavedMessage(Record):
    role: Literal["user", "assistant"]
    text: str
    images: list[str] = []


class Trajectory(Record):
    version: Literal[1] = 1
    subject: str
    system: str
    messages: list[SavedMessage] = Field(min_length=1)
    status: Literal["open", "done", "failed"] = "open"
    message: str = ""


def converse(run: Run, assignment: Assignment[ValueT], *, result_lost: bool = False) -> str:
    """Apply the best answer given within the turn limit. The trajectory is saved at each step, and resumed.

    With `result_lost`, the answer of a conversation that has ended is applied again.
    """
    path = run.workspace.path("trajectories", f"{assignment.call_id}.json")
    trajectory = read_document(path, Trajectory) if path.exists() else None
    # If pictures went with the cache, it starts again, and the stored answers are found by their requests.
    if trajectory is None or trajectory.subject != assignment.subject or _lacks_images(run, trajectory):
        text, images = assignment.opening()
        opening = SavedMessage(role="user", text=text, images=[run.workspace.relative(image) for image in images])
        trajectory = Trajectory(subject=assignment.subject, system=assignment.system, messages=[opening])
    if trajectory.status == "open" or (result_lost and trajectory.status == "done"):
        _talk(run, assignment, trajectory, lambda: write_file(path, trajectory.model_dump_json(indent=1)))
    if trajectory.status == "failed":
        raise TaskError(trajectory.message)
    return trajectory.message


def _lacks_images(run: Run, trajectory: Trajectory) -> bool:
    images = map(run.workspace.path, trajectory.messages[0].images)
    return trajectory.status == "open" and not all(image.is_file() for image in images)


def _talk(run: Run, assignment: Assignment[ValueT], trajectory: Trajectory, save: Callable[[], None]) -> None:
    messages = trajectory.messages
    attempts: list[Measured[ValueT]] = []
    for turn in range(1, assignment.max_turns + 1):
        if len(messages) < 2 * turn:
            if attempts:
                messages[2 * turn - 2 :] = [SavedMessage(role="user", text=attempts[-1].feedback)]
            save()
            try:
                answer = run.models.ask(_request(run, assignment, trajectory, turn))
            except TaskError:
                if any(attempt.value is not None for attempt in attempts):
                    break
                raise
            messages.append(SavedMessage(role="assistant", text=answer.text))
            save()
        block = code_block(messages[2 * turn - 1].text, assignment.form)
        missing: Measured[ValueT] = Measured(None, f"That answer has no ```{assignment.form} block. Give one.")
        attempts.append(missing if block is None else assignment.measure(block))
        if not attempts[-1].feedback:
            break
    usable = [(attempt.faults, attempt.value) for attempt in reversed(attempts) if attempt.value is not None]
    if usable:
        faults, value = min(usable, key=lambda pair: pair[0])
        assignment.apply(value)
        trajectory.status = "done"
        trajectory.message = counted(len(attempts), "turn") + (", with faults left" if faults else "")
    else:
        trajectory.status, trajectory.message = "failed", f"No usable answer. {attempts[-1].feedback}"
    save()


def _request(run: Run, assignment: Assignment[ValueT], trajectory: Trajectory, turn: int) -> Request:
    return Request(
        task=assignment.call_id,
        turn=turn,
        role=assignment.role,
        system=trajectory.system,
        messages=tuple(
            Message(message.role, message.text, tuple(map(run.workspace.path, message.images)))
            for message in trajectory.messages
        ),
        answer_form=assignment.form,
        max_tokens=assignment.max_tokens,
        effort=assignment.effort,
        schema=assignment.schema,
    )
