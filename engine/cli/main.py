"""The `opentopos` command."""

import gc
import io
import os
import sys
from collections.abc import Sequence

from ..substrate.errors import InputError, Stopped, TaskError
from .console import Console
from .parser import address_flags, build_parser

# How long work may take to wind down before the process ends regardless, which is as safe as any kill.
GRACE_SECONDS = 1.3
BATCH_GRACE_SECONDS = 30.0  # it has its tables and its gallery to write


def main(argv: Sequence[str] | None = None) -> int:
    # Our matrices are tiny, and idle BLAS threads spin on the cores that Blender needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The SDKs define thousands of classes, which by default are searched for garbage over and over.
    gc.set_threshold(50_000)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # a pipe on Windows has a code page
    arguments = build_parser().parse_args(argv)
    console = Console(arguments.attached, address_flags(arguments))
    try:
        with console.cancellable(BATCH_GRACE_SECONDS if arguments.command in ("batch", "variants") else GRACE_SECONDS):
            from .commands import COMMANDS

            return COMMANDS[arguments.command](arguments, console)
    except InputError as error:
        return console.fail(2, str(error))
    except Stopped as stop:
        return console.fail(3, stop.message)
    except TaskError as error:
        return console.fail(1, str(error))
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 3
    except Exception as error:
        console.finish(2, f"OpenTopos met a fault of its own: {error!r}")
        raise
