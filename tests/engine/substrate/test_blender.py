import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
from opentopos.engine.substrate import blender_child, sandbox_runs
from opentopos.engine.substrate.blender import Blender
from opentopos.engine.substrate.errors import InputError, Stopped, TaskError
from opentopos.engine.substrate.sandbox import Policy
from opentopos.engine.substrate.workspace import Workspace
from opentopos.engine.tools.modelling.part_builds import PartError
from opentopos.tests.support.part_scripts import CUBE, blender_executable, build, is_running, wait_until

pytestmark = pytest.mark.blender

JOB = """
def run(arguments):
    names = {"result": None}
    exec(arguments["code"], names)
    return {"value": names["result"]}
"""
HEAVY = CUBE + "obj.modifiers.new('', 'SUBSURF').levels = 3\nobj.modifiers.new('', 'BEVEL')"


@pytest.fixture(scope="module")
def package_with_test_job(tmp_path_factory):
    """A copy of the children's code, under another name, with a job that does what a test asks."""
    source, copy = blender_child.CHILD_FOLDER.parents[1], tmp_path_factory.mktemp("my clone é")
    for folder in ("engine", "opentopos_addon"):
        shutil.copytree(source / folder, copy / folder)
    shutil.copy(source / "__init__.py", copy)
    (copy / "opentopos_addon/child/jobs/test_job.py").write_text(JOB, encoding="utf-8")
    return copy / "opentopos_addon/child"


@pytest.fixture
def own(package_with_test_job, monkeypatch):
    monkeypatch.setattr(blender_child, "CHILD_FOLDER", package_with_test_job)
    with Blender(jobs=2) as blender:
        yield blender


def do(blender, code, **options):
    return blender.call("test_job", {"code": code}, **options)["value"]


def descendants(pid=None):
    return set(psutil.Process(pid).children(recursive=True))


def test_a_trusted_child_stays_warm_and_its_printing_does_no_harm(own):
    code = "import os\nprint('opentopos-reply {}' * 9999)\nos.write(1, b'\\xff')\nresult = [os.getpid(), 'é🙂' * 50000]"
    first = do(own, code)
    assert first[1] == "é🙂" * 50000
    assert do(own, code) == first


def test_a_job_takes_a_child_that_comes_free_while_its_own_is_starting(own, tmp_path, monkeypatch):
    busy, release = tmp_path / "busy", tmp_path / "release"
    hold = f"import os, time\nopen({str(busy)!r}, 'w')\nwhile not os.path.exists({str(release)!r}): time.sleep(0.01)"

    def never_ready(*_):
        release.touch()
        return [sys.executable, "-c", "input()"]

    with ThreadPoolExecutor() as pool:
        first = pool.submit(do, own, f"{hold}\nresult = os.getpid()")
        wait_until(busy.exists)
        monkeypatch.setattr(blender_child, "_command", never_ready)
        assert do(own, "import os; result = os.getpid()") == first.result()


@pytest.mark.parametrize(
    ("code", "message"),
    [("1 / 0", "ZeroDivisionError"), ("import os; os._exit(7)", "status 7"), ("import time; time.sleep(99)", "within")],
)
def test_a_job_that_raises_crashes_or_hangs_fails_alone(own, code, message):
    with pytest.raises(TaskError, match=message):
        do(own, code, timeout=0.5 if "sleep" in code else 60)
    assert do(own, "result = 1") == 1


def test_no_child_sees_a_key_under_any_name(own, workspace, monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "OPENTOPOS_API_KEY", "MY_TOKEN"):
        monkeypatch.setenv(name, "dummy-key")
    before = descendants()
    assert "dummy-key" not in str(do(own, "import os\nresult = dict(os.environ)"))
    build(own, workspace, CUBE + "import random\nassert 'dummy-key' not in str(random._os.environ)")
    started = descendants() - before
    assert len(started) >= 2
    assert not any("dummy-key" in str(process.environ()) for process in started)


def test_closing_cancels_running_work_and_leaves_no_process(own, workspace, tmp_path):
    before, began = descendants(), tmp_path / "began"
    own.probe()
    with ThreadPoolExecutor() as pool:
        job = pool.submit(do, own, f"import time\nopen({str(began)!r}, 'w').close()\ntime.sleep(99)")
        part = pool.submit(build, own, workspace, "import time\ntime.sleep(99)")
        wait_until(began.exists)
        started = descendants() - before
        own.close()
    for work in (job, part):
        assert isinstance(work.exception(), Stopped)
        assert work.exception().reason == "cancel"
    wait_until(lambda: not any(map(is_running, started)), 10)
    assert not list(workspace.root.rglob("*.txt"))
    with pytest.raises(Stopped):
        do(own, "")


def test_children_start_only_when_asked_for_and_once(own):
    before = descendants()
    assert own.identity and descendants() <= before
    own.warm_up(parts=False)
    assert descendants() - before
    direct = set(psutil.Process().children())
    own.warm_up(parts=False)
    do(own, "")
    assert set(psutil.Process().children()) <= direct


def test_a_part_is_still_built_after_its_blender_was_killed(own, workspace):
    before = descendants()
    own.probe()
    for process in descendants() - before:
        with suppress(psutil.NoSuchProcess):  # it may have gone with its parent
            if "opentopos-guardian" not in process.cmdline():
                process.kill()
    assert len(build(own, workspace, CUBE).triangles) == 12


@pytest.mark.parametrize("kind", ["wheel", "executable"])
def test_killing_the_runner_leaves_no_child_even_one_busy_in_native_code(kind):
    executable = str(blender_executable()) if kind == "executable" else None
    code = (
        "from opentopos.engine.substrate.blender import Blender\n"
        f"blender = Blender({executable!r})\nblender.warm_up()\nblender.probe()\nprint(flush=True)\ninput()\n"
        "blender.run_script('A', 'sum(range(10**12))')"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as runner:
        try:
            assert runner.stdout.readline()
            idle = descendants(runner.pid)
            runner.stdin.write(b"\n")
            runner.stdin.flush()
            if sandbox_runs.CAN_FORK:
                wait_until(lambda: descendants(runner.pid) - idle)
            tree = descendants(runner.pid)
        finally:
            runner.kill()
    try:
        wait_until(lambda: not any(map(is_running, tree)), 15)
    finally:
        for process in tree:
            with suppress(psutil.Error):
                process.kill()


def test_a_blender_executable_builds_in_the_same_sandbox(blender, workspace, tmp_path):
    secret = tmp_path / "secret.txt"
    secret.touch()
    with Blender(blender_executable()) as real:
        assert real.probe().guards == blender.probe().guards
        assert build(real, workspace, HEAVY).bounds == pytest.approx(
            build(blender, Workspace(tmp_path / "wheel"), HEAVY).bounds, abs=1e-4
        )
        with pytest.raises(PartError):
            build(real, workspace, CUBE + f"bpy.data.texts.load({str(secret)!r})")


def test_spares_give_the_same_mesh_and_are_held_to_the_limits(blender, workspace, tmp_path, monkeypatch):
    """The way of Windows and macOS, where the runner watches."""
    monkeypatch.setattr(sandbox_runs, "CAN_FORK", False)
    with Blender(jobs=1) as spares:
        mesh = build(spares, workspace, HEAVY)
        assert mesh.digest == build(blender, Workspace(tmp_path / "shared"), HEAVY).digest
        for body, limits, message in [
            ("", {"wall_seconds": 0.3}, "time limit"),
            ("data = b'x' * 200_000_000\n", {"memory_bytes": 50_000_000}, "memory limit"),
        ]:
            spares.policy = replace(Policy(guards=()), **limits)
            with pytest.raises(PartError, match=message):
                build(spares, workspace, CUBE + body + "import time\ntime.sleep(20)")


def test_a_program_that_is_not_blender_is_named(tmp_path):
    with pytest.raises(InputError, match="no such Blender"):
        Blender(tmp_path / "missing")
    (tmp_path / "notes.txt").touch()
    for wrong in (tmp_path / "notes.txt", Path(sys.executable)):
        with Blender(wrong) as blender, pytest.raises(InputError, match="could not be started") as caught:
            blender.probe()
        assert os.fspath(wrong) in str(caught.value)


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is a shell script")
def test_a_blender_that_lacks_a_library_says_what_to_install(tmp_path):
    stand_in = tmp_path / "blender"
    stand_in.write_text("#!/bin/sh\necho 'libXi.so.6: cannot open shared object file' >&2\nexit 127", encoding="utf-8")
    stand_in.chmod(0o755)
    with Blender(stand_in) as blender, pytest.raises(InputError, match=r"libXi.so.6.*\n.*apt install"):
        blender.probe()


@pytest.mark.parametrize(
    ("python", "advice"),
    [
        ("3.12", r"^There is no Blender for Python 3.12\. Install OpenTopos with Python 3.11 or 3.13, .* dev.py run`"),
        ("3.14", r"^There is no Blender for Python 3.14\. Install OpenTopos with Python 3.11 or 3.13, .* dev.py run`"),
        ("3.13", r"--blender PATH to a Blender that has Python 3.13 too \(5.1 or newer\)"),
    ],
)
def test_a_python_without_bpy_is_advised_to_pass_a_blender_only_if_one_would_work(monkeypatch, python, advice):
    monkeypatch.setattr(blender_child, "module_folder", lambda name: None)
    monkeypatch.setattr(blender_child, "python_version", lambda: python)
    with Blender() as blender, pytest.raises(InputError, match=advice):
        blender.probe()


def test_kit_scripts_build_with_an_executable_that_cannot_load_manifold3d(workspace, monkeypatch):
    executable, command = blender_executable(), blender_child._command

    def command_without_manifold(program, role):  # as when its Python isn't ours, which it may happen to be
        words = command(program, role)
        return [*words[:-1], json.dumps(json.loads(words[-1]) | {"manifold": None})] if program else words

    monkeypatch.setattr(blender_child, "_command", command_without_manifold)
    with Blender(executable) as real:
        info = real.probe()
        assert "run in the bpy module" in info.warnings[-1]
        build(real, workspace, CUBE + f"assert bpy.app.binary_path and bpy.app.version_string == {info.version!r}")
        build(real, workspace, CUBE + "import kit, manifold3d\nassert not bpy.app.binary_path")
        monkeypatch.setattr("opentopos.engine.substrate.blender.module_folder", lambda name: None)
        monkeypatch.setattr("opentopos.engine.substrate.blender.python_version", lambda: "3.12")
        with pytest.raises(InputError, match=r"can't load manifold3d.*Python is (3.1\d), not 3.12.* with Python \1"):
            real.probe()
