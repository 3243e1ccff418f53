"""The one disk cache. Its keys include a digest of the product's code, so no entry outlives the code that made it."""

import io
import threading
import zipfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter, ValidationError

from .files import digest, write_file
from .workspace import Workspace

PRODUCT = Path(__file__).parents[2]

T = TypeVar("T")
Key = Sequence[Any]  # bytes and JSON-like values

_lock = threading.Lock()
_entry_locks: "WeakValueDictionary[Path | str, threading.Lock]" = WeakValueDictionary()


@cache
def code_digest() -> str:
    files = sorted(file for folder in ("engine", "opentopos_addon") for file in (PRODUCT / folder).rglob("*.py"))
    return digest(*(file.read_bytes() for file in files))


def cache_key(*inputs: Any) -> str:
    return digest(code_digest(), *inputs)


def entry_lock(entry: Path | str) -> threading.Lock:
    """Held while a slow entry is looked for and made, since renders and exports want it at the same moment."""
    with _lock:
        return _entry_locks.setdefault(entry, threading.Lock())


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


class Cache:
    """One folder of the workspace's cache. A damaged entry is made again, and one that can't be stored is only used."""

    def __init__(self, workspace: Workspace, folder: str) -> None:
        self._folder = workspace.cache(folder)

    def path(self, key: Key, suffix: str) -> Path:
        """For an entry that another program reads or writes."""
        return self._folder / f"{cache_key(*key)}{suffix}"

    def value(self, kind: type[T], key: Key, compute: Callable[[], T]) -> T:
        """Anything that pydantic can store as JSON."""
        path, adapter = self.path(key, ".json"), _adapter(kind)  # type: ignore[arg-type]
        with suppress(OSError, ValidationError):
            return adapter.validate_json(path.read_bytes())  # type: ignore[no-any-return]
        value = compute()
        with suppress(OSError):
            write_file(path, adapter.dump_json(value))
        return value

    def arrays(self, key: Key, compute: Callable[[], dict[str, NDArray[Any]]]) -> dict[str, NDArray[Any]]:
        path = self.path(key, ".npz")
        if (arrays := load_arrays(path)) is None:
            arrays = compute()
            with suppress(OSError):
                save_arrays(path, arrays)
        return arrays


def load_arrays(path: Path) -> dict[str, NDArray[Any]] | None:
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


def packed(name: str, arrays: Sequence[NDArray[Any]]) -> dict[str, NDArray[Any]]:
    """NDArray[Any]s of different lengths, as two."""
    rows = np.concatenate(arrays) if arrays else np.zeros(0)
    return {name: rows, f"{name}_ends": np.cumsum([len(array) for array in arrays], dtype=np.int64)}


def unpacked(name: str, arrays: Mapping[str, NDArray[Any]]) -> list[NDArray[Any]]:
    return np.split(arrays[name], arrays[f"{name}_ends"])[:-1]
