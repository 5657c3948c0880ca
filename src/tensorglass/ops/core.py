"""The ops that hold a graph together: constants, placeholders, identities and groups."""

from __future__ import annotations

import time
from collections.abc import Iterable
from typing import Any

from tensorglass.graph import defaults, dims, dtypes, errors, nest
from tensorglass.graph.composite import CompositeTensor, IndexedSlices, convert_to_tensor_or_indexed_slices
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.literals import Constant
from tensorglass.graph.notation import Array, Arrays, RefCell, T, dtype, float64
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import not_differentiable, op, same_shape, scalar_shape
from tensorglass.graph.state import Context
from tensorglass.graph.tensor import Tensor, TensorLike


@op(views=True)
def Const(*, value: Constant, dtype: DType) -> Array[dtype]:
    """A value that is stored in the graph."""
    return value.array


@Const.shape_rule
def _const_shape(*, value: Constant) -> Dims:
    return value.array.shape


def placeholder(dtype: Any, shape: Any = None, name: str | None = None) -> Tensor:
    """A tensor whose value is fed to each run."""
    if defaults.executing_eagerly():
        raise RuntimeError("tf.placeholder cannot be used in eager execution")
    return Placeholder(dtype, shape, name)


@op(stateful=True)
def Placeholder(*, dtype: DType, shape: Dims = None, context: Context) -> Array[dtype]:
    """Stands for a feed, so it runs only when the feed is missing."""
    raise errors.InvalidArgumentError.because(
        f"You must feed a value for placeholder '{context.name}' ({dtype.name}, shape {dims.text(shape)})"
    )


@Placeholder.shape_rule
def _stated_shape(*, shape: Dims) -> Dims:
    return shape


@op(shape=_stated_shape, stateful=True)
def PlaceholderV2(*, dtype: DType, shape: Dims, context: Context) -> Array[dtype]:
    """Placeholder, under the name that it had for one release."""
    return Placeholder.kernel(dtype=dtype, shape=shape, context=context)


@op(views=True)
def PlaceholderWithDefault(input: Array[dtype], *, shape: Dims) -> Array[dtype]:
    """`input`, unless something else is fed."""
    return input


placeholder_with_default = PlaceholderWithDefault.function


@PlaceholderWithDefault.shape_rule
def _default_shape(input: Tensor, *, shape: Dims) -> Dims:
    dims.merge(input.dims, shape)
    return shape


def identity(input: TensorLike, name: str | None = None) -> Any:
    """The same value, as a new node that can take a name, a device and control dependencies."""
    if isinstance(input, CompositeTensor):
        return nest.map_structure(identity, input, expand_composites=True)
    return Identity(input, name)


@op(shape=same_shape, views=True)
def Identity(input: Array[T]) -> Array[T]:
    """Its input."""
    return input


@op(shape=same_shape, views=True)
def RefIdentity(input: RefCell[T]) -> RefCell[T]:
    """Its input, still as a reference."""
    return input


@op(shape=same_shape)
def Snapshot(input: Array[T]) -> Array[T]:
    """A copy of its input."""
    return input.copy()


@Identity.gradient
@RefIdentity.gradient
@Snapshot.gradient
@PlaceholderWithDefault.gradient
def _pass_gradient(op: Operation, grad: Tensor) -> Tensor:
    return grad


@op(views=True)
def IdentityN(input: Arrays[T]) -> Arrays[T]:
    """Its inputs, whatever their types."""
    return input


identity_n = IdentityN.function


@IdentityN.shape_rule
def _same_shapes(input: list[Tensor], *, op: Operation) -> list[Dims]:
    for output, tensor in zip(op.outputs, input):
        output.handle_data = tensor.handle_data
    return [tensor.dims for tensor in input]


@IdentityN.gradient
def _pass_gradients(op: Operation, *grads: Tensor) -> tuple[Tensor, ...]:
    return grads


@op(shape=same_shape, views=True)
def StopGradient(input: Array[T]) -> Array[T]:
    """Its input, which differentiation then treats as a constant."""
    return input


stop_gradient = StopGradient.function
not_differentiable(Const, StopGradient)


@op(shape=same_shape, views=True)
def PreventGradient(input: Array[T], *, message: str = "") -> Array[T]:
    """Its input; differentiating through it is an error."""
    return input


@PreventGradient.gradient
def _refuse_gradient(op: Operation, grad: Tensor) -> Tensor:
    raise LookupError(f"there is no gradient here: {op.attrs['message']}")


@op(outputs="ts", shape=scalar_shape, stateful=True)
def Timestamp() -> Array[float64]:
    """The time at which it runs, in seconds since 1970."""
    return time.time()


timestamp = Timestamp.function


@op()
def NoOp() -> None:
    """Does nothing, once its control inputs have run."""


no_op = NoOp.function


def group(*inputs: Any, name: str | None = None) -> Any:
    """An op that runs all of `inputs`, with one intermediate node for each device if they span several."""
    if defaults.executing_eagerly():
        return None
    members = nest.flatten(inputs, expand_composites=True)
    by_device: dict[str, list[Any]] = {}
    for member in members:
        if not hasattr(member, "device"):
            raise TypeError(f"tf.group takes tensors and operations, not {member!r}")
        by_device.setdefault(member.device, []).append(member)
    with defaults.name_scope(name, "group_deps", members) as scope:
        if len(by_device) == 1:
            return _after(members, members[0].device, scope)
        return _after([_after(by_device[device], device) for device in sorted(by_device)], "", scope)


def _after(members: list[Any], device: str, name: str | None = None) -> Operation:
    with defaults.control_dependencies(members), defaults.device(device):
        return NoOp(name=name)


def with_dependencies(dependencies: Iterable[Any], output_tensor: Any, name: str | None = None) -> Any:
    """`output_tensor`, available only once `dependencies` have run."""
    if defaults.executing_eagerly():
        return output_tensor
    dependencies = list(dependencies)
    with (
        defaults.name_scope(name, "control_dependency", [*dependencies, output_tensor]) as scope,
        defaults.colocate_with(output_tensor),
        defaults.control_dependencies(dependencies),
    ):
        value = convert_to_tensor_or_indexed_slices(output_tensor)
        if isinstance(value, IndexedSlices):
            return IndexedSlices(Identity(value.values, scope), value.indices, value.dense_shape)
        return (RefIdentity if value.dtype.is_ref else Identity)(value, scope)


def gated_tuple(tensors: Iterable[Any], name: str | None = None, control_inputs: Any = None) -> list[Any]:
    """`tf.tuple`: the same tensors, none of which is available until all have been computed."""
    tensors = list(tensors)
    if defaults.executing_eagerly():
        return tensors
    with defaults.name_scope(name, "tuple", tensors):
        tensors = [_as_gated(tensor) for tensor in tensors]
        graph = defaults.get_default_graph()
        awaited = {graph.as_operation(one) for one in [*tensors, *(control_inputs or ())] if one is not None}
        if not awaited:
            raise ValueError("tf.tuple needs at least one tensor")
        gate = group(*sorted(awaited, key=lambda op: op._id))
        return [_behind(gate, tensor) for tensor in tensors]


def _as_gated(value: Any) -> Any:
    is_ready = (
        value is None or isinstance(value, Operation) or isinstance(getattr(value, "dtype", 0), dtypes.DType)
    )
    return value if is_ready else convert_to_tensor_or_indexed_slices(value)


def _behind(gate: Operation, value: Any) -> Any:
    if isinstance(value, Operation):
        with defaults.control_dependencies([gate]):
            return group(value)
    return None if value is None else with_dependencies([gate], value)
