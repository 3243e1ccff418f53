"""Where a command's output goes: a terminal, or the add-on at the other end of a pipe."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from ..substrate.events import Event

_MARKS = {"done": "ok", "failed": "FAILED", "skipped": "skipped", "waiting": "waiting"}
# Where no line can be rewritten, long work prints its progress after this long, and then this often.
FIRST_PROGRESS_SECONDS, PROGRESS_SECONDS = 3.0, 5.0


def printable(text: str) -> str:
    """Models' and users' text must not steer the terminal."""
    return "".join(c if c in "\n\t" or not (c < " " or "\x7f" <= c <= "\x9f") else "?" for c in text)


def near(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def go_on_with(command: str, directory: Path, flags: Sequence[str] = ()) -> str:
    """`flags` are those that `resume` needs again."""
    words = [str(near(directory)), *(flags if command == "resume" else ())]
    quoted = subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)
    return f"Go on with: opentopos {command} {quoted}"


class Console:
    def __init__(self, attached: bool, flags: Sequence[str] = ()) -> None:
        self.attached, self.flags = attached, flags
        self.cancel = threading.Event()
        self._live = sys.stderr.isatty() and not attached
        self._footer = self._advice = ""
        self._progress_due = time.monotonic() + FIRST_PROGRESS_SECONDS
        self._shown: set[tuple[str, str, str]] = set()

    def say(self, text: str, stream: TextIO | None = None) -> None:
        if self.attached:
            self.on_event({"kind": "message", "message": text})
            return
        self._show_footer("")
        print(printable(text), file=stream or sys.stdout, flush=True)

    def finish(self, exit_status: int, message: str) -> int:
        if self.attached:
            self.on_event({"kind": "finished", "exit_status": exit_status, "message": message})
        self._show_footer("")
        return exit_status

    def fail(self, exit_status: int, message: str) -> int:
        if not self.attached:
            self.say(f"opentopos: {message}", sys.stderr)
        return self.finish(exit_status, message)

    def on_event(self, event: Event) -> None:
        if self.attached:
            # A closed pipe is noticed, and acted on, by the watch on standard input.
            with suppress(OSError):
                print(json.dumps(event), flush=True)
        elif event["kind"] == "task":
            self._show_task(event)
        elif event["kind"] == "notice":
            self.say(event["message"], sys.stderr)
        elif event["kind"] == "resumable":
            self._advice = f" {go_on_with(event['command'], Path(event['workspace']), self.flags)}"
        elif event["kind"] == "status" and event["stage"]:
            self._show_status(event)

    def _show_status(self, event: Event) -> None:
        text, now = event["stage"], time.monotonic()
        if "total" in event:
            cost = f", ${event['cost_usd']:.2f}" if event["cost_usd"] else ""
            text = f"[{event['done']}/{event['total']}] {text} ({event['seconds']} s{cost})"
        if self._live:
            self._show_footer(printable(text)[: shutil.get_terminal_size().columns - 1])
        elif event.get("progress") and now >= self._progress_due:
            self._progress_due = now + PROGRESS_SECONDS
            self.say(text, sys.stderr)

    def _show_task(self, event: Event) -> None:
        state, message = event["state"], event["message"].strip()
        if state not in _MARKS or (event["quiet"] and state != "failed"):
            return
        key = (event["title"], state, message)
        if (state == "waiting" and not message) or (key in self._shown and not event["cost_usd"]):
            return
        self._shown.add(key)
        detail = "" if state == "waiting" else message.splitlines()[-1][:100] if message else ""
        cost = f"${event['cost_usd']:.3f}" if event["cost_usd"] else ""
        footer = self._footer
        self.say(f"{_MARKS[state]:>8}  {event['title']:<34} {event['seconds']:5.1f} s {cost:>7}  {detail}", sys.stderr)
        self._show_footer(footer)

    def _show_footer(self, text: str) -> None:
        if self._live and text != self._footer:
            print("\r" + " " * len(self._footer) + "\r" + text, end="", file=sys.stderr, flush=True)
            self._footer = text

    @contextmanager
    def cancellable(self, grace: float) -> Iterator[None]:
        """The first Ctrl-C winds the work down, and ends the process after `grace` seconds; a second does at once."""

        def interrupt(number: int, frame: object) -> None:
            if self.cancel.is_set():
                os._exit(3)
            self.cancel.set()

        def enforce() -> None:
            while not (self.cancel.is_set() or over.wait(0.1)):
                pass
            if not over.wait(grace):
                with suppress(OSError):
                    self.fail(3, f"Cancelled.{self._advice}")
                os._exit(3)

        over, in_main_thread = threading.Event(), threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
        earlier = {number: signal.signal(number, interrupt) for number in numbers}
        for watch in (enforce, self._watch_input) if self.attached else (enforce,):
            threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            over.set()
            for number, handler in earlier.items():
                signal.signal(number, handler)

    def _watch_input(self) -> None:
        # On Windows, a thread that blocks on standard input stalls the loading of libraries, so it is polled.
        if sys.platform == "win32":
            import _winapi
            import msvcrt

            with suppress(OSError):
                while not self.cancel.wait(0.2):
                    _winapi.PeekNamedPipe(msvcrt.get_osfhandle(0), 0)
        else:
            while os.read(0, 4096):
                pass
        self.cancel.set()
