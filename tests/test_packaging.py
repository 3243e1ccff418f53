import email
import itertools
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path
from types import SimpleNamespace

import opentopos
import pytest
from opentopos import build_addon
from opentopos.engine.substrate.processes import clean_environment
from opentopos.tests.support.part_scripts import blender_executable
from opentopos.tests.support.real_blender import build_zip
from packaging.requirements import Requirement
from packaging.tags import compatible_tags, cpython_tags, mac_platforms
from packaging.utils import canonicalize_name, parse_wheel_filename

ROOT = Path(__file__).resolve().parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
NOT_SHIPPED = {"benchmarks", "build", "dist", "docs", "outputs", "pins", "tests", "__pycache__"}
SYSTEMS = {
    "linux-x64": {"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix"},
    "macos-arm64": {"sys_platform": "darwin", "platform_system": "Darwin", "os_name": "posix"},
    "macos-x64": {"sys_platform": "darwin", "platform_system": "Darwin", "os_name": "posix"},
    "windows-x64": {"sys_platform": "win32", "platform_system": "Windows", "os_name": "nt"},
}


def product_files():
    """Every file in every source folder, whether or not pyproject.toml knows the folder."""
    folders = [path for path in ROOT.iterdir() if path.is_dir() and "." not in path.name]
    files = (file for folder in folders if folder.name not in NOT_SHIPPED for file in folder.rglob("*"))
    kept = (file for file in files if file.is_file() and file.suffix != ".pyc" and not file.name.startswith("."))
    return {file.relative_to(ROOT).as_posix() for file in kept} | {"__init__.py", "__main__.py", "launch.py"}


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_wheel_holds_every_source_and_data_file_and_runs_outside_the_checkout(tmp_path):
    source, site = tmp_path / "my-clone", tmp_path / "site"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "*.egg-info", "build", "dist", "outputs"))
    run(sys.executable, "-c", "from setuptools.build_meta import build_wheel; build_wheel('dist')", cwd=source)
    with zipfile.ZipFile(next((source / "dist").glob("*.whl"))) as wheel:
        wheel.extractall(site)
        names = {name.removeprefix("opentopos/") for name in wheel.namelist()}
    assert product_files() <= names
    assert not [name for name in names if name.startswith("tests/") or name.endswith(".pyc")]
    launch = (sys.executable, "-I", site / "opentopos" / "launch.py", "--")
    listed = run(*launch, "demo", "--list", cwd=tmp_path, env=clean_environment())
    examples = {path.parent.name for path in ROOT.glob("examples/*/example.json")}
    assert {line.split()[0] for line in listed.splitlines() if line} == examples


def test_launch_runs_a_folder_of_any_name_with_the_given_sites_first(tmp_path):
    shutil.copy(ROOT / "launch.py", tmp_path)
    shutil.copytree(ROOT / "engine" / "substrate", tmp_path / "engine" / "substrate")
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "yaml.py").write_text("origin = 'site'", encoding="utf-8")
    (tmp_path / "__init__.py").write_text("name = 'copy'", encoding="utf-8")
    main = "import sys, yaml\nfrom . import name\nprint(name, yaml.origin, sys.argv[1:])"
    (tmp_path / "__main__.py").write_text(main, encoding="utf-8")
    printed = run(
        sys.executable, "-I", tmp_path / "launch.py", "--site", tmp_path / "site", "--", "--site", "--", "a b"
    )
    assert printed.strip() == "copy site ['--site', '--', 'a b']"


def test_the_manifest_has_the_packages_version():
    manifest = tomllib.loads((ROOT / "blender_manifest.toml").read_text(encoding="utf-8"))
    assert manifest["version"] == opentopos.__version__


def test_pins_are_bare_versions_and_cover_every_dependency():
    lines = [line for file in (ROOT / "pins").iterdir() for line in file.read_text(encoding="utf-8").splitlines()]
    assert all(re.fullmatch(r"[\w.-]+==[\w.]+( ; [^/]+)?", line) for line in lines)
    groups = {**PROJECT["project"]["optional-dependencies"], **PROJECT["dependency-groups"]}.values()
    pins = [line.split(" ")[0].split("==") for line in lines]
    for wanted in map(Requirement, itertools.chain(PROJECT["project"]["dependencies"], *groups)):
        versions = [version for name, version in pins if name == canonicalize_name(wanted.name)]
        assert any(version in wanted.specifier for version in versions), f"run `python dev.py pin` for {wanted}"


@pytest.fixture(scope="module", params=SYSTEMS)
def addon(request, tmp_path_factory):
    out = tmp_path_factory.mktemp("dist")
    with zipfile.ZipFile(build_zip(out, "--platform", request.param)) as archive:
        yield request.param, archive


@pytest.mark.parametrize(
    ("system", "machine", "kernel", "expected"),
    [
        ("darwin", "x86_64", "root:xnu-10002/RELEASE_X86_64", "macos-x64"),
        ("darwin", "x86_64", "root:xnu-10002/RELEASE_ARM64_T6000", "macos-arm64"),
        ("darwin", "arm64", "root:xnu-10002/RELEASE_ARM64_T6000", "macos-arm64"),
        ("win32", "AMD64", "10.0.19043", "windows-x64"),
        ("linux", "aarch64", "#1 SMP", "linux-arm64"),
    ],
)
def test_a_computer_gets_its_own_zip_or_is_told_that_it_has_none(
    monkeypatch, capsys, system, machine, kernel, expected
):
    monkeypatch.setattr(build_addon, "sys", SimpleNamespace(platform=system))
    monkeypatch.setattr(build_addon, "system", SimpleNamespace(machine=lambda: machine, version=lambda: kernel))
    assert build_addon.this_platform() == expected
    if expected not in SYSTEMS:
        monkeypatch.setattr(sys, "argv", ["build_addon.py"])
        with pytest.raises(SystemExit):
            build_addon.main()
        assert f"no zip for this computer ({expected})" in capsys.readouterr().err


@pytest.mark.slow  # the first run downloads every system's wheels
@pytest.mark.parametrize("python", [(3, 11), (3, 13)])
def test_the_zip_has_every_file_and_a_closed_set_of_wheels(addon, python):
    platform, archive = addon
    assert product_files() <= set(archive.namelist())
    manifest = tomllib.loads(archive.read("blender_manifest.toml").decode())
    assert manifest["platforms"] == [platform]

    platforms = list(mac_platforms((13, 0), "x86_64")) if platform == "macos-x64" else build_addon.WHEEL_TAGS[platform]
    usable = {*cpython_tags(python, platforms=platforms), *compatible_tags(python, platforms=platforms)}
    versions, needs = {}, list(PROJECT["project"]["dependencies"])
    for wheel in manifest["wheels"]:
        name, version, _, tags = parse_wheel_filename(Path(wheel).name)
        if tags & usable:
            versions[name] = version
            with zipfile.ZipFile(archive.open(wheel.removeprefix("./"))) as content:
                # Windows allows 259 characters. Blender's folder of wheels takes 104, and a user's name up to 20.
                assert max(map(len, content.namelist())) <= 135
                metadata = next(name for name in content.namelist() if name.endswith(".dist-info/METADATA"))
                needs += email.message_from_bytes(content.read(metadata)).get_all("Requires-Dist", [])

    number = ".".join(map(str, python))
    system = SYSTEMS[platform] | {"python_version": number, "python_full_version": f"{number}.7", "extra": ""}
    assert not {"bpy", "numpy", "requests"} & set(versions)
    for need in map(Requirement, needs):
        if need.name not in ("bpy", "numpy") and (need.marker is None or need.marker.evaluate(system)):
            assert versions[canonicalize_name(need.name)] in need.specifier


@pytest.mark.slow
def test_blender_accepts_the_zip(addon):
    command = (blender_executable(), "--factory-startup", "--command", "extension", "validate")
    assert "Success" in run(*command, addon[1].filename)


def test_ci_turns_a_skip_into_a_failure(tmp_path):
    tests = "import pytest\ndef test_tool(): pytest.skip('no tool')\ndef test_system(): pytest.skip('Windows only')\n"
    (tmp_path / "test_sample.py").write_text(tests, encoding="utf-8")
    command = [sys.executable, "-m", "pytest", "-p", "opentopos.tests.support.no_skips", "test_sample.py"]
    environment = clean_environment({"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8", check=False)
    assert "1 failed, 1 skipped" in done.stdout
