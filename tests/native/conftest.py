import numpy as np
import pytest

from anyarray.native._memory.space import Space


@pytest.fixture(scope="module", params=[5, Space.tile_size], ids=["tiny tiles", "real tiles"])
def _tiles(request):
    """Small arrays take the paths of huge ones too."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Space, "tile_size", request.param)
        yield


@pytest.fixture(scope="module")
def _quiet_floats():
    """Random bits make NaNs and overflows, of which NumPy warns."""
    with np.errstate(all="ignore"):
        yield
