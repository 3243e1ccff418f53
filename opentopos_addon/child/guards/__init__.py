"""The layers of the sandbox. A process puts them on itself, and can't take them off."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from ....engine.substrate.sandbox import GUARDS, Policy
from . import audit
from .trial import Trial

if sys.platform == "win32":
    from . import windows
elif sys.platform == "darwin":
    from . import limits, seatbelt
else:
    from . import landlock, limits, seccomp


def lock_down(policy: Policy, readable: Sequence[Path], trial: Trial | None = None) -> tuple[list[str], list[str]]:
    """Return the guards now in force, and a warning for each that this system refused."""
    in_force: list[str] = []
    warnings: list[str] = []

    def install(guard: str, action: Callable[[], None]) -> None:
        if guard in policy.guards:
            try:
                action()
                in_force.append(guard)
            except OSError as error:
                warnings.append(f"The sandbox has no {GUARDS[guard]} on this system: {error}")

    if sys.platform == "win32":
        install("job", lambda: windows.enter_job(policy.memory_bytes))
        # Tried before the token, which a script could drop, hides what the container lets through.
        install("container", lambda: windows.enter_container(trial))
        install("token", lambda: windows.restrict_token(trial))
    elif sys.platform == "darwin":
        install("limits", lambda: limits.apply(policy))
        install("seatbelt", lambda: seatbelt.apply(readable))
    else:
        install("limits", lambda: limits.apply(policy))
        install("landlock", lambda: landlock.apply(readable))
        # With no Landlock to tell one file from another, no file can be opened at all.
        install("seccomp", lambda: seccomp.apply(may_open="landlock" in in_force))
    install("audit", lambda: audit.apply(readable))
    if "imports" in policy.guards:
        in_force.append("imports")  # the script's own builtins carry it
    return in_force, warnings
