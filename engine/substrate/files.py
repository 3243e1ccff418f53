"""Atomic writes and content digests. Standard library only, so Blender may import it."""

import hashlib
import json
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

PAUSES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)

T = TypeVar("T")
_replacing = threading.Lock()


def real_path(path: Path) -> Path:
    """`resolve`, without the prefix that Windows leaves on a path whose folders are being made meanwhile."""
    text = str(path.expanduser().resolve())
    return Path(text.replace("\\\\?\\UNC\\", "\\\\", 1).removeprefix("\\\\?\\"))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which takes its place only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".partial-{uuid.uuid4().hex[:12]}{path.suffix}")
    try:
        yield scratch
        try:
            patiently(lambda: _replace_if_changed(scratch, path))
        except PermissionError as error:
            raise PermissionError(error.errno, "it is open in another program, or read-only", str(path)) from None
    finally:
        scratch.unlink(missing_ok=True)


def _replace_if_changed(scratch: Path, path: Path) -> None:
    """Threads that write the same file would otherwise, on Windows, shut each other out of reading it."""
    with _replacing:
        is_alike = path.is_file() and path.stat().st_size == scratch.stat().st_size
        if not (is_alike and path.read_bytes() == scratch.read_bytes()):
            scratch.replace(path)


def patiently(action: Callable[[], T]) -> T:
    """Windows won't move or delete a file that the panel or a virus scanner has open, nor open one being replaced."""
    for pause in PAUSES:
        with suppress(PermissionError):
            return action()
        time.sleep(pause)
    return action()


def write_file(path: Path, content: str | bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def write_json(path: Path, value: Any) -> None:
    write_file(path, json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False) + "\n")


def digest(*inputs: Any) -> str:
    """A cache key for bytes and JSON-like values."""
    hasher = hashlib.sha256()
    for value in inputs:
        data = value if isinstance(value, bytes) else json.dumps(value, sort_keys=True).encode()
        hasher.update(len(data).to_bytes(8, "little"))
        hasher.update(data)
    return hasher.hexdigest()[:24]
