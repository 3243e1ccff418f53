"""What the tasks of one run share."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from ..asset.finding import Finding
from ..critic.rubric import BUILT_IN_RUBRICS, Rubric
from ..substrate.blender import Blender
from ..substrate.documents import read_document
from ..substrate.errors import InputError, Stopped
from ..substrate.events import Events
from ..substrate.workspace import Workspace
from .briefs import record_surroundings
from .inspection import Inspector
from .plan import Task
from .scheduler import Result
from .sources import Sources
from .state import StateFile

if TYPE_CHECKING:  # `build` needs no backend
    from ..backends.gateway import Gateway
    from ..backends.image_models import ImageChoice

_HOW_TO_UNLOCK = "Unlock a part in the panel, or resume with --unlock; change a joint yourself."


@dataclass(frozen=True)
class RunOptions:
    max_fix_rounds: int = 3
    skill_folders: Sequence[Path] = ()
    image_model: "ImageChoice | None" = None
    unlock: bool = False  # agents may change a locked part when nothing else will do
    attached: bool = False  # a panel shows the scene and can review parts


@dataclass
class Run:
    workspace: Workspace
    blender: Blender
    events: Events
    options: RunOptions
    cancel: threading.Event = field(default_factory=threading.Event)
    gateway: "Gateway | None" = None
    delivering: bool = False  # the final assembly is being exported, errors or not
    # Of the plan that ran last, by task id.
    tasks: dict[str, Task] = field(default_factory=dict)
    results: dict[str, Result] = field(default_factory=dict)
    progress: dict[str, str] = field(default_factory=dict)
    rewriting: set[str] = field(default_factory=set)
    is_sliding: bool = False  # wear takes seconds to bake, so it waits until a slider has stopped
    locked_in_the_way: set[str] = field(default_factory=set)
    repeated_for: object = None  # what a round was last run again for
    export_notes: dict[str, tuple[Sequence[str], Sequence[Finding]]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.store = StateFile(self.workspace)
        self.state = self.store.state
        self.sources = Sources(self.workspace, self.store)
        with suppress(InputError):  # without history/, the design before the latest edits is unknown
            record_surroundings(self.sources)
        self.sources.notice_edits()
        self.inspector = Inspector(self.workspace, self.sources, self.blender)

    @property
    def models(self) -> "Gateway":
        if self.gateway is None:
            raise InputError("This command calls no model.")
        return self.gateway

    @property
    def command(self) -> str:
        """What goes on with this work if it stops. Work that needs no model is never sent to one."""
        return "resume" if self.gateway else "build"

    @property
    def references(self) -> tuple[Path, ...]:
        return tuple(self.workspace.path(name) for name in self.state.references)

    def call_id(self, task: Task) -> str:
        """The name of a task in this round: of its trajectory, its model calls and its row in the report."""
        return f"r{self.state.round}.{task.id}" if self.state.round else task.id

    def rubric(self, name: str) -> Rubric:
        own = self.workspace.path("rubrics", f"{name}.yaml")
        return read_document(own if own.exists() else BUILT_IN_RUBRICS / own.name, Rubric)

    def tasks_that_are(self, *statuses: str) -> list[Task]:
        tasks, results = self.tasks, dict(self.results)
        return [tasks[name] for name, result in results.items() if result.status in statuses and name in tasks]

    def note_progress(self, task_id: str, title: str, done: int, total: int) -> None:
        self.progress[task_id] = f"{title} {done}/{total}" if done < total else ""

    def locked_stop(self, names: list[str], why: str, how: str = _HOW_TO_UNLOCK) -> Stopped:
        self.locked_in_the_way.update(names)
        return Stopped("locked", f"{why} Locked: {', '.join(sorted(self.locked_in_the_way))}. {how}")

    def wait_for_user(self, message: str) -> None:
        """For a moment if a panel can answer; otherwise the run stops."""
        if not self.options.attached:
            raise Stopped("review", message)
        if self.cancel.wait(0.1):
            raise Stopped("cancel", "Cancelled.")
