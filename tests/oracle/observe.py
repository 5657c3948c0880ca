"""Runs a case against TensorFlow 1.15 or tensorglass, and describes what it saw. Python 3.7 runs this too.

A case is a public function of `tf` in `cases/`. It starts in a new default graph, and returns any nesting of:

- tensors, variables and sparse tensors, observed as static shape and value, once state is initialised;
- lambdas, observed as their result or the class of their error;
- plain values and arrays.

The graph that it built is observed too, node for node: names, types and inputs, in order. A case whose
nodes may differ is marked `@values_only`. A file that sets `EAGER = True` runs in eager execution.
"""

import importlib
import inspect
import json
import zlib
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
TOLERANCE = {"float16": 1e-2, "float32": 1e-4, "complex64": 1e-4}


def ramp(*shape, dtype="float32"):
    """Small, uneven numbers on both sides of zero, none of them zero."""
    return ((np.arange(np.prod(shape, dtype=int)) * 5 % 13 - 5.5) / 4).reshape(shape).astype(dtype)


def values_only(case):
    case.values_only = True
    return case


def areas():
    return sorted(path.stem for path in (HERE / "cases").glob("*.py"))


def load(area):
    module = importlib.import_module("oracle.cases." + area)
    functions = inspect.getmembers(
        module, lambda f: inspect.isfunction(f) and f.__module__ == module.__name__
    )
    return module, {name: f for name, f in functions if not name.startswith("_")}


def recorded(area):
    path = HERE / "recorded" / (area + ".json")
    return json.loads(path.read_text()) if path.exists() else {}


def node_lines(graph):
    def inputs(op):
        return [t.name for t in op.inputs] + sorted("^" + c.name for c in op.control_inputs)

    return ["{} = {}({})".format(op.name, op.type, ", ".join(inputs(op))) for op in graph.get_operations()]


def observe(tf, case):
    """What the case returned, as JSON, and its graph's nodes."""
    if tf.executing_eagerly():
        return {"result": _encode(tf, case(tf), lambda tensor: tensor.numpy())}, []
    with tf.Graph().as_default() as graph:
        result = case(tf)
        nodes = node_lines(graph)
        tf.no_op()  # a session refuses an empty graph
        with tf.Session() as session:
            for variable in graph.get_collection("variables") + graph.get_collection("local_variables"):
                session.run(variable.initializer)
            session.run(graph.get_collection("table_initializer"))
            seen = {"result": _encode(tf, result, session.run)}
    if not hasattr(case, "values_only"):
        seen["graph"] = "{} nodes, crc {:08x}".format(len(nodes), zlib.crc32("\n".join(nodes).encode()))
    return seen, nodes


def _encode(tf, value, run):
    if inspect.isfunction(value):
        try:
            return _encode(tf, value(), run)
        except Exception as error:
            return {"raises": [kind.__name__ for kind in type(error).__mro__[:-3]]}
    if isinstance(value, (tf.SparseTensor, tf.IndexedSlices)):
        return _encode(tf, [value.indices, value.values, value.dense_shape], run)
    if isinstance(value, tf.Operation):
        return {"op": value.type, "value": run(value)}
    if not isinstance(value, tuple) and isinstance(getattr(value, "dtype", None), tf.DType):
        return {"static": str(value.shape), "value": _encode(tf, lambda: run(value), run)}
    if isinstance(value, (np.ndarray, np.generic)):
        return {
            "dtype": value.dtype.name,
            "shape": list(value.shape),
            "data": _encode(tf, _items(value), run),
        }
    if isinstance(value, dict):
        return {str(key): _encode(tf, value[key], run) for key in sorted(value)}
    if isinstance(value, (list, tuple)):
        return [_encode(tf, item, run) for item in value]
    if isinstance(value, bytes):
        return value.decode("latin-1")
    return value if value is None or isinstance(value, (int, float, str)) else str(value)


def _items(array):
    if array.dtype.kind == "c":
        array = np.stack([array.real, array.imag], -1)
    items = array.ravel().tolist()
    return [float(f"{x:.7g}") for x in items] if array.dtype in ("float16", "float32") else items


def differences(got, want, path="", tolerance=1e-7):
    """Yields each place where two observations disagree."""
    if isinstance(want, dict) and isinstance(got, dict) and got.keys() == want.keys():
        if "raises" in want:  # a subclass of TensorFlow's error is as good
            if want["raises"][0] not in got["raises"]:
                yield "{}: raises {}, expected {}".format(path, got["raises"][0], want["raises"][0])
            return
        for key in want:
            inner = TOLERANCE.get(str(want.get("dtype")), tolerance)
            yield from differences(got[key], want[key], path + "." + key, inner)
    elif isinstance(want, list) and isinstance(got, list) and len(got) == len(want):
        for index, (a, b) in enumerate(zip(got, want)):
            yield from differences(a, b, f"{path}[{index}]", tolerance)
    elif isinstance(want, float) and isinstance(got, float):
        if not np.isclose(got, want, rtol=tolerance, atol=tolerance / 10, equal_nan=True):
            yield f"{path}: {got}, expected {want}"
    elif got != want:
        yield f"{path}: {str(got)[:200]}, expected {str(want)[:200]}"
