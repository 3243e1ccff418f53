"""Set up OpenTopos in this folder and run it. Needs Python 3.9 or newer, and nothing else.

python dev.py demo [ARGUMENTS]           replay an example: no key, no Blender install
python dev.py run ARGUMENTS              any other opentopos command
python dev.py addon [ARGUMENTS]          build_addon.py, on a Python that is new enough
python dev.py test [--slow] [ARGUMENTS]  the quick tests, or with --slow all; arguments go to pytest
python dev.py test-versions [ARGUMENTS]  the tests that use Blender, on the oldest and the newest
python dev.py wine [--demos N] [--no-tests] [ARGUMENTS]
                                         on Debian: the demo N times, then the quick tests, under Wine
python dev.py lint                       ruff, mypy and the layer rules
python dev.py pin [--upgrade]            write pins/ again from pyproject.toml
"""

from __future__ import annotations

import argparse
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent
TOOLS = ROOT / ".tools"
PINS = ROOT / "pins" / "python.txt"
UV = "uv==0.14.0"
TYPED_NUMPY = "numpy==2.4.6"  # Blender 4.5's own numpy has few annotations
EXTRAS = ("--extra", "simulate", "--extra", "cluster", "--extra", "view")
FOR_TESTS = ("--editable", ".[simulate,cluster,view]", "--group", "test")
OTHER_BLENDERS = {"oldest": ("3.11", "bpy==4.2.*"), "newest": ("3.13", "bpy>=5.1,<6")}
ADDON_PLATFORMS = {
    "linux-x64": "x86_64-manylinux_2_28",
    "macos-arm64": "aarch64-apple-darwin",
    "macos-x64": "x86_64-apple-darwin",
    "windows-x64": "x86_64-pc-windows-msvc",
}


def run(*command: str | Path, cwd: Path | None = ROOT, **variables: str) -> int:
    process = subprocess.Popen([str(word) for word in command], cwd=cwd, env={**os.environ, **variables})
    while True:
        try:
            return process.wait()
        except KeyboardInterrupt:  # it got the Ctrl-C too, and is left to stop in good order
            continue


def program(environment: Path, name: str) -> Path:
    return environment / "Scripts" / f"{name}.exe" if os.name == "nt" else environment / "bin" / name


@cache
def uv_program() -> Path:
    """uv makes the environments, and fetches the Python that Blender needs where it is missing."""
    home = TOOLS / "uv"
    if not program(home, "uv").is_file():
        quiet = ("-m", "pip", "install", "--quiet", "--disable-pip-version-check")
        if subprocess.run([sys.executable, "-m", "venv", home], capture_output=True, check=False).returncode == 0:
            run(program(home, "python"), *quiet, UV)
        else:  # Debian and Ubuntu leave venv out
            run(sys.executable, *quiet, "--upgrade", "--target", home, UV)
    found = program(home, "uv") if program(home, "uv").is_file() else shutil.which("uv")
    if not found:
        sys.exit("Could not install uv. This Python needs venv or pip (on Debian: apt install python3-venv).")
    return Path(found)


def uv(*arguments: str | Path) -> None:
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))  # its shims hide all versions but one
    path = os.pathsep.join([os.environ.get("PATH", ""), *map(str, sorted(pyenv.glob("versions/*/bin")))])
    if run(uv_program(), *arguments, PATH=path, UV_NATIVE_TLS="1"):
        sys.exit("Set-up failed: see the message above.")


def set_up(name: str, python: str, purpose: str, *requirements: str | Path) -> Path:
    """An environment that has the requirements. Nothing is done when they are as they were last time."""
    environment = ROOT / name
    inputs = repr((ROOT, requirements)).encode() + (ROOT / "pyproject.toml").read_bytes() + PINS.read_bytes()
    stamp = environment / f"{purpose}-{hashlib.sha256(inputs).hexdigest()[:16]}.done"
    if not (stamp.is_file() and program(environment, "python").is_file()):
        print(f"Setting up {name}. The first time, the downloads can take a few minutes.", file=sys.stderr)
        if not program(environment, "python").is_file():
            uv("venv", "--quiet", "--clear", "--no-project", "--python", python, environment)
        uv("pip", "install", "--python", environment, *requirements)
        stamp.touch()
    return environment


def write_lines(name: str, lines: list[str]) -> str:
    TOOLS.mkdir(exist_ok=True)
    (TOOLS / name).write_text("\n".join(lines), encoding="utf-8")
    return f".tools/{name}"  # relative, since uv splits these options at spaces


def pins_for_any_blender() -> str:
    pins = PINS.read_text(encoding="utf-8").splitlines()
    return write_lines("any-blender.txt", [pin for pin in pins if not pin.startswith(("bpy==", "numpy=="))])


def opentopos(arguments: list[str]) -> int:
    environment = set_up(".venv", "3.11", "run", "--editable", ".", "--constraints", "pins/python.txt")
    return run(program(environment, "opentopos"), *arguments, cwd=None)


def addon(arguments: list[str]) -> int:
    environment = set_up(".venv-addon", "3.11", "addon", "pip")
    return run(program(environment, "python"), ROOT / "build_addon.py", *arguments, cwd=None)


def pytest(environment: Path, arguments: list[str]) -> int:
    return run(program(environment, "pytest"), "--numprocesses", "auto", "--maxprocesses", "4", *arguments)


def test(arguments: list[str]) -> int:
    environment = set_up(".venv", "3.11", "test", *FOR_TESTS, "--constraints", "pins/python.txt")
    tier = [] if "--slow" in arguments else ["-m", "not slow"]
    return pytest(environment, tier + [word for word in arguments if word != "--slow"])


def test_versions(arguments: list[str]) -> int:
    statuses = []
    for name, (python, bpy) in OTHER_BLENDERS.items():
        wanted = (*FOR_TESTS, bpy, "--constraints", pins_for_any_blender())
        statuses.append(pytest(set_up(f".venv-{name}", python, "test", *wanted), ["-m", "blender", *arguments]))
    return int(any(statuses))


def set_up_wine() -> list[str | Path]:
    """The command that starts Windows' Python, with Windows' wheels, under Debian 13's Wine."""
    if missing := [name for name in ("bwrap", "micromamba", "mmdebstrap") if not shutil.which(name)]:
        sys.exit(f"Wine's set-up needs {' and '.join(missing)} on the PATH.")
    system = Path(os.environ.get("OPENTOPOS_CI_CACHE", "/var/cache/opentopos-ci"), "wine")
    environment = ROOT / ".venv-wine"
    if not system.with_suffix(".done").exists():  # Debian 12's Wine can't load pydantic-core
        system.parent.mkdir(parents=True, exist_ok=True)
        shutil.rmtree(system, ignore_errors=True)
        if run("mmdebstrap", "--variant=apt", "--include=wine,wine64,libgl1", "trixie", system):
            sys.exit("Set-up failed: see the message above.")
        system.with_suffix(".done").touch()
    python = ("--platform", "win-64", "--channel", "conda-forge", "python=3.11")
    if not (environment / "python.exe").exists() and run("micromamba", "create", "-qyp", environment, *python):
        sys.exit("Set-up failed: see the message above.")
    target = ("--python-platform", ADDON_PLATFORMS["windows-x64"], "--target", environment / "Lib" / "site-packages")
    uv("pip", "install", "--quiet", "--python", "3.11", *target, *FOR_TESTS, "--constraints", "pins/python.txt")
    # Without /sys, Wine finds no cores, and Blender doesn't start.
    return [
        *("bwrap", "--bind", system, "/", "--dev", "/dev", "--proc", "/proc", "--ro-bind", "/sys", "/sys"),
        *("--bind", "/tmp", "/tmp", "--bind", ROOT, ROOT, "--die-with-parent", "env", "-i", "PATH=/usr/bin"),
        *("LANG=C.UTF-8", "WINEDEBUG=-all", f"HOME={environment}", f"XDG_RUNTIME_DIR={environment}"),
        *("wine", environment / "python.exe"),
    ]


def wine(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser("dev.py wine", epilog="Other arguments go to pytest.", allow_abbrev=False)
    parser.add_argument("--demos", type=int, default=1, metavar="N")
    parser.add_argument("--no-tests", action="store_true")
    options, for_pytest = parser.parse_known_args(arguments)
    python = set_up_wine()
    for number in range(1, options.demos + 1):
        with tempfile.TemporaryDirectory(dir="/tmp") as folder:
            if status := run(*python, "-m", "opentopos", "demo", "--out", f"Z:{folder}/démo 试"):
                return status
        print(f"Demo {number} of {options.demos} passed under Wine.", flush=True)
    if options.no_tests:
        return 0
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # the install names this folder without its drive, Z:
        return run(*python, "-m", "pytest", "-m", "not slow", f"--basetemp=Z:{folder}", *for_pytest)


def lint(arguments: list[str]) -> int:
    """In an environment where Blender's stubs stand in for it."""
    without_bpy = write_lines("no-blender.txt", ["bpy; sys_platform == 'never'", TYPED_NUMPY])
    wanted = ("-r", "pyproject.toml", *EXTRAS, "--group", "lint", "--overrides", without_bpy)
    environment = set_up(".venv-lint", "3.11", "lint", *wanted, "--constraints", pins_for_any_blender())
    statuses = [run(program(environment, "ruff"), *words) for words in (["check"], ["format", "--check"])]
    with tempfile.TemporaryDirectory() as folder:
        # These tools need the package in a folder of its own name.
        hidden = shutil.ignore_patterns(".*", "__pycache__", "build", "dist", "outputs", "tests", "*.egg-info")
        shutil.copytree(ROOT, Path(folder, "opentopos"), ignore=hidden)
        settings = ROOT / "pyproject.toml"
        mypy = (f"--config-file={settings}", f"--cache-dir={ROOT / '.mypy_cache'}", "--package=opentopos", *arguments)
        statuses.append(run(program(environment, "mypy"), *mypy, cwd=Path(folder)))
        statuses.append(run(program(environment, "lint-imports"), settings, cwd=Path(folder)))
    return int(any(statuses))


def pin(arguments: list[str]) -> int:
    plain = ("pip", "compile", "pyproject.toml", "--quiet", "--no-header", "--no-annotate", "--python-version", "3.11")
    uv(*plain, "--universal", *EXTRAS, "--group", "test", "--group", "lint", "-o", PINS, *arguments)
    # Blender brings its own numpy.
    left_out = write_lines("in-blender.txt", [f"{name}; sys_platform == 'never'" for name in ("bpy", "numpy")])
    for platform, target in ADDON_PLATFORMS.items():
        wanted = ("--python-platform", target, "--overrides", left_out, "--constraints", "pins/python.txt")
        uv(*plain, *wanted, "-o", PINS.with_name(f"addon-{platform}.txt"))
    return 0


COMMANDS: dict[str, Callable[[list[str]], int]] = {
    "demo": lambda arguments: opentopos(["demo", *arguments]),
    "run": opentopos,
    "addon": addon,
    "test": test,
    "test-versions": test_versions,
    "wine": wine,
    "lint": lint,
    "pin": pin,
}

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in COMMANDS:
        print(__doc__)
        sys.exit(0 if sys.argv[1:] in (["-h"], ["--help"]) else 2)
    sys.exit(COMMANDS[sys.argv[1]](sys.argv[2:]))
