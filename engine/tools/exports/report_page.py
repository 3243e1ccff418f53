"""report.html: one page with a run's views, motion, scores, findings and cost. It has no script and loads nothing."""

import html
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ...asset.phrases import kilograms
from ...substrate.files import write_file
from ...substrate.workspace import Workspace
from ..render.cameras import VIEW_NAMES
from .report_style import STYLE

Report = Mapping[str, Any]
WEAK_SCORE = 0.65


class Markup(str):
    """HTML that this module built. Every other value is escaped on its way into a tag."""


def _tag(name: str, *children: object, **attributes: str) -> Markup:
    spelled = "".join(f' {key.rstrip("_")}="{html.escape(value)}"' for key, value in attributes.items())
    inner = "".join(c if isinstance(c, Markup) else html.escape(str(c)) for c in children if c is not None)
    return Markup(f"<img{spelled}>" if name == "img" else f"<{name}{spelled}>{inner}</{name}>")


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Markup | None:
    body = [_tag("tr", *(_tag("td", cell) for cell in row)) for row in rows]
    return _tag("table", _tag("tr", *(_tag("th", heading) for heading in headings)), *body) if body else None


def _section(title: str, *content: Markup | None) -> Markup | None:
    return _tag("section", _tag("h2", title), *content) if any(content) else None


def _score(score: float | None, floor: float | None = None) -> Markup:
    if score is None:
        return _tag("span", "not judged", class_="soft")
    tone = "bad" if floor and score < floor else "warn" if score < WEAK_SCORE else "good"
    bar = _tag("span", _tag("span", style=f"width:{score:.0%}"), class_=f"bar {tone}")
    return _tag("span", bar, f"{score:.2f}", class_="score")


def _dollars(cost: float | None) -> str:
    return "unknown" if cost is None else f"${cost:.3f}" if 0 < cost < 0.1 else f"${cost:.2f}"


def _duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 60 else "{} min {} s".format(*divmod(round(seconds), 60))


def _header(report: Report) -> Markup:
    outcome, tone = ("Passed", "good") if report.get("passed") else ("Not passed", "bad")
    verdict, findings = report.get("verdict"), report.get("findings", ())
    figures = {
        "Judge's score": f"{verdict['score']:.2f}" if verdict else "not judged",
        "Error findings": sum(finding["severity"] == "error" for finding in findings),
        "Mass": kilograms(report["mass_kg"]) if report.get("mass_kg") else "unknown",
        "Estimated cost" if report.get("cost_estimated") else "Cost": _dollars(report.get("cost_usd")),
        "Model calls": report.get("model_calls", 0),
        "Time": _duration(report.get("seconds", 0)),
    }
    if drawn := report.get("rendering"):
        figures |= {"Triangles": f"{drawn['triangles']:,}", "Draw calls": drawn["draw_calls"]}
        figures["Texture size"] = f"{drawn['texture_size']} px" if drawn["texture_size"] else "none"
    return _tag(
        "header",
        _tag("h1", report.get("name"), " ", _tag("span", outcome, class_=f"badge {tone}")),
        _tag("p", report.get("prompt"), class_="prompt"),
        _tag("p", report.get("message"), class_="soft"),
        _tag("p", "This is a replay of recorded model answers.", class_="warn") if report.get("replay") else None,
        _tag("dl", *(_tag("div", _tag("dt", label), _tag("dd", value)) for label, value in figures.items())),
    )


def _pictures(workspace: Workspace) -> Markup:
    hero, *others = ((f"view_{index:03}.png", name) for index, name in enumerate(VIEW_NAMES))
    figures = []
    for file, caption in (hero, ("motion.gif", "motion"), *others):
        if workspace.artifact(file).is_file():
            link = _tag("a", _tag("img", src=f"artifacts/{file}", alt=caption), href=f"artifacts/{file}")
            figures.append(_tag("figure", link, _tag("figcaption", caption.capitalize())))
    return _tag("div", *figures, class_="pictures moving" if len(figures) > len(VIEW_NAMES) else "pictures")


def _requirements(report: Report) -> Markup | None:
    rows = (
        (one["text"], "yes" if one["met"] else "NO", one["by"], one["evidence"])
        for one in report.get("requirements", ())
    )
    return _section("The request", _table(("Requirement", "Met", "Checked by", "Evidence"), rows))


def _verdict(verdict: Report) -> Markup | None:
    criteria = (
        (c["name"].replace("_", " ").capitalize(), f"{c['weight']:.2f}", _score(c["score"], c["floor"]), c["feedback"])
        for c in verdict.get("criteria", ())
    )
    fixes = ((fix["target"], fix["instruction"]) for fix in verdict.get("fixes", ()))
    return _section(
        "Verdict (model-judged)",
        _table(("Criterion", "Weight", "Score", "Feedback"), criteria),
        _table(("Suggested fix for", "Instruction"), fixes),
    )


def _findings(report: Report) -> Markup | None:
    rows = (
        (
            _tag("span", finding["severity"], class_="bad" if finding["severity"] == "error" else "warn"),
            finding["code"],
            ", ".join(filter(None, [*finding.get("parts", ()), finding.get("joint")])),
            finding["message"],
        )
        for finding in sorted(report.get("findings", ()), key=lambda finding: finding["severity"] != "error")
    )
    narrowed = ((joint, f"{share:.0%}") for joint, share in report.get("narrowed", {}).items())
    return _section(
        "Findings (measured)",
        _table(("Severity", "Code", "Where", "Message"), rows) or _tag("p", "None.", class_="soft"),
        _table(("Narrowed joint", "Travel kept"), narrowed),
    )


def _progress(report: Report) -> list[Markup | None]:
    answers = {True: "yes", False: "no", None: ""}
    parts = (
        (name, _score(part["score"]), answers[part["first_try_ran"]], answers[part["first_try_box"]], part["lines"])
        for name, part in report.get("parts", {}).items()
    )
    delivered = {report.get("delivered_iteration"): " (delivered)"}
    iterations = (
        (f"{i['number']}{delivered.get(i['number'], '')}", _score(i["score"]), i["errors"], i["missing_parts"])
        for i in report.get("iterations", ())
    )
    return [
        _section("Parts", _table(("Part", "Score", "Ran at first try", "Met its box at first try", "Lines"), parts)),
        _section("Iterations", _table(("Iteration", "Score", "Errors", "Missing parts"), iterations)),
    ]


def _cost(report: Report) -> Markup | None:
    tokens = report.get("tokens", {})
    counts = [f"{tokens.get(kind, 0):,}" for kind in ("input", "output", "cache_read", "cache_write")]
    row = (report.get("backend"), report.get("model"), *counts, _dollars(report.get("cost_usd")))
    headings = ("Backend", "Model", "Tokens in", "Tokens out", "Cache read", "Cache written", "Cost")
    estimate = _tag("p", "These figures are estimates.", class_="soft") if report.get("cost_estimated") else None
    return _section("Cost", _table(headings, [row]), estimate)


def _tasks(tasks: Sequence[Report]) -> Markup | None:
    rows = (
        (t["id"], t["kind"], t["status"], _duration(t["seconds"]), _dollars(t["cost_usd"]), t["message"]) for t in tasks
    )
    table = _table(("Task", "Kind", "Status", "Time", "Cost", "Message"), rows)
    return _tag("section", _tag("details", _tag("summary", f"Tasks ({len(tasks)})"), table)) if table else None


def write_report_page(workspace: Workspace, report: Report) -> Path:
    """`report` is the content of run_report.json."""
    notes = [_tag("li", note) for note in report.get("notes", ())]
    files = [_tag("li", _tag("a", file, href=f"./{quote(file)}")) for file in report.get("files", ())]
    body = _tag(
        "body",
        _header(report),
        _pictures(workspace),
        _requirements(report),
        _verdict(report.get("verdict") or {}),
        _findings(report),
        _section("Notes", _tag("ul", *notes)) if notes else None,
        *_progress(report),
        _cost(report),
        _section("Files", _tag("ul", *files, class_="files")) if files else None,
        _tasks(report.get("tasks", ())),
    )
    head = _tag(
        "head",
        Markup('<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'),
        _tag("title", report.get("name"), " - OpenTopos"),
        _tag("style", Markup(STYLE)),
    )
    path = workspace.path("report.html")
    write_file(path, f"<!doctype html>\n{_tag('html', head, body, lang='en')}\n".encode(errors="xmlcharrefreplace"))
    return path
