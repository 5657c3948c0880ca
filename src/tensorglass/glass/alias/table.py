"""TensorFlow's internal module paths, and where their names are found here.

A public module such as `tensorflow.nn` needs no row. A source is a public namespace (`tf.math`), one of
our modules (`graph.nest`), or every module of one of our packages (`ops.math.*`); the first that has
the name wins.
"""

from __future__ import annotations

import fnmatch

_GENERATED = "namespaces.generated"

_BY_PACKAGE = {
    "tensorflow": {"core.*_pb2": "proto"},
    "horovod": {"tensorflow": "api.horovod"},
    "tensorflow.python": {
        "client.device_lib": "runtime.devices",
        "client.timeline": "api.platform.timeline",
        "client.session": "runtime.session",
        "framework.constant_op": "graph.conversion",
        "framework.dtypes": "graph.dtypes",
        "framework.errors": "graph.errors",
        "eager.backprop": "autodiff.tape api.eager.differentiation",
        "eager.context": "graph.defaults api.eager.mode",
        "framework.function": "api.defun",
        "framework.smart_cond": "ops.control.cond",
        "framework.ops": "tf graph.defaults graph.conversion graph.composite graph.registry graph.eager",
        "ops.gen_*": _GENERATED,
        "ops.array_ops": f"tf ops.array.* {_GENERATED}",
        "ops.control_flow_ops": "tf ops.core ops.control.*",
        "ops.custom_gradient": "autodiff.custom",
        "ops.functional_ops": "ops.control.higher_order ops.control.calls",
        "ops.gradients": "tf autodiff.gradients",
        "ops.gradients_impl": "tf autodiff.gradients",
        "ops.map_fn": "ops.control.higher_order",
        "ops.tensor_array_ops": "ops.control.tensor_array",
        "ops.data_flow_ops": f"tf {_GENERATED}",
        "ops.lookup_ops": "tf.lookup tf ops.lookup.*",
        "ops.math_ops": f"tf.math tf ops.math.* {_GENERATED}",
        "platform.gfile": "tf.gfile",
        "training.training": "tf.train",
        "framework.graph_util": "tf.graph_util",
        "util.compat": "tf.compat",
        "util.nest": "graph.nest",
    },
}

ALIASES = {
    f"{package}.{module}": sources.split()
    for package, modules in _BY_PACKAGE.items()
    for module, sources in modules.items()
}
_PATTERNS = [name for name in ALIASES if "*" in name]
_PACKAGES = {name.rsplit(".", depth)[0] for name in ALIASES for depth in range(1, name.count(".") + 1)}
_PACKAGES |= {
    f"tensorflow.core.{part}" for part in ("example", "framework", "lib", "lib.core", "protobuf", "util")
}


def sources_of(module: str) -> list[str] | None:
    """Where a module's names come from: an empty list for a mere package, None if there is no such module."""
    if module in ALIASES:
        return ALIASES[module]
    for pattern in _PATTERNS:
        if fnmatch.fnmatchcase(module, pattern) and (
            "." not in module[len(pattern) :] or module.endswith("_pb2")
        ):
            return ALIASES[pattern]
    return [] if module in _PACKAGES else None
