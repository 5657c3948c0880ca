"""One step of training, testing or prediction: a function from a batch's arrays to its results."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from tensorglass.api.keras import losses
from tensorglass.api.keras.models.batches import Batch
from tensorglass.api.layers import environment, history
from tensorglass.autodiff.tape import GradientTape
from tensorglass.graph import defaults, nest
from tensorglass.graph.composite import SparseTensor, SparseTensorValue
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.ops import core

Step = Callable[[Batch], list[Any]]


def reported_by(model: Any) -> dict[str, Any]:
    """What the model's layers gave to `add_metric`, in the call that is being run or built."""
    pairs = [pair for layer in model._all_layers() for pair in layer._metric_tensors]
    if defaults.executing_eagerly():
        return {name: value for name, value in pairs if value.graph is None}
    return {
        name: value for name, value in pairs if value.graph and history.computable_from([value], model.inputs)
    }


def _target_dtype(head: Any, output: Any) -> Any:
    is_sparse = getattr(head.loss, "fn", None) is losses.sparse_categorical_crossentropy
    return environment.settings.floatx if is_sparse else output.dtype


def _fed(tensor: Any, array: Any) -> Any:
    """SciPy's sparse matrices feed sparse inputs as they are, and others as dense arrays."""
    if not hasattr(array, "tocoo"):
        return array
    if not isinstance(tensor, SparseTensor):
        return array.toarray()
    matrix = array.tocoo()
    return SparseTensorValue(np.stack([matrix.row, matrix.col], 1), matrix.data, matrix.shape)


def in_graph(model: Any, mode: str, example: Batch) -> Step:
    """A step that runs in Keras's session, for batches with weights where `example` has them."""
    with model.outputs[0].graph.as_default():
        fed, results = list(model._fed_inputs), model.outputs
        updates = history.computable_from(
            model._compilation.updates if mode == "train" else model.state_updates, model.inputs
        )
        if mode != "predict":
            targets = [_target(model, head, fed) for head in model._objective.heads]
            floatx = environment.settings.floatx
            weights = [w if w is None else core.placeholder(floatx, [None] * w.ndim) for w in example.weights]
            fed += [weight for weight in weights if weight is not None]
            penalties = model.get_losses_for(model.inputs)
            results = model._objective(model.outputs, targets, weights, penalties, reported_by(model))
        if mode == "train":
            with defaults.name_scope("training"):
                updates += model.optimizer.get_updates(results[0], model._trained_weights)
        function = environment.Function([*fed, environment.learning_phase()], results, updates)

    def step(batch: Batch) -> list[Any]:
        arrays = [*batch.inputs, *batch.targets, *(weight for weight in batch.weights if weight is not None)]
        return function([*map(_fed, fed, arrays), mode == "train"])

    return step


def _target(model: Any, head: Any, fed: list[Any]) -> Any:
    if (given := model._target_tensors[head.position]) is not None:
        return given
    output = model.outputs[head.position]
    fed.append(core.placeholder(_target_dtype(head, output), output.dims and [None] * len(output.dims)))
    return fed[-1]


def eagerly(model: Any, mode: str, example: Batch) -> Step:
    """A step that calls the model's Python code on each batch."""
    return functools.partial(_eager_step, model, mode)


def _floats_as(dtype: Any, array: Any) -> Any:
    return convert_to_tensor(array.astype(dtype) if array.dtype.kind == "f" else array)


def _eager_step(model: Any, mode: str, batch: Batch) -> list[Any]:
    floatx = environment.settings.floatx
    inputs = nest.pack_sequence_as(model._input_structure, [_floats_as(floatx, one) for one in batch.inputs])
    with GradientTape() as tape:
        results = outputs = nest.flatten(model._call_in_phase(inputs, mode == "train"))
        if mode != "predict":
            targets = [convert_to_tensor(target.astype(floatx)) for target in batch.targets]
            results = model._objective(outputs, targets, batch.weights, model.losses, reported_by(model))
    if mode == "train" and (weights := model._trained_weights):
        gradients = tape.gradient(results[0], weights)
        model.optimizer.apply_gradients(zip(model.optimizer._clipped(gradients), weights))
    return [result.numpy() for result in results]
