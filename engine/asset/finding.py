"""What a measurement found wrong."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import Literal

from ..substrate.documents import Document
from .phrases import listing


class Finding(Document):
    code: str
    severity: Literal["error", "warning"]
    parts: tuple[str, ...] = ()  # instance names; the part's own name for `bbox` and `part_error`
    joint: str | None = None
    message: str
    free_range: tuple[float, float] | None = None
    # Every joint that a merged finding covers, `joint` included.
    free_ranges: dict[str, tuple[float, float]] = {}
    depth: float | None = None
    location: tuple[float, float, float] | None = None
    pose: dict[str, float] = {}  # values of the driving joints at which it happens
    agent: Literal["part", "build", "joints"] = "part"  # who can fix it
    mend: tuple[str, ...] = ()  # for the part agent: the design's parts that could fix it, best first

    @property
    def is_error(self) -> bool:
        return self.severity == "error"


Caused = tuple[Hashable, Finding]  # findings with equal causes are merged


def merged(caused: Iterable[Caused]) -> list[Finding]:
    """One finding for one cause, however many instances show it."""
    groups: dict[Hashable, list[Finding]] = defaultdict(list)
    for cause, finding in caused:
        groups[finding.code, finding.severity, cause].append(finding)
    return [_as_one(findings) for findings in groups.values()]


def _as_one(findings: list[Finding]) -> Finding:
    lead = max(findings, key=lambda finding: round(finding.depth or 0, 4))
    parts = tuple(dict.fromkeys(name for finding in (lead, *findings) for name in finding.parts))
    ranges = narrowest(finding.free_ranges for finding in (lead, *findings))
    others = [name for name in parts if name not in lead.parts] or [n for n in ranges if n not in lead.free_ranges]
    return lead.model_copy(
        update={
            "parts": parts,
            "free_range": ranges.get(lead.joint or "", lead.free_range),
            "free_ranges": ranges,
            "mend": tuple(dict.fromkeys(part for finding in (lead, *findings) for part in finding.mend)),
            "message": lead.message + (f" The same goes for {listing(others)}." if others else ""),
        }
    )


def narrowest(all_ranges: Iterable[dict[str, tuple[float, float]]]) -> dict[str, tuple[float, float]]:
    common: dict[str, tuple[float, float]] = {}
    for ranges in all_ranges:
        for name, (lower, upper) in ranges.items():
            before = common.get(name, (lower, upper))
            common[name] = max(lower, before[0]), min(upper, before[1])
    return common
