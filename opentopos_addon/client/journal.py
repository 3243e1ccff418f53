"""What was sent to the workspace, which neither Undo nor closing without saving takes back.

An edit that was exported and then discarded is a change to be exported, not one to be loaded again.
"""

import json
import time
from pathlib import Path
from typing import Any

from ...engine.substrate.files import write_json
from ..scene.assets import Asset
from ..scene.baseline import Work, baseline, set_baseline, with_differences
from ..scene.tags import json_field, set_tag, tag_of

MAX_ENTRIES = 1000


def _file(asset: Asset) -> Path:
    return asset.folder / "inbox" / f"sent-{asset.id}.json"


def _entries(asset: Asset) -> list[Any]:
    return list(json.loads(_file(asset).read_bytes())) if _file(asset).is_file() else []


def remember(asset: Asset, work: Work | None = None, joints: dict[str, str] | None = None) -> None:
    moment = max(time.time(), tag_of(asset.collection).get("sent_at", 0) + 1e-3)
    write_json(_file(asset), [*_entries(asset)[-MAX_ENTRIES:], (moment, work or {}, joints or {})])
    set_tag(asset.collection, sent_at=moment)


def recall(asset: Asset) -> None:
    """Bring the scene's record of what the workspace has up to date."""
    for moment, work, joints in () if asset.collection.library else _entries(asset):
        if moment > tag_of(asset.collection).get("sent_at", 0):
            set_baseline(asset, with_differences(baseline(asset), work))
            for empty in asset.objects("joint").values():
                if sent := joints.get(json_field(empty, "loaded")["child"]):
                    set_tag(empty, sent=sent)
            set_tag(asset.collection, sent_at=moment)
