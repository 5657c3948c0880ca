"""Dense, Dropout and Flatten."""

from __future__ import annotations

from typing import Any

from tensorglass.api.layers import environment, specs
from tensorglass.api.layers.weighted import ConfiguredLayer
from tensorglass.graph import dims
from tensorglass.graph.composite import SparseTensor
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.shapes import TensorShape
from tensorglass.graph.tensor import Tensor
from tensorglass.ops import core
from tensorglass.ops.array import shaping
from tensorglass.ops.math import casts, matmul
from tensorglass.ops.nn import dropout
from tensorglass.ops.sparse import arithmetic as sparse


class Dense(ConfiguredLayer):
    """activation(inputs @ kernel + bias), along the last axis."""

    supports_masking = True
    input_spec = specs.InputSpec(min_ndim=2)

    def __init__(
        self,
        units: int,
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = None,
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        trainable: bool = True,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        self._configure(locals())
        self.units = int(units)

    def build(self, input_shape: Any) -> None:
        size = specs.known_size(input_shape, -1)
        self.input_spec = specs.InputSpec(min_ndim=2, axes={-1: size})
        self.kernel = self._weight("kernel", [size, self.units])
        self._add_bias(self.units)
        self.built = True

    def compute_output_shape(self, input_shape: Any) -> TensorShape:
        return TensorShape(input_shape).with_rank_at_least(2)[:-1].concatenate([self.units])

    def call(self, inputs: Any) -> Tensor:
        if isinstance(inputs, SparseTensor):
            return self._finish(sparse.sparse_tensor_dense_matmul(inputs, self.kernel))
        if len(inputs.dims) == 2:
            return self._finish(matmul.MatMul(casts.cast(inputs, self.dtype), self.kernel))
        outputs = matmul.tensordot(inputs, self.kernel, [[len(inputs.dims) - 1], [0]])
        outputs.set_shape((*inputs.dims[:-1], self.units))
        return self._finish(outputs)


class Dropout(ConfiguredLayer):
    """In training, zeroes a fraction `rate` of the inputs and scales up the rest."""

    supports_masking = True

    def __init__(
        self,
        rate: Any,
        noise_shape: Any = None,
        seed: int | None = None,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        self._configure(locals())

    def _noise_shape(self, inputs: Tensor) -> Any:
        """A size of None stands for the input's own."""
        if self.noise_shape is None or isinstance(self.noise_shape, Tensor):
            return self.noise_shape
        shape = shaping.shape(inputs)
        return convert_to_tensor(
            [shape[axis] if size is None else size for axis, size in enumerate(self.noise_shape)]
        )

    def call(self, inputs: Tensor, training: Any = None) -> Tensor:
        return environment.by_phase(
            training,
            lambda: dropout.dropout(
                inputs, noise_shape=self._noise_shape(inputs), seed=self.seed, rate=self.rate
            ),
            lambda: core.identity(inputs),
        )


class Flatten(ConfiguredLayer):
    """Makes each example a vector, with its channels last."""

    input_spec = specs.InputSpec(min_ndim=1)
    compute_output_shape = ConfiguredLayer._shape_by_twin

    def __init__(self, data_format: str | None = None, **kwargs: Any) -> None:
        self._configure(locals() | {"data_format": specs.data_format(data_format)})

    def call(self, inputs: Any) -> Tensor:
        if self.data_format == "channels_first" and len(inputs.dims) > 1:
            inputs = shaping.transpose(inputs, [0, *range(2, len(inputs.dims)), 1])
        outputs = shaping.reshape(inputs, (inputs.dims[0] or shaping.shape(inputs)[0], -1))
        outputs.set_shape((inputs.dims[0], dims.product(inputs.dims[1:])))
        return outputs
