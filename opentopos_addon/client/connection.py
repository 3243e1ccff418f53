"""From the preferences to the runner's command line and environment."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import bpy

from ...engine.substrate.errors import InputError
from ..context import current_context
from ..keys import KEY_VARIABLES, PACKAGE, key_in_environment, stored_key

ROOT = Path(__file__).resolve().parents[2]


def preferences() -> Any:
    """None under `opentopos.register()`, where the runner's config file and environment decide instead."""
    addon = current_context().preferences.addons.get(PACKAGE)
    return addon.preferences if addon else None


def _services() -> dict[str, tuple[str, str]]:
    """For the agents, and for a judge that has its own: the backend and the address."""
    chosen = preferences()
    if chosen is None:
        return {"agents": ("anthropic", "")}
    roles = {"agents": (chosen.backend, chosen.base_url), "judge": (chosen.judge_backend, chosen.judge_base_url)}
    return {
        role: (backend, address.strip() if backend == "openai" else "")
        for role, (backend, address) in roles.items()
        if backend != "same"
    }


def backends_in_use() -> set[str]:
    return {backend for backend, _ in _services().values()}


def key_names() -> dict[str, str]:
    """By role, for those that take a key."""
    names = {role: "server" if address else backend for role, (backend, address) in _services().items()}
    return {role: name for role, name in names.items() if name in KEY_VARIABLES}


def _keys_in_use() -> set[str]:
    return set(key_names().values())


def lacks_key() -> bool:
    return not all(stored_key(name) or key_in_environment(name) for name in _keys_in_use() - {"server"})


def is_offline() -> bool:
    return not bpy.app.online_access and backends_in_use() != {"handoff"}


def offline_message() -> str:
    if not bpy.app.binary_path:
        remedy = "Set bpy.context.preferences.system.use_online_access = True."
    elif bpy.app.background or bpy.app.online_access_override:
        remedy = "Start Blender with --online-mode."
    else:
        remedy = "Turn on Allow Online Access in Preferences > System > Network."
    return f"Blender's online access is off, so no model can be reached. {remedy}"


def model_options() -> list[str]:
    """The options of every command that calls a model."""
    if is_offline():
        raise InputError(offline_message())
    chosen = preferences()
    if chosen is None:
        return []
    if lacks_key() and not bpy.app.background:
        raise InputError("No model is connected: enter an API key or choose another backend in the preferences")
    addresses = {role: address for role, (_, address) in _services().items()}
    # Empty ones too, or a resumed run would keep what the workspace was made with.
    options = {
        "backend": chosen.backend,
        "model": chosen.model.strip(),
        "base-url": addresses["agents"],
        "judge-base-url": addresses.get("judge", ""),
        "judge-backend": chosen.judge_backend,
        "judge-model": chosen.judge_model.strip(),
        "max-cost": f"{chosen.max_cost:.2f}",
    }
    if chosen.workers:
        options["workers"] = str(chosen.workers)
    return [f"--{name}={value}" for name, value in options.items()]


def runner_command(arguments: Sequence[str]) -> list[str]:
    # Only Blender's folder of wheels: other extensions put their own libraries on sys.path, in any version.
    python = "python{}.{}".format(*sys.version_info)
    wheels = Path(bpy.utils.user_resource("EXTENSIONS"), ".local", "lib", python, "site-packages")
    sites = ["--site", str(wheels)] if wheels in map(Path, sys.path) else []
    # The bpy wheel has no executable, and its Python finds our dependencies as it found bpy.
    isolation, blender = (["-I"], ["--blender", bpy.app.binary_path]) if bpy.app.binary_path else (["-P"], [])
    return [sys.executable, *isolation, str(ROOT / "launch.py"), *sites, "--", *arguments, "--attached", *blender]


def runner_environment() -> dict[str, str]:
    keys = {KEY_VARIABLES[name]: stored_key(name) for name in _keys_in_use() if stored_key(name)}
    return {**os.environ, **keys}
