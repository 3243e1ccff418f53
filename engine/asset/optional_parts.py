"""What goes with a part or a joint that a setting leaves out."""

from typing import Any

from .design import default_joint_name

Data = dict[str, Any]


def rows(design: Data, table: str) -> list[Data]:
    """The entries of a table that may be malformed; validation says so later."""
    entries = design.get(table)
    return [entry for entry in entries if isinstance(entry, dict)] if isinstance(entries, list | tuple) else []


def _joint_name(joint: Data) -> str:
    return str(joint.get("name") or default_joint_name(str(joint.get("child"))))


def _named(name: Any, gone: set[str], kept: set[str]) -> bool:
    """Itself, or as one of its copies."""
    whole, _, index = str(name).rpartition("_")
    return str(name) not in kept and (str(name) in gone or (index.isdigit() and whole in gone))


def without_absent(written: Data, evaluated: Data) -> Data:
    """A part takes along what hangs on it and what refers to it. A joint that is left out becomes fixed."""
    if not any("when" in row or row.get("instances") for table in ("parts", "joints") for row in rows(written, table)):
        return evaluated
    parts = {str(part.get("name")) for part in rows(evaluated, "parts") if part.get("instances") != []}
    absent = {str(part.get("name")) for part in rows(written, "parts") if "name" in part} - parts
    joints = list(rows(evaluated, "joints"))
    children = {str(joint.get("child")) for joint in joints}
    for joint in rows(written, "joints"):
        if "when" in joint and str(joint.get("child")) not in children:
            children.add(str(joint.get("child")))
            joints.append({field: joint.get(field) for field in ("name", "parent", "child")} | {"type": "fixed"})
    if not absent and len(rows(evaluated, "joints")) == len(rows(written, "joints")):
        return evaluated

    def is_absent(name: Any) -> bool:
        return _named(name, absent, parts)

    while True:
        joints = [joint for joint in joints if not (is_absent(joint.get("parent")) or is_absent(joint.get("child")))]
        if not (orphans := (children & parts) - {str(joint.get("child")) for joint in joints}):
            break
        parts, absent = parts - orphans, absent | orphans
    moving = {_joint_name(joint) for joint in joints if joint.get("type") != "fixed"}
    still = {_joint_name(joint) for joint in rows(written, "joints") if joint.get("type") != "fixed"} - moving

    def is_lost(entry: Any) -> bool:
        if not isinstance(entry, dict):
            return False
        posed = entry["pose"] if isinstance(entry.get("pose"), dict) else ()
        lost_joint = any(_named(name, still, moving) for name in (entry.get("joint"), *posed))
        return lost_joint or any(is_absent(entry.get(field)) for field in ("a", "b", "part"))

    result = {
        table: [entry for entry in entries if not is_lost(entry)] if isinstance(entries, list) else entries
        for table, entries in evaluated.items()
    }
    result["joints"] = [{field: one for field, one in joint.items() if not is_lost(one)} for joint in joints]
    result["parts"] = [part for part in rows(evaluated, "parts") if str(part.get("name")) in parts]
    for part in result["parts"]:
        if isinstance(part.get("clear_of"), list):
            part["clear_of"] = [name for name in part["clear_of"] if not is_absent(name)]
        ties = part["flexible"].get("ties") if isinstance(part.get("flexible"), dict) else None
        if isinstance(ties, list) and any(map(is_absent, ties)):
            left = [name for name in ties if not is_absent(name)]
            part["flexible"] = {"ties": left} if left else None
    return result
