import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from opentopos.engine.cli import console as consoles
from opentopos.engine.cli.console import go_on_with
from opentopos.engine.cli.parser import address_flags, build_parser

STUCK = """
import time
from opentopos.engine.cli import commands, main

def stuck(given, console):
    console.on_event({"kind": "resumable", "command": "build", "workspace": "chest"})
    print(flush=True)
    time.sleep(60)

commands.COMMANDS["build"] = stuck
main.main(["build", "chest"])
"""


@pytest.mark.skipif(sys.platform == "win32", reason="no SIGINT to send there")
def test_the_first_ctrl_c_ends_even_a_step_that_never_looks_up():
    with subprocess.Popen([sys.executable, "-c", STUCK], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert (process.wait(30), process.stderr.read()) == (
            3,
            b"opentopos: Cancelled. Go on with: opentopos build chest\n",
        )


def test_the_advice_to_resume_repeats_the_servers_address():
    flags = address_flags(build_parser().parse_args(["make", "a box", "--base-url", "http://localhost:1/v1"]))
    assert go_on_with("resume", Path("box"), flags).endswith("resume box --base-url http://localhost:1/v1")
    assert go_on_with("build", Path("box"), flags).endswith("build box")


def test_a_log_gets_the_progress_of_long_work_now_and_then(capsys, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    console = consoles.Console(attached=False)
    for second in range(10):
        now[0] = second
        console.on_event({"kind": "status", "stage": f"Checking: joints {second}/10", "progress": "joints"})
    assert capsys.readouterr().err == "Checking: joints 3/10\nChecking: joints 8/10\n"


@pytest.mark.parametrize(
    ("workflow", "unwanted"),
    [("check", ("PIL", "filelock", ".agents", ".render", ".exports", ".gateway")), ("build", ("mujoco",))],
)
def test_a_command_imports_no_backend_and_nothing_else_that_it_does_not_need(workflow, unwanted):
    code = f"import sys, opentopos.engine.cli.commands, opentopos.engine.workflows.{workflow}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    unwanted += ("anthropic", "openai", "httpx", "genai_prices", "backends.choice", "backends.gateway")
    assert [name for name in loaded if any(word in name for word in unwanted)] == []


def test_numpy_is_not_loaded_before_the_command_has_limited_its_threads():
    script = "import sys, opentopos.engine.cli.main; print('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "False\n"
