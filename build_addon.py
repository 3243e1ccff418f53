"""Write the add-on's zip, wheels included, into dist/. Needs Python 3.11 or newer, with pip."""

import argparse
import hashlib
import json
import os
import platform as system
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

if sys.version_info < (3, 11):  # noqa: UP036 - macOS's own Python is 3.9
    sys.exit("This needs Python 3.11 or newer. `python dev.py addon` fetches one, and takes the same options.")
import tomllib

ROOT = Path(__file__).resolve().parent
PYTHONS = ("3.11", "3.13")  # Blender 4.2 to 5.0, and 5.1 onwards
WHEEL_TAGS = {
    "linux-x64": ("manylinux_2_28_x86_64", "manylinux_2_27_x86_64", "manylinux_2_17_x86_64", "manylinux2014_x86_64"),
    "macos-arm64": ("macosx_11_0_arm64", "macosx_13_0_arm64"),  # the second for Embree alone, which is loaded late
    "macos-x64": ("macosx_11_0_x86_64", "macosx_13_0_x86_64"),
    "windows-x64": ("win_amd64",),
}
ROOT_FILES = ("__init__.py", "__main__.py", "launch.py", "LICENSE")


def this_platform() -> str:
    name = {"darwin": "macos", "win32": "windows"}.get(sys.platform, sys.platform)
    # Under Rosetta, only the kernel's version tells that the processor is Apple's.
    machine = "arm64" if "RELEASE_ARM64" in system.version() else system.machine().lower()
    return name + "-" + {"x86_64": "x64", "amd64": "x64", "aarch64": "arm64"}.get(machine, machine)


def shipped_files() -> list[Path]:
    """The same folders as in the Python package."""
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    patterns = settings["tool"]["setuptools"]["package-data"]["opentopos"]
    found = (path for pattern in patterns for path in ROOT.glob(pattern.replace("**", "**/*")))
    kept = (path for path in found if path.is_file() and path.suffix != ".pyc" and not path.name.startswith("."))
    return sorted([*kept, *(ROOT / name for name in ROOT_FILES)])


def download_wheels(platform: str, cache: Path) -> list[Path]:
    pins = ROOT / "pins" / f"addon-{platform}.txt"
    key = hashlib.sha256(pins.read_bytes() + repr((PYTHONS, WHEEL_TAGS[platform])).encode()).hexdigest()[:16]
    folder = cache / f"{platform}-{key}"
    if not folder.is_dir():
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            wheels = Path(scratch, "wheels")
            for python in PYTHONS:
                command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
                command += [f"--platform={tag}" for tag in WHEEL_TAGS[platform]]
                command += [f"--python-version={python}", f"--requirement={pins}", f"--dest={wheels}"]
                if subprocess.run(command, check=False).returncode:
                    sys.exit(f"Could not download the wheels for {platform} and Python {python}.")
            try:
                wheels.rename(folder)
            except OSError:
                if not folder.is_dir():  # otherwise another build got there first
                    raise
    return sorted(folder.glob("*.whl"))


def name_in_zip(wheel: Path) -> str:
    """A name by which every Blender takes the right wheel. What is in the wheel stays as it is."""
    name, version, *build, python, abi, platforms = wheel.stem.split("-")
    tags = [f"cp{number.replace('.', '')}" for number in PYTHONS]
    if abi == "abi3":  # 4.3.0 skips one that doesn't name its Python
        python = ".".join(tags)
    elif python in tags[1:]:  # 4.2.0 takes the last name in the alphabet, whatever its Python; a digit sorts first
        build = build or ["0"]
    return f"wheels/{'-'.join([name, version, *build, python, abi, platforms])}.whl"


def write_zip(platform: str, wheels: list[Path], out: Path) -> Path:
    """The same sources always give the same bytes."""
    manifest = (ROOT / "blender_manifest.toml").read_text(encoding="utf-8")
    listed = json.dumps([f"./{name_in_zip(wheel)}" for wheel in wheels], indent=2)
    manifest = manifest.replace("[permissions]", f'platforms = ["{platform}"]\nwheels = {listed}\n\n[permissions]')
    entries = {"blender_manifest.toml": manifest.encode()}
    entries |= {path.relative_to(ROOT).as_posix(): path.read_bytes() for path in shipped_files()}
    entries |= {name_in_zip(wheel): wheel.read_bytes() for wheel in wheels}

    out.mkdir(parents=True, exist_ok=True)
    target = out / f"opentopos-{tomllib.loads(manifest)['version']}-{platform}.zip"
    scratch = target.with_suffix(f".{os.getpid()}.partial")
    with zipfile.ZipFile(scratch, "w") as archive:
        for name, content in entries.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system, entry.external_attr = 3, 0o100644 << 16
            archive.writestr(entry, content, zipfile.ZIP_STORED if name.endswith(".whl") else zipfile.ZIP_DEFLATED)
    return scratch.replace(target)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--platform", choices=[*WHEEL_TAGS, "all"], default=this_platform())
    parser.add_argument("--out", type=Path, default=ROOT / "dist", metavar="DIR")
    parser.add_argument("--blender", metavar="PATH", help="check each zip with this Blender's `extension validate`")
    options = parser.parse_args()
    if options.platform not in (*WHEEL_TAGS, "all"):
        parser.error(f"there is no zip for this computer ({options.platform}); choose another's with --platform")
    if options.blender and not shutil.which(options.blender):
        parser.error(f"{options.blender}: no such program")
    cache = Path(os.environ.get("OPENTOPOS_WHEEL_CACHE", ROOT / ".tools" / "wheels"))
    for platform in WHEEL_TAGS if options.platform == "all" else [options.platform]:
        archive = write_zip(platform, download_wheels(platform, cache), options.out.resolve())
        validate = [options.blender, "--factory-startup", "--command", "extension", "validate", str(archive)]
        if options.blender and subprocess.run(validate, stdout=sys.stderr, check=False).returncode:
            sys.exit(f"Blender refuses {archive}.")
        print(archive)


if __name__ == "__main__":
    main()
