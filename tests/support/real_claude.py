"""Asks the real `claude` command, against a loopback server, and prints what happened as JSON.

It is a program so that it can run in a network namespace of its own: `real_claude.py FOLDER [--own-network]`.
"""

import json
import os
import socket
import struct
import sys
import time
from dataclasses import asdict
from pathlib import Path

from opentopos.engine.backends.messages import Message
from opentopos.engine.substrate.workspace import Workspace
from opentopos.tests.support.asking import gateway, picture, request
from opentopos.tests.support.servers import Fault, MessagesServer, in_turn

SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def bring_up_loopback():
    import fcntl

    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


def outcome(folder, asked, *replies):
    times, reply = [], in_turn(*replies)
    with MessagesServer(lambda body: times.append(time.monotonic()) or reply(body)) as server:
        os.environ.update(server.environment)
        models = gateway(Workspace(folder), backend="claude-cli")
        try:
            result = asdict(models.ask(asked))
        except Exception as error:
            result = {"error": f"{type(error).__name__}: {error}"}
    totals = models.totals()
    counted = {"calls": totals.calls, "output": totals.usage.output}
    return result | counted | {"requests": server.requests, "waited": times[-1] - times[0]}


def main(folder):
    (folder / "diary.txt").write_text("private words", encoding="utf-8")
    conversation = (
        Message("user", f"/help a lamp like @{folder / 'diary.txt'} " + "long " * 30_000, (picture(folder / "a.png"),)),
        Message("assistant", "first draft"),
        Message("user", "It is 2 cm too tall."),
    )
    cases = {
        "plain": (request(messages=conversation), "the answer é"),
        "rate limit": (request(), Fault(429, retry_after=1), "later"),
        "bad key": (request(), Fault(401)),
        "unknown model": (request(), Fault(404)),
        "cut off": (request(), Fault(text="half an ans", stop_reason="max_tokens"), "whole"),
        "broken": (request(), Fault(thinking="Let me see."), Fault(text="half", stream_error=True), "whole"),
    }
    print(json.dumps({name: outcome(folder / name, *case) for name, case in cases.items()}))


if __name__ == "__main__":
    if "--own-network" in sys.argv:
        bring_up_loopback()
    main(Path(sys.argv[1]))
