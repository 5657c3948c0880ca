import os
import tempfile

import pytest

import tensorglass as tf

# Tests share one kernel cache, which is not the user's.
os.environ["XDG_CACHE_HOME"] = os.path.join(tempfile.gettempdir(), f"tensorglass-tests-{os.getuid()}")
# They see no GPU unless they are given one, as `make gpu` does.
os.environ.setdefault("CUDA_VISIBLE_DEVICES", "")


@pytest.fixture(autouse=True)
def new_default_graph():
    yield
    tf.disable_eager_execution()
    tf.reset_default_graph()
