"""One command's hold on a workspace: the lock, the inbox, and the report."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ..orchestrator.agents.judges import assembly_verdict
from ..orchestrator.decisions import take_decisions
from ..orchestrator.report import Ending, build_report
from ..orchestrator.run import Run, RunOptions
from ..orchestrator.status_board import StatusBoard
from ..substrate.blender import Blender
from ..substrate.errors import InputError, Stopped, TaskError, explaining_file_errors
from ..substrate.events import Events
from ..substrate.files import write_json
from ..substrate.progress import ticking, watching
from ..substrate.workspace import Workspace
from ..tools.exports.report_page import write_report_page
from .host import Host
from .own_skills import skill_folders
from .settings import Settings, remembered


@dataclass(frozen=True)
class RunResult:
    directory: Path
    exit_status: int  # 0 passed, 1 finished but not passed, 3 stopped and resumable
    report: dict[str, Any]  # the content of run_report.json

    @property
    def passed(self) -> bool:
        return bool(self.report["passed"])


class Session:
    def __init__(self, run: Run, host: Host) -> None:
        self.run = run
        self._board = StatusBoard(run)
        self._host = host
        self._last_notice = ""

    def carry_out(self, work: Callable[[], Ending], *, save_report: bool = True) -> RunResult:
        run = self.run
        if save_report:
            self.withdraw_report()
        try:
            with ticking(self._tick), watching(run.cancel, partial(run.note_progress, "")):
                try:
                    ending = work()
                except Stopped as stop:
                    ending = self._stopped(stop)
        except InputError as error:
            with suppress(InputError):
                self.conclude(Ending(2, "failed", str(error)), save_report)
            raise
        return self.conclude(ending, save_report)

    def withdraw_report(self) -> None:
        """Before an artifact changes, so that no kill leaves a report that says passed of a mixture."""
        run = self.run
        message = f"Not finished. If it has stopped, go on with `opentopos {run.command}`."
        self._report(Ending(3, "cancel", message), save=True)
        run.events.emit("resumable", logged=False, command=run.command, workspace=str(run.workspace.root))

    def save_report(self, ending: Ending) -> None:
        self._report(ending, True)

    def _report(self, ending: Ending, save: bool) -> dict[str, Any]:
        run = self.run
        model = {} if run.state.replay else remembered(run.workspace)
        if run.gateway:
            model = {"backend": run.gateway.agents.name, "model": run.gateway.agents.model}
        with run.store.changing() as state:
            if run.gateway:
                state.seconds = self._board.seconds
                state.stopped_for = ending.stop_reason if ending.exit_status > 1 else None
        report = build_report(run, ending, self._board.seconds, model)
        if save:
            write_report_page(run.workspace, report)
            write_json(run.workspace.path("run_report.json"), report)
        return report

    def conclude(self, ending: Ending, save_report: bool) -> RunResult:
        report = self._report(ending, save_report)
        if save_report:
            self.run.events.emit("ended", passed=ending.passed, stop_reason=ending.stop_reason, message=ending.message)
        self._board.publish(report)
        return RunResult(self.run.workspace.root, ending.exit_status, report)

    def _stopped(self, stop: Stopped) -> Ending:
        run = self.run
        if stop.reason == "cancel" or not run.delivering:
            return Ending(3, stop.reason, stop.message)
        inspection = run.inspector.inspect()
        return Ending(3, stop.reason, stop.message, False, inspection, assembly_verdict(run, inspection.assembly))

    def _tick(self) -> None:
        run = self.run
        if self._host.cancel.is_set():
            run.cancel.set()
        if run.cancel.is_set() and self._host.blender is None:
            run.blender.close()
        try:
            take_decisions(run.workspace, run.store, run.sources)
            self._board.publish()
        except OSError:
            pass  # a fault that lasts is met, and reported, by the tasks
        except (InputError, TaskError) as error:
            if str(error) != self._last_notice:
                run.events.emit("notice", message=str(error))
            self._last_notice = str(error)
        except BaseException:
            run.cancel.set()  # nobody would be left to pass on a cancel
            raise


@contextmanager
def open_session(
    workspace: Workspace, settings: Settings, host: Host, blender: Blender, *, unlock: bool = False
) -> Iterator[Session]:
    options = RunOptions(settings.fix_rounds, skill_folders(workspace), settings.image_choice, unlock, host.attached)
    with explaining_file_errors(workspace.root), workspace.writing():
        run = Run(workspace, blender, Events(workspace.path("events.jsonl"), host.listener), options)
        if host.cancel.is_set():
            run.cancel.set()
        take_decisions(workspace, run.store, run.sources)
        yield Session(run, host)
