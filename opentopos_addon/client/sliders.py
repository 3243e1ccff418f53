"""From the parameters' sliders to the scene, through a runner that stays warm for as long as they are in sight."""

import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...engine.substrate.errors import InputError
from . import following
from .connection import runner_command, runner_environment
from .runner import Runner
from .status import read_status, send_decision

KEEP_WARM_SECONDS = 120


@dataclass
class Sliders:
    """One asset's."""

    folder: Path
    seen: float = field(default_factory=time.monotonic)
    wanted: dict[str, Any] = field(default_factory=dict)  # what they show, until the workspace's status does
    is_unsent: bool = False
    is_awaited: bool = False  # a change was sent, and has been neither shown nor refused
    is_busy: bool = False  # the runner may be holding the workspace
    fault: str = ""
    runner: Runner | None = None

    def value(self, name: str) -> Any:
        return self.wanted.get(name, read_status(self.folder).get("parameters", {}).get(name, {}).get("value"))

    def move(self, values: dict[str, Any]) -> None:
        self.wanted |= values
        self.is_unsent, self.fault, self.seen = True, "", time.monotonic()

    def send(self) -> None:
        """All that have moved, since one may have made room for another that a constraint refused."""
        if self.is_unsent:
            send_decision(self.folder, "parameters", values=self.wanted)
            self.is_unsent, self.is_awaited, self.is_busy = False, True, True

    def give_way(self) -> None:
        """To a command, which takes any change that is still waiting."""
        self.send()
        if self.is_busy:
            self.stop()
        self.wanted, self.fault = {}, ""

    def stop(self) -> None:
        if self.runner:
            self.runner.cancel()
        self.runner, self.is_awaited, self.is_busy = None, False, False

    def step(self) -> bool:
        """Returns whether anything has happened that the panel shows."""
        if self.runner is None and not self.fault:
            try:
                self.runner = Runner(runner_command(["follow", str(self.folder)]), runner_environment())
            except (OSError, InputError) as error:
                self.fault = str(error)
        outcome, events = (self.runner.outcome, self.runner.take_events()) if self.runner else (None, [])
        for event in events:
            if event.get("kind") == "scene":
                following.mark_behind(self.folder)
            elif event.get("kind") == "shown":
                self.is_awaited = False
            elif event.get("kind") == "refused":
                self.fault, self.is_awaited = event["message"], False
            elif event.get("kind") == "idle" and not self.is_awaited:
                self.is_busy = False
                self.wanted = self.wanted if self.fault or self.is_unsent else {}
        if outcome:
            self.stop()
            self.fault = outcome.message
        elif self.runner and not self.is_awaited:
            self.send()
        return bool(events or outcome)


_current: list[Sliders] = []


def current() -> Sliders | None:
    return next(iter(_current), None)


def in_sight(folder: Path) -> Sliders:
    """Safe to call while drawing."""
    if not _current or _current[0].folder != folder:
        close()
        _current.append(Sliders(folder))
    _current[0].seen = time.monotonic()
    return _current[0]


def give_way(folder: object) -> None:
    if (sliders := current()) and sliders.folder == folder:
        sliders.give_way()


def close() -> None:
    if _current:
        _current[0].send()
        _current.pop().stop()
