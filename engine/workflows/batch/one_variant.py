"""One variant of a family, made at a bench whose cache serves the next ones too, and moved into place when whole."""

import os
import shutil
import threading
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar

from ...asset.family import Family
from ...asset.parameters import Setting, setting_text
from ...asset.sampling import spread
from ...orchestrator.executor import deliver
from ...orchestrator.report import Ending, measured_ending
from ...orchestrator.sources import Sources, design_text
from ...orchestrator.state import StateFile
from ...substrate.documents import parse_json, read_bytes
from ...substrate.errors import InputError, Stopped
from ...substrate.files import patiently, write_file, write_json
from ...substrate.progress import watching
from ...substrate.workspace import Workspace
from ...tools.render.views import render_views
from ..build import open_workspace
from ..host import Host
from .jobs import Job
from .one_job import Delivery, Terms
from .result_tables import Result

SOURCE = ".family"  # in the folder of variants: a copy of src/, so that a change to the asset meanwhile does no harm
RECORD = "variant.json"
MAX_DRAWS = 40  # for one variant
MAX_CACHED_MESHES = 200

_benches = threading.local()


@dataclass(frozen=True)
class Variant(Result):
    remark: ClassVar[str] = "measured by code, and not judged"

    parameters: Setting = field(default_factory=dict)
    replaced: int = 0  # settings that had an error, and gave way to this one

    @property
    def caption(self) -> str:
        return setting_text(self.parameters)


def _load_fault(folder: Path) -> str | None:
    """Apart from the build, where an InputError means that Blender or the disk is at fault and no setting."""
    try:
        Sources(workspace := Workspace(folder), StateFile(workspace, writable=False)).notice_edits()
    except InputError as error:
        return str(error).replace(f"{workspace.root}{os.sep}", "")
    return None


class Draws:
    """Every process works out the same. A variant's first setting depends on the seed and its number alone."""

    def __init__(self, family: Family, seed: int, count: int, held: tuple[str, ...]) -> None:
        self.family, self.first = family, list(islice(spread(family, seed, held), count))
        taken = set(map(repr, self.first))
        self._more = (values for values in spread(family, f"{seed} again", held) if repr(values) not in taken)
        self._spares: list[Setting] = []
        self._lock = threading.Lock()

    def of(self, number: int) -> Iterator[Setting]:
        yield self.first[number]
        for index in range(number, (MAX_DRAWS - 1) * len(self.first), len(self.first)):
            with self._lock:
                self._spares += islice(self._more, max(0, index + 1 - len(self._spares)))
            if index >= len(self._spares):
                return
            yield self._spares[index]


@lru_cache(2)
def _draws(design: bytes, seed: int, count: int, held: tuple[str, ...]) -> Draws:
    return Draws(Family(parse_json(design, "design.json")), seed, count, held)


@dataclass(frozen=True, kw_only=True)
class VariantTerms(Terms):
    calls_models: ClassVar[bool] = False

    version: str  # of the family, with the seed and the outputs
    design: bytes
    seed: int
    count: int
    held: tuple[str, ...]
    render: bool
    formats: tuple[str, ...]

    @property
    def draws(self) -> Draws:
        return _draws(self.design, self.seed, self.count, self.held)

    def _record(self, job: Job) -> dict[str, Any]:
        with suppress(InputError):
            path = self.out / job.name / RECORD
            return record if isinstance(record := parse_json(read_bytes(path), str(path)), dict) else {}
        return {}

    def folder_fault(self, job: Job) -> str | None:
        if (self.out / job.name).exists() and self._record(job).get("made_from") != self.version:
            return f"{self.out / job.name} was not made from this design, seed and options. Choose another --out."
        return None

    def standing(self, job: Job) -> tuple[Result, float]:
        record, result = self._record(job), super().standing(job)[0]
        more = {"parameters": record.get("parameters", {}), "replaced": len(record.get("replaced", ()))}
        return Variant(**vars(result), **more), 0.0

    def work(self, job: Job, host: Host) -> Delivery | None:
        draws, replaced = self.draws, list[dict[str, Any]]()
        if not hasattr(_benches, "name"):
            _benches.name = f".opentopos-{uuid.uuid4().hex[:12]}"
        bench = self.out / _benches.name
        for values in draws.of(int(job.place)):
            folder = self._set_up(bench, draws.family.with_values(values))
            if error := _load_fault(folder) or self._build(folder, host):
                replaced.append({"parameters": values, "error": error})
                continue
            record = {"version": 1, "made_from": self.version, "parameters": values, "replaced": replaced}
            write_json(folder / RECORD, record)
            patiently(lambda: (bench / "work" / "cache").rename(bench / "cache"))
            shutil.rmtree(self.out / job.name, ignore_errors=True)  # ours, and no longer whole
            patiently(lambda: (bench / "work").rename(self.out / job.name))
            return None
        message = f"{len(replaced)} settings in a row had an error. With {setting_text(values)}: {error}"
        failed = Variant(job.name, job.prompt, "failed", stop_reason="failed", replaced=len(replaced))
        return Delivery(replace(failed, message=message), "all" if len(replaced) == MAX_DRAWS else None)

    def _set_up(self, bench: Path, design: dict[str, Any]) -> Path:
        folder, cache = bench / "work", bench / "cache"
        if (folder / "cache").exists():
            patiently(lambda: (folder / "cache").rename(cache))
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(self.out / SOURCE, folder / "src", dirs_exist_ok=True)
        write_file(folder / "src" / "design.json", design_text(design))
        cache.mkdir(exist_ok=True)
        if len(list(cache.glob("parts/*"))) > MAX_CACHED_MESHES:
            for entry in set(cache.glob("*/")) - {cache / "textures"}:
                shutil.rmtree(entry, ignore_errors=True)
        patiently(lambda: cache.rename(folder / "cache"))
        return folder

    def _build(self, folder: Path, host: Host) -> str | None:
        """The first error, if there is one."""
        with open_workspace(folder, dict(self.options), host) as session:
            run = session.run
            with watching(host.cancel, lambda *_: None):
                if errors := run.inspector.inspect().errors:
                    return errors[0].message

            def work() -> Ending:
                deliver(run, False, self.formats)
                if self.render:  # for the gallery; all of a build's pictures would take ten times the variant's work
                    render_views(run.blender, run.workspace, run.inspector.assemble().assembly, count=1)
                    with run.store.changing() as state:
                        state.artifacts["views"] = run.sources.version()
                return measured_ending(run)

            result = session.carry_out(work)
        if result.exit_status == 3:
            raise Stopped(result.report["stop_reason"], result.report["message"])
        faults = [one["message"] for one in result.report["findings"] if one["severity"] == "error"]
        return faults[0] if faults else None if result.passed else result.report["message"]
