"""TensorFlow's internal module paths, and where their names are found here.

A public module such as `tensorflow.nn` needs no row. A source is a public namespace (`tf.math`), one of
our modules (`graph.nest`), or every module of one of our packages (`ops.math.*`); the first that has
the name wins. A row with `*` serves every module that 1.15 has at that place.
"""

from __future__ import annotations

import fnmatch
import functools
from importlib import resources

_GENERATED = "namespaces.generated"
_INTERNALS = "api.platform.internals"

_BY_PACKAGE = {
    "horovod": {
        "tensorflow": "api.horovod",
    },
    "tensorflow": {
        "compat.v2.summary": "namespaces.summary_v2",
        "core.*": "proto",
        "examples.tutorials.mnist.input_data": "api.datasets.mnist",
    },
    "tensorflow.contrib": {
        "crf.python.*": "tf.contrib.crf",
        "data.python.*": "tf.contrib.data",
        "distributions.python.*": "tf.contrib.distributions",
        "eager.python.tfe": "tf.contrib.eager",
        "framework.python.framework.*": "tf.contrib.framework",
        "framework.python.ops": "tf.contrib.framework",
        "framework.python.ops.*": "tf.contrib.framework",
        "framework.python.ops.audio_ops": _GENERATED,
        "keras": "tf.keras",
        "keras.activations": "tf.keras.activations",
        "keras.backend": "tf.keras.backend",
        "keras.callbacks": "tf.keras.callbacks",
        "keras.constraints": "tf.keras.constraints",
        "keras.initializers": "tf.keras.initializers",
        "keras.layers": "tf.keras.layers",
        "keras.losses": "tf.keras.losses",
        "keras.metrics": "tf.keras.metrics",
        "keras.models": "tf.keras.models",
        "keras.optimizers": "tf.keras.optimizers",
        "keras.preprocessing": "tf.keras.preprocessing",
        "keras.preprocessing.sequence": "tf.keras.preprocessing.sequence",
        "keras.regularizers": "tf.keras.regularizers",
        "keras.utils": "tf.keras.utils",
        "layers.python.layers": "tf.contrib.layers",
        "layers.python.layers.*": "tf.contrib.layers",
        "layers.python.layers.utils": "tf.contrib.layers api.contrib.* ops.control.cond",
        "learn.python.learn.datasets.base": "api.datasets.mnist",
        "learn.python.learn.datasets.mnist": "api.datasets.mnist",
        "learn.python.learn.monitored_session": "tf.train",
        "learn.python.learn.preprocessing.*": "tf.contrib.learn.preprocessing",
        "legacy_seq2seq.python.ops.seq2seq": "tf.contrib.legacy_seq2seq",
        "lookup.lookup_ops": "tf.contrib.lookup",
        "losses.python.losses.*": "tf.contrib.losses",
        "metrics.python.*": "tf.contrib.metrics",
        "opt.python.*": "tf.contrib.opt",
        "rnn.python.ops.*": "tf.contrib.rnn api.rnn.internals api.rnn.*",
        "seq2seq.python.ops.*": "tf.contrib.seq2seq api.seq2seq.*",
        "slim.python.slim.data.*": "api.contrib.data.*",
        "slim.python.slim.evaluation": "tf.contrib.slim.evaluation",
        "slim.python.slim.learning": "tf.contrib.slim.learning",
        "slim.python.slim.queues": "tf.contrib.slim.queues",
        **{
            f"{package}.{net}": f"api.contrib.nets.{net}"
            for package in ("slim.nets", "slim.python.slim.nets")
            for net in ("resnet_utils", "resnet_v1", "resnet_v2", "vgg")
        },
        "tpu.python.tpu.*": "tf.contrib.tpu",
        "training.python.training.*": "tf.contrib.training",
    },
    "tensorflow.python": {
        "client.device_lib": "runtime.devices",
        "client.session": "tf runtime.session",
        "client.timeline": "api.platform.timeline",
        "data": "tf.data",
        "data.experimental.ops.*": "tf.data.experimental",
        "data.ops.dataset_ops": "tf.data api.data.dataset",
        "data.ops.iterator_ops": "tf.data api.data.iterators",
        "data.ops.readers": "tf.data",
        "data.util.nest": f"graph.nest {_INTERNALS}",
        "eager.backprop": "autodiff.tape api.eager.differentiation",
        "eager.context": f"graph.defaults api.eager.mode {_INTERNALS}",
        "estimator.estimator": "tf.estimator",
        "estimator.export.export": "tf.estimator.export",
        "estimator.export.export_output": "tf.estimator.export",
        "estimator.model_fn": "tf.estimator",
        "estimator.inputs.numpy_io": "tf.estimator.inputs",
        "estimator.run_config": "tf.estimator",
        "estimator.training": "tf.estimator",
        "feature_column.feature_column": "tf.feature_column",
        "feature_column.feature_column_lib": "tf.feature_column",
        "feature_column.feature_column_v2": "tf.feature_column api.feature_column.*",
        "framework.constant_op": "graph.conversion",
        "framework.device": "graph.device_spec",
        "framework.device_spec": "graph.device_spec",
        "framework.dtypes": "graph.dtypes",
        "framework.errors": "graph.errors",
        "framework.errors_impl": "graph.errors",
        "framework.function": "api.defun",
        "framework.graph_io": "tf.io",
        "framework.graph_util": "tf.graph_util",
        "framework.graph_util_impl": "tf.graph_util",
        "framework.importer": "graph.importer",
        "framework.indexed_slices": "graph.composite",
        "framework.meta_graph": "api.saving.meta_graph",
        "framework.ops": (
            "tf graph.defaults graph.conversion graph.composite "
            f"graph.registry graph.eager api.saving.collections {_INTERNALS}"
        ),
        "framework.random_seed": "ops.random.seeds",
        "framework.smart_cond": "ops.control.cond",
        "framework.sparse_tensor": "graph.composite",
        "framework.tensor_shape": f"graph.shapes {_INTERNALS}",
        "framework.tensor_spec": "tf",
        "framework.tensor_util": "graph.static_values graph.tensor_proto graph.conversion",
        "framework.test_util": "tf.test api.platform.test_case",
        "keras": "tf.keras",
        "keras.activations": "tf.keras.activations",
        "keras.backend": "tf.keras.backend api.layers.environment",
        "keras.callbacks": "tf.keras.callbacks",
        "keras.constraints": "tf.keras.constraints",
        "keras.initializers": "tf.keras.initializers",
        "keras.layers": "tf.keras.layers",
        "keras.losses": "tf.keras.losses",
        "keras.metrics": "tf.keras.metrics",
        "keras.models": "tf.keras.models",
        "keras.optimizers": "tf.keras.optimizers",
        "keras.preprocessing": "tf.keras.preprocessing",
        "keras.preprocessing.sequence": "tf.keras.preprocessing.sequence",
        "keras.regularizers": "tf.keras.regularizers",
        "keras.utils": "tf.keras.utils",
        "keras.engine": "tf.keras.layers tf.keras",
        "keras.engine.*": "tf.keras.layers tf.keras api.keras.models.network",
        "keras.layers.*": "tf.keras.layers",
        "keras.optimizer_v2.*": "tf.keras.optimizers tf.keras.optimizers.schedules",
        "keras.utils.*": f"tf.keras.utils {_INTERNALS}",
        "layers.base": "tf.layers",
        "layers.convolutional": "tf.layers",
        "layers.core": "tf.layers",
        "layers.layers": "tf.layers",
        "layers.normalization": "tf.layers",
        "layers.pooling": "tf.layers",
        "layers.utils": "ops.control.cond",
        "lib.io.file_io": "api.files.file_io",
        "lib.io.python_io": "tf.python_io",
        "lib.io.tf_record": "tf.python_io",
        "ops.array_ops": f"tf ops.array.* {_GENERATED}",
        "ops.bitwise_ops": "tf.bitwise",
        "ops.candidate_sampling_ops": "tf.random tf.nn",
        "ops.check_ops": "tf.debugging tf",
        "ops.clip_ops": "tf",
        "ops.confusion_matrix": "tf.math",
        "ops.control_flow_ops": "tf ops.core ops.control.*",
        "ops.ctc_ops": "tf.nn",
        "ops.custom_gradient": "autodiff.custom",
        "ops.data_flow_ops": f"tf ops.queues.staging {_GENERATED}",
        "ops.distributions.*": "tf.distributions",
        "ops.embedding_ops": "tf.nn",
        "ops.functional_ops": "ops.control.higher_order ops.control.calls",
        "ops.gen_*": _GENERATED,
        "ops.gradient_checker": "tf.test",
        "ops.gradients": "tf autodiff.gradients",
        "ops.gradients_impl": "tf autodiff.gradients",
        "ops.histogram_ops": "tf",
        "ops.image_ops": f"tf.image {_GENERATED}",
        "ops.image_ops_impl": "tf.image",
        "ops.init_ops": "tf tf.initializers api.variables.initializers",
        "ops.io_ops": f"tf.io tf {_GENERATED}",
        "ops.linalg.*": "tf.linalg",
        "ops.linalg_ops": f"tf tf.linalg {_GENERATED}",
        "ops.logging_ops": f"tf {_GENERATED}",
        "ops.lookup_ops": "tf.lookup tf api.lookup.*",
        "ops.losses.losses": "tf.losses",
        "ops.losses.losses_impl": "tf.losses",
        "ops.losses.util": "tf.losses",
        "ops.manip_ops": "tf.manip",
        "ops.map_fn": "ops.control.higher_order",
        "ops.math_ops": f"tf.math tf ops.math.* {_GENERATED}",
        "ops.metrics": "tf.metrics",
        "ops.metrics_impl": "tf.metrics",
        "ops.nccl_ops": "api.nccl",
        "ops.nn": f"tf.nn {_GENERATED}",
        "ops.nn_impl": "tf.nn",
        "ops.nn_ops": f"tf.nn ops.nn.* {_GENERATED}",
        "ops.numerics": "tf",
        "ops.parsing_ops": "tf.io tf",
        "ops.partitioned_variables": "tf",
        "ops.random_ops": "tf tf.random ops.random.*",
        "ops.resource_variable_ops": f"ops.state.* {_GENERATED}",
        "ops.resources": "api.training.resources",
        "ops.rnn": "tf.nn api.rnn.loops",
        "ops.rnn.rnn_cell_impl": "tf.nn.rnn_cell api.rnn.internals api.rnn.*",
        "ops.rnn_cell": "tf.nn.rnn_cell",
        "ops.rnn_cell_impl": "tf.nn.rnn_cell api.rnn.internals api.rnn.*",
        "ops.script_ops": "tf",
        "ops.sets": "tf.sets",
        "ops.signal.*": "tf.signal",
        "ops.sort_ops": "tf",
        "ops.sparse_ops": f"tf ops.sparse.* {_GENERATED}",
        "ops.special_math_ops": "tf",
        "ops.standard_ops": "tf",
        "ops.state_ops": f"tf {_GENERATED}",
        "ops.stateless_random_ops": "tf.contrib.stateless",
        "ops.string_ops": f"tf tf.strings {_GENERATED}",
        "ops.summary_ops_v2": "api.summary.recording",
        "ops.template": "tf",
        "ops.tensor_array_ops": "ops.control.tensor_array",
        "ops.variable_scope": "tf api.variables.*",
        "ops.variables": "tf api.variables.* ops.state.*",
        "ops.weights_broadcast_ops": "api.losses.weights",
        "platform.app": "tf.app",
        "platform.flags": "tf.flags",
        "platform.gfile": "tf.gfile",
        "platform.googletest": "tf.test",
        "platform.resource_loader": "tf.resource_loader",
        "platform.test": "tf.test",
        "platform.tf_logging": "tf.logging",
        "module.module": "api.module",
        "pywrap_tensorflow": "api.saving.reading api.summary.writer",
        "saved_model.*": "tf.saved_model api.saving.saved_model.*",
        "summary.summary": "tf.summary",
        "summary.summary_iterator": "tf.train",
        "summary.writer.writer": "tf.summary",
        "summary.writer.writer_cache": "tf.summary",
        "tools.freeze_graph": "api.saving.freeze_graph",
        "tools.inspect_checkpoint": "api.saving.reading",
        "tpu.*": "api.estimator.tpu",
        "training.*": "tf.train api.train.* api.training.*",
        "training.checkpoint_state_pb2": "proto",
        "training.gen_training_ops": _GENERATED,
        "training.saver": "tf.train api.saving.*",
        "training.saving.saveable_object": "api.saving.saveables",
        "training.saving.saveable_object_util": "api.saving.saveables",
        "training.training_ops": _GENERATED,
        "util.compat": "tf.compat",
        "util.deprecation": _INTERNALS,
        "util.nest": f"graph.nest {_INTERNALS}",
        "util.tf_contextlib": "api.platform.inspection",
        "util.tf_decorator": "api.platform.inspection",
        "util.tf_inspect": "api.platform.inspection",
        "util.tf_export": _INTERNALS,
    },
}

ALIASES = {
    f"{package}.{module}": sources.split()
    for package, modules in _BY_PACKAGE.items()
    for module, sources in modules.items()
}
_PATTERNS = [name for name in ALIASES if "*" in name]
_PACKAGES = {name.rsplit(".", depth)[0] for name in ALIASES for depth in range(1, name.count(".") + 1)}


@functools.cache
def tensorflow_modules() -> frozenset[str]:
    """Every module of TensorFlow 1.15, whether or not we have it."""
    listing = resources.files(__package__).joinpath("tensorflow_modules.txt").read_text()
    return frozenset(f"{row[0]}.{name}" for row in map(str.split, listing.splitlines()) for name in row[1:])


@functools.cache
def sources_of(module: str) -> list[str] | None:
    """Where a module's names come from: an empty list for a mere package, None if there is no such module."""
    if module in ALIASES:
        return ALIASES[module]
    if module in _PACKAGES:
        return []
    rows = [pattern for pattern in _PATTERNS if fnmatch.fnmatchcase(module, pattern)]
    return ALIASES[rows[0]] if rows and module in tensorflow_modules() else None
