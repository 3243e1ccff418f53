"""Claude through the `claude` command, for subscribers."""

import json
import queue
import re
import subprocess
import tempfile
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..substrate.errors import InputError, Stopped
from ..substrate.processes import kill_tree, start_process
from .anthropic_api import check_stop_reason, content_blocks
from .api_backend import IDLE_SECONDS
from .backend import CANCEL_POLL_SECONDS, Call
from .claude_command import SYSTEM_FILE, claude_arguments, claude_environment, find_claude
from .faults import Dropped, NoAccess, Stalled, quoted, status_fault
from .messages import Message, Request, Usage
from .prices import list_price

SERVICE = "The `claude` command"
LOGIN_HINT = "Run `claude` once, and log in."


class ClaudeCliBackend:
    name = "claude-cli"
    paid = True
    local = True  # each call is a process of several hundred MB

    def __init__(self, model: str) -> None:
        # On Windows the command may be a batch file, whose arguments cmd.exe interprets.
        if not re.fullmatch(r"[\w.:/@\[\]-]+", model):
            raise InputError(f"{model!r} is not a model's name")
        self.model = model
        self._command = find_claude()

    def price(self, usage: Usage) -> float | None:
        return list_price(usage, self.model)

    def complete(self, request: Request, call: Call) -> str:
        with tempfile.TemporaryDirectory(prefix="opentopos-claude-", ignore_cleanup_errors=True) as name:
            folder = Path(name)
            (folder / SYSTEM_FILE).write_bytes(request.system.encode())
            prompt = _prompt(request)
            try:
                process = start_process(
                    [self._command, *claude_arguments(self.model, request)],
                    scratch=folder,
                    cwd=folder,
                    env=claude_environment(request),
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                )
            except OSError as error:
                raise InputError(f"{self._command} can't be started: {error.strerror}") from None
            try:
                threading.Thread(target=_feed, args=(process, prompt), daemon=True).start()
                return self._follow(_events(process, call), call)
            finally:
                # The command can hang after its result, so its exit is not waited for.
                if process.poll() is None:
                    kill_tree(process.pid)
                process.wait()

    def _follow(self, events: Iterator[dict[str, Any]], call: Call) -> str:
        while True:
            event = next(events)
            kind = event.get("type"), event.get("subtype")
            if kind == ("system", "init") and event.get("tools"):
                raise NoAccess(f"{SERVICE} gave the model tools though told not to ({quoted(event['tools'])}).")
            # The gateway does the waiting. A first 401 is left to the command, which may renew its login.
            if kind == ("system", "api_retry") and (event.get("error_status"), event.get("attempt")) != (401, 1):
                wait = event.get("retry_delay_ms", 0) / 1000
                raise self._fault(event.get("error_status"), event.get("error"), wait if wait >= 1 else None)
            if kind[0] == "stream_event":
                _note_progress(event.get("event") or {}, call)
            if kind[0] == "result":
                return self._result(event, call)

    def _result(self, result: dict[str, Any], call: Call) -> str:
        # A failed call can have the subtype "success" and exit with 0. Its usage leaves out a broken stream's output.
        failed = result.get("is_error") or result.get("subtype") != "success"
        if (usage := _usage(result.get("usage") or {})).total and not (failed and call.estimated):
            call.usage, call.cost_usd, call.estimated = usage, result.get("total_cost_usd") or None, False
        if failed:
            raise self._fault(result.get("api_error_status"), result.get("result") or result.get("errors"), None)
        check_stop_reason(result.get("stop_reason") or "end_turn")
        return str(result.get("result") or "")

    def _fault(self, status: int | None, said: object, wait: float | None) -> Exception:
        detail = quoted(said or "no details")
        if re.search(r"hit your .*limit|usage limit", detail, re.IGNORECASE):
            return Stopped("backend", f"The subscription's limit is reached ({detail}). Resume once it resets.")
        if status:
            return status_fault(SERVICE, self.model, LOGIN_HINT, status, detail, wait)
        if re.search(r"log ?in|logged in|authenticat", detail, re.IGNORECASE):
            return NoAccess(f"{SERVICE} is not logged in ({detail}). {LOGIN_HINT}")
        return Dropped(f"{SERVICE} failed ({detail})", wait)


def _prompt(request: Request) -> bytes:
    """The command takes no earlier turns, so the conversation goes in as one message."""
    blocks = []
    for message in request.messages:
        tag = "your_earlier_reply" if message.role == "assistant" else "message"
        blocks += content_blocks(Message("user", f"<{tag}>\n{message.text}\n</{tag}>", message.images))
    return json.dumps({"type": "user", "message": {"role": "user", "content": blocks}}).encode() + b"\n"


def _feed(process: "subprocess.Popen[bytes]", prompt: bytes) -> None:
    assert process.stdin
    with suppress(OSError), process.stdin:
        process.stdin.write(prompt)


def _events(process: "subprocess.Popen[bytes]", call: Call) -> Iterator[dict[str, Any]]:
    """Never just ends: silence and an early exit are faults."""
    lines: queue.Queue[bytes] = queue.Queue()

    def read() -> None:
        assert process.stdout
        with process.stdout:
            for line in process.stdout:
                lines.put(line)
        lines.put(b"")

    threading.Thread(target=read, daemon=True).start()
    stray_lines: deque[str] = deque(maxlen=3)
    last_event_at, began = time.monotonic(), False
    while True:
        try:
            line = lines.get(timeout=CANCEL_POLL_SECONDS)
        except queue.Empty:
            call.check_cancel()
            if time.monotonic() - last_event_at > IDLE_SECONDS:
                raise Stalled(f"{SERVICE} was silent for {IDLE_SECONDS:g} s") from None
            continue
        if not line:
            said = quoted(" ".join(stray_lines) or "no message")
            if began:
                raise Dropped(f"{SERVICE} ended without a result ({said})")
            raise NoAccess(f"{SERVICE} didn't start ({said}). If it is an old one, run `claude update`.")
        try:
            event = json.loads(line)
        except ValueError:
            event = None
        if isinstance(event, dict):
            last_event_at, began = time.monotonic(), True
            yield event
        else:
            stray_lines.append(line.decode(errors="replace"))
        call.check_cancel()


def _note_progress(event: dict[str, Any], call: Call) -> None:
    delta = event.get("delta") or {}
    call.note_event()
    if event.get("type") == "message_start":
        call.usage, call.estimated = call.usage + _usage(event.get("message", {}).get("usage") or {}), True
    elif event.get("type") in ("content_block_start", "content_block_delta"):
        call.note_output(delta.get("text") or delta.get("thinking") or "")
    elif event.get("type") == "message_delta" and delta.get("stop_reason"):
        if output := _usage(event.get("usage") or {}).output:
            call.usage, call.estimated = replace(call.usage, output=output), False
        # Left alone, the command would go on by itself, past what the cap set aside for this call.
        check_stop_reason(delta["stop_reason"])


def _usage(counts: dict[str, Any]) -> Usage:
    names = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    return Usage(*(int(counts.get(name) or 0) for name in names))
