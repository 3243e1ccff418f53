import json
import os
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest
from opentopos.engine.backends import claude_cli
from opentopos.engine.backends.claude_command import claude_environment
from opentopos.engine.substrate.errors import InputError, Stopped
from opentopos.tests.support import real_claude
from opentopos.tests.support.asking import gateway, request
from opentopos.tests.support.servers import DUMMY_KEY

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is a script with a #! line")


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    command = Path(os.environ.get("OPENTOPOS_TEST_NODE_MODULES", "not set"), ".bin", "claude")
    if not command.is_file():
        pytest.skip("OPENTOPOS_TEST_NODE_MODULES has no claude")
    folder = tmp_path_factory.mktemp("claude")
    run = [sys.executable, real_claude.__file__, str(folder)]
    if (unshare := shutil.which("unshare")) and subprocess.run([unshare, "-rn", "true"]).returncode == 0:
        run = [unshare, "-rn", *run, "--own-network"]
    environment = {"HOME": str(folder), "PATH": os.defpath, "OPENTOPOS_CLAUDE": str(command.absolute())}
    return json.loads(subprocess.run(run, env=environment, stdout=subprocess.PIPE, check=True, timeout=240).stdout)


def test_real_command_gives_the_answer_with_tokens_and_cost(real):
    plain = real["plain"]
    assert (plain["text"], plain["cost_usd"], plain["estimated"]) == ("the answer é", 0.004, False)
    assert plain["usage"] == {"input": 1000, "output": 200, "cache_read": 0, "cache_write": 0}


def test_real_command_sends_the_whole_conversation_and_offers_no_tool(real):
    (body,) = real["plain"]["requests"]
    assert not body.get("tools")
    assert body["max_tokens"] == 16000
    sent = json.dumps(body)
    assert all(text in sent for text in ("You write Blender", "first draft", "2 cm too tall", "image/png", "/help"))


def test_real_command_reads_no_file_that_a_prompt_names(real):
    assert "private words" not in json.dumps(real["plain"]["requests"])


def test_real_commands_rate_limit_is_waited_out(real):
    assert real["rate limit"]["text"] == "later"
    assert real["rate limit"]["waited"] >= 1


def test_real_commands_bad_key_and_unknown_model_stop_the_run(real):
    assert real["bad key"]["error"].startswith("NoAccess") and "log in" in real["bad key"]["error"]
    assert real["unknown model"]["error"].startswith("UnknownModel: The `claude` command doesn't know the model")


def test_real_commands_cut_off_answer_is_asked_for_again_and_counted(real):
    assert (real["cut off"]["text"], real["cut off"]["calls"]) == ("whole", 2)


def test_real_commands_broken_streams_count_in_full_and_are_not_repeated_unseen(real):
    broken = real["broken"]
    assert (broken["text"], len(broken["requests"]), broken["calls"]) == ("whole", 3, 3)
    assert broken["output"] == 2 * 16000 + 200


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """A `claude` that prints these events, starts a child, and hangs. Gives a way to read what its runs saw."""

    def install(*events, hang=True):
        script, log = tmp_path / "claude", tmp_path / "runs.jsonl"
        # Through sh, since a #! line can't name a Python whose path has a space.
        script.write_text(
            f"""#!/bin/sh
"exec" "{sys.executable}" "-S" "$0" "$@"
import json, os, subprocess, sys, time
child = subprocess.Popen(["sleep", "600"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
with open({str(log)!r}, "a") as log:
    print(json.dumps(dict(pids=[os.getpid(), child.pid], seen=str((sys.argv, dict(os.environ))))), file=log)
for event in {events!r}:
    print(event if isinstance(event, str) else json.dumps(event), flush=True)
time.sleep({600 if hang else 0})
""",
            encoding="utf-8",
        )
        script.chmod(0o755)
        log.touch()
        monkeypatch.setenv("OPENTOPOS_CLAUDE", str(script))
        return lambda: [json.loads(line) for line in log.read_text(encoding="utf-8").splitlines()]

    return install


def all_end(runs):
    def running(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 20
    while any(running(pid) for run in runs for pid in run["pids"]):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


INIT = {"type": "system", "subtype": "init", "tools": []}
RESULT = {"type": "result", "subtype": "success", "is_error": False, "result": "done"}


@pytest.mark.slow
def test_a_stall_is_tried_once_more_and_its_process_tree_is_killed(workspace, stand_in, monkeypatch):
    monkeypatch.setattr(claude_cli, "IDLE_SECONDS", 2)
    runs = stand_in(INIT)
    with pytest.raises(Stopped, match="silent"):
        gateway(workspace, backend="claude-cli").ask(request())
    assert len(runs()) == 2 and all_end(runs())


def test_a_hang_after_the_result_costs_nothing(workspace, stand_in):
    runs = stand_in("a stray warning", INIT, RESULT)
    assert gateway(workspace, backend="claude-cli").ask(request()).text == "done"
    assert all_end(runs())


def test_cancel_ends_the_command(workspace, stand_in):
    runs, cancel = stand_in(INIT), threading.Event()

    def cancel_once_started():
        while not runs():
            time.sleep(0.02)
        cancel.set()

    threading.Thread(target=cancel_once_started, daemon=True).start()
    with pytest.raises(Stopped, match="Cancelled"):
        gateway(workspace, cancel=cancel, backend="claude-cli").ask(request())
    assert all_end(runs())


def test_a_subscriber_is_not_billed_through_an_inherited_key(workspace, stand_in, monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY"):
        monkeypatch.setenv(name, DUMMY_KEY)
    runs = stand_in(INIT, RESULT)
    gateway(workspace, backend="claude-cli").ask(request())
    assert DUMMY_KEY not in runs()[0]["seen"] and "Write the leg" not in runs()[0]["seen"]


def test_the_command_is_told_to_reach_loopback_without_the_proxy(monkeypatch):
    monkeypatch.delenv("NO_PROXY", raising=False)
    monkeypatch.setenv("no_proxy", "corp.example")
    assert claude_environment(request())["NO_PROXY"] == "corp.example,localhost,127.0.0.1,::1"


@pytest.mark.parametrize(
    ("events", "error", "words"),
    [
        ([INIT, RESULT | {"is_error": True, "result": "Not logged in · Please run /login"}], InputError, "logged in"),
        ([INIT, RESULT | {"is_error": True, "result": "You've hit your limit · resets 3pm"}], Stopped, "resets 3pm"),
        ([INIT | {"tools": ["Bash"]}, RESULT], InputError, "Bash"),
        (["error: unknown option '--safe-mode'"], InputError, "claude update"),
    ],
)
def test_a_failure_is_no_answer_even_with_exit_status_0(workspace, stand_in, events, error, words):
    stand_in(*events, hang=False)
    with pytest.raises(error, match=words):
        gateway(workspace, backend="claude-cli").ask(request())


def test_a_missing_command_is_named(workspace, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENTOPOS_CLAUDE", str(tmp_path / "absent"))
    with pytest.raises(InputError, match="absent"):
        gateway(workspace, backend="claude-cli")
