"""The children that render: which device they use, and having them ready in time."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from weakref import WeakSet

import numpy as np

from ...substrate.blender import Blender
from ...substrate.errors import InputError, Stopped, TaskError
from .cameras import Angle, framed_camera

WARM_UP_AFTER_SECONDS = 3  # by then a run is waiting for its model, and the cores are idle
_with_failed_gpu: WeakSet[Blender] = WeakSet()


def call_renderer(blender: Blender, arguments: dict[str, Any]) -> dict[str, Any]:
    if os.environ.get("OPENTOPOS_RENDER_DEVICE", "").lower() != "cpu" and blender not in _with_failed_gpu:
        with suppress(TaskError):  # a GPU's driver may fail or crash, and the processor is still there
            return blender.call("render", {**arguments, "allow_gpu": True})
    result = blender.call("render", {**arguments, "allow_gpu": False})
    _with_failed_gpu.add(blender)  # only now: a scene that fails on both is no fault of the GPU
    return result


@contextmanager
def warming_renderers(blender: Blender) -> Iterator[None]:
    """Have the trusted children start, and load Cycles and its denoiser, before the first part arrives."""
    timers = [threading.Timer(WARM_UP_AFTER_SECONDS, _render_nothing, [blender]) for _ in range(blender.trusted_jobs)]
    for timer in timers:
        timer.start()
    try:
        yield
    finally:
        for timer in timers:
            timer.cancel()


def _render_nothing(blender: Blender) -> None:
    """A fault is left for the first real render to report."""
    with suppress(InputError, Stopped, TaskError, OSError), TemporaryDirectory(prefix="opentopos-") as scratch:
        files = dict.fromkeys(("output", "guide", "surroundings"), str(Path(scratch, "nothing.png")))
        view = {"camera": framed_camera(Angle(0, 0), np.eye(3)), "window": [0, 0, 8, 8], "quality": 1}
        scene = {"root": scratch, "materials": {}, "instances": [], "backdrop": [0, 0, 0]}
        shot = {"matrices": [], "bent": {}, "floor": None, **view, **files}
        call_renderer(blender, {**scene, "size": 8, "surroundings_size": 8, "shots": [shot]})
