"""`opentopos.make` and `opentopos.export`, for scripts."""

import os
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..substrate.events import Listener
from . import export as exporting
from . import make as workflows
from .batch.variants import make_variants
from .batch.whole_batch import BatchResult
from .host import Host
from .new_workspace import Order
from .session import RunResult
from .settings import BackendName, Settings

PathLike = str | os.PathLike[str]


def make(
    prompt: str,
    *,
    out: PathLike | None = None,
    images: Sequence[PathLike] = (),
    size: str = "",
    style: str = "",
    triangles: int | None = None,
    backend: BackendName | None = None,
    model: str | None = None,
    base_url: str | None = None,
    judge_backend: BackendName | None = None,
    judge_model: str | None = None,
    max_cost: float | None = None,
    workers: int | None = None,
    fix_rounds: int | None = None,
    blender: PathLike | None = None,
    on_event: Listener | None = None,
    cancel: threading.Event | None = None,
) -> RunResult:
    """Make one asset, and block until the run ends. What is left out comes from the config file or the defaults.

    `on_event` is called from worker threads, one event at a time. Bad input or set-up raises InputError.
    """
    options = {name: value for name, value in locals().items() if name in Settings.model_fields}
    order = Order(prompt, [Path(image) for image in images], size=size, style=style, triangles=triangles)
    return workflows.make(order, Path(out) if out else None, options, Host(on_event, cancel or threading.Event()))


def export(
    directory: PathLike, target: str, to: PathLike, *, triangles: int | None = None, blender: PathLike | None = None
) -> exporting.ExportResult:
    """Write a workspace's asset into the folder `to`, as `opentopos export` does. Bad input raises InputError."""
    return exporting.export(Path(directory), target, Path(to), triangles, {"blender": blender}, Host())


def variants(
    directory: PathLike,
    count: int,
    *,
    out: PathLike,
    seed: int = 0,
    values: Mapping[str, float | str] | None = None,
    render: bool = True,
    formats: Sequence[str] | None = None,
    scheduler: str | None = None,
    blender: PathLike | None = None,
    on_event: Listener | None = None,
    cancel: threading.Event | None = None,
) -> BatchResult:
    """Make variants of a parametric asset, as `opentopos variants` does. Each of `.results` has its `parameters`."""
    setting = {"blender": blender}, on_event or (lambda _: None), cancel or threading.Event()
    return make_variants(
        Path(directory),
        Path(out),
        *setting,
        count=count,
        seed=seed,
        values=values,
        render=render,
        formats=formats,
        scheduler=scheduler,
    )
