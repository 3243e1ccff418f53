"""OpenTopos: articulated 3D assets from a prompt. Both the Blender extension and the Python package."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .engine.substrate.errors import InputError
    from .engine.workflows.api import export, make, variants
    from .engine.workflows.session import RunResult

__version__ = "0.2.0"
__all__ = ["InputError", "RunResult", "export", "make", "register", "unregister", "variants"]

# Loaded on first use, because Blender must not import the engine's libraries.
_API_MODULES = {
    "InputError": ".engine.substrate.errors",
    "RunResult": ".engine.workflows.session",
    "export": ".engine.workflows.api",
    "make": ".engine.workflows.api",
    "variants": ".engine.workflows.api",
}


def __getattr__(name: str) -> Any:
    if name not in _API_MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_API_MODULES[name], __name__), name)


def register() -> None:
    from .opentopos_addon import registration

    registration.register()


def unregister() -> None:
    from .opentopos_addon import registration

    registration.unregister()
