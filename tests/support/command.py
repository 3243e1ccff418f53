"""The `opentopos` command in a process of its own, with nothing of the developer's in its environment."""

import os
import subprocess
import sys

KEPT = ("PATH", "HOME", "USERPROFILE", "SYSTEMROOT", "TEMP", "TMP", "TMPDIR", "LANG")


def start(*arguments, environment=None, **popen):
    return subprocess.Popen(
        [sys.executable, "-m", "opentopos", *map(str, arguments)],
        env={name: os.environ[name] for name in KEPT if name in os.environ} | (environment or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        **popen,
    )


def opentopos(*arguments, **options):
    process = start(*arguments, **options)
    output, errors = process.communicate(timeout=900)
    return subprocess.CompletedProcess(process.args, process.returncode, output, errors)
