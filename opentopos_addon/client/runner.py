"""The runner process, seen from Blender: JSON events come out, and closing its stdin cancels it. No bpy."""

import json
import os
import queue
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

Event = dict[str, Any]

CANCEL_GRACE_SECONDS = 10.0
BAD_INPUT, STOPPED = 2, 3
# The runner and its children, which inherit the priority, give way to the user's Blender.
NICENESS = 15
WINDOWS_FLAGS = getattr(subprocess, "CREATE_NO_WINDOW", 0) | getattr(subprocess, "BELOW_NORMAL_PRIORITY_CLASS", 0)


@dataclass(frozen=True)
class Outcome:
    exit_status: int | None  # None if the runner crashed
    message: str

    @property
    def is_error(self) -> bool:
        return self.exit_status in (None, BAD_INPUT)


class Runner:
    """Its threads touch only pipes and a queue, never Blender."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self.outcome: Outcome | None = None  # set once the process has gone and all its events are queued
        self.cancelled = False
        self._events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self._errors: deque[bytes] = deque(maxlen=12)
        self._process = subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            creationflags=WINDOWS_FLAGS,
        )
        if sys.platform != "win32":
            with suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, self._process.pid, NICENESS)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    @property
    def pid(self) -> int:
        return self._process.pid

    def take_events(self) -> list[Event]:
        return [self._events.get() for _ in range(self._events.qsize())]

    def cancel(self) -> None:
        """Ask it to stop resumably, and kill it if it doesn't. Its children die with it."""
        if self.cancelled:
            return
        self.cancelled = True
        self._close_stdin()
        threading.Thread(target=self.wait_or_kill, args=(CANCEL_GRACE_SECONDS,), daemon=True).start()

    def wait(self, seconds: float) -> None:
        self._reader.join(seconds)

    def wait_or_kill(self, seconds: float) -> None:
        try:
            self._process.wait(seconds)
        except subprocess.TimeoutExpired:
            self._process.kill()

    def _close_stdin(self) -> None:
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()

    def _read_errors(self) -> None:
        assert self._process.stderr
        with self._process.stderr as lines:
            for line in lines:
                self._errors.append(line)

    def _read(self) -> None:
        assert self._process.stdout
        error_reader = threading.Thread(target=self._read_errors, daemon=True)
        error_reader.start()
        outcome = None
        with self._process.stdout as lines:
            for line in lines:
                event = _parse(line)
                if event.get("kind") == "finished":
                    outcome = Outcome(event["exit_status"], event["message"])
                    break
                self._events.put(event)
            self._close_stdin()
            self.wait_or_kill(CANCEL_GRACE_SECONDS)
        status = self._process.wait()
        error_reader.join(1)
        self.outcome = outcome or self._unreported(status)

    def _unreported(self, status: int) -> Outcome:
        if self.cancelled:
            return Outcome(STOPPED, "Cancelled.")
        details = b"".join(self._errors.copy()).decode("utf-8", "replace").strip()
        return Outcome(None, f"The OpenTopos runner ended unexpectedly (status {status}).\n{details}".strip())


def _parse(line: bytes) -> Event:
    """A library may print to stdout too; that is not an event."""
    try:
        event = json.loads(line)
    except ValueError:
        return {}
    return event if isinstance(event, dict) else {}
