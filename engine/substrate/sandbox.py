"""What the runner and its child Blenders agree on. Standard library only, so they may import it."""

from dataclasses import dataclass
from typing import Literal

REPLY_MARK = b"opentopos-reply "  # Blender prints its own lines before our code can take the stream over

# The files in the folder of one script's run.
REQUEST_FILE = "request.json"
RESULT_FILE = "result"
STACK_FILE = "stack"

# The first byte of the result file. A mesh or a message follows.
MESH_MARK, ERROR_MARK = b"M", b"E"
READS_MARK = b"P"  # before the mesh of a script that read from `p`: the names, on one line with spaces between

GUARDS = {
    "imports": "import allow-list",
    "audit": "audit hook",
    "limits": "kernel resource limits",
    "landlock": "Landlock",
    "seccomp": "seccomp",
    "seatbelt": "Seatbelt",
    "job": "job object",
    "container": "AppContainer",
    "token": "restricted token",
}

Ending = Literal["finished", "time", "stalled", "memory", "output", "crashed", "killed"]


@dataclass(frozen=True)
class Policy:
    """The limits of one part script. `guards` exists so that tests can try each guard alone."""

    cpu_seconds: int = 30
    wall_seconds: float = 120
    memory_bytes: int = 1_000_000_000  # on top of what an idle Blender takes
    result_bytes: int = 150_000_000
    printed_characters: int = 1_000_000
    guards: tuple[str, ...] = tuple(GUARDS)  # those that this system lacks are left out


@dataclass(frozen=True)
class ScriptRun:
    """Only `ending` can be trusted: the script could have written the rest."""

    ending: Ending
    result: bytes
    stack: bytes  # where Python was when the process crashed or was stopped
