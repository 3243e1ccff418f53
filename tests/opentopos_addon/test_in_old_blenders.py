"""The zip, installed by the wheel managers of the first releases that the manifest admits."""

import os
import shutil
import subprocess
import sys
from importlib.metadata import files
from pathlib import Path

import pytest
from opentopos.engine.substrate.processes import clean_environment
from opentopos.tests.support.real_blender import MODULE, ROOT, build_zip
from opentopos.tests.support.systems import windows_only

OLD_BLENDERS = os.environ.get("OPENTOPOS_TEST_OLD_BLENDERS")

# The other extension has done as many do: put a folder of its own first, with an old library in it.
INSTALL_AND_RUN_DOCTOR = f"""
import bpy, pathlib, subprocess, sys
bpy.ops.extensions.package_install_files(filepath=sys.argv[1], repo='user_default', enable_on_install=True)
libraries = pathlib.Path(bpy.utils.user_resource('EXTENSIONS'), 'user_default', 'other', 'libs')
libraries.mkdir(parents=True)
(libraries / 'typing_extensions.py').touch()
sys.path.insert(0, str(libraries))
command = sys.modules['{MODULE}.opentopos_addon.client.connection'].runner_command(['doctor'])
subprocess.run([word for word in command if word != '--attached'], check=True)
"""


def run(*command, **variables):
    done = subprocess.run(command, env=clean_environment(variables), capture_output=True, encoding="utf-8", check=False)
    return done.stdout + done.stderr


@pytest.mark.slow
@pytest.mark.skipif(not OLD_BLENDERS, reason="OPENTOPOS_TEST_OLD_BLENDERS is not set")
@pytest.mark.parametrize("version", ["4.2.0", "4.3.0"])
def test_the_zip_builds_a_part_beside_another_extensions_old_library(tmp_path, version):
    python, profile = Path(OLD_BLENDERS, version, "bin", "python"), tmp_path / "profile"
    profile.mkdir()
    printed = run(python, "-c", INSTALL_AND_RUN_DOCTOR, build_zip(tmp_path), BLENDER_USER_RESOURCES=str(profile))
    assert f"{version} (bpy module) built a trial part" in printed, printed


@windows_only
def test_runner_and_child_find_the_dlls_that_blender_before_4_4_leaves_in_platlib(tmp_path):
    stranded = tmp_path / "manifold3d-0.data" / "platlib"
    stranded.mkdir(parents=True)
    for file in files("manifold3d"):
        if file.suffix in (".pyd", ".dll"):
            shutil.copy(file.locate(), tmp_path if file.suffix == ".pyd" else stranded)
    assert "DLL load failed" in run(sys.executable, "-c", "import manifold3d", PYTHONPATH=str(tmp_path))
    assert "built a trial part" in run(sys.executable, "-P", ROOT / "launch.py", "--site", tmp_path, "--", "doctor")
