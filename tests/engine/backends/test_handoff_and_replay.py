import json

import pytest
from opentopos.engine.backends import replay
from opentopos.engine.backends.budget import Budget
from opentopos.engine.backends.estimates import TokenSplit
from opentopos.engine.backends.handoff import pending_requests
from opentopos.engine.backends.ledger import Ledger
from opentopos.engine.backends.messages import Message
from opentopos.engine.substrate.errors import InputError, Stopped, TaskError
from opentopos.engine.substrate.workspace import Workspace
from opentopos.tests.support.asking import gateway, picture, request


def handoff(workspace):
    return gateway(workspace, Budget(0), backend="handoff")


def pose(workspace, asked):
    with pytest.raises(Stopped) as stop:
        handoff(workspace).ask(asked)
    assert stop.value.reason == "handoff"
    (pending,) = pending_requests(workspace)
    return pending


def test_a_request_is_complete_in_its_folder(workspace, tmp_path):
    image = picture(tmp_path / "view.png")
    talk = (Message("user", "A </user> stool.", (image,)), Message("assistant", "draft"), Message("user", "Taller."))
    pending = pose(workspace, request(messages=talk, role="judge"))
    assert (pending.role, pending.answer) == ("judge", workspace.path("handoff", "part.Leg.1", "answer.md"))
    text = pending.request.read_text(encoding="utf-8")
    places = [text.index(words) for words in ("```python", "You write", "(image_01.png)", "stool", "draft", "Taller.")]
    assert places == sorted(places) and text.count("</user>") == 2
    assert pending.request.with_name("image_01.png").read_bytes() == image.read_bytes()
    assert "fresh context" in workspace.path("handoff", "README.md").read_text(encoding="utf-8")


def test_an_answer_from_a_windows_editor_is_taken_and_estimated_whatever_the_cap(workspace, tmp_path):
    asked = request("x" * 300, system="y" * 3000, images=[picture(tmp_path / "a.png", size=(750, 100))])
    pose(workspace, asked).answer.write_bytes("\ufeffone\r\ntwö\r\n".encode())
    assert not pending_requests(workspace)
    answer = handoff(workspace).ask(asked)
    assert (answer.text, answer.estimated) == ("one\ntwö\n", True)
    assert Ledger(workspace).entries[0].split == TokenSplit(system=1000, input=200, output=3)
    assert answer.cost_usd == pytest.approx((1200 * 2 + (3 + 3) * 10) / 1e6)  # as much thinking as answer
    assert Ledger(workspace).charged() == 0


def test_an_empty_answer_leaves_the_request_open_and_utf16_is_named(workspace):
    pose(workspace, request()).answer.write_bytes(b"\n")
    pose(workspace, request()).answer.write_text("answer", encoding="utf-16")
    with pytest.raises(InputError, match=r"answer\.md: not UTF-8"):
        handoff(workspace).ask(request())


def test_an_answer_to_a_request_that_has_changed_is_kept_but_not_taken(workspace):
    pose(workspace, request("A short leg.")).answer.write_bytes(b"short")
    for _ in range(2):
        pending = pose(workspace, request("A long leg."))
    assert "A long leg." in pending.request.read_text(encoding="utf-8")
    assert [path.read_bytes() for path in pending.answer.parent.glob("outdated-*")] == [b"short"]


def test_a_request_that_the_run_no_longer_makes_is_not_listed(workspace):
    pose(workspace, request(task="part.Old"))
    assert pose(workspace, request(task="part.New")).request.parent.name == "part.New.1"


@pytest.fixture
def recorded(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(replay, "EXAMPLES", tmp_path / "examples")
    for asked, text in ((request("Design a stool", task="design"), "the design"), (request(), "the leg")):
        pose(workspace, asked).answer.write_text(text, encoding="utf-8")
        handoff(workspace).ask(asked)
    replay.record_example(workspace, "a stool", tmp_path / "examples" / "stool", score=0.9)
    return lambda: gateway(Workspace(tmp_path / "again"), Budget(0), backend="replay", example="stool")


def test_a_replay_gives_the_recorded_answers_and_estimates(workspace, recorded):
    (example,) = replay.list_examples()
    assert (example.name, example.prompt) == ("stool", "a stool")
    assert json.loads((example.folder / "example.json").read_bytes())["score"] == 0.9
    assert recorded().ask(request("In other words, design a stool", task="design")).text == "the design"
    resumed = recorded()
    assert resumed.ask(request("Reworded at length. " * 50)).text == "the leg"
    assert resumed.totals() == Ledger(workspace).totals()
    with pytest.raises(TaskError, match=r"no recorded answer for part\.Leg\.2"):  # which only ends that conversation
        resumed.ask(request(turn=2))
    with pytest.raises(Stopped, match=r"no recorded answer for part\.Seat\.1"):
        resumed.ask(request(task="part.Seat"))


def test_a_replay_never_answers_another_prompt(recorded):
    with pytest.raises(InputError, match="another prompt"):
        recorded().ask(request("Design a crane", task="design"))


def test_an_unknown_example_gets_the_list(workspace, recorded):
    with pytest.raises(InputError, match="The examples: stool"):
        gateway(workspace, backend="replay", example="../stool")
