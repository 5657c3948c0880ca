"""A network with losses and an optimizer: from data in any form to the steps that take it."""

from __future__ import annotations

import math
from typing import Any

from tensorglass.api.keras import losses, optimizers
from tensorglass.api.keras.models import batches, steps
from tensorglass.api.keras.models.batches import Batch
from tensorglass.api.keras.models.network import Network
from tensorglass.api.keras.models.objective import Objective, per_output
from tensorglass.api.layers import base, environment, history
from tensorglass.graph import nest
from tensorglass.graph.shapes import as_dims
from tensorglass.ops import core


class _Compilation:
    """What `compile` was given, and what has been made of it. Its metrics are not the model's weights."""

    def __init__(self, arguments: dict[str, Any] | None = None) -> None:
        self.arguments: Any = arguments
        self.objective: Any = None
        self.trained_weights: list[Any] = []
        self.updates: list[Any] = []
        self.steps: dict[Any, steps.Step] = {}


class CompiledNetwork(Network):
    """The part of a model that is beneath `fit`, `evaluate` and `predict`."""

    optimizer: Any = None
    stop_training = False
    _pending_restoration: Any = None

    def __init__(
        self, inputs: Any = None, outputs: Any = None, name: str | None = None, **kwargs: Any
    ) -> None:
        self._run_eagerly, self._compilation = False, _Compilation()
        super().__init__(inputs, outputs, name, **kwargs)

    def _connect(self, inputs: Any, outputs: Any, extras: Any = ()) -> None:
        super()._connect(inputs, outputs, extras)
        self._input_structure = self._topology.inputs
        self._compilation = _Compilation(self._compilation.arguments)

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        outputs = super().__call__(inputs, *args, **kwargs)
        if restoration := vars(self).pop("_pending_restoration", None):
            restoration.run_restore_ops(environment.get_session())
        return outputs

    # Compiling

    def compile(
        self,
        optimizer: Any = "rmsprop",
        loss: Any = None,
        metrics: Any = None,
        loss_weights: Any = None,
        sample_weight_mode: Any = None,
        weighted_metrics: Any = None,
        target_tensors: Any = None,
        distribute: Any = None,
        run_eagerly: bool | None = None,
        experimental_run_tf_function: bool = True,
    ) -> None:
        """Choose how to train. Losses, their weights and metrics may be given for each output."""
        if distribute is not None:
            raise NotImplementedError("tensorglass has no tf.distribute")
        self.optimizer, self._run_eagerly = optimizers.get(optimizer), bool(run_eagerly)
        self._compilation = _Compilation(
            {
                "loss": loss,
                "metrics": metrics,
                "weighted_metrics": weighted_metrics,
                "sample_weight_mode": sample_weight_mode,
                "loss_weights": loss_weights,
                "target_tensors": target_tensors,
            }
        )
        if self.outputs:
            self._finish_compiling()

    def _finish_compiling(self) -> None:
        """Which weights are trained is settled here, so freezing a layer later leaves this model as it is."""
        compilation, shapes = self._compilation, [as_dims(output.shape) for output in self.outputs]
        if compilation.arguments is None:
            raise RuntimeError("a model must be compiled before it is trained or tested")
        compilation.objective = Objective(compilation.arguments, self.output_names, shapes)
        compilation.trained_weights = self.trainable_weights
        if self.run_eagerly:
            return
        with self.outputs[0].graph.as_default():
            compilation.objective.note_added(steps.reported_by(self))
            compilation.updates = self.updates

    @property
    def _objective(self) -> Objective:
        if self._compilation.objective is None:
            self._finish_compiling()
        return self._compilation.objective

    @property
    def _trained_weights(self) -> list[Any]:
        return self._compilation.trained_weights

    @property
    def _target_tensors(self) -> list[Any]:
        return per_output(
            self._compilation.arguments["target_tensors"] or None, self.output_names, "target_tensors"
        )

    @property
    def loss(self) -> Any:
        return vars(self)["loss"] if "loss" in vars(self) else self._compilation.arguments["loss"]

    @loss.setter
    def loss(self, value: Any) -> None:
        vars(self)["loss"] = value

    @property
    def run_eagerly(self) -> bool:
        """Whether each step runs the layers' Python code, rather than a graph that was built once."""
        is_wanted = self._run_eagerly or any(layer.dynamic for layer in self._all_layers())
        if is_wanted and not environment.is_eager():
            raise ValueError("run_eagerly and dynamic layers need eager execution")
        return is_wanted

    @run_eagerly.setter
    def run_eagerly(self, value: bool) -> None:
        self._run_eagerly, self._compilation.steps = value, {}

    @property
    def metrics(self) -> list[Any]:
        return self._compilation.objective.metrics if self._compilation.objective else []

    @property
    def metrics_names(self) -> list[str]:
        """What `evaluate` and `train_on_batch` return, in order."""
        return ["loss", *(metric.name for metric in self._all_metrics())]

    def _all_metrics(self) -> list[Any]:
        return self._objective.mean_losses + self.metrics if self._compilation.objective else []

    def reset_metrics(self) -> None:
        for metric in self._all_metrics():
            metric.reset_states()

    # From data to steps

    def _call_in_phase(self, inputs: Any, training: Any) -> Any:
        if base.takes(self, "training"):
            return self(inputs, training=training)
        if history.is_symbolic(training):
            return self(inputs)
        with environment.learning_phase_scope(training):
            return self(inputs)

    def _trace(self, inputs: Any) -> None:
        """Give a model that has no inputs yet some that are like these arrays, and call it on them."""
        is_several = isinstance(inputs, dict) or batches.is_list_of_arrays(inputs)
        self._input_structure = nest.map_structure(lambda _: 0, inputs) if is_several else 0
        if is_several and not isinstance(inputs, dict) and len(inputs) == 1:
            self._input_structure = 0
        arrays = [batches.as_array(one) for one in (nest.flatten(inputs) if is_several else [inputs])]
        numbered = [f"input_{number + 1}" for number in range(len(arrays))]
        self.input_names = sorted(inputs) if isinstance(inputs, dict) else numbered
        types = [environment.settings.floatx if one.dtype.kind == "f" else one.dtype for one in arrays]
        with environment.get_graph().as_default():
            shapes = [(None, *array.shape[1:]) for array in arrays]
            self.inputs = list(map(core.placeholder, types, shapes, self.input_names))
            phase = environment.learning_phase()
            if not self.run_eagerly:
                outputs = self._call_in_phase(
                    nest.pack_sequence_as(self._input_structure, self.inputs), phase
                )
        if self.run_eagerly:
            examples = [array[:1].astype(dtype) for array, dtype in zip(arrays, types)]
            outputs = self._call_in_phase(nest.pack_sequence_as(self._input_structure, examples), False)
        self.outputs = nest.flatten(outputs)
        self.output_names = [f"output_{number + 1}" for number in range(len(self.outputs))]

    @property
    def _fed_inputs(self) -> list[Any]:
        if not self._is_graph_network:
            return self.inputs
        return [tensor for tensor in self.inputs if history.node_of(tensor).layer.is_placeholder]

    def _batch(
        self, mode: str, x: Any, y: Any = None, sample_weight: Any = None, class_weight: Any = None
    ) -> Batch:
        """Data in any of the accepted forms, checked against the model."""
        if not self.inputs:
            self._trace(x)
        fed = self._fed_inputs
        names = [
            name for name, tensor in zip(self.input_names, self.inputs) if any(tensor is one for one in fed)
        ]
        if (
            isinstance(x, dict)
            and isinstance(self._input_structure, dict)
            and x.keys() == self._input_structure.keys()
        ):
            x = [x[key] for key in sorted(x)]
        batch = Batch([batches.as_array(one) for one in batches.by_name(x, names, "input")], [], [])
        for position, (tensor, name) in enumerate(zip(fed, names)):
            if (shape := as_dims(tensor.shape)) is not None and len(shape) == 1:
                batch.inputs[position] = batch.inputs[position].reshape(-1)
            batches.check_shape(batch.inputs[position], shape if self._is_graph_network else None, name)
        if mode != "predict":
            self._add_targets(batch, y, sample_weight, class_weight)
        if len(sizes := {array.shape[0] for array in batch.inputs + batch.targets}) > 1:
            raise ValueError(f"all inputs and targets must have as many examples, but have {sorted(sizes)}")
        return batch

    def _add_targets(self, batch: Batch, y: Any, sample_weight: Any, class_weight: Any) -> None:
        heads = self._objective.heads
        fed = [head for head in heads if self._target_tensors[head.position] is None]
        names = [head.name for head in fed]
        batch.targets = [batches.as_array(one) for one in batches.by_name(y, names, "target")]
        if (
            len(names) == 1
            and not isinstance(sample_weight, dict)
            and not batches.is_list_of_arrays(sample_weight)
        ):
            sample_weight = [sample_weight]
        if isinstance(class_weight, dict) and not class_weight.keys() & set(names):
            class_weight = [class_weight] * len(names)
        given = zip(
            per_output(sample_weight, names, "sample_weight"), per_output(class_weight, names, "class_weight")
        )
        weights = {}
        for position, (head, (by_sample, by_class)) in enumerate(zip(fed, given)):
            target, shape = batch.targets[position], as_dims(self.outputs[head.position].shape)
            losses.check_target(head.loss, target.shape, shape, head.name)
            weights[head.name] = batches.sample_weights(target, by_sample, by_class)
        batch.weights = [weights.get(head.name) for head in heads]

    def _source(
        self,
        mode: str,
        data: tuple[Any, ...],
        batch_size: int | None,
        count: int | None,
        shuffle: Any = False,
        class_weight: Any = None,
    ) -> batches.Source:
        x, y, sample_weight = data

        def prepare(item: Any) -> Batch:
            is_parts = isinstance(item, tuple) or (isinstance(item, list) and mode != "predict")
            if is_parts and not 1 <= len(item) <= 3:
                raise ValueError(
                    f"a batch is (x,), (x, y) or (x, y, sample_weight), but has {len(item)} parts"
                )
            x, y, weights = [*(item if is_parts else [item]), None, None][:3]
            return self._batch(mode, x, y, weights, class_weight)

        if batches.is_stream(x):
            if y is not None or sample_weight is not None:
                raise ValueError("a dataset or a generator gives its own targets and weights")
            return batches.Stream(x, prepare, count, shuffle, rewinds=mode != "train")
        if x is None or batches.are_tensors(x):
            if count is None:
                raise ValueError("with tensors as data, the number of steps must be given")
            return batches.Stream(
                tuple([] if one is None else one for one in data[: 2 + (sample_weight is not None)]),
                prepare,
                count,
                False,
                False,
            )
        return self._arrays(self._batch(mode, x, y, sample_weight, class_weight), batch_size, count, shuffle)

    def _arrays(
        self, whole: Batch, batch_size: int | None, count: int | None, shuffle: Any
    ) -> batches.Arrays:
        fixed = (as_dims(self.inputs[0].shape) or [None])[0]
        batch_size = batch_size or fixed or (math.ceil(whole.size / count) if count else 32)
        if fixed and (batch_size != fixed or whole.size % fixed):
            raise ValueError(
                f"the model takes batches of {fixed}, not {whole.size} examples in {batch_size}s"
            )
        return batches.Arrays(whole, batch_size, shuffle, count)

    def _step(self, mode: str, batch: Batch) -> list[Any]:
        return self._step_for(mode, batch)(batch)

    def _make_predict_function(self) -> None:
        """Build the ops of `predict` now. Programs call this before they share a model between threads."""
        self._step_for("predict", Batch([], [], []))

    def _step_for(self, mode: str, batch: Batch) -> steps.Step:
        built = self._compilation.steps
        key = (mode, *(weight if weight is None else weight.ndim for weight in batch.weights))
        if key not in built:
            built[key] = (steps.eagerly if self.run_eagerly else steps.in_graph)(self, mode, batch)
        return built[key]
