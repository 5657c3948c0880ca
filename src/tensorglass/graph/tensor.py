"""Tensor: one output of an operation."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, TypeAlias

from tensorglass.graph import dims
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import OperatorNotAllowedInGraphError
from tensorglass.graph.shapes import TensorShape, as_dims

if TYPE_CHECKING:
    from tensorglass.graph.graph import Graph
    from tensorglass.graph.operation import Operation

TensorLike: TypeAlias = Any  # whatever `convert_to_tensor` takes: a Tensor, a variable, an array, a number

_Unary: TypeAlias = Callable[[Any], "Tensor"]
_Binary: TypeAlias = Callable[[Any, Any], "Tensor"]


class Operand:
    """What Python's operators build ops on: tensors and variables.

    The operators are ops, so they are defined in the layer above, in `ops/operators.py`.
    `==` is not one of them: operands compare and hash by identity.
    """

    __array_priority__ = 100  # so that `array * tensor` is left to us

    __neg__: ClassVar[_Unary]
    __abs__: ClassVar[_Unary]
    __invert__: ClassVar[_Unary]
    __getitem__: ClassVar[_Binary]
    __add__: ClassVar[_Binary]
    __radd__: ClassVar[_Binary]
    __sub__: ClassVar[_Binary]
    __rsub__: ClassVar[_Binary]
    __mul__: ClassVar[_Binary]
    __rmul__: ClassVar[_Binary]
    __truediv__: ClassVar[_Binary]
    __rtruediv__: ClassVar[_Binary]
    __floordiv__: ClassVar[_Binary]
    __rfloordiv__: ClassVar[_Binary]
    __mod__: ClassVar[_Binary]
    __rmod__: ClassVar[_Binary]
    __pow__: ClassVar[_Binary]
    __rpow__: ClassVar[_Binary]
    __matmul__: ClassVar[_Binary]
    __rmatmul__: ClassVar[_Binary]
    __and__: ClassVar[_Binary]
    __rand__: ClassVar[_Binary]
    __or__: ClassVar[_Binary]
    __ror__: ClassVar[_Binary]
    __xor__: ClassVar[_Binary]
    __rxor__: ClassVar[_Binary]
    __lt__: ClassVar[_Binary]
    __le__: ClassVar[_Binary]
    __gt__: ClassVar[_Binary]
    __ge__: ClassVar[_Binary]


class Tensor(Operand):
    """A value that the graph will compute. It has a dtype and a static shape, but no data."""

    # For a resource or variant: the (dims, dtype) of each tensor inside it, where that is known.
    handle_data: list[tuple[Dims, DType]] | None = None

    def __init__(self, op: Operation, value_index: int, dtype: DType) -> None:
        self.op = op
        self.value_index = value_index
        self.dtype = dtype
        self.dims: Dims = None
        self._consumers: list[Operation] = []

    @property
    def name(self) -> str:
        return f"{self.op.name}:{self.value_index}"

    @property
    def graph(self) -> Graph:
        return self.op.graph

    @property
    def device(self) -> str:
        return self.op.device

    @property
    def shape(self) -> TensorShape:
        return TensorShape(self.dims)

    def get_shape(self) -> TensorShape:
        return self.shape

    def set_shape(self, shape: Any) -> None:
        """Add to what is known about the shape. Nothing checks it when the graph runs."""
        self.dims = dims.merge(self.dims, as_dims(shape))

    def _rank(self) -> int | None:
        return dims.rank(self.dims)

    def _shape_tuple(self) -> Dims:
        return self.dims

    def consumers(self) -> list[Operation]:
        return list(self._consumers)

    def eval(self, feed_dict: Any = None, session: Any = None) -> Any:
        """Compute this tensor, in the default session unless another is given."""
        return self.op._session(session).run(self, feed_dict)

    def __iter__(self) -> Iterator[Tensor]:
        if not self.dims or self.dims[0] is None:
            raise OperatorNotAllowedInGraphError(f"cannot iterate over {self}: its length is not known")
        return (self[i] for i in range(self.dims[0]))

    def __bool__(self) -> bool:
        raise OperatorNotAllowedInGraphError(
            f"{self} has no truth value until the graph runs; use `is not None`, or tf.cond"
        )

    def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(f"{self} has no value until the graph runs, so NumPy cannot take it")

    def __copy__(self) -> Tensor:
        return self

    def __str__(self) -> str:
        shape = "" if self.dims is None else f", shape={self.shape}"
        device = f", device={self.device}" if self.device else ""
        return f'Tensor("{self.name}"{shape}, dtype={self.dtype.name}{device})'

    def __repr__(self) -> str:
        return f"<tf.Tensor '{self.name}' shape={self.shape} dtype={self.dtype.name}>"
