"""Exports in a folder and under a name that the user chooses."""

import re
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...substrate.errors import InputError
from ...substrate.files import real_path, replacing
from ...substrate.folder_names import refuse_as_file_name
from ...substrate.workspace import Workspace


@dataclass(frozen=True)
class Destination:
    folder: Path
    name: str | None = None  # default: the asset's

    def __post_init__(self) -> None:
        if self.name is not None:
            refuse_as_file_name(self.name)
        if real_path(self.folder).is_file():
            raise InputError(f"{self.folder}: a file, not a folder")


def copy_exports(workspace: Workspace, formats: Iterable[Sequence[str]], folder: Path, name: str) -> list[Path]:
    """Each format is patterns in artifacts/, its main file's first. Returns the main files.

    A format with mesh files goes into a folder of that name, where no other asset's meshes can replace its own.
    """
    written, artifacts = [], workspace.artifact()
    for main, *others in formats:
        if not (source := artifacts / main).is_file():
            continue
        target = real_path(folder) / name if any(p.startswith("meshes/") for p in others) else real_path(folder)
        copies = {file: target / file.relative_to(artifacts) for pattern in others for file in artifacts.glob(pattern)}
        written.append(target / f"{name}{source.suffix}")
        for file, copy in {**copies, source: target / main}.items():
            with replacing(copy.with_name(re.sub(r"^object(?=\.)", lambda _: name, copy.name))) as scratch:
                shutil.copyfile(workspace.path(workspace.relative(file)), scratch)
    return written
