"""A table of how a set of workspaces fared."""

import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import ConfigDict

from ..asset.finding import Finding
from ..backends.estimates import with_thinking
from ..backends.ledger import Entry, Ledger
from ..backends.messages import Usage
from ..backends.prices import DEFAULT_MODEL, MIN_CACHED_TOKENS, list_price
from ..critic.rubric import Verdict
from ..substrate.documents import Document, read_document
from ..substrate.workspace import Workspace


class _PartRow(Document):
    score: float | None
    first_try_ran: bool | None
    first_try_box: bool | None
    lines: int


class _Report(Document):
    model_config = ConfigDict(extra="ignore")

    passed: bool
    stop_reason: str
    verdict: Verdict | None
    findings: list[Finding]
    narrowed: dict[str, float]
    parts: dict[str, _PartRow]
    iterations: list[dict[str, Any]]


def _with_caching(entries: Sequence[Entry]) -> Usage:
    """Each system text is written to the cache once and read after that; the rest is paid for as a cache write."""
    usage, seen = Usage(), set()
    for split in (entry.split for entry in entries):
        cached = split.system if split.system in seen and split.system >= MIN_CACHED_TOKENS else 0
        seen.add(split.system)
        usage += Usage(output=split.output, cache_read=cached, cache_write=split.system - cached + split.input)
    return usage


def _row(directory: Path) -> dict[str, Any]:
    workspace = Workspace(directory)
    report = read_document(workspace.path("run_report.json"), _Report)
    entries = [entry for entry in Ledger(workspace).entries if entry.role != "image"]
    plain, cached = sum((entry.split.uncached() for entry in entries), Usage()), _with_caching(entries)
    tried = [part for part in report.parts.values() if part.first_try_ran is not None]
    errors = sum(finding.is_error for finding in report.findings)
    return {
        "name": workspace.root.name,
        "passed": report.passed,
        "stop_reason": report.stop_reason,
        "score": report.verdict.score if report.verdict else None,
        "errors": errors,
        "warnings": len(report.findings) - errors,
        "narrowed": len(report.narrowed),
        "fix_rounds": max(len(report.iterations) - 1, 0),
        "calls": len(entries),
        "input_tokens": plain.input,
        "output_tokens": plain.output,
        "parts": len(tried),
        "first_try_ran": sum(bool(part.first_try_ran) for part in tried),
        "first_try_box": sum(bool(part.first_try_box) for part in tried),
        "script_lines": [part.lines for part in report.parts.values()],
        "cost_uncached": list_price(plain),
        "cost_cached": list_price(cached),
        "cost_cached_with_thinking": list_price(with_thinking(cached)),
    }


def evaluate(directories: Sequence[Path]) -> dict[str, Any]:
    rows = [_row(directory) for directory in directories]
    parts = sum(row["parts"] for row in rows)
    scores = [row["score"] for row in rows if row["score"] is not None]
    costs = ("cost_uncached", "cost_cached", "cost_cached_with_thinking")
    summary = {
        "assets": len(rows),
        "passed": sum(row["passed"] for row in rows),
        "median_score": statistics.median(scores) if scores else None,
        "median_script_lines": statistics.median(lines for row in rows for lines in row["script_lines"] or [0]),
        **{key: sum(row[key] for row in rows) / parts if parts else None for key in ("first_try_ran", "first_try_box")},
        **{f"median_{key}": statistics.median(row[key] for row in rows) for key in costs},
    }
    return {"assets": rows, "summary": summary}


def _shown(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)


def markdown_table(table: dict[str, Any]) -> str:
    lines = [
        "| asset | passed | score | errors / warnings | narrowed | fix rounds | calls | tokens in / out "
        "| first try: ran, met box | cost |",
        "|---" * 10 + "|",
    ]
    for row in table["assets"]:
        cells = (
            row["name"].replace("|", r"\|"),
            "yes" if row["passed"] else f"no ({row['stop_reason']})",
            _shown(row["score"], ".2f"),
            f"{row['errors']} / {row['warnings']}",
            row["narrowed"],
            row["fix_rounds"],
            row["calls"],
            f"{row['input_tokens']:,} / {row['output_tokens']:,}",
            f"{row['first_try_ran']}, {row['first_try_box']} of {row['parts']}",
            f"${row['cost_cached_with_thinking']:.2f}",
        )
        lines.append("| " + " | ".join(map(str, cells)) + " |")
    summary = table["summary"]
    score = _shown(summary["median_score"], ".2f")
    ran, met_box = _shown(summary["first_try_ran"], ".0%"), _shown(summary["first_try_box"], ".0%")
    lines += [
        "",
        f"- {summary['passed']} of {summary['assets']} passed; the median score is {score}.",
        f"- The median script has {summary['median_script_lines']:g} lines. "
        f"At the first try {ran} ran and {met_box} met their box.",
        f"- Median cost, estimated at {DEFAULT_MODEL} list prices: ${summary['median_cost_cached_with_thinking']:.2f}, "
        "with caching and as much thinking as answer.",
    ]
    return "\n".join(lines)
