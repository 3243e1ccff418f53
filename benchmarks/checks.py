"""The CPU time of a cold `opentopos check`, child Blenders included: on the examples, on linkages, and against size."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from mechanisms import LINKAGES, MANY_PARTS, REPLAYS, Sources, example, write
from opentopos.engine.backends.replay import list_examples


def cold_check(python: str, sources: Sources) -> tuple[float, list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        command = [python, "-m", "opentopos", "check", write(sources, Path(folder)), "--json"]
        before = os.times()
        output = subprocess.run(command, capture_output=True, check=False, cwd=folder).stdout
        seconds = sum(os.times()[2:4]) - sum(before[2:4])
    return seconds, sorted({f"{finding['code']} ({finding['severity']})" for finding in json.loads(output)["findings"]})


def timed(name: str, sources: Sources, pythons: list[str]) -> list[float]:
    results = [cold_check(python, sources) for python in pythons]
    print(
        f"{name}: "
        + "; against ".join(f"{seconds:.1f} s, {', '.join(codes) or 'clean'}" for seconds, codes in results),
        flush=True,
    )
    return [seconds for seconds, _ in results]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", default=["examples", "linkages", "sizes"])
    parser.add_argument("--against", metavar="PYTHON", help="with another version of OpenTopos, for the linkages")
    parser.add_argument("--replays", type=Path, default=REPLAYS)
    options = parser.parse_args()
    pythons = [sys.executable, *filter(None, [options.against])]
    for one in list_examples() if "examples" in options.groups else ():
        if not one.model:
            timed(one.name, example(one.name, options.replays), pythons[:1])
    for name, make in LINKAGES.items() if "linkages" in options.groups else ():
        timed(name, make(), pythons)
    for make, count in MANY_PARTS.items() if "sizes" in options.groups else ():
        small, large = (timed(f"{make.__name__}, {n}", make(n), pythons[:1])[0] for n in (count, 10 * count))
        print(f"Ten times the {make.__name__}: {large / small:.1f} times the time")


if __name__ == "__main__":
    main()
