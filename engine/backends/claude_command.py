"""Finding and starting the `claude` command, with nothing for the model to act with."""

import os
import shutil
from pathlib import Path

from ..substrate.errors import InputError
from ..substrate.processes import clean_environment
from .address import WAYS_TO_CONNECT
from .messages import Request

COMMAND_VARIABLE = "OPENTOPOS_CLAUDE"
# An app started from the macOS Dock has none of these on its PATH.
USUAL_FOLDERS = ("~/.local/bin", "~/.claude/local", "/opt/homebrew/bin", "/usr/local/bin")
SYSTEM_FILE = "system.txt"
LOGIN_AND_NETWORK = frozenset(
    {"USER", "LOGNAME", "XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_GIT_BASH_PATH"}
    | {"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "NODE_EXTRA_CA_CERTS"}
)
GATEWAY = frozenset({"ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_CUSTOM_HEADERS"})


def _search_path() -> str:
    return os.pathsep.join([os.environ.get("PATH", os.defpath), *(str(Path(f).expanduser()) for f in USUAL_FOLDERS)])


def find_claude() -> str:
    name = os.environ.get(COMMAND_VARIABLE) or "claude"
    if found := shutil.which(name, path=_search_path()):
        return str(Path(found).absolute())
    raise InputError(
        f"The command {name!r} was not found. Install Claude Code, or set {COMMAND_VARIABLE} to its path.\n"
        + WAYS_TO_CONNECT
    )


def claude_arguments(model: str, request: Request) -> list[str]:
    """No prompt text is among them: a command line is public, and short on Windows."""
    return [
        "--print",
        "--input-format=stream-json",
        "--output-format=stream-json",
        "--verbose",
        "--include-partial-messages",
        "--tools=",
        "--permission-mode=dontAsk",
        "--safe-mode",
        "--strict-mcp-config",
        "--disable-slash-commands",
        "--no-session-persistence",
        f"--system-prompt-file={SYSTEM_FILE}",
        f"--model={model}",
        f"--effort={request.effort}",
    ]


def claude_environment(request: Request) -> dict[str, str]:
    # An inherited API key would bill a subscriber's API credit, so it goes only with an address of its own.
    passed = LOGIN_AND_NETWORK | (GATEWAY if os.environ.get("ANTHROPIC_BASE_URL") else frozenset())
    inherited = {name: value for name, value in os.environ.items() if name.upper() in passed}
    exempt = [value for name, value in inherited.items() if name.upper() == "NO_PROXY" and value]
    no_proxy = "*" if "*" in exempt else ",".join([*exempt, "localhost", "127.0.0.1", "::1"])
    return clean_environment(
        {name: value for name, value in inherited.items() if name.upper() != "NO_PROXY"}
        | {
            "PATH": _search_path(),
            "NO_PROXY": no_proxy,
            # Even with no tools, the command would read and send any file that a prompt names as @path.
            "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            # After a broken stream it would ask again by itself, unseen by the cap.
            "CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK": "1",
            "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(request.max_tokens),
            "CLAUDE_CODE_MAX_RETRIES": "2",
        }
    )
