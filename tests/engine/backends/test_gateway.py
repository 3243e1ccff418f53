import threading
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import pytest
from opentopos.engine.backends import api_backend, backend
from opentopos.engine.backends.budget import Budget, Pace
from opentopos.engine.backends.faults import retry_after
from opentopos.engine.backends.ledger import Ledger
from opentopos.engine.backends.messages import Usage
from opentopos.engine.substrate.errors import InputError, Stopped, TaskError
from opentopos.tests.support.asking import all_text, gateway, picture, request
from opentopos.tests.support.servers import DUMMY_KEY, Fault

each_sdk = pytest.mark.parametrize("provider", ["anthropic", "openai"])


def test_an_answer_is_paid_for_once_across_processes(workspace, serve):
    server = serve("one", "two")
    first = gateway(workspace).ask(request())
    later = gateway(workspace)
    assert later.ask(request()) == first
    assert later.ask(request("Write another leg.")).text == "two"
    assert len(server.requests) == 2
    assert (later.totals().calls, later.totals().cost_usd) == (2, 0.008)
    assert later.totals("design").calls == 0


def test_a_view_rendered_again_is_the_same_request_unless_its_pixels_differ(tmp_path):
    view = picture(tmp_path / "view.png")
    before = request(images=[view]).digest()
    view.write_bytes(view.read_bytes() + b"another time stamp")
    assert request(images=[view]).digest() == before
    assert request(images=[picture(view, "blue")]).digest() != before


@each_sdk
def test_overload_and_broken_streams_are_tried_again(workspace, serve, provider):
    faults = [Fault(429), Fault(529), Fault(500, retry_after=None), Fault(text="ha"), Fault(stream_error=True)]
    server = serve(*faults, "whole", provider=provider)
    assert gateway(workspace, backend=provider).ask(request()).text == "whole"
    assert len(server.requests) == 6
    assert [entry.text for entry in Ledger(workspace).entries] == [None, None, "whole"]


@each_sdk
def test_retry_after_is_honoured(workspace, serve, provider):
    times = []
    serve(
        lambda _: times.append(time.monotonic()) or ("ok" if times[1:] else Fault(429, retry_after=0.3)),
        provider=provider,
    )
    gateway(workspace, backend=provider).ask(request())
    assert times[1] - times[0] >= 0.3


def test_retry_after_may_be_a_date_or_nonsense():
    assert retry_after({"retry-after": formatdate(time.time() + 1000, usegmt=True)}) == pytest.approx(1000, abs=60)
    assert [retry_after({"retry-after": value}) for value in ("soon", "nan", "", "-3")] == [None, None, None, 0]


@pytest.mark.parametrize(("fault", "tries"), [(Fault(529), 7), (Fault(429, retry_after=7200), 1)])
def test_a_service_that_stays_down_stops_the_run_resumably(workspace, serve, fault, tries):
    server = serve(fault)
    with pytest.raises(Stopped) as stop:
        gateway(workspace).ask(request())
    assert (stop.value.reason, len(server.requests)) == ("backend", tries)


@each_sdk
def test_a_stall_is_tried_once_more(workspace, serve, provider, monkeypatch):
    monkeypatch.setattr(api_backend, "IDLE_SECONDS", 0.5)
    server = serve(Fault(text="ha", stall=True), provider=provider)
    with pytest.raises(Stopped, match="stopped answering"):
        gateway(workspace, backend=provider).ask(request())
    assert len(server.requests) == 2


@each_sdk
@pytest.mark.parametrize(("status", "words"), [(401, "refused the key"), (404, "doesn't know the model")])
def test_a_bad_key_or_model_stops_every_call_at_once(workspace, serve, provider, status, words):
    server = serve(Fault(status, f"rejected: {DUMMY_KEY}"), provider=provider)
    models = gateway(workspace, backend=provider)
    for task in ("part.A", "part.B"):
        with pytest.raises(InputError, match=words) as error:
            models.ask(request(task=task))
        assert DUMMY_KEY not in str(error.value)
    assert len(server.requests) == 1


@each_sdk
@pytest.mark.parametrize(
    "reply", [Fault(text="No.", stop_reason="refusal"), Fault(text="a", stop_reason="max_tokens"), " "]
)
def test_an_unusable_answer_is_asked_for_three_times_and_never_taken(workspace, serve, provider, reply):
    server = serve(reply, provider=provider)
    models = gateway(workspace, backend=provider)
    with pytest.raises(TaskError, match="No usable answer"):
        models.ask(request())
    assert len(server.requests) == 3
    assert models.totals().usage == Usage(3000, 600)


def test_a_call_that_never_ends_is_a_stall(workspace, serve, monkeypatch):
    monkeypatch.setattr(backend, "MAX_CALL_SECONDS", 0.1)
    serve(Fault(stall=True))
    with pytest.raises(Stopped, match="had not finished"):
        gateway(workspace).ask(request())


def test_a_cut_off_answer_gets_more_room(workspace, serve):
    server = serve(Fault(text="a", stop_reason="max_tokens"), "whole")
    gateway(workspace).ask(request())
    assert [body["max_tokens"] for body in server.requests] == [16000, 32000]


@each_sdk
@pytest.mark.parametrize("fault", [Fault(text="ha", stall=True), Fault(429, retry_after=590)])
def test_cancel_interrupts_a_stream_and_a_back_off(workspace, serve, provider, fault):
    cancel = threading.Event()
    server = serve(lambda _: threading.Timer(0.1, cancel.set).start() or fault, provider=provider)
    with ThreadPoolExecutor() as pool:
        asking = pool.submit(gateway(workspace, cancel=cancel, backend=provider).ask, request())
        assert asking.exception(timeout=100).reason == "cancel"
    assert len(server.requests) == 1


def test_a_key_that_a_server_echoes_reaches_no_file(workspace, serve):
    serve(Fault(text="a", stream_error=True, message=DUMMY_KEY), f"your key is {DUMMY_KEY}")
    gateway(workspace).ask(request())
    assert "your key is" in all_text(workspace.root) and DUMMY_KEY not in all_text(workspace.root)


def test_the_cap_holds_with_calls_in_flight_and_across_processes(workspace, serve):
    server = serve("ok", usage={"output": 16000}, delay=0.05)  # $0.16 a call
    models = gateway(workspace, Budget(0.5))
    with ThreadPoolExecutor(8) as pool:
        asked = [pool.submit(models.ask, request(task=f"part.P{n}")) for n in range(8)]
    assert [call.exception().reason for call in asked if call.exception()] == ["budget"] * 5
    with pytest.raises(Stopped, match=r"\$0.48 is spent"):
        gateway(workspace, Budget(0.5)).ask(request())
    assert len(server.requests) == 3
    assert gateway(workspace, Budget(1)).ask(request()).text == "ok"


def test_calls_wait_for_those_in_flight_when_only_reservations_are_in_the_way(workspace, serve):
    serve("ok", delay=0.05)
    models = gateway(workspace, Budget(0.2))
    with ThreadPoolExecutor(4) as pool:
        assert [a.text for a in pool.map(models.ask, [request(task=f"part.P{n}") for n in range(4)])] == ["ok"] * 4


def test_an_unknown_price_makes_the_cap_a_token_cap(workspace, serve):
    server = serve("ok", usage={"input": 95_000})
    models = gateway(workspace, Budget(1), model="house-model")
    assert [models.ask(request(turn=turn)).cost_usd for turn in (1, 2)] == [None, None]
    with pytest.raises(Stopped, match="cap"):
        models.ask(request(turn=3))
    assert len(server.requests) == 2 and models.totals().cost_usd is None


def test_one_rate_limit_answer_holds_back_all_who_share_the_pace():
    pace = Pace()
    assert pace.admit() == pace.admit() == 0
    pace.hold(1000)
    assert pace.admit() > 900


def test_a_pace_spaces_calls():
    pace = Pace(calls_per_minute=0.1)
    assert pace.admit() == 0 and pace.admit() > 500


@each_sdk
def test_streams_that_break_after_thinking_count_in_full_and_stop_at_the_cap(workspace, serve, provider):
    server = serve(Fault(thinking="Let me see."), provider=provider)
    models = gateway(workspace, Budget(0.5), backend=provider)
    with pytest.raises(Stopped, match="cap"):
        models.ask(request())
    totals = models.totals()
    assert len(server.requests) in (2, 3) and totals.usage.output == 16000 * len(server.requests)
    assert totals.estimated and totals.cost_usd <= 0.5


@each_sdk
def test_thinking_that_is_never_shown_is_counted_by_the_clock(workspace, serve, provider):
    replies = [Fault(hang_up=True), "ok"]
    serve(lambda _: time.sleep(0.5 * (len(replies) - 1)) or replies.pop(0), provider=provider)
    gateway(workspace, backend=provider).ask(request())
    lost = Ledger(workspace).entries[0]
    assert lost.text is None and lost.usage.input > 0 and 200 <= lost.usage.output < 16000


def test_a_cancelled_call_is_counted_by_the_clock_and_not_in_full(workspace, serve):
    cancel = threading.Event()
    serve(lambda _: threading.Timer(0.5, cancel.set).start() or Fault(thinking="", stall=True))
    models = gateway(workspace, cancel=cancel)
    with pytest.raises(Stopped, match="Cancelled"):
        models.ask(request())
    assert 200 <= models.totals().usage.output < 16000


@pytest.mark.parametrize(
    ("provider", "error"),
    [
        ("openai", {"type": "insufficient_quota", "code": "insufficient_quota"}),
        ("openai", {"code": "project_spend_limit_exceeded"}),
        ("anthropic", {"details": {"error_code": "enforced_spend_limit_reached"}}),
    ],
)
def test_a_429_for_lack_of_credit_is_not_waited_out(workspace, serve, provider, error):
    server = serve(Fault(429, error=error), provider=provider)
    with pytest.raises(InputError, match="Add credit"):
        gateway(workspace, backend=provider).ask(request())
    assert len(server.requests) == 1


def test_geminis_rate_limit_is_waited_out_though_it_speaks_of_billing(workspace, serve):
    serve(Fault(429, "You exceeded your current quota, check your plan and billing details."), "ok", provider="gemini")
    assert gateway(workspace, backend="gemini").ask(request()).text == "ok"


@pytest.mark.parametrize(
    ("provider", "status", "words", "remembered"),
    [
        ("anthropic", 400, "max_tokens: 32000 > 8192, the maximum allowed for this model", True),
        ("gemini", 416, "max_completion_tokens is limited for this model", True),
        ("gemini", 400, "This model's maximum context length is 16384 tokens. You requested 35000", False),
    ],
)
def test_a_rejected_token_limit_is_lowered(workspace, serve, provider, status, words, remembered):
    server = serve(lambda body: Fault(status, words) if body["max_tokens"] > 8192 else "ok", provider=provider)
    models = gateway(workspace, backend=provider)
    assert [models.ask(request(turn=turn, max_tokens=32000)).text for turn in (1, 2)] == ["ok", "ok"]
    tries = [32000, 16000, 8000]
    assert [body["max_tokens"] for body in server.requests] == tries + ([8000] if remembered else tries)


def test_a_prompt_that_no_token_limit_makes_room_for_fails_with_advice(workspace, serve):
    serve(Fault(400, "the request exceeds the available context size"), provider="openai")
    with pytest.raises(TaskError, match="larger context"):
        gateway(workspace, backend="openai").ask(request())
