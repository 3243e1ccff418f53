"""One command's hold on a workspace: the lock, the Blender children, the inbox, and the report at the end."""

import errno
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..backends.budget import Cap, Pacing
from ..orchestrator.agents.judges import assembly_verdict
from ..orchestrator.decisions import take_decisions
from ..orchestrator.report import Ending, build_report
from ..orchestrator.run import Run, RunOptions
from ..orchestrator.status_board import StatusBoard
from ..substrate.blender import Blender
from ..substrate.errors import InputError, Stopped, TaskError
from ..substrate.events import Events, Listener
from ..substrate.files import write_json
from ..substrate.workspace import Workspace
from ..tools.exports.report_page import write_report_page
from .own_skills import skill_folders
from .settings import Settings, remembered

TICK_SECONDS = 0.15
DISK_FULL = "The disk is full. Free some space, then resume."


@dataclass(frozen=True)
class Host:
    """Whoever runs a workflow: a terminal, the panel, a batch or a script."""

    listener: Listener | None = None
    cancel: threading.Event = field(default_factory=threading.Event)
    attached: bool = False
    head_start: Blender | None = None  # children that were started early, for this run alone
    # What the assets of a batch share.
    blender: Blender | None = None
    budget: Cap | None = None
    pace: Pacing | None = None


@dataclass(frozen=True)
class RunResult:
    directory: Path
    exit_status: int  # 0 passed, 1 finished but not passed, 3 stopped and resumable
    report: dict[str, Any]  # the content of run_report.json

    @property
    def passed(self) -> bool:
        return bool(self.report["passed"])


@contextmanager
def children(host: Host, settings: Settings) -> Iterator[Blender]:
    if host.blender:
        yield host.blender
    else:
        with host.head_start or Blender(settings.blender) as blender:
            yield blender


def existing_workspace(directory: Path | str) -> Workspace:
    workspace = Workspace(Path(directory))
    if not (workspace.design_file.is_file() or workspace.path("state.json").is_file()):
        raise InputError(f"{directory}: not a workspace, since it has no src/design.json")
    return workspace


class Session:
    def __init__(self, run: Run, host: Host) -> None:
        self.run = run
        self.board = StatusBoard(run)
        self._host = host
        self._over = threading.Event()

    def carry_out(self, work: Callable[[], Ending], *, save_report: bool = True) -> RunResult:
        run, refusal = self.run, None
        ticker = threading.Thread(target=self._tick, name="opentopos-ticker")
        ticker.start()
        try:
            ending = work()
        except Stopped as stop:
            ending = self._stopped(stop)
        except InputError as error:
            ending, refusal = Ending(2, False, "failed", str(error)), error
        finally:
            self._over.set()
            ticker.join()
        if refusal is None:
            return self._conclude(ending, save_report)
        if run.gateway:
            # The last report may say "passed" of sources that this run has changed since.
            run.state.stopped_for = ending.stop_reason
            with suppress(InputError):
                self._conclude(ending, save_report)
        raise refusal

    def _conclude(self, ending: Ending, save_report: bool) -> RunResult:
        run = self.run
        model = {} if run.state.replay else remembered(run.workspace)
        if run.gateway:
            model = {"backend": run.gateway.agents.name, "model": run.gateway.agents.model}
        with run.store.changing() as state:
            report = build_report(run, ending, self.board.seconds, model)
            state.seconds = report["seconds"] if run.gateway else state.seconds
        if save_report:
            write_json(run.workspace.path("run_report.json"), report)
            write_report_page(run.workspace, report)
            run.events.emit("ended", passed=ending.passed, stop_reason=ending.stop_reason, message=ending.message)
        self.board.publish(report)
        return RunResult(run.workspace.root, ending.exit_status, report)

    def _stopped(self, stop: Stopped) -> Ending:
        run = self.run
        if run.gateway:
            run.state.stopped_for = stop.reason
        if stop.reason == "cancel" or not run.delivering:
            return Ending(3, False, stop.reason, stop.message)
        inspection = run.inspector.inspect()
        return Ending(3, False, stop.reason, stop.message, inspection, assembly_verdict(run, inspection.assembly))

    def _tick(self) -> None:
        try:
            self._keep_in_touch()
        except BaseException:
            self.run.cancel.set()  # nobody would be left to pass on a cancel
            raise

    def _keep_in_touch(self) -> None:
        run, last_notice = self.run, ""
        while not self._over.wait(TICK_SECONDS):
            if self._host.cancel.is_set():
                run.cancel.set()
            if run.cancel.is_set() and self._host.blender is None:
                run.blender.close()
            # A fault that lasts is met, and reported, by the tasks.
            with suppress(OSError):
                try:
                    if run.sources.has_design:
                        take_decisions(run)
                    self.board.publish()
                except (InputError, TaskError) as error:
                    if str(error) != last_notice:
                        run.events.emit("notice", message=str(error))
                    last_notice = str(error)


@contextmanager
def open_session(
    workspace: Workspace, settings: Settings, host: Host, blender: Blender, *, unlock: bool = False
) -> Iterator[Session]:
    options = RunOptions(
        max_fix_rounds=settings.fix_rounds,
        skill_folders=skill_folders(workspace),
        image_model=settings.image_choice,
        unlock=unlock,
        attached=host.attached,
    )
    try:
        with workspace.writing():
            run = Run(workspace, blender, Events(workspace.path("events.jsonl"), host.listener), options)
            if host.cancel.is_set():
                run.cancel.set()
            if run.state.restoring is not None:
                run.sources.restore(run.state.restoring)
            run.sources.notice_edits()
            if run.sources.has_design:
                run.sources.blueprint()
                take_decisions(run)
            yield Session(run, host)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise Stopped("disk", DISK_FULL) from None
        raise InputError(f"{error.filename or workspace.root}: {error.strerror or error}") from error
