import pytest

import tensorglass as tf
from gpu import stand_in


@pytest.fixture
def cupy():
    """The stand-in, with its records of transfers and launches."""
    with stand_in.installed() as module:
        yield module


@pytest.fixture(params=["stand-in", "hardware"])
def any_gpu(request):
    if request.param == "stand-in":
        request.getfixturevalue("cupy")
    elif not tf.test.is_gpu_available():
        pytest.skip("there is no GPU")
