"""Checking a family at its corners and on samples, and narrowing the ranges in which it fails."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import islice

from ..asset.family import Family
from ..asset.parameters import Setting, setting_text
from ..asset.phrases import counted
from ..asset.sampling import corners, spread, towards
from ..substrate.errors import InputError, Stopped, TaskError
from ..substrate.processes import usable_cores
from ..substrate.progress import ticking, watching
from .inspection import Inspector
from .run import Run
from .sources import Sources, mesh_name
from .state import DESIGN, JOINTS, OVERRIDES, PROVENANCE, FamilyCheck, StateFile

SAMPLES = 5
HALVINGS = 3  # a narrowed end gives up at most an eighth of the way to the present value
ACTION = "ranges"

Fault = Callable[[Setting], str | None]


def standing_check(run: Run) -> FamilyCheck | None:
    check = run.state.family
    return check if check and run.sources.has_design and check.version == run.sources.family_version() else None


def needs_check(run: Run) -> bool:
    return bool(run.sources.family().parameters) and standing_check(run) is None


def _targets(family: Family) -> list[Setting]:
    return [*corners(family), *islice(spread(family, ACTION), SAMPLES)]


@contextmanager
def measuring_ahead(run: Run) -> Iterator[None]:
    """While the assembly's judge thinks, the cores fill the cache from which `fit_ranges` will work."""
    over = threading.Event()

    def must_end() -> bool:
        return over.is_set() or all(task.action != "judge" for task in run.tasks_that_are("running"))

    def measure() -> None:
        with suppress(Stopped, InputError, TaskError, OSError):  # the check itself meets these again
            if not must_end() and needs_check(run) and not run.inspector.inspect().errors:
                with ThreadPoolExecutor(usable_cores()) as pool:
                    list(pool.map(_Trials(run, must_end).measure, _targets(run.sources.family())))
                over.set()

    with ticking(measure):
        try:
            yield
        finally:
            over.set()


def fit_ranges(run: Run, seconds: float) -> None:
    """Stores what it has found when the time is up, or the run is cancelled. The asset itself stays as it is."""
    family, version = run.sources.family(), run.sources.family_version()
    deadline, targets = time.monotonic() + seconds, _targets(family)
    trials, reasons, narrowed = _Trials(run, lambda: time.monotonic() > deadline), dict[str, str](), family
    try:
        if fault := trials.fault(family.values):
            outcome = f"The family was not checked: without your own joints and meshes, the asset has an error. {fault}"
        else:
            with ThreadPoolExecutor(cores := usable_cores()) as pool:
                for wave in (targets[start : start + cores] for start in range(0, len(targets), cores)):
                    list(pool.map(trials.fault, [_within(narrowed, target) for target in wave]))
                    for target in wave:
                        while fault := trials.fault(values := _within(narrowed, target)):
                            name, narrowed = narrowing(narrowed, values, trials.fault)
                            reasons[name] = f"With {setting_text(values)}: {fault.splitlines()[0]}"
            outcome = f"The family was checked at {counted(len(trials.faults), 'setting')}."
    except Stopped:
        outcome = (
            f"The check of the family was cut short after {counted(len(trials.faults), 'setting')}, "
            f"{sum(map(bool, trials.faults.values())) or 'none'} with an error. `build --fit-ranges` completes it."
        )
    finally:
        run.progress.pop(ACTION, None)
    notes = [outcome] + [
        f"{name} was narrowed from {family.parameters[name].allowed} to {narrowed.parameters[name].allowed}. {why}"
        for name, why in reasons.items()
    ]
    with run.store.changing() as state:
        run.sources.notice_edits()
        if run.sources.family_version() == version and run.sources.family().values == family.values:
            if reasons:
                _store_ranges(run, narrowed)
            state.family = FamilyCheck(version=run.sources.family_version(), notes=notes)


def _store_ranges(run: Run, narrowed: Family) -> None:
    """The design evaluates as before, so its artifacts and its verdict still hold."""
    state, before, design = run.state, run.sources.version(), run.state.files[DESIGN]
    run.sources.write_design(narrowed.written)
    after = run.sources.version()
    state.artifacts = {name: after if version == before else version for name, version in state.artifacts.items()}
    if state.outcome and state.outcome.iteration.snapshot.get(DESIGN) == design:
        state.outcome.iteration.snapshot[DESIGN] = state.files[DESIGN]


def _within(family: Family, values: Setting) -> Setting:
    kept = dict(values)
    for name, one in family.parameters.items():
        if one.range:
            kept[name] = one.accept(min(max(float(values[name]), one.range[0]), one.range[1]))
        elif values[name] not in (one.choices or ()):
            kept[name] = family.values[name]
    return towards(family, kept)


def narrowing(family: Family, failing: Setting, fault: Fault) -> tuple[str, Family]:
    """A parameter to blame, and the family without its failing value. The present values must pass.

    Parameters go back to their present values one after another, sizes first, so that an option is given up only if
    it fails at the present size. The one at which the fault ends is blamed.
    """
    moved = [name for name in failing if failing[name] != family.values[name]]
    moved.sort(key=lambda name: (family.parameters[name].range is None, isinstance(failing[name], int)))
    steps = [failing | {name: family.values[name] for name in moved[:count]} for count in range(len(moved) + 1)]
    steps = [values for values in steps if family.allows(values)]
    low, high = 0, len(steps) - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if fault(steps[middle]) else (low, middle)
    name = next(name for name in moved if steps[low][name] != steps[high][name])
    parameter, entry = family.parameters[name], family.written["parameters"][name]
    good, bad = family.values[name], failing[name]
    if not parameter.range:
        return name, family.with_parameter(name, {"options": [one for one in parameter.choices or () if one != bad]})
    side = float(bad) > float(good)
    for _ in range(HALVINGS):
        if (value := parameter.between(good, bad, 0.5)) in (good, bad):
            break
        values = towards(family, steps[low] | {name: value}, steps[low])
        good, bad = (good, value) if fault(values) else (value, bad)
    return name, family.with_parameter(
        name, {"range": [entry["range"][0], good] if side else [good, entry["range"][1]]}
    )


class _Trials(threading.Event):
    """The family as it was designed, without the user's joints and meshes, which suit one setting only.

    As an event, it is set when the work must end.
    """

    def __init__(self, run: Run, must_end: Callable[[], bool]) -> None:
        super().__init__()
        self.faults: dict[str, str | None] = {}
        self._run, self._must_end, self._family = run, must_end, run.sources.family()

    def is_set(self) -> bool:
        return self._run.cancel.is_set() or self._must_end()

    def knows(self, values: Setting) -> bool:
        return repr(values) in self.faults

    def fault(self, values: Setting) -> str | None:
        if not self.knows(values):
            self._run.progress[ACTION] = f"checking the family, setting {len(self.faults) + 1}"
            self.faults[repr(values)] = self.measure(values)
        return self.faults[repr(values)]

    def measure(self, values: Setting) -> str | None:
        if self.is_set():
            raise Stopped("cancel", "Cancelled.")
        with watching(self, lambda *_: None):
            return self._measure(values)

    def _measure(self, values: Setting) -> str | None:
        run, store = self._run, StateFile(self._run.workspace, writable=False)
        sources = Sources(run.workspace, store)
        unscripted = [part for part in self._family.part_names if not sources.script_blob(part)]
        reshaped = [mesh_name(name) for name in sources.edited_meshes() if name not in unscripted]
        with store.changing():
            for name in (JOINTS, PROVENANCE, OVERRIDES, *reshaped):
                sources.write(name, None)
            sources.write_design(self._family.with_values(values))
        try:
            errors = Inspector(run.workspace, sources, run.blender).inspect().errors
        except InputError as error:
            return str(error).removeprefix(f"{self._family.source}: ")
        return errors[0].message if errors else None
