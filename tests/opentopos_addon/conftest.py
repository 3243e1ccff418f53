import pytest
from opentopos.tests.support.real_blender import Installation


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    return Installation.build(tmp_path_factory.mktemp("blender"))
