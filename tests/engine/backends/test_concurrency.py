import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from opentopos.engine.backends import concurrency
from opentopos.engine.backends.budget import Budget
from opentopos.tests.support.asking import gateway, request
from opentopos.tests.support.servers import Fault


class Crowd:
    """Holds each call until `wanted` are in, or for `seconds`. Refuses those beyond `limit`."""

    def __init__(self, wanted=99, seconds=30, limit=99):
        self.wanted, self.seconds, self.limit = wanted, seconds, limit
        self.inside = self.peak = self.refused = 0
        self.lock, self.full = threading.Lock(), threading.Event()

    def __call__(self, _body):
        with self.lock:
            if self.inside == self.limit:
                self.refused += 1
                return Fault(429)
            self.inside += 1
            self.peak = max(self.peak, self.inside)
            if self.inside == self.wanted:
                threading.Timer(0.2, self.full.set).start()
        self.full.wait(self.seconds)
        with self.lock:
            self.inside -= 1
        return "ok"


@pytest.fixture(autouse=True)
def accepted_soon(monkeypatch):
    monkeypatch.setattr(concurrency, "ACCEPTED_AFTER_SECONDS", 0.1)


def ask_all(models, count):
    with ThreadPoolExecutor(count) as pool:
        answers = pool.map(models.ask, [request(task=f"part.P{n}") for n in range(count)])
    assert [answer.text for answer in answers] == ["ok"] * count


def test_a_hosted_service_gets_sixteen_calls_before_the_first_has_ended(workspace, serve):
    serve(crowd := Crowd(wanted=16))
    models = gateway(workspace, Budget(50))
    ask_all(models, 18)
    assert (crowd.peak, models.workers) == (16, 16)


def test_concurrency_starts_at_four(workspace, serve, monkeypatch):
    monkeypatch.setattr(concurrency, "ACCEPTED_AFTER_SECONDS", 60)
    serve(crowd := Crowd(wanted=4))
    ask_all(gateway(workspace), 5)
    assert crowd.peak == 4


def test_a_service_that_pushes_back_gets_fewer_calls_and_none_is_given_up(workspace, serve):
    serve(crowd := Crowd(seconds=0.15, limit=2))
    ask_all(gateway(workspace), 16)
    assert 0 < crowd.refused < 30


def test_a_local_server_stays_at_four(workspace, serve):
    server = serve(crowd := Crowd(wanted=4), provider=None)
    models = gateway(workspace, backend="openai", base_url=server.url, model="coder")
    ask_all(models, 8)
    assert (crowd.peak, models.workers) == (4, 4)


def test_a_number_of_workers_is_fixed_from_the_start(workspace, serve, monkeypatch):
    monkeypatch.setattr(concurrency, "ACCEPTED_AFTER_SECONDS", 60)
    serve(crowd := Crowd(wanted=9))
    models = gateway(workspace, workers=9)
    ask_all(models, 9)
    assert (crowd.peak, models.workers) == (9, 9)
