"""The `batch` and `variants` commands."""

import argparse
import json
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..substrate.events import Event
from .console import Console

if TYPE_CHECKING:
    from ..workflows.batch.whole_batch import BatchResult

DEFAULT_MAX_TOTAL_COST = 100.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="text with a prompt a line, CSV, JSON Lines or YAML")
    add("--out", type=Path, metavar="DIR", help="the folder of workspaces (default: outputs/<FILE's name>)")
    add("--dry-run", action="store_true", help="check the rows, and print each job as a JSON line")
    add("--encoding", metavar="NAME", help="FILE's encoding (default: utf-8)")
    add("--assets", type=int, metavar="N", help="assets in work at once (default: the cores, from 4 to 16)")
    add(
        "--max-total-cost",
        type=float,
        default=DEFAULT_MAX_TOTAL_COST,
        metavar="USD",
        help="cost cap for the whole batch, earlier runs included (default: %(default)g)",
    )
    add("--calls-per-minute", type=float, metavar="N", help="rate limit for the whole batch")
    add("--scheduler", metavar="ADDRESS", help="run on the Dask cluster at this address")


def run(given: argparse.Namespace, console: Console) -> int:
    from ..workflows.batch.jobs import read_jobs
    from ..workflows.batch.pools import Limits
    from ..workflows.batch.whole_batch import check_batch, checked_terms, run_batch
    from .parser import own_rubrics, settings_options

    jobs, notes = read_jobs(given.file, given.encoding)
    out = given.out or Path("outputs", given.file.stem)
    terms = checked_terms(out, settings_options(given), own_rubrics(given), given.plan)
    limits = Limits(given.assets, given.max_total_cost, given.calls_per_minute)
    for note in notes:
        console.on_event({"kind": "notice", "message": note})
    if given.dry_run:
        check_batch(jobs, terms, limits)
        for job in jobs:
            images = [str(image) for image in job.images]
            console.say(json.dumps({"prompt": job.prompt, "name": job.name, "image": images, "model": job.model}))
        return console.finish(0, f"{len(jobs)} jobs.")

    where = f"on the workers of {given.scheduler}" if given.scheduler else "on this machine"
    console.say(f"{len(jobs)} assets into {out}, {where}, for ${limits.max_total_cost:g} at most.", sys.stderr)
    result = run_batch(jobs, terms, limits, given.scheduler, lambda event: _show(console, event), console.cancel)
    return _conclude(console, out, result)


def variants(given: argparse.Namespace, console: Console) -> int:
    from ..workflows.batch.variants import make_variants
    from .parser import settings_options

    out = given.out or Path(f"{given.directory.resolve()}-variants")
    more = {name: getattr(given, name) for name in ("count", "seed", "formats", "scheduler")}
    more |= {"render": not given.no_render, "at_once": given.assets, "values": dict(given.set or ())}
    show = partial(_show, console)
    return _conclude(
        console, out, make_variants(given.directory, out, settings_options(given), show, console.cancel, **more)
    )


def worker(given: argparse.Namespace, console: Console) -> int:
    from ..workflows.batch.worker_processes import serve

    serve()
    return 0


def _conclude(console: Console, out: Path, result: "BatchResult") -> int:
    console.say(f"\nGallery  {out / 'index.html'}\nTables   {out / 'results.csv'}, {out / 'results.jsonl'}")
    if result.exit_status == 2:
        return console.fail(2, result.message)
    console.say(result.message)
    return console.finish(result.exit_status, result.message)


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def _outlook(event: Event) -> str:
    left = [_duration(event["seconds_left"])] if event["seconds_left"] else []
    left += [f"${event['cost_left_usd']:.2f}"] if event["cost_left_usd"] else []
    spent = [f"${event['spent_usd']:.2f} spent"] if event["spent_usd"] else []
    return "; ".join(spent + ([f"about {' and '.join(left)} to go"] if left else [])) or "no cost so far"


def _show(console: Console, event: Event) -> None:
    if event["kind"] == "notice":
        console.on_event(event)
        return
    count = f"{event['done']}/{event['total']}"
    if event["kind"] == "batch":
        figures = {name: event[name] for name in ("done", "total", "seconds")}
        console.on_event(
            event if console.attached else {"kind": "status", "stage": _outlook(event), "cost_usd": None, **figures}
        )
    elif console.attached:
        title = f"{count} assets, {_outlook(event)}"
        console.on_event({"kind": "task", "id": event["name"], "title": title, "state": event["status"]})
    else:
        score = "" if event["score"] is None else f"{event['score']:.2f}"
        console.say(f"[{count}] {event['status']:<10} {score:<4}  {event['name']}  ({_outlook(event)})", sys.stderr)
        if event["status"] != "passed" and event["message"]:
            console.say(f"        {event['message'].splitlines()[0][:200]}", sys.stderr)
