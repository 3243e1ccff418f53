"""What the tasks of one run share."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..asset.finding import Finding
from ..backends.gateway import Gateway
from ..backends.image_models import ImageChoice
from ..critic.rubric import BUILT_IN_RUBRICS, Rubric
from ..substrate.blender import Blender
from ..substrate.documents import read_document
from ..substrate.errors import InputError
from ..substrate.events import Events
from ..substrate.workspace import Workspace
from .inspection import Inspector
from .plan import Task
from .sources import Sources
from .state import State, StateFile


@dataclass(frozen=True)
class RunOptions:
    max_fix_rounds: int = 3
    skill_folders: Sequence[Path] = ()
    image_model: ImageChoice | None = None
    unlock: bool = False  # agents may change a locked part when nothing else will do
    attached: bool = False  # a panel shows the scene and can review parts


@dataclass
class Run:
    workspace: Workspace
    blender: Blender
    events: Events
    options: RunOptions
    cancel: threading.Event = field(default_factory=threading.Event)
    gateway: Gateway | None = None
    # Set while the final assembly is exported, errors or not.
    delivering: bool = False
    # Parts whose review can't end in this round, so that nobody waits for them.
    unreviewable: set[str] = field(default_factory=set)
    rewriting: set[str] = field(default_factory=set)
    locked_in_the_way: set[str] = field(default_factory=set)
    failures: dict[str, str] = field(default_factory=dict)  # of the last round, by action
    repeated_for: int | None = None  # the epoch for which a round was run again
    failed_artifacts: list[str] = field(default_factory=list)
    export_notes: dict[str, tuple[Sequence[str], Sequence[Finding]]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.store = StateFile(self.workspace)
        self.sources = Sources(self.workspace, self.store)
        self.inspector = Inspector(self.workspace, self.sources, self.blender)

    @property
    def state(self) -> State:
        return self.store.state

    @property
    def models(self) -> Gateway:
        if self.gateway is None:
            raise InputError("This command calls no model.")
        return self.gateway

    @property
    def references(self) -> tuple[Path, ...]:
        return tuple(self.workspace.path(name) for name in self.state.references)

    def call_id(self, task: Task) -> str:
        """The name of a task in this round: of its trajectory, its model calls and its row in the report."""
        return f"r{self.state.round}.{task.id}" if self.state.round else task.id

    def rubric(self, name: str) -> Rubric:
        own = self.workspace.path("rubrics", f"{name}.yaml")
        return read_document(own if own.exists() else BUILT_IN_RUBRICS / own.name, Rubric)
