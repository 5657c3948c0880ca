"""Layer: a function of tensors that owns its weights, and makes them when it first sees its input."""

from __future__ import annotations

import contextlib
import functools
import inspect
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from tensorglass.api.layers import (
    constraints,
    environment,
    history,
    initializers,
    regularizers,
    serialization,
    specs,
)
from tensorglass.api.layers.history import Node
from tensorglass.api.variables.store import default_initializer
from tensorglass.graph import defaults, dtypes, nest
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.dims import Dims
from tensorglass.graph.eager import EagerTensor
from tensorglass.graph.shapes import TensorShape, as_dims
from tensorglass.graph.tensor import Tensor
from tensorglass.ops import core
from tensorglass.ops.array import shaping
from tensorglass.ops.math import casts
from tensorglass.ops.state.variables import Variable

_KEYWORDS = {
    "input_shape",
    "batch_input_shape",
    "batch_size",
    "input_dim",
    "weights",
    "activity_regularizer",
    "autocast",
}


class _Calls(threading.local):
    """The layers that are being called, outermost first, each with the `training` that it was given."""

    any_eager_losses = False  # until there is one, calls need not look for those to forget

    def __init__(self) -> None:
        self.stack: list[tuple[Layer, Any]] = []


_calls = _Calls()


@functools.cache
def parameters_of(function: Callable[..., Any]) -> tuple[str, ...]:
    return tuple(inspect.signature(function).parameters)


def default(build: Any) -> Any:
    """Marks a `build` that the first call of a layer need not run."""
    build.is_default = True
    return build


def is_in_call() -> bool:
    return bool(_calls.stack)


def takes(layer: Any, parameter: str) -> bool:
    return parameter in parameters_of(type(layer).call)


def _within(value: Any) -> Iterator[Any]:
    """The layers and variables in an attribute, through any lists and dicts."""
    if isinstance(value, (Layer, Variable)):
        yield value
    elif isinstance(value, (list, tuple, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _within(item)


def distinct(items: Iterable[Any]) -> list[Any]:
    return list({id(item): item for item in items}.values())


def mask_of(inputs: Any) -> Any:
    if isinstance(inputs, Tensor):
        return getattr(inputs, "_keras_mask", None)
    masks = nest.map_structure(lambda tensor: getattr(tensor, "_keras_mask", None), inputs)
    return masks if any(mask is not None for mask in nest.flatten(masks)) else None


def shapes_of(tensors: Any) -> Any:
    return nest.map_structure(lambda tensor: getattr(tensor, "shape", None), tensors)


def placeholders_of(shapes: Any, dtype: Any = None) -> Any:
    """A placeholder for a shape, or a list or dict of them for several."""
    if isinstance(shapes, dict):
        return {key: placeholders_of(shape, dtype) for key, shape in shapes.items()}
    if isinstance(shapes, (list, tuple)) and shapes and isinstance(shapes[0], (list, tuple, TensorShape)):
        return [placeholders_of(shape, dtype) for shape in shapes]
    return core.placeholder(dtype or environment.settings.floatx, shapes)


def _plain_shapes(tensors: Any) -> Any:
    return nest.map_structure(lambda tensor: as_dims(tensor.shape), tensors)


class Layer:
    """The base class. A subclass makes its weights in `build` and computes in `call`.

    Layers and variables that are kept in its attributes, even inside lists and dicts, count as its own.
    """

    supports_masking = False
    stateful = False
    input_spec: Any = None
    _records_calls = True  # as Nodes

    def __init__(
        self,
        trainable: bool = True,
        name: Any = None,
        dtype: Any = None,
        dynamic: bool = False,
        **kwargs: Any,
    ) -> None:
        if unknown := kwargs.keys() - _KEYWORDS:
            raise TypeError(f"{type(self).__name__} does not take {sorted(unknown)}")
        self._name = name or environment.unique_name(serialization.snake_case(type(self).__name__))
        self._trainable, self.dynamic, self.built = trainable, dynamic, False
        self._dtype = None if dtype is None else dtypes.as_dtype(dtype).base_dtype.name
        self.activity_regularizer = regularizers.get(kwargs.get("activity_regularizer"))
        self._initial_weights = kwargs.get("weights")
        self._trainable_weights: list[Any] = []
        self._non_trainable_weights: list[Any] = []
        self._losses: list[Any] = []  # tensors, and functions that give one
        self._updates: list[Any] = []
        self._metric_tensors: list[tuple[str, Tensor]] = []
        self._inbound_nodes: list[Node] = []
        shape = kwargs.get("input_shape", (kwargs["input_dim"],) if "input_dim" in kwargs else None)
        if kwargs.get("batch_input_shape") is not None:
            self._batch_input_shape: Dims = tuple(kwargs["batch_input_shape"])
        elif shape is not None:
            self._batch_input_shape = (kwargs.get("batch_size"), *shape)

    @property
    def name(self) -> str:
        return self._name

    @property
    def dtype(self) -> str | None:
        return self._dtype

    @property
    def trainable(self) -> bool:
        return self._trainable

    @trainable.setter
    def trainable(self, value: bool) -> None:
        self._trainable = value
        for layer in self._sublayers():
            layer.trainable = value

    # For subclasses to define

    @default
    def build(self, input_shape: Any) -> None:
        """Make the weights."""
        self.built = True

    def call(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        """Compute the outputs."""
        return inputs

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        """Which steps of the outputs are real, given which steps of the inputs are."""
        return mask if self.supports_masking else None

    def compute_output_shape(self, input_shape: Any) -> Any:
        """Found by calling the layer on placeholders."""
        with environment.get_graph().as_default(), defaults.pushed(_calls.stack, (self, False)):
            return shapes_of(self(placeholders_of(input_shape, self.dtype)))

    # Calling

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        given = [inputs] if isinstance(inputs, Tensor) else nest.flatten(inputs)
        if type(inputs) is EagerTensor and _calls.stack:
            return self._compute(inputs, args, kwargs)
        if any(isinstance(one, (np.ndarray, float, int)) for one in given):
            return Layer.__call__(self, nest.map_structure(convert_to_tensor, inputs), *args, **kwargs)
        graph = next((one.graph for one in given if history.is_symbolic(one)), None)
        if graph is None:
            if not _calls.stack:
                self._forget_eager_losses()
            return self._compute(inputs, args, kwargs)
        with graph.as_default() if defaults.executing_eagerly() else contextlib.nullcontext():
            if _calls.stack or not self._records_calls:
                return self._compute(inputs, args, kwargs)
            return self._compute_and_record(inputs, args, kwargs, graph)

    def _compute_and_record(self, inputs: Any, args: Any, kwargs: dict[str, Any], graph: Any) -> Any:
        arguments, count = self._by_name(args, kwargs), graph.version
        history.adopt_ops([inputs, arguments])
        outputs = self._compute(inputs, args, kwargs, copies_inputs=True)
        if isinstance(graph, environment.BackgroundGraph):  # in eager code, an assignment needs no add_update
            declared = {update for layer in self._all_layers() for update in layer._updates}
            self._updates += [op for op in environment.writes_since(graph, count) if op not in declared]
        Node(self, inputs, outputs, arguments).claim_outputs()
        return outputs

    def _compute(self, inputs: Any, args: Any, kwargs: dict[str, Any], copies_inputs: bool = False) -> Any:
        arguments = self._by_name(args, kwargs)
        mask = arguments["mask"] if arguments.get("mask") is not None else mask_of(inputs)
        training = self._add_implied_arguments(mask, arguments, kwargs)
        with defaults.name_scope(self._name_scope()):
            self._check_and_build(inputs)
            _calls.stack.append((self, training))
            try:
                outputs = self.call(inputs, *args, **kwargs)
                if copies_inputs:
                    # A tensor records the one call that made it, so an input cannot be an output.
                    given = set(map(id, nest.flatten(inputs)))
                    outputs = nest.map_structure(lambda t: core.identity(t) if id(t) in given else t, outputs)
                self._regularize_activity(outputs)
                self._pass_mask(inputs, outputs, mask)
            finally:
                _calls.stack.pop()
        return outputs

    def _by_name(self, args: Any, kwargs: dict[str, Any]) -> dict[str, Any]:
        return dict(zip(parameters_of(type(self).call)[2:], args)) | kwargs if args else dict(kwargs)

    def apply(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        """The same as calling the layer."""
        return self(inputs, *args, **kwargs)

    def _name_scope(self) -> str:
        return self.name

    def _add_implied_arguments(self, mask: Any, given: dict[str, Any], kwargs: dict[str, Any]) -> Any:
        """Give `call` the mask and the outer layer's `training`, if it takes them. Returns the latter."""
        parameters = parameters_of(type(self).call)
        if mask is not None and "mask" in parameters and ("mask" in kwargs or "mask" not in given):
            kwargs["mask"] = mask
        training = given.get("training")
        if training is None and _calls.stack:
            training = _calls.stack[-1][1]
            if (
                training is not None
                and "training" in parameters
                and ("training" in kwargs or "training" not in given)
            ):
                kwargs["training"] = training
        return training

    def _check_and_build(self, inputs: Any) -> None:
        if self.input_spec is not None:
            specs.check_inputs(self.input_spec, inputs, self.name)
        if self.built:
            return
        first: Any = next(iter(nest.flatten(inputs)), None)
        if self._dtype is None and hasattr(first, "dtype"):
            self._dtype = first.dtype.base_dtype.name
        if not hasattr(type(self).build, "is_default"):
            outer, _calls.stack = _calls.stack, []  # `build` may put a functional model together
            try:
                self.build(shapes_of(inputs))
            finally:
                _calls.stack = outer
        self.built = True
        if self._initial_weights is not None:
            self.set_weights(self._initial_weights)

    def _regularize_activity(self, outputs: Any) -> None:
        if self.activity_regularizer:
            with defaults.name_scope("ActivityRegularizer"):
                for output in nest.flatten(outputs):
                    penalty = self.activity_regularizer(output)
                    self.add_loss(penalty / casts.cast(shaping.shape(output)[0], penalty.dtype))

    def _pass_mask(self, inputs: Any, outputs: Any, mask: Any) -> None:
        if (masks := self.compute_mask(inputs, mask)) is not None:
            for output, one in zip(nest.flatten(outputs), nest.flatten(masks)):
                output._keras_mask = one

    # Weights

    def add_weight(
        self,
        name: str | None = None,
        shape: Any = None,
        dtype: Any = None,
        initializer: Any = None,
        regularizer: Any = None,
        trainable: bool | None = None,
        constraint: Any = None,
        partitioner: Any = None,
        use_resource: bool | None = None,
        **kwargs: Any,
    ) -> Any:
        """Make a variable that belongs to this layer."""
        if partitioner is not None:
            raise NotImplementedError("a Keras layer's weights cannot be partitioned")
        dtype = dtypes.as_dtype(dtype or self.dtype or environment.settings.floatx).base_dtype
        fill = initializers.get(initializer) or default_initializer(str(name), dtype)
        trainable = trainable is None or trainable
        variable = Variable(
            functools.partial(fill, TensorShape(() if shape is None else shape).as_list(), dtype=dtype),
            trainable and self.trainable,
            name=name,
            dtype=dtype,
            constraint=constraints.get(constraint),
            use_resource=use_resource is None or use_resource,
            **kwargs,
        )
        environment.track_variable(variable)
        self._own(variable, variable._shared_name, trainable, regularizers.get(regularizer))
        return variable

    def add_variable(self, *args: Any, **kwargs: Any) -> Any:
        """The same as `add_weight`."""
        return self.add_weight(*args, **kwargs)

    def _own(self, variable: Any, name: str, trainable: bool, regularizer: Any) -> None:
        (self._trainable_weights if trainable else self._non_trainable_weights).append(variable)

        def penalty() -> Tensor:
            with defaults.name_scope(name + "/Regularizer"):
                return regularizer(variable)

        if regularizer:
            self.add_loss(penalty)

    def _members(self) -> list[Any]:
        return distinct(member for value in vars(self).values() for member in _within(value))

    def _sublayers(self) -> list[Layer]:
        # Many programs' RNN cells never call `super().__init__`, and so keep no lists of their own.
        layers = [member for member in self._members() if isinstance(member, Layer) and member is not self]
        return [layer for layer in layers if hasattr(layer, "_trainable")]

    def _all_layers(self) -> list[Layer]:
        """This layer and all those within it."""
        return distinct([self, *(inner for layer in self._sublayers() for inner in layer._all_layers())])

    def _own_weights(self, trainable: bool) -> list[Any]:
        added = {id(weight) for weight in self._trainable_weights + self._non_trainable_weights}
        loose = [one for one in self._members() if isinstance(one, Variable) and id(one) not in added]
        listed = self._trainable_weights if trainable else self._non_trainable_weights
        return listed + [variable for variable in loose if variable.trainable == trainable]

    @property
    def trainable_weights(self) -> list[Any]:
        if not self.trainable:
            return []
        return distinct(
            self._own_weights(True) + [w for layer in self._sublayers() for w in layer.trainable_weights]
        )

    @property
    def non_trainable_weights(self) -> list[Any]:
        frozen = [] if self.trainable else self._own_weights(True)
        inner = [
            w
            for layer in self._sublayers()
            for w in (layer.non_trainable_weights if self.trainable else layer.weights)
        ]
        return distinct(frozen + self._own_weights(False) + inner)

    @property
    def weights(self) -> list[Any]:
        return distinct(self.trainable_weights + self.non_trainable_weights)

    @property
    def variables(self) -> list[Any]:
        return self.weights

    trainable_variables, non_trainable_variables = trainable_weights, non_trainable_weights

    def count_params(self) -> int:
        if not self.built:
            raise ValueError(f"layer {self.name} has no weights until it is built")
        return sum(weight.shape.num_elements() for weight in self.weights)

    def get_weights(self) -> list[np.ndarray]:
        return environment.batch_get_value(self.weights)

    def set_weights(self, weights: Sequence[Any]) -> None:
        wanted, given = [weight.dims for weight in self.weights], [np.shape(value) for value in weights]
        if wanted != given:
            raise ValueError(f"layer {self.name} has weights of shapes {wanted}, but was given {given}")
        environment.batch_set_value(list(zip(self.weights, weights)))

    # Losses, updates and metrics

    def add_loss(self, losses: Any, inputs: Any = None) -> None:
        """Add to what training minimizes: tensors, or functions that compute one from the weights."""
        self._losses += [
            one if callable(one) else convert_loss(one) for one in nest.flatten(losses) if one is not None
        ]

    def _forget_eager_losses(self) -> None:
        """Those of the last call, which the next one replaces."""
        if _Calls.any_eager_losses:
            for layer in self._all_layers():
                layer._losses = [loss for loss in layer._losses if callable(loss) or loss.graph is not None]

    @property
    def losses(self) -> list[Tensor]:
        added = [loss for layer in self._all_layers() for loss in layer._losses]
        is_eager = defaults.executing_eagerly() and any(
            not callable(one) and one.graph is None for one in added
        )
        added = [loss for loss in added if callable(loss) or (loss.graph is None) == is_eager]
        return [value for loss in added if (value := loss() if callable(loss) else loss) is not None]

    def add_update(self, updates: Any, inputs: Any = None) -> None:
        """Add ops to run with each training step, or functions that build one. Eager ones just run."""
        if defaults.executing_eagerly() and not self.trainable and not self.stateful:
            return
        built = [update() if callable(update) else update for update in nest.flatten(updates)]
        if not defaults.executing_eagerly():
            self._updates += [getattr(update, "op", update) for update in built]

    @property
    def updates(self) -> list[Any]:
        if not self.trainable and not self.stateful:
            return []
        return distinct(self._updates + [update for layer in self._sublayers() for update in layer.updates])

    def add_metric(self, value: Tensor, aggregation: str | None = None, name: str | None = None) -> None:
        """Have `fit` and `evaluate` report the mean of a tensor."""
        if aggregation not in (None, "mean"):
            raise ValueError(f"aggregation must be 'mean' or None, not {aggregation!r}")
        if name is None and aggregation:
            raise ValueError("add_metric needs a name")
        name = name or value._metric_obj.name  # type: ignore[attr-defined]
        self._metric_tensors = [one for one in self._metric_tensors if one[0] != name or one[1].graph]
        self._metric_tensors.append((name, value))

    def get_losses_for(self, inputs: Any) -> list[Tensor]:
        """The losses that need no placeholder but those behind `inputs`."""
        return history.computable_from(self.losses, inputs)

    def get_updates_for(self, inputs: Any) -> list[Any]:
        """The updates that need no placeholder but those behind `inputs`."""
        return history.computable_from(self.updates, inputs)

    # The calls so far

    @property
    def inbound_nodes(self) -> list[Node]:
        return self._inbound_nodes

    def _node(self, index: int) -> Node:
        if not self._inbound_nodes:
            raise AttributeError(f"layer {self.name} has not been called on symbolic tensors")
        return self._inbound_nodes[index]

    def get_input_at(self, node_index: int) -> Any:
        return self._node(node_index).input_tensors

    def get_output_at(self, node_index: int) -> Any:
        return self._node(node_index).output_tensors

    def get_input_shape_at(self, node_index: int) -> Any:
        return _plain_shapes(self.get_input_at(node_index))

    def get_output_shape_at(self, node_index: int) -> Any:
        return _plain_shapes(self.get_output_at(node_index))

    @property
    def input(self) -> Any:
        return self.get_input_at(0)

    @property
    def output(self) -> Any:
        return self.get_output_at(0)

    @property
    def input_mask(self) -> Any:
        return mask_of(self.input)

    @property
    def output_mask(self) -> Any:
        return mask_of(self.output)

    @property
    def input_shape(self) -> Any:
        return self.get_input_shape_at(0)

    @property
    def output_shape(self) -> Any:
        return self.get_output_shape_at(0)

    # As a config

    def _common_config(self) -> dict[str, Any]:
        config: dict[str, Any] = {"name": self.name, "trainable": self.trainable}
        if hasattr(self, "_batch_input_shape"):
            config["batch_input_shape"] = self._batch_input_shape
        return config | {"dtype": self.dtype}

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments. A built-in layer keeps each as an attribute of the same name."""
        config = self._common_config()
        built_in = next(kind for kind in type(self).__mro__ if kind.__module__.startswith("tensorglass."))
        for key in parameters_of(built_in.__init__)[1:]:  # type: ignore[misc]
            if key not in config and key not in ("kwargs", "dynamic"):
                config[key] = serialization.serialize_keras_object(getattr(self, key))
        return config

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        return cls(**config)


def convert_loss(loss: Any) -> Tensor:
    tensor = loss if isinstance(loss, Tensor) else convert_to_tensor(loss)
    _Calls.any_eager_losses |= tensor.graph is None
    return tensor
