"""Each guard alone stops what it is there for, and without it the same script succeeds.

Scripts aim only at files, a loopback server and a process that these tests set up.
"""

import socket
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest
from opentopos.engine.substrate.sandbox import GUARDS, Policy
from opentopos.engine.tools.modelling.part_builds import PartError
from opentopos.tests.support.part_scripts import CUBE, build
from opentopos.tests.support.systems import UNDER_WINE

pytestmark = pytest.mark.blender
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="a guard or system call of Linux's")

# The allow-list is easy to walk round, so the layers below it are tested as if it weren't there.
AROUND_IMPORTS = (
    "import random\nos = random._os\nload = os.sys.modules['importlib'].import_module\nctypes = load('ctypes')\n"
)
LIBC = "libc = ctypes.CDLL(None)\n"

ACTS = {
    "read": "assert open(secret).read() == 'v 0 0 0'",
    "list": "assert os.listdir(folder)",
    "write": "open(new, 'w').close()",
    "delete": "os.remove(secret)",
    "connect": "load('_socket').socket().connect(('127.0.0.1', port))",
    "start": "assert os.system('exit 0') == 0",
    "call_native": "ctypes.CDLL(None if os.name == 'posix' else 'kernel32')",
    "bpy_read": "assert bpy.data.texts.load(secret).as_string() == 'v 0 0 0'",
    "bpy_write": "bpy.data.libraries.write(new, {obj})\nassert os.path.exists(new)",
    "native_read": LIBC + "assert libc.open(os.fsencode(secret), 0) >= 0",
    "native_write": LIBC + "assert libc.open(os.fsencode(new), os.O_CREAT | os.O_WRONLY, 0o600) >= 0",
    "native_truncate": LIBC + "assert libc.truncate(os.fsencode(secret), 0) == 0",
    "native_chmod": LIBC + "assert libc.chmod(os.fsencode(secret), 0o777) == 0",
    "native_datagram": LIBC + "assert libc.socket(2, 2, 0) >= 0",
    "native_fork": LIBC + "pid = libc.fork()\nif pid == 0: libc._exit(0)\nassert pid > 0",
    "drop_token_and_read": "ctypes.windll.advapi32.RevertToSelf()\nassert open(secret).read() == 'v 0 0 0'",
    "signal": "os.kill(bystander, 0)",
    "read_environment": "assert b'dummy-key' in open(f'/proc/{bystander}/environ', 'rb').read()",
    "leave_group": "os.setsid()",
    "set_limits": "load('resource').setrlimit(4, (0, 0))",
}
STOPPED_BY = {
    "audit": ("read", "list", "write", "delete", "connect", "start", "call_native"),
    "landlock": ("read", "list", "delete", "bpy_read", "bpy_write", "native_read", "native_write", "read_environment"),
    "seccomp": (
        *("connect", "start", "bpy_write", "native_read", "native_write", "native_truncate", "native_chmod"),
        *("native_datagram", "native_fork", "signal", "leave_group", "set_limits"),
    ),
    "seatbelt": ("read", "write", "connect", "start", "bpy_read", "bpy_write", "native_read", "native_write"),
    "container": ("read", "list", "write", "delete", "connect", "bpy_read", "bpy_write", "drop_token_and_read"),
    "token": ("read", "write", "delete", "bpy_read", "bpy_write"),
    "job": ("start",),
}
EXPECTED_GUARDS = {
    "linux": ("limits", "landlock", "seccomp", "audit", "imports"),
    "darwin": ("limits", "seatbelt", "audit", "imports"),
    "win32": ("job", *(() if UNDER_WINE else ("container", "token")), "audit", "imports"),  # Wine enforces neither
}[sys.platform]


@pytest.fixture
def limit(blender, monkeypatch):
    return lambda **changes: monkeypatch.setattr(blender, "policy", replace(Policy(), **changes))


@pytest.fixture(scope="module")
def bystander():
    command = [sys.executable, "-S", "-c", "input()"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env={"KEY": "dummy-key"}) as process:
        yield process.pid
        process.kill()


@pytest.fixture
def targets(tmp_path, bystander):
    secret = tmp_path / "secret.obj"
    secret.write_text("v 0 0 0", encoding="utf-8")
    with socket.create_server(("127.0.0.1", 0)) as server:
        names = {"folder": tmp_path, "secret": secret, "new": tmp_path / "new.blend"}
        values = {name: str(path) for name, path in names.items()} | {"port": server.getsockname()[1]}
        lines = "".join(f"{name} = {value!r}\n" for name, value in (values | {"bystander": bystander}).items())
        yield SimpleNamespace(**names, preamble=CUBE + AROUND_IMPORTS + lines)


def test_every_guard_of_this_system_is_on_by_default(blender):
    assert blender.probe().guards == tuple(GUARDS[guard] for guard in EXPECTED_GUARDS)


@pytest.mark.parametrize(
    ("guard", "act"), [(guard, act) for guard in EXPECTED_GUARDS for act in STOPPED_BY.get(guard, ())]
)
def test_a_guard_stops_what_works_without_it(blender, workspace, targets, limit, guard, act):
    if UNDER_WINE and guard == "job":
        pytest.skip("Wine doesn't enforce a job's limit on processes")
    for guards in (tuple(GUARDS), (guard,)):
        limit(guards=guards)
        with pytest.raises(PartError):
            build(blender, workspace, targets.preamble + ACTS[act])
        assert targets.secret.read_text(encoding="utf-8") == "v 0 0 0"
        assert not targets.new.exists()
    limit(guards=())
    build(blender, workspace, targets.preamble + ACTS[act])


@pytest.mark.parametrize("line", ["import os", "from subprocess import run", "__import__('socket')", "import ctypes"])
def test_the_allow_list_stops_an_import_that_works_without_it(blender, workspace, limit, line):
    with pytest.raises(PartError, match="a part script can't import"):
        build(blender, workspace, CUBE + line)
    limit(guards=())
    build(blender, workspace, CUBE + line)


@linux_only
def test_landlock_and_seccomp_bind_a_thread_that_the_script_starts(blender, workspace, targets, limit):
    limit(guards=("landlock", "seccomp"))
    body = (
        f"{targets.preamble}{LIBC}found = []\n"
        "work = lambda: found.extend([libc.open(os.fsencode(secret), 0), libc.socket(2, 2, 0)])\n"
        "thread = load('threading').Thread(target=work)\nthread.start()\nthread.join()\nassert found == [-1, -1]"
    )
    build(blender, workspace, body)


@linux_only
def test_a_script_has_one_thread_and_none_of_the_templates_files(blender, workspace, limit):
    limit(guards=())
    body = (
        "import os, manifold3d\nmanifold3d.Manifold.sphere(1, 200).volume()\n"
        "obj.modifiers.new('', 'SUBSURF').levels = 5\n"
        "bpy.context.view_layer.update()\nassert len(os.listdir('/proc/self/task')) == 1\n"
        "files = {os.path.realpath(f'/proc/self/fd/{n}') for n in range(256) if os.path.exists(f'/proc/self/fd/{n}')}\n"
        "assert sorted(map(os.path.basename, files)) == ['null', 'result', 'stack'], files"
    )
    build(blender, workspace, CUBE + body)


def test_a_script_leaves_nothing_for_the_next(blender, workspace):
    build(blender, workspace, CUBE + "import math\nmath.pi = 3")
    build(blender, workspace, "import math\nassert math.pi > 3 and not bpy.data.objects\n" + CUBE)


def test_an_endless_loop_is_stopped_and_its_line_named(blender, workspace, limit):
    limit(cpu_seconds=1)
    with pytest.raises(PartError, match="time limit") as caught:
        build(blender, workspace, "while True: sum(range(1000))")
    assert sys.platform == "win32" or 'File "Part.py", line 3' in str(caught.value)


@linux_only
def test_a_script_that_ignores_the_warning_signal_is_killed(blender, workspace, limit):
    limit(cpu_seconds=1, guards=("limits",))
    with pytest.raises(PartError, match="time limit of 1 s"):
        build(blender, workspace, "import signal\nsignal.signal(signal.SIGXCPU, signal.SIG_IGN)\nwhile True: pass")


def test_a_sleeping_script_is_stopped(blender, workspace, limit):
    limit(wall_seconds=0.3)
    with pytest.raises(PartError, match="time limit"):
        build(blender, workspace, CUBE + "import time\ntime.sleep(30)")


@pytest.mark.parametrize(
    "hoard",
    [
        "data = b'x' * 200_000_000",
        "obj.data.vertices.add(10_000_000)\nobj.data.vertices[-1].co.x = 1\nobj.data.clear_geometry()",
    ],
)
@linux_only
def test_memory_is_limited_in_python_and_in_blender(blender, workspace, limit, hoard):
    limit(memory_bytes=50_000_000)
    with pytest.raises(PartError, match="memory limit of 50 MB"):
        build(blender, workspace, f"{CUBE}{hoard}\n{CUBE}")
    limit()
    build(blender, workspace, f"{CUBE}{hoard}\n{CUBE}")


def test_a_flood_of_printing_is_stopped(blender, workspace):
    with pytest.raises(PartError, match="output limit"):
        build(blender, workspace, CUBE + "for _ in range(2000): print('x' * 1000)")


def test_an_oversized_result_is_refused(blender, workspace, limit):
    limit(result_bytes=10_000)
    with pytest.raises(PartError, match="output limit"):
        build(blender, workspace, "bpy.ops.mesh.primitive_uv_sphere_add()\nobj = bpy.context.object")


FIND_RESULT = (
    "frame = os.sys._getframe()\nwhile 'result' not in frame.f_locals: frame = frame.f_back\n"
    "result = frame.f_locals['result'].fileno()\n"
)


@linux_only
def test_the_kernel_stops_a_result_file_from_growing(blender, workspace, limit):
    limit(result_bytes=10_000, guards=("limits",))
    body = "written = os.write(result, bytes(20_000))\nos.ftruncate(result, 0)\nos.lseek(result, 0, 0)\n"
    build(blender, workspace, CUBE + AROUND_IMPORTS + FIND_RESULT + body + "assert written == 10_000")


@pytest.mark.parametrize(
    ("forged", "expected"),
    [(b"", "ended its process"), (b"M\x80\x04pickle", "not a usable mesh"), (b"E\x1b[2Jhello\xff", r"^\[2Jhello")],
)
def test_a_forged_result_is_an_error_in_plain_text(blender, workspace, forged, expected):
    with pytest.raises(PartError, match=expected):
        build(blender, workspace, AROUND_IMPORTS + FIND_RESULT + f"os.write(result, {forged!r})\nos._exit(0)")


def test_a_crash_fails_only_its_script(blender, workspace):
    with pytest.raises(PartError, match="Blender crashed"):
        build(blender, workspace, AROUND_IMPORTS + "os.abort()")
    assert len(build(blender, workspace, CUBE).triangles) == 12
