"""`record`: a finished run becomes an example."""

from pathlib import Path

from ..backends.ledger import Ledger
from ..backends.replay import record_example
from ..orchestrator.state import StateFile
from ..substrate.errors import InputError
from ..substrate.files import write_file
from ..substrate.workspace import Workspace


def record_run(directory: Path, folder: Path, mesh: Path | None = None) -> str:
    """`mesh` is the file that a run of `articulate` began with."""
    workspace = Workspace(directory)
    state = StateFile(workspace, writable=False).state
    if not (state.prompt and state.outcome):
        raise InputError(f"{directory} has no finished run of `make`.")
    if state.changes or state.references or state.locked_parts or state.outcome.outdated:
        raise InputError(f"{directory} has reference images, edits or locked parts, which a replay would not have.")
    if workspace.path("src", "original.npz").is_file() != bool(mesh and mesh.suffix.lower() == ".glb"):
        raise InputError("A run of `articulate`, and no other, is recorded with --mesh and the GLB that it began with.")
    if folder.exists() and not (folder / "example.json").is_file() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} holds something else than an example. Choose a new folder.")
    models = ", ".join(sorted({entry.model for entry in Ledger(workspace).entries}))
    origin = (
        f"Model-written and model-judged, through {models}. The answers are unedited; token counts may be estimates."
    )
    if mesh:
        write_file(folder / f"{mesh.stem}.glb", mesh.read_bytes())
    record_example(workspace, state.request, folder, origin=origin)
    return f"Recorded in {folder}. Replay it with `opentopos demo` and that folder."
