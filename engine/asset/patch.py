"""Small changes to a design, so that an agent need not write the whole of it again."""

from typing import Any

from ..substrate.errors import InputError

_CENTRED = {"world_xyz", "world_extents"}


def patch_entries(entries: list[Any], changes: dict[str, Any], field: str) -> list[Any]:
    """Merge changes into named entries. A new name adds one; null removes an entry or a field."""
    by_name = {
        entry.get("name") or f"{entry.get('child')}_joint": entry for entry in entries if isinstance(entry, dict)
    }
    for name, change in changes.items():
        if change is None:
            by_name.pop(name, None)
        elif isinstance(change, dict):
            by_name[name] = _merged(by_name.get(name, {"name": name}), change)
        else:
            raise InputError(f"{field}[{name}]: expected the fields to change, or null")
    return list(by_name.values())


def patch_design(design: dict[str, Any], patch: Any) -> dict[str, Any]:
    """Apply an agent's answer: `parts` and `joints` as mappings are changes, and a list replaces the old one."""
    if not isinstance(patch, dict):
        raise InputError("expected a JSON object")
    result = dict(patch) if isinstance(patch.get("parts"), list) else _merged(design, patch)
    for field in ("parts", "joints"):
        if isinstance(patch.get(field), dict):
            before = design.get(field)
            result[field] = patch_entries(before if isinstance(before, list) else [], patch[field], field)
    return result


def _merged(old: dict[str, Any], change: dict[str, Any]) -> dict[str, Any]:
    # A box is given in one of two ways, and the new way replaces the old.
    replaced = _CENTRED if "box" in change else {"box"} if change.keys() >= _CENTRED else ()
    merged = {key: value for key, value in old.items() if key not in replaced}
    for key, value in change.items():
        if value is None:
            merged.pop(key, None)
        elif isinstance(value, dict) and isinstance(old.get(key), dict) and key != "instances":
            merged[key] = _merged(old[key], value)
        else:
            merged[key] = value
    return merged
