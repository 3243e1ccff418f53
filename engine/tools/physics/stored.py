"""Results kept in the workspace's cache as named arrays."""

import io
import zipfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...geometry.arrays import Array
from ...substrate.files import digest, write_file
from ...substrate.workspace import Workspace

PHYSICS_VERSION = 6


def cache_file(workspace: Workspace, kind: str, *inputs: Any) -> Path:
    return workspace.cache("physics", f"{kind}-{digest(PHYSICS_VERSION, *inputs)}.npz")


def load_arrays(path: Path) -> dict[str, Array] | None:
    """None if the file is missing or damaged."""
    try:
        with np.load(io.BytesIO(path.read_bytes()), allow_pickle=False) as arrays:
            return dict(arrays)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        return None


def save_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    write_file(path, buffer.getvalue())


def cached(path: Path, compute: Callable[[], dict[str, Array]]) -> dict[str, Array]:
    arrays = load_arrays(path)
    if arrays is None:
        arrays = compute()
        save_arrays(path, arrays)
    return arrays


def packed(name: str, arrays: Sequence[Array]) -> dict[str, Array]:
    """Arrays of different lengths, as two."""
    rows = np.concatenate(arrays) if arrays else np.zeros(0)
    return {name: rows, f"{name}_ends": np.cumsum([len(array) for array in arrays], dtype=np.int64)}


def unpacked(name: str, arrays: Mapping[str, Array]) -> list[Array]:
    return np.split(arrays[name], arrays[f"{name}_ends"])[:-1]
