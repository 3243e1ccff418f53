"""Atomic writes and content digests. Standard library only, so Blender may import it."""

import hashlib
import json
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

REPLACE_PAUSES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)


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
        _replace(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)


def _replace(scratch: Path, path: Path) -> None:
    """Windows refuses for as long as anyone, such as the panel or a virus scanner, has the file open."""
    for pause in REPLACE_PAUSES:
        try:
            scratch.replace(path)
            return
        except PermissionError:
            time.sleep(pause)
    scratch.replace(path)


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
