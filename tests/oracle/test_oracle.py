"""Every case in `cases/` must give what TensorFlow 1.15 gave. `make oracle` records those answers."""

import difflib
import itertools
import json
import tempfile
from pathlib import Path

import pytest

import tensorglass as tf
from oracle import observe

CASES = [(area, name) for area in observe.areas() for name in observe.load(area)[1]]


def node_diff(area, name, nodes):
    path = Path(tempfile.gettempdir(), "tensorglass-oracle", f"{area}.json")
    if not path.exists():
        return ["(`make oracle` leaves TensorFlow's nodes for a diff here)"]
    theirs = json.loads(path.read_text()).get(name, [])
    return itertools.islice(difflib.unified_diff(theirs, nodes, "1.15", "ours", lineterm="", n=1), 40)


@pytest.mark.parametrize(("area", "name"), CASES, ids=[f"{area}.{name}" for area, name in CASES])
def test_matches_tensorflow(area, name):
    module, cases = observe.load(area)
    want = observe.recorded(area)[name]
    if getattr(module, "EAGER", False):
        tf.enable_eager_execution()
    got, nodes = observe.observe(tf, cases[name])
    problems = list(itertools.islice(observe.differences(got, want), 8))
    if got.get("graph") != want.get("graph"):
        problems += node_diff(area, name, nodes)
    if problems:
        pytest.fail("\n".join(problems), pytrace=False)
