"""A batch file's rows, checked and each given a folder."""

import difflib
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...substrate.errors import InputError
from ...substrate.files import digest
from ...substrate.folder_names import slug
from ...substrate.images import read_reference
from ..new_workspace import MAX_REFERENCES, checked_text
from .job_files import field_name, read_rows

FIELDS = ("prompt", "name", "image", "model")
MAX_FAULTS_SHOWN = 20
MAX_NAME_LENGTH = 60
_RESERVED_ON_WINDOWS = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)


@dataclass(frozen=True)
class Job:
    name: str  # its workspace's folder
    prompt: str
    images: tuple[Path, ...]
    model: str | None
    place: str


def refuse(faults: list[str]) -> None:
    if faults:
        more = [f"and {len(faults) - MAX_FAULTS_SHOWN} more"] if len(faults) > MAX_FAULTS_SHOWN else []
        raise InputError("\n".join([*faults[:MAX_FAULTS_SHOWN], *more, "Nothing was started."]))


def read_jobs(path: Path, encoding: str | None = None) -> tuple[list[Job], list[str]]:
    """The jobs, and notes on what was left out. Every faulty row is named in one InputError."""
    notes: list[str] = []
    reader = _JobReader(path.absolute().parent)
    jobs, faults = [], []
    for row in read_rows(path, encoding, notes):
        try:
            jobs.append(reader.job(row.content, row.place))
        except InputError as error:
            faults.append(f"{path}: {row.place}: {error}")
    refuse(faults)
    if reader.unused:
        notes.append(f"Left out, as no field of a batch: {', '.join(sorted(reader.unused))}.")
    return jobs, notes


class _JobReader:
    def __init__(self, folder: Path) -> None:
        self.unused: set[str] = set()
        self._folder = folder
        self._good_images: set[Path] = set()
        self._copies: Counter[str] = Counter()
        self._places: dict[str, str] = {}

    def job(self, content: Any, place: str) -> Job:
        fields = self._fields(content)
        prompt = checked_text(_text(fields.get("prompt"), "prompt"), "prompt")
        listed = fields["image"] if isinstance(fields.get("image"), list) else [fields.get("image")]
        images = [name for name in (_text(entry, "image") for entry in listed) if name]
        if len(images) > MAX_REFERENCES:
            raise InputError(f"{len(images)} images; the limit is {MAX_REFERENCES}")
        model = _text(fields.get("model"), "model") or None
        if model and not re.fullmatch(r"[!-~]+", model):
            raise InputError(f"{model[:60]!r} is not a model's name. Is a prompt's comma or semicolon outside quotes?")
        given = _text(fields.get("name"), "name")
        name = _folder_name(given) if given else self._own_name(prompt, images, model)
        if (earlier := self._places.setdefault(name.casefold(), place)) != place:
            raise InputError(f"the name {name!r} is taken by {earlier}")
        return Job(name, prompt, tuple(map(self._image, images)), model, place)

    def _fields(self, content: Any) -> dict[str, Any]:
        if isinstance(content, InputError):
            raise content
        if not isinstance(content, dict):
            return {"prompt": content}
        fields = {field_name(key): value for key, value in content.items()}
        if len(fields) < len(content):
            raise InputError("a field is given twice, in different spellings")
        for name in sorted(fields.keys() - FIELDS - self.unused):
            self.unused.add(name)
            missing = [field for field in FIELDS if field not in fields]
            if close := difflib.get_close_matches(name, missing, n=1, cutoff=0.65):
                raise InputError(f"unknown field {name!r}; did you mean {close[0]!r}?")
        if "prompt" not in fields:
            raise InputError("no `prompt`. In YAML, put a prompt that holds ': ' in quotes.")
        return fields

    def _own_name(self, prompt: str, images: list[str], model: str | None) -> str:
        """From the row's content and not its position, so that rows can be added and moved between runs."""
        name = f"{slug(prompt)}-{digest(unicodedata.normalize('NFC', prompt), images, model)[:8]}"
        self._copies[name] += 1
        return name if self._copies[name] == 1 else f"{name}-{self._copies[name]}"

    def _image(self, name: str) -> Path:
        if re.match(r"https?://", name):
            raise InputError(f"image: {name[:80]} is a web address; save the image, and give its path")
        # A file written on Windows may run on a cluster.
        path = Path(name.replace("\\", "/"))
        try:
            path = self._folder / path.expanduser()
            if path not in self._good_images:
                read_reference(path)
        except (OSError, RuntimeError) as error:
            raise InputError(f"image: {name[:80]}: {getattr(error, 'strerror', error)}") from None
        self._good_images.add(path)
        return path


def _text(value: Any, field: str) -> str:
    if not isinstance(value, str | None):
        raise InputError(f"{field}: expected text, found {type(value).__name__}; put it in quotes")
    return (value or "").strip()


def _folder_name(given: str) -> str:
    """As given, but for what a file system could refuse or take for a path."""
    characters = unicodedata.normalize("NFC", given)
    name = "-".join("".join(c if c in "_-" or unicodedata.category(c)[0] in "LNM" else " " for c in characters).split())
    if not name.strip("-"):
        raise InputError(f"name: {given[:60]!r} has no letter or digit to name a folder with")
    if len(name) > MAX_NAME_LENGTH:
        raise InputError(f"name: longer than {MAX_NAME_LENGTH} characters")
    return f"{name}-asset" if _RESERVED_ON_WINDOWS.fullmatch(name) else name
