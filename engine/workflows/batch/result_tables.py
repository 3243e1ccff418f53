"""How each job stands, read from its workspace, and the tables that list them."""

import csv
import io
import json
from contextlib import suppress
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any, ClassVar, Literal

from ...backends.ledger import Ledger
from ...substrate.documents import parse_json, read_bytes
from ...substrate.errors import InputError
from ...substrate.files import write_file
from ...substrate.workspace import Workspace
from .jobs import Job

Status = Literal["passed", "not passed", "failed", "stopped", "waiting"]
FINISHED = ("passed", "not passed")
_STATUS_AFTER: dict[str, Status] = {
    **dict.fromkeys(("passed", "max_iterations", "regression", "saturation"), "not passed"),
    "failed": "failed",
}
_ARTIFACTS = {"glb": "object.glb", "urdf": "object.urdf", "picture": "view_000.png"}
_LINKS = [("report", "report.html"), *((key, f"artifacts/{name}") for key, name in _ARTIFACTS.items())]


@dataclass(frozen=True)
class Result:
    remark: ClassVar[str] = "model-written and model-judged"

    name: str
    prompt: str
    status: Status = "waiting"
    passed: bool = False
    score: float | None = None
    errors: int | None = None
    cost_usd: float | None = 0.0
    cost_estimated: bool = False
    model_calls: int = 0
    seconds: float = 0.0
    model: str | None = None
    stop_reason: str | None = None
    message: str = ""
    # Relative to the batch's folder.
    glb: str | None = None
    urdf: str | None = None
    picture: str | None = None
    report: str | None = None

    @property
    def caption(self) -> str:
        return self.prompt


def read_result(job: Job, out: Path) -> tuple[Result, float]:
    """Also gives what the workspace has spent. One that can't be read counts as waiting, and fails when it is run."""
    result, charged = Result(job.name, job.prompt, model=job.model), 0.0
    workspace = Workspace(out / job.name)
    with suppress(InputError, OSError, LookupError, TypeError):
        ledger = Ledger(workspace)
        totals, charged = ledger.totals(), ledger.charged()
        result = replace(result, cost_usd=totals.cost_usd, cost_estimated=totals.estimated, model_calls=totals.calls)
        report_file = workspace.path("run_report.json")
        report = parse_json(read_bytes(report_file), str(report_file))
        links: dict[str, Any] = {key: f"{job.name}/{file}" for key, file in _LINKS if workspace.path(file).is_file()}
        result = replace(
            result,
            **{name: report[name] for name in ("seconds", "model", "stop_reason", "message")},
            **links,
            status="passed" if report["passed"] else _STATUS_AFTER.get(report["stop_reason"], "stopped"),
            passed=bool(report["passed"]),
            score=report["verdict"]["score"] if report["verdict"] else None,
            errors=sum(finding["severity"] == "error" for finding in report["findings"]),
        )
    return result, charged


def write_tables(out: Path, results: list[Result]) -> None:
    rows = [asdict(result) for result in results]
    write_file(out / "results.jsonl", "".join(json.dumps({"version": 1, **row}) + "\n" for row in rows))
    table = io.StringIO()
    for row in rows:
        row |= {f"parameters.{name}": value for name, value in row.pop("parameters", {}).items()}
    columns = [*(field.name for field in fields(Result)), *(name for row in rows for name in row)]
    writer = csv.DictWriter(table, list(dict.fromkeys(columns)))
    writer.writeheader()
    writer.writerows({name: _as_cell(value) for name, value in row.items()} for row in rows)
    # Excel reads UTF-8 only with the mark.
    write_file(out / "results.csv", table.getvalue().encode("utf-8-sig"))


def _as_cell(value: object) -> object:
    """A spreadsheet would run text that looks like a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value
