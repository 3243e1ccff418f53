import pytest
from opentopos.opentopos_addon.kit.segments import set_asset_size


@pytest.fixture
def asset_size():
    yield set_asset_size
    set_asset_size(1.0)
