import json
import subprocess
import sys
import threading
import time
from itertools import pairwise
from pathlib import Path

import psutil
import pytest
from filelock import FileLock
from opentopos.engine.cli.main import main
from opentopos.engine.substrate import files
from opentopos.engine.workflows.batch import pools
from opentopos.tests.support import batches
from opentopos.tests.support.asking import all_text
from opentopos.tests.support.batches import BlockModel, prompt_for, read_results
from opentopos.tests.support.servers import DUMMY_KEY, Fault, MessagesServer
from PIL import Image


@pytest.fixture
def batch(tmp_path, monkeypatch, blender):
    """Runs the command in this process, on the session's Blender children."""

    class Lent:
        def __getattr__(self, name):
            return (lambda: None) if name == "close" else getattr(blender, name)

        def __enter__(self):
            return self

        def __exit__(self, *_):
            pass

    monkeypatch.setattr(pools, "Blender", lambda _: Lent())
    plan = batches.write_short_plan(tmp_path / "plan.json")

    def run(rows, model, *options, **server_options):
        rows = [row if isinstance(row, dict) else {"prompt": prompt_for(row)} for row in rows]
        (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
        with MessagesServer(model, **server_options) as server:
            for name, value in server.environment.items():
                monkeypatch.setenv(name, value)
            return main(["batch", str(tmp_path / "rows.jsonl"), f"--out={run.out}", f"--plan={plan}", *options])

    run.out = tmp_path / "des blocs é"
    run.statuses = lambda: [row["status"] for row in read_results(run.out)]
    return run


def test_one_failure_stops_no_other_and_a_second_run_does_only_what_is_left(batch, capsys):
    together = threading.Barrier(3)

    def refuse_one(kind, number, _):
        if kind == "design" and number != 2:
            together.wait(60)
        return Fault(400, "not this one") if number == 2 else None

    rows = [1, 2, 1, {"prompt": prompt_for(3), "name": "Tall", "model": "claude-opus-5-6"}]
    assert batch(rows, BlockModel(refuse_one)) == 1
    results = read_results(batch.out)
    assert batch.statuses() == ["passed", "failed", "passed", "passed"]
    assert "not this one" in results[1]["message"]
    assert [(row["model"], row["cost_usd"]) for row in results[2:]] == [
        ("claude-sonnet-5-6", 0.008),
        ("claude-opus-5-6", 0.016),
    ]
    assert len({row["glb"] for row in results if row["glb"] and (batch.out / row["glb"]).is_file()}) == 3
    assert "to go" in capsys.readouterr().err and DUMMY_KEY not in all_text(batch.out)

    again = BlockModel()
    assert batch(rows[::-1], again) == 0
    assert again.asked == {("design", 2): 1, ("part", 2): 1}


def test_the_total_cap_holds_over_all_assets_and_runs(batch):
    model, usage = BlockModel(), {"output": 15_000}  # $0.15 a call
    for _ in range(2):
        assert batch(range(5), model, "--max-total-cost=0.6", "--assets=2", usage=usage) == 3
        assert 0.15 < sum(row["cost_usd"] for row in read_results(batch.out)) <= 0.6
        assert model.asked.total() <= 4 and batch.statuses()[-1] == "waiting"
    assert batch(range(2), model, "--max-total-cost=2", usage=usage) == 0
    assert max(model.asked.values()) == 1


@pytest.mark.slow
def test_all_assets_share_one_rate_limit(batch):
    times = []
    batch(range(3), BlockModel(lambda *_: times.append(time.monotonic()) or Fault(400)), "--calls-per-minute=30")
    assert len(times) == 3 and max(later - earlier for earlier, later in pairwise(times)) > 1


def test_a_bad_key_ends_the_batch_at_once(batch, capsys):
    model = BlockModel(lambda *_: Fault(401))
    assert batch(range(4), model, "--assets=1") == 2
    assert model.asked.total() == 1 and "refused the key" in capsys.readouterr().err


def test_an_unknown_model_ends_only_its_own_rows(batch):
    model = BlockModel(lambda kind, number, body: body["model"] == "typo" and Fault(404))
    rows = [{"prompt": prompt_for(number), "model": "typo"} for number in (1, 2)]
    assert batch([*rows, 3], model, "--assets=1") == 2
    assert batch.statuses() == ["failed", "waiting", "passed"]


def test_a_bad_last_row_is_found_before_anything_is_spent(batch, capsys):
    model = BlockModel()
    assert batch([1, {"prompt": "a", "image": "gone.png"}], model) == 2
    assert "line 2" in capsys.readouterr().err and not model.asked and not batch.out.exists()


def test_a_dry_run_prints_each_job_and_writes_nothing(batch, capsys):
    assert batch([1, {"prompt": "a\x1b[2J\nb 椅", "extra": 1}], BlockModel(), "--dry-run") == 0
    printed = [json.loads(line)["prompt"] for line in capsys.readouterr().out.splitlines()]
    assert printed == [prompt_for(1), "a\x1b[2J\nb 椅"] and not batch.out.exists()


def test_with_no_key_nothing_starts(batch, capsys):
    assert batch([1], BlockModel(), "--backend=gemini") == 2
    assert "Ways to connect" in capsys.readouterr().err and not list(batch.out.glob("*/state.json"))


def test_a_handoff_batch_stops_for_answers_and_keeps_a_name_to_its_prompt(batch, capsys):
    assert batch([{"prompt": "a lamp", "name": "one"}], BlockModel(), "--backend=handoff") == 3
    assert len(list(batch.out.glob("one/handoff/*/request.md"))) == 1
    assert batch([{"prompt": "a desk", "name": "one"}], BlockModel()) == 2
    assert "another prompt" in capsys.readouterr().err


@pytest.mark.parametrize("mine", ["index.html", "one/notes.txt"])
def test_nothing_of_the_users_is_replaced(batch, mine):
    (batch.out / mine).parent.mkdir(parents=True)
    (batch.out / mine).write_bytes(b"mine")
    assert batch([{"prompt": prompt_for(1), "name": "one"}], BlockModel()) == 2
    assert (batch.out / mine).read_bytes() == b"mine"


def test_a_folder_has_one_batch_at_a_time(batch, capsys):
    with FileLock(batch.out / ".batch.lock"):
        assert batch([1], BlockModel()) == 2
    assert "another batch" in capsys.readouterr().err


def test_an_attached_batch_ends_resumably_when_its_input_closes(tmp_path):
    (tmp_path / "rows.txt").write_text("\n".join(map(prompt_for, range(3))), encoding="utf-8")
    asked = threading.Event()
    command = batches.batch_command(tmp_path / "rows.txt", "--out", tmp_path / "out", "--assets=1", "--attached")
    with MessagesServer(BlockModel(lambda *_: asked.set() or Fault(stall=True))) as server:
        environment = batches.bare_environment(tmp_path, server.environment)
        with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as runner:
            assert asked.wait(120)
            family = psutil.Process(runner.pid).children(recursive=True)
            events = [json.loads(line) for line in runner.communicate(timeout=60)[0].splitlines()]
    assert (runner.returncode, events[-1]["kind"], events[-1]["exit_status"]) == (3, "finished", 3)
    assert [row["status"] for row in read_results(tmp_path / "out")] == ["stopped", "waiting", "waiting"]
    assert family and not batches.still_running(family)


@pytest.mark.slow
def test_a_batch_that_is_killed_midway_loses_and_doubles_nothing(tmp_path):
    soak = Path(__file__).parents[4] / "benchmarks" / "batch_soak.py"
    run = subprocess.run(
        [sys.executable, soak, "6"], env=batches.bare_environment(tmp_path), capture_output=True, text=True
    )
    assert run.returncode == 0 and "6 of 6 passed" in run.stdout, run.stdout + run.stderr


def test_a_table_that_another_program_holds_open_spoils_nothing_else(batch, monkeypatch, capsys):
    replace = Path.replace

    def held(path, target):
        if target.name == "results.csv":
            raise PermissionError
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", held)
    monkeypatch.setattr(files, "PAUSES", ())
    assert batch([0], BlockModel()) == 0
    assert "another program has it open" in capsys.readouterr().err
    assert '"status": "passed"' in (batch.out / "results.jsonl").read_text(encoding="utf-8")


def test_the_total_cap_counts_rows_that_have_since_been_removed(batch):
    usage = {"output": 15_000}  # $0.15 a call
    assert batch([0], BlockModel(), "--max-total-cost=0.6", usage=usage) == 0
    assert batch([1], BlockModel(), "--max-total-cost=0.6", usage=usage) == 3


def test_a_named_row_with_another_image_is_refused(batch, tmp_path, capsys):
    row = {"prompt": prompt_for(0), "name": "block", "image": "a.png"}
    Image.new("RGB", (8, 8), "red").save(tmp_path / "a.png")
    assert batch([row], BlockModel()) == batch([row], BlockModel()) == 0
    Image.new("RGB", (8, 8), "blue").save(tmp_path / "a.png")
    assert batch([row], BlockModel()) == 2 and "another prompt or image" in capsys.readouterr().err


def test_a_misspelt_model_is_forgotten_when_the_batch_is_run_without_it(batch):
    model = BlockModel()

    def respond(body):
        return Fault(404) if body["model"] == "typo" else model(body)

    assert batch([0], respond, "--model=typo") != 0
    assert batch([0], respond) == 0
