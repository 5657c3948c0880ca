"""What a Saver saves: variables and other state, each as named tensors and a way to put them back."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from tensorglass.api.saving.graph_util import VARIABLE_OPS
from tensorglass.graph import conversion, defaults
from tensorglass.graph.dtypes import DType
from tensorglass.graph.tensor import Tensor
from tensorglass.ops import core
from tensorglass.ops.array import shaping
from tensorglass.ops.state import assignment


class SaveSpec:
    """One tensor in a checkpoint. `tensor` may be a function that builds it, if `dtype` is given."""

    def __init__(
        self,
        tensor: Any | Callable[[], Tensor],
        slice_spec: str,
        name: str,
        dtype: DType | None = None,
        device: str | None = None,
    ) -> None:
        self._tensor, self.slice_spec, self.name = tensor, slice_spec, name
        self.dtype = dtype or tensor.dtype  # type: ignore[union-attr]
        self.device = getattr(tensor, "device", "") if device is None else device

    @property
    def tensor(self) -> Any:
        return self._tensor() if callable(self._tensor) else self._tensor


class SaveableObject:
    """State that a Saver can handle. `op` identifies it."""

    optional_restore = False

    def __init__(self, op: Any, specs: Sequence[SaveSpec], name: str) -> None:
        self.op, self.specs, self.name = op, specs, name

    @property
    def device(self) -> str:
        return self.specs[0].device

    def restore(self, restored_tensors: Sequence[Tensor], restored_shapes: Sequence[Any] | None) -> Any:
        """The op that puts back one tensor for each spec, reshaped if `restored_shapes` is given."""
        raise NotImplementedError(f"{type(self).__name__} does not say how it is restored")


class ReferenceVariableSaveable(SaveableObject):
    def __init__(self, var: Any, slice_spec: str, name: str) -> None:
        super().__init__(var, [SaveSpec(var, slice_spec, name)], name)

    def restore(self, restored_tensors: Sequence[Tensor], restored_shapes: Sequence[Any] | None) -> Any:
        check_shape = restored_shapes is None and self.op.shape.is_fully_defined()
        return assignment.assign(
            self.op, _reshaped(restored_tensors, restored_shapes), validate_shape=check_shape
        )


class ResourceVariableSaveable(SaveableObject):
    """`var` is the variable, or a tensor that reads it."""

    def __init__(self, var: Any, slice_spec: str, name: str) -> None:
        def read() -> Tensor:
            with defaults.device(var.device):
                value = var.read_value()
                with defaults.device("/device:CPU:0"):
                    return core.identity(value)

        is_read = isinstance(var, Tensor)
        self._handle = _handle_behind(var) if is_read else var.handle
        super().__init__(
            var, [SaveSpec(var if is_read else read, slice_spec, name, var.dtype, var.device)], name
        )

    def restore(self, restored_tensors: Sequence[Tensor], restored_shapes: Sequence[Any] | None) -> Any:
        value = _reshaped(restored_tensors, restored_shapes)
        with defaults.device(self.device):
            value = core.identity(value)
            self.op.shape.assert_is_compatible_with(value.shape)
            return assignment.AssignVariableOp(self._handle, value)


def _reshaped(tensors: Sequence[Tensor], shapes: Sequence[Any] | None) -> Tensor:
    return tensors[0] if shapes is None else shaping.reshape(tensors[0], shapes[0])


def _handle_behind(read: Tensor) -> Tensor:
    return read.op.inputs[0]


def is_partitioned(item: Any) -> bool:
    return hasattr(item, "_get_variable_list")


def slice_info(item: Any) -> Any:
    """Where a variable lies in the partitioned one that it is part of; None if it is whole."""
    return getattr(item, "_save_slice_info", None)


def op_list_to_dict(op_list: Any, convert_variable_to_tensor: bool = True) -> dict[str, Any]:
    """A list of things to save, by their keys in the checkpoint. A partitioned variable's is a list."""
    if not isinstance(op_list, list | tuple | set):
        raise TypeError(f"the variables to save must be in a list or a dict, not {op_list!r}")
    named: dict[str, Any] = {}
    for item in sorted({id(one): one for one in _flattened(op_list)}.values(), key=lambda one: one.name):
        if part := slice_info(item):
            parts = named.setdefault(part.full_name, [])
            if not isinstance(parts, list):
                raise ValueError(f"{part.full_name} is the name of a whole variable and of a partitioned one")
            parts.append(item)
        elif named.setdefault(name := _key_of(item), item) is not item:
            raise ValueError(f"two of the variables to save are named {name}")
    return named


def _flattened(items: Any) -> Iterator[Any]:
    for item in items:
        yield from _flattened(item) if isinstance(item, list | tuple) or is_partitioned(item) else [item]


def _key_of(item: Any) -> str:
    if isinstance(item, Tensor) and item.op.type == "ReadVariableOp":
        return _handle_behind(item).op.name
    return item.name if isinstance(item, SaveableObject) else item.name.removesuffix(":0")


def saveables_of(var_list: Any) -> list[SaveableObject]:
    """A Saver's `var_list` as SaveableObjects, in the order of their keys."""
    named = var_list if isinstance(var_list, Mapping) else op_list_to_dict(var_list)
    saveables = [one for name in sorted(named) for one in saveable_objects_for_op(named[name], name)]
    first_names: dict[int, str] = {}
    for saveable in saveables:
        if id(saveable.op) in first_names:
            raise ValueError(
                f"one variable would be restored from {first_names[id(saveable.op)]} and {saveable.name}"
            )
        first_names[id(saveable.op)] = saveable.name
    return saveables


def saveable_objects_for_op(op: Any, name: str) -> list[SaveableObject]:
    """The SaveableObjects for one entry of a `var_list` dict."""
    if not isinstance(name, str):
        raise TypeError(f"a key in a checkpoint must be a string, not {name!r}")
    if isinstance(op, SaveableObject):
        return [op]
    if isinstance(op, list | tuple) or is_partitioned(op):
        if not all(map(slice_info, op)) or len({slice_info(part).full_name for part in op}) > 1:
            raise ValueError(f"the list saved as {name} must hold the parts of one partitioned variable")
        return [_for_variable(part, slice_info(part).spec, name) for part in op]
    if defaults.executing_eagerly():
        return [_for_variable(op, "", name)]
    tensor = op._graph_element if hasattr(op, "handle") else conversion.convert(op, None, None, as_ref=True)
    if tensor.op.type == "ReadVariableOp":
        return [ResourceVariableSaveable(tensor, "", name)]
    if tensor.op.type not in VARIABLE_OPS:
        raise TypeError(f"{name} is a {tensor.op.type} op, and only variables can be saved")
    return [ReferenceVariableSaveable(tensor, "", name)]


def _for_variable(variable: Any, slice_spec: str, name: str) -> SaveableObject:
    kind = ResourceVariableSaveable if hasattr(variable, "handle") else ReferenceVariableSaveable
    return kind(variable, slice_spec, name)
