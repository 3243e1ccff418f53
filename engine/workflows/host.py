"""Whoever runs a workflow, and what every workflow begins with."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from ..backends.budget import Cap, Pacing
from ..substrate.blender import Blender
from ..substrate.errors import InputError
from ..substrate.events import Listener
from ..substrate.progress import ticking
from ..substrate.workspace import Workspace


@dataclass(frozen=True)
class Host:
    """A terminal, the panel, a batch or a script."""

    listener: Listener | None = None
    cancel: threading.Event = field(default_factory=threading.Event)
    attached: bool = False
    head_start: Blender | None = None  # children that were started early, for this run alone
    # What the assets of a batch share.
    blender: Blender | None = None
    budget: Cap | None = None
    pace: Pacing | None = None

    @contextmanager
    def children(self, program: Path | None) -> Iterator[Blender]:
        """A cancel ends them, unless they are shared."""
        with (
            nullcontext(self.blender) if self.blender else self.head_start or Blender(program) as blender,
            ticking(lambda: blender.close() if self.cancel.is_set() and not self.blender else None),
        ):
            yield blender


def existing_workspace(directory: Path | str, with_design: bool = False) -> Workspace:
    workspace = Workspace(Path(directory))
    if not (workspace.design_file.is_file() or workspace.path("state.json").is_file()):
        raise InputError(f"{directory}: not a workspace, since it has no src/design.json")
    if with_design and not workspace.design_file.is_file():
        raise InputError(f"{workspace.design_file}: no such file. Resume the run to get a design.")
    return workspace
