"""Records TensorFlow 1.15's answers to the cases. Run it with a Python that has TensorFlow 1.15.

    record.py [AREA...]     rewrite recorded/AREA.json (all areas by default)

Each case's nodes are also left in the temporary folder, from which a failing test prints a diff.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parent.parent)

from oracle import observe  # noqa: E402

NODES = Path(tempfile.gettempdir()) / "tensorglass-oracle"


def record(area):
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    import tensorflow as tf

    assert tf.__version__.startswith("1.15"), "the oracle is TensorFlow 1.15"
    tf.logging.set_verbosity(tf.logging.ERROR)
    module, cases = observe.load(area)
    if getattr(module, "EAGER", False):
        tf.enable_eager_execution()
    rows, nodes = [], {}
    for name, case in cases.items():
        seen, nodes[name] = observe.observe(tf, case)
        rows.append("{}:{}".format(json.dumps(name), json.dumps(seen, separators=(",", ":"))))
    (observe.HERE / "recorded" / (area + ".json")).write_text("{\n" + ",\n".join(rows) + "\n}\n")
    NODES.mkdir(exist_ok=True)
    (NODES / (area + ".json")).write_text(json.dumps(nodes))


if __name__ == "__main__":
    if len(sys.argv) == 2:
        record(sys.argv[1])
    else:  # a process for each, since eager execution cannot be turned off again
        for area in sys.argv[1:] or observe.areas():
            subprocess.run([sys.executable, __file__, area], check=True)
