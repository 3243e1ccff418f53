"""A batch's progress: events for whoever listens, and the tables and gallery kept current."""

import time
from pathlib import Path

from ...substrate.events import Listener
from .gallery import write_gallery
from .result_tables import FINISHED, Result, write_tables

# The share of the time that rewriting the tables may take, however long they grow.
WRITING_SHARE = 0.02


class Progress:
    def __init__(self, out: Path, results: list[Result], listener: Listener) -> None:
        self.results = {result.name: result for result in results}
        self.spent = 0.0
        self._out = out
        self._listener = listener
        finished = [result for result in results if result.status in FINISHED]
        self._earlier = len(finished)
        self._costs = [result.cost_usd for result in finished if result.cost_usd is not None]
        self._ended = 0
        self._started = time.monotonic()
        self._seconds_each: float | None = None
        self._next_write = 0.0
        self._stale = True
        self._told_second = -1

    def add(self, result: Result) -> None:
        self.results[result.name], self._stale = result, True
        self._ended += 1
        self._seconds_each = (time.monotonic() - self._started) / self._ended
        if result.status in FINISHED and result.cost_usd is not None:
            self._costs.append(result.cost_usd)
        outcome = {"name": result.name, "status": result.status, "score": result.score, "message": result.message}
        self._listener({"kind": "asset", **outcome, **self._figures()})

    def tick(self, spent: float) -> None:
        now, self.spent = time.monotonic(), spent
        if (second := int(now - self._started)) != self._told_second:
            self._told_second = second
            self._listener({"kind": "batch", **self._figures()})
        if self._stale and now >= self._next_write:
            self.write()
            self._next_write = now + (time.monotonic() - now) / WRITING_SHARE

    def write(self) -> None:
        write_gallery(self._out, list(self.results.values()))
        try:
            write_tables(self._out, list(self.results.values()))
            self._stale = False
        except PermissionError:  # on Windows, while a table is open in Excel
            message = "results.csv can't be brought up to date while another program has it open."
            self._listener({"kind": "notice", "message": message})

    def _figures(self) -> dict[str, float | None]:
        """What is left is extrapolated: time from this run's pace, cost from the mean of the finished assets."""
        done = self._earlier + self._ended
        left = len(self.results) - done
        return {
            "done": done,
            "total": len(self.results),
            "seconds": int(time.monotonic() - self._started),
            "spent_usd": self.spent,
            "seconds_left": None if self._seconds_each is None else self._seconds_each * left,
            "cost_left_usd": sum(self._costs) / len(self._costs) * left if self._costs else None,
        }
