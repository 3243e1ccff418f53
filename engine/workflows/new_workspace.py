"""Making a workspace. It appears whole or not at all, and never in place of anything."""

import os
import shutil
import tempfile
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..critic.rubric import BUILT_IN_RUBRICS, Rubric
from ..orchestrator.inspection import MAX_ASSET_TRIANGLES
from ..orchestrator.planning import default_plan, read_plan, save_plan
from ..orchestrator.state import StateFile
from ..orchestrator.triangle_budget import MIN_TRIANGLES
from ..substrate.documents import read_bytes, read_document
from ..substrate.errors import InputError
from ..substrate.files import digest, patiently, write_file
from ..substrate.folder_names import free_folder
from ..substrate.images import MAX_IMAGE_BYTES, import_reference
from ..substrate.workspace import Workspace
from .settings import Settings, remember_settings

MAX_PROMPT_CHARACTERS = 20_000
MAX_REFERENCES = 8


@dataclass(frozen=True)
class Order:
    """What to make."""

    prompt: str
    images: Sequence[Path] = ()
    rubrics: Mapping[str, Path] = field(default_factory=dict)  # "assembly" or "part"
    plan: Path | None = None
    review: bool = False
    review_design: bool = False
    size: str = ""
    style: str = ""
    triangles: int | None = None
    model: Path | None = None  # a mesh file to articulate
    units: str | None = None
    up: str | None = None


def checked_text(text: str, what: str) -> str:
    text = text.strip()
    if not text:
        raise InputError(f"The {what} is empty.")
    if len(text) > MAX_PROMPT_CHARACTERS:
        raise InputError(f"The {what} has {len(text):,} characters; the limit is {MAX_PROMPT_CHARACTERS:,}.")
    if any(unicodedata.category(character) == "Cs" for character in text):
        raise InputError(f"The {what} is not valid Unicode text.")
    return text


def refuse_if_taken(directory: Path) -> None:
    if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise InputError(f"{directory} exists and is not empty. Choose another folder, or use `opentopos resume`.")


@contextmanager
def new_folder(out: Path | None, name: str) -> Iterator[Workspace]:
    """`out`, or else a free folder, which is claimed at once so that two runs never choose the same."""
    if out:
        refuse_if_taken(out)
        yield Workspace(out)
        return
    while True:
        folder = free_folder(name)
        try:
            folder.mkdir(parents=True)
            break
        except OSError as error:
            if not folder.exists():
                raise InputError(f"{folder}: can't make the workspace: {error.strerror or error}") from None
    try:
        yield Workspace(folder)
    finally:
        with suppress(OSError):
            os.removedirs(folder)  # only if the run never began


def images_digest(images: Sequence[Path]) -> str:
    return digest(*(read_bytes(image, MAX_IMAGE_BYTES) for image in images))


def create_workspace(
    workspace: Workspace, order: Order, settings: Settings | None, fill: Callable[[Workspace], object] | None = None
) -> None:
    """`settings` is None for a replay. `fill` adds to the draft."""
    prompt = checked_text(order.prompt, "prompt")
    size, style = (text.strip() and checked_text(text, "size or style") for text in (order.size, order.style))
    if order.triangles is not None and not MIN_TRIANGLES <= order.triangles <= MAX_ASSET_TRIANGLES:
        raise InputError(f"The triangle budget must be from {MIN_TRIANGLES} to {MAX_ASSET_TRIANGLES:,}.")
    if len(order.images) > MAX_REFERENCES:
        raise InputError(f"{len(order.images)} reference images were given; the limit is {MAX_REFERENCES}.")
    plan = read_plan(order.plan) if order.plan else default_plan()
    rubrics = {**({"assembly": BUILT_IN_RUBRICS / "articulation.yaml"} if order.model else {}), **order.rubrics}
    for path in rubrics.values():
        read_document(path, Rubric)
    with drafting(workspace) as draft:
        if fill:
            fill(draft)
        save_plan(draft, plan)
        for name, path in rubrics.items():
            write_file(draft.path("rubrics", f"{name}.yaml"), path.read_bytes())
        if settings:
            remember_settings(draft, settings)
        images = [import_reference(image, draft.path("references", str(n))) for n, image in enumerate(order.images)]
        with StateFile(draft).changing() as state:
            state.prompt, state.review, state.replay = prompt, order.review, settings is None
            state.size, state.style, state.triangles = size, style, order.triangles
            state.phase = "designing" if order.review_design else "working"
            state.references = [draft.relative(image) for image in images]
            state.given_images = images_digest(order.images)


@contextmanager
def drafting(workspace: Workspace) -> Iterator[Workspace]:
    """A scratch workspace, which takes this one's place if the block ends well."""
    root = workspace.root
    workspace.refuse_if_too_deep()
    refuse_if_taken(root)
    try:
        root.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".opentopos-", dir=None if root.exists() else root.parent) as scratch:
            draft = Workspace(Path(scratch) / "workspace")
            yield draft
            refuse_if_taken(root)
            if root.exists():
                shutil.copytree(draft.root, root, dirs_exist_ok=True)
            else:
                patiently(lambda: draft.root.rename(root))
    except OSError as error:
        raise InputError(f"{root}: can't make the workspace: {error.strerror or error}") from None
