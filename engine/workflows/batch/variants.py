"""The variants workflow: a batch whose jobs are settings of one family, and call no model."""

import math
import shutil
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...asset.phrases import counted, listing
from ...orchestrator.decisions import take_decisions
from ...orchestrator.sources import Sources, design_text
from ...orchestrator.state import StateFile
from ...substrate.errors import InputError
from ...substrate.events import Listener
from ...substrate.files import digest, write_file
from ...substrate.folder_names import slug
from ..build import checked_formats
from ..host import existing_workspace
from ..settings import resolve_settings
from .jobs import Job
from .one_variant import RECORD, SOURCE, Variant, VariantTerms
from .pools import Limits
from .whole_batch import BatchResult, run_batch

MAX_VARIANTS = 100_000
FORMATS = ("glb", "urdf", "mjcf")  # the others take a Blender each


def make_variants(
    directory: Path,
    out: Path,
    options: dict[str, Any],
    listener: Listener,
    cancel: threading.Event,
    *,
    count: int,
    seed: int = 0,
    values: Mapping[str, Any] | None = None,
    render: bool = True,
    formats: Sequence[str] | None = None,
    at_once: int | None = None,
    scheduler: str | None = None,
) -> BatchResult:
    if not 1 <= count <= MAX_VARIANTS:
        raise InputError(f"--count must be from 1 to {MAX_VARIANTS:,}.")
    workspace, out = existing_workspace(directory, with_design=True), out.expanduser().resolve()
    if out == workspace.root or out.is_relative_to(workspace.path("src")):
        raise InputError(f"{out}: this is the asset's own folder. Choose another --out.")
    store = StateFile(workspace, writable=False)
    sources = Sources(workspace, store)
    sources.notice_edits()
    take_decisions(workspace, store, sources)
    family = sources.family()
    if not family.parameters:
        raise InputError(f'{directory} has no parameters. Ask for some: opentopos edit DIR "make it parametric".')
    reshaped = {name: family.values[name] for names in sources.held_parameters().values() for name in names}
    setting = family.setting(values or {})
    family.design(setting)  # refuses what breaks a constraint
    named = {name.strip().casefold() for name in values or ()}
    held = reshaped | {name: value for name, value in setting.items() if name.casefold() in named}
    name = slug(sources.design().robot_name)
    # The tables list all that the folder has, so a smaller count hides none.
    numbers = (path.parent.name.rpartition("-")[2] for path in out.glob(f"{name}-*/{RECORD}"))
    count = max(count, *(min(int(number) + 1, MAX_VARIANTS) for number in numbers if number.isdecimal()), 0)
    chosen = tuple(sorted(set(checked_formats(FORMATS if formats is None else formats))))
    edits = {child: repr(sorted(edit.items())) for child, edit in sources.joints().edits.items()}
    terms = VariantTerms(
        out,
        {"blender": resolve_settings(options).blender, "config": False},
        version=digest(sources.family_version(), edits, held, seed, render, chosen),
        design=design_text(family.with_values(setting)).encode(),
        seed=seed,
        count=count,
        held=tuple(held),
        render=render,
        formats=chosen,
    )
    design, found = sources.design(), len(terms.draws.first)
    notices = [f"The parts that you reshaped keep {listing(reshaped)} as they are."] if reshaped else []
    notices += [f"The family has only {counted(found, 'different setting')}."] if found < count else []
    if not found:
        raise InputError("The design's constraints allow none of the settings that were drawn.")
    for message in notices:
        listener({"kind": "notice", "message": message})

    def copy_sources() -> None:
        shutil.rmtree(out / SOURCE, ignore_errors=True)
        for path in filter(Path.is_file, workspace.path("src").rglob("[!.]*")):
            name = path.relative_to(workspace.path("src")).as_posix()
            write_file(out / SOURCE / name, sources.path(name).read_bytes())
        for name in store.state.unwritten:  # decisions that waited in the inbox
            blob, path = store.state.files.get(name), out / SOURCE / name
            write_file(path, sources.recall(blob)) if blob else path.unlink(missing_ok=True)

    prompt = store.state.prompt or design.description or design.robot_name
    jobs = [Job(f"{name}-{number:04}", prompt, (), None, str(number)) for number in range(found)]
    result = run_batch(jobs, terms, Limits(at_once, math.inf, None), scheduler, listener, cancel, copy_sources)
    if replaced := sum(one.replaced for one in result.results if isinstance(one, Variant)):
        return replace(result, message=f"{result.message}\nDrawn and left out for an error: {replaced}.")
    return result
