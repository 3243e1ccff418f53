"""A real scheduler and two real workers, each a process of its own, on loopback."""

import json
import socket
import sys
import threading
import time
from contextlib import suppress

import psutil
import pytest
from opentopos.engine.backends.ledger import Ledger
from opentopos.engine.cli.main import main
from opentopos.engine.substrate.processes import start_process
from opentopos.engine.substrate.workspace import Workspace
from opentopos.tests.support import batches
from opentopos.tests.support.batches import BlockModel, prompt_for, read_results
from opentopos.tests.support.family_fixtures import write_chest
from opentopos.tests.support.servers import Fault, MessagesServer
from opentopos.tests.support.systems import not_under_wine

pytestmark = not_under_wine("never gets Dask's scheduler started")
PATIENCE = 240


class Cluster:
    def __init__(self, folder, server):
        self.folder, self.server, self.processes = folder, server, []
        self.plan = batches.write_short_plan(folder / "plan.json")
        file = folder / "scheduler.json"
        self._dask("scheduler", "--port=0", f"--scheduler-file={file}")
        self.address = None
        deadline = time.monotonic() + PATIENCE
        while not self.address and time.monotonic() < deadline:
            time.sleep(0.1)
            with suppress(OSError, ValueError):
                self.address = json.loads(file.read_bytes())["address"]
        self.workers = {key: self._worker(key) for key in ("dummy-key-of-worker-a", "dummy-key-of-worker-b")}

    def _dask(self, *arguments, variables=None):
        loopback = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        environment = batches.bare_environment(self.folder, variables)
        process = start_process([sys.executable, "-m", "dask", *arguments, *loopback], env=environment, cwd=self.folder)
        self.processes.append(process)
        return process

    def _worker(self, key):
        variables = self.server.environment | {"ANTHROPIC_API_KEY": key}
        return self._dask("worker", self.address, "--nthreads=1", "--no-nanny", variables=variables)

    def start_batch(self, out, count, model, *options):
        """The client has no key."""
        self.server.respond = model
        rows = self.folder / "rows.txt"
        rows.write_text("\n".join(map(prompt_for, range(count))), encoding="utf-8")
        command = batches.batch_command(rows, "--out", out, "--plan", self.plan, "--scheduler", self.address, *options)
        self.processes.append(start_process(command, env=batches.bare_environment(self.folder)))
        return self.processes[-1]

    def children(self):
        living = [worker for worker in self.workers.values() if worker.poll() is None]
        return [child for worker in living for child in psutil.Process(worker.pid).children(recursive=True)]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with MessagesServer(None) as server:
        cluster = Cluster(tmp_path_factory.mktemp("cluster"), server)
        yield cluster
        for process in cluster.processes:
            process.kill()
            process.wait()


@pytest.mark.slow
def test_workers_share_one_total_cap(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster.server, "usage", {"output": 15_000})  # $0.15 a call
    model = BlockModel()
    assert cluster.start_batch(tmp_path, 4, model, "--max-total-cost=0.35").wait(PATIENCE) == 3
    assert 1 <= model.asked.total() <= 2
    assert any("total cap" in row["message"] for row in read_results(tmp_path))


@pytest.mark.slow
def test_variants_are_made_on_the_workers(cluster, tmp_path):
    source, out = write_chest(tmp_path / "chest"), tmp_path / "out"
    options = ["--count=3", "--no-render", "--formats=urdf", f"--scheduler={cluster.address}"]
    assert main(["variants", str(source), f"--out={out}", *options]) == 0
    assert len({row["parameters"]["width"] for row in read_results(out) if (out / row["urdf"]).is_file()}) == 3


def test_workers_stop_when_the_client_is_killed(cluster, tmp_path):
    asked = threading.Event()
    client = cluster.start_batch(tmp_path, 1, BlockModel(lambda *_: asked.set() or Fault(stall=True)))
    assert asked.wait(PATIENCE)
    children = cluster.children()
    client.kill()
    assert children and not batches.still_running(children, patience=60)


def test_every_asset_arrives_once_though_one_of_two_workers_is_killed(cluster, tmp_path):
    both_at_work, orphans, first_to_ask = threading.Barrier(2), [], threading.Lock()

    def kill_the_worker_of_block_0(kind, number, body):
        if kind == "design" and number < 2:
            both_at_work.wait(PATIENCE)
        if (kind, number) == ("part", 0) and first_to_ask.acquire(blocking=False):
            headers = next(h for sent, h in cluster.server.exchanges if sent is body)
            worker = next(worker for key, worker in cluster.workers.items() if key in str(headers))
            orphans.extend(psutil.Process(worker.pid).children(recursive=True))
            worker.kill()
            return Fault(stall=True)
        return None

    model = BlockModel(kill_the_worker_of_block_0)
    assert cluster.start_batch(tmp_path, 4, model, "--assets=2").wait(PATIENCE) == 0
    results = read_results(tmp_path)
    assert [(row["prompt"], row["status"]) for row in results] == [(prompt_for(n), "passed") for n in range(4)]
    assert len(list(tmp_path.glob("*/artifacts/object.glb"))) == 4
    assert [Ledger(Workspace(tmp_path / row["name"])).totals().calls for row in results] == [2] * 4
    # Only the call that was in flight is made again.
    assert [call for call, times in model.asked.items() if times > 1] == [("part", 0)]
    assert orphans and not batches.still_running([*orphans, *cluster.children()])


def test_a_missing_scheduler_is_named(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("opentopos.engine.workflows.batch.cluster.CONNECT_SECONDS", 0.2)
    (tmp_path / "rows.txt").write_text("a lamp", encoding="utf-8")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        assert main(["batch", str(tmp_path / "rows.txt"), f"--out={tmp_path / 'out'}", f"--scheduler={address}"]) == 2
    assert f"No Dask scheduler answers at {address}" in capsys.readouterr().err
