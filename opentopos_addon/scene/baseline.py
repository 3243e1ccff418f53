"""The user's work as the scene and the workspace last agreed on it, which tells on which side a change was made."""

import json
from typing import Any

from .assets import Asset
from .tags import json_field, set_tag

# `meshes` has a digest for each instance and added object; the rest is as in overrides.json.
Work = dict[str, Any]
TABLES = ("meshes", "looks", "added", "removed")


def no_work() -> Work:
    return {table: {} for table in TABLES} | {"scale": [1.0, 1.0, 1.0]}


def work_in(scene: dict[str, Any]) -> Work:
    stored = scene["overrides"]
    return {field: stored[field] for field in no_work()} | {"removed": dict.fromkeys(stored["removed"], True)}


def baseline(asset: Asset) -> Work:
    return json_field(asset.collection, "baseline") or no_work()


def set_baseline(asset: Asset, work: Work) -> None:
    set_tag(asset.collection, baseline=json.dumps(work))


def differences(before: Work, after: Work) -> Work:
    """None stands for an entry that has gone."""
    found = {
        table: {
            name: after[table].get(name)
            for name in {**before[table], **after[table]}
            if after[table].get(name) != before[table].get(name)
        }
        for table in TABLES
    }
    return {table: entries for table, entries in found.items() if entries} | (
        {"scale": after["scale"]} if after["scale"] != before["scale"] else {}
    )


def with_differences(work: Work, changes: Work) -> Work:
    tables = {table: work[table] | changes.get(table, {}) for table in TABLES}
    kept = {table: {name: value for name, value in entries.items() if value} for table, entries in tables.items()}
    return kept | {"scale": changes.get("scale", work["scale"])}
