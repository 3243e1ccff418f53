import functools
import shutil

import pytest
from opentopos.engine.substrate.workspace import Workspace
from opentopos.engine.tools.exports import export_glb, export_mjcf, export_urdf
from opentopos.engine.tools.exports.model import model_of
from opentopos.engine.tools.exports.pybullet_urdf import export_for_pybullet
from opentopos.tests.support.simulators import moved_copy


@pytest.fixture(scope="session")
def exported(tmp_path_factory):
    """The artifacts of what a function builds, moved to another folder and with their workspace gone."""

    @functools.cache
    def export(build):
        workspace, assembly = Workspace(tmp_path_factory.mktemp("workspace")), build()
        for write in (export_glb, export_urdf, export_mjcf):
            write(workspace, assembly)
        export_for_pybullet(workspace, model_of(workspace, assembly), workspace.artifact("pybullet"))
        folder = moved_copy(workspace.artifact(), tmp_path_factory.mktemp("elsewhere") / "moved here")
        shutil.rmtree(workspace.root)
        return folder

    return export
