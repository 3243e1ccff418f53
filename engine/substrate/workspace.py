"""The folder that holds all the state of one asset."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import InputError
from .files import real_path

BLENDER_PATH_BYTES = 1023
WINDOWS_PATH_CHARACTERS = 259
ROOM_FOR_NAMES = 110  # such as handoff/<task and part>/ticket.json


class Workspace:
    def __init__(self, root: Path) -> None:
        self.root = real_path(root)

    def path(self, *names: str) -> Path:
        """A path inside the workspace. Names and links that lead out of it are refused."""
        path = self.root.joinpath(*names)
        if not self._holds(path):
            raise InputError(f"{path}: leads outside the workspace")
        return path

    def _holds(self, path: Path) -> bool:
        """Resolves only where it must: on Windows, the answer changes while another thread writes nearby."""
        if Path(os.path.abspath(path)) == path and path.is_relative_to(self.root):  # noqa: PTH100
            steps = (path, *path.parents)[: len(path.parts) - len(self.root.parts)]
            if not any(map(_is_link, steps)):
                return True
        return real_path(path).is_relative_to(self.root)

    def refuse_if_too_deep(self) -> None:
        """Past these lengths, Blender and Windows report only that some file is missing."""
        length, most = len(os.fsencode(self.root)), BLENDER_PATH_BYTES - ROOM_FOR_NAMES
        if length > most:
            raise InputError(
                f"{self.root}: this path has {length:,} bytes, and Blender can't work in a folder whose path has "
                f"more than {most}. Choose a shorter one."
            )
        length, most = len(str(self.root)), WINDOWS_PATH_CHARACTERS - ROOM_FOR_NAMES
        if length > most and not _has_long_paths():
            raise InputError(
                f"{self.root}: this path has {length} characters, and Windows can't hold a workspace whose path has "
                f"more than {most}. Choose a shorter one, or turn on Windows' setting LongPathsEnabled."
            )

    def relative(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def cache(self, *names: str) -> Path:
        """Derived data, named by a digest of its inputs. Deleting it loses only time."""
        return self.path("cache", *names)

    def artifact(self, *names: str) -> Path:
        return self.path("artifacts", *names)

    def part_script(self, part: str) -> Path:
        return self.path("src", "parts", f"{part}.py")

    def edited_mesh(self, part: str) -> Path:
        """The mesh that a person reshaped, which overrides the part's script."""
        return self.path("src", "parts", f"{part}.npz")

    @property
    def design_file(self) -> Path:
        return self.path("src", "design.json")

    @property
    def joints_file(self) -> Path:
        return self.path("src", "joints.yaml")

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Be the only writer. The lock belongs to the process, so a crash frees it."""
        from filelock import FileLock, Timeout

        self.refuse_if_too_deep()
        lock = FileLock(self.path(".lock"), thread_local=False)
        try:
            lock.acquire(timeout=2)
        except Timeout:
            raise InputError(f"{self.root}: another OpenTopos process is working in this workspace") from None
        try:
            for leftover in self.root.rglob(".partial-*"):
                if leftover.is_file() and leftover.parent.name != "inbox":
                    leftover.unlink()
            yield
        finally:
            lock.release()


def _is_link(path: Path) -> bool:
    """Unlike `is_symlink`, this sees Windows' junctions too."""
    try:
        path.readlink()
    except (OSError, ValueError):
        return False
    return True


def _has_long_paths() -> bool:
    if sys.platform == "win32":
        import winreg

        name = r"SYSTEM\CurrentControlSet\Control\FileSystem"
        with suppress(OSError), winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, name) as key:
            return bool(winreg.QueryValueEx(key, "LongPathsEnabled")[0])
    return sys.platform != "win32"
