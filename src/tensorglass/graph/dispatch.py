"""From a call such as `MatMul(a, b)` to a node or a result: convert the inputs and infer the attrs."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tensorglass.graph import conversion, defaults, eager, errors, registry
from tensorglass.graph.attrs import REQUIRED
from tensorglass.graph.dtypes import DType
from tensorglass.graph.signature import Arg, Signature, grouped
from tensorglass.graph.tensor import Operand, Tensor

if TYPE_CHECKING:
    from tensorglass.graph.registry import OpDef


def call(definition: OpDef, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Returns the op's output, a list or a namedtuple of them, or the Operation if it has none."""
    signature = definition.signature
    op: Any = None
    if defaults.executing_eagerly():
        key, inputs = _shortcut_key(definition, args, kwargs)
        try:
            shortcut = eager.shortcuts.get(key)
        except TypeError:  # an attr was given as a list
            key = shortcut = None
        if shortcut:
            kernel, literals = shortcut
            for position, tensor in literals:
                inputs[position] = tensor
        elif graph := defaults.background_of([*args, *kwargs.values()]):
            with graph.as_default():
                return call(definition, args, kwargs)
        else:
            kernel, inputs = _checked(definition, args, kwargs, key, inputs)
        attrs, outputs = kernel.attrs, kernel.run(inputs)
        if kernel.gives_one_tensor:
            return outputs[0]
    else:
        given = _by_name(definition, args, kwargs)
        attrs = _given_attrs(definition, given)
        with defaults.name_scope(
            given.get("name") or definition.name, None, _leaves(signature, given)
        ) as scope:
            inputs = _inputs(definition, given, attrs)
            with _beside_references(signature, inputs, attrs):
                op = defaults.get_default_graph().build(definition, scope[:-1], inputs, attrs)
        outputs = op.outputs
    if len(signature.outputs) == 1:
        return list(outputs) if signature.outputs[0].is_list else outputs[0]
    return definition.result_type(*grouped(signature.outputs, outputs, attrs)) if signature.outputs else op


def _shortcut_key(definition: OpDef, args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[Any, list[Any]]:
    """What decides an eager call's kernel, and its flat inputs with None for each literal.

    There is a key only if each input is a tensor, a list of tensors, an integer or a short list of integers.
    """
    declared = definition.signature.inputs
    key: list[Any] = [definition, registry.version]
    inputs: list[Any] = []
    for arg, value in zip(declared, args):
        kind = type(value)
        if kind is eager.EagerTensor:
            key.append(value.dtype.name)
            inputs.append(value)
            continue
        kinds = set(map(type, value)) if kind is list or kind is tuple else None
        if arg.is_list and kinds == {eager.EagerTensor}:
            key.append(tuple([tensor.dtype.name for tensor in value]))
            inputs += value
        elif not arg.is_list and (kind is int or (kinds == {int} and len(value) <= 8)):
            key.append(value if kind is int else tuple(value))
            inputs.append(None)
        else:
            return None, inputs
    count = len(declared)
    return (*key, *args[count:], *kwargs.items()) if len(args) >= count else None, inputs


def _checked(
    definition: OpDef, args: Sequence[Any], kwargs: dict[str, Any], key: Any, given_inputs: list[Any]
) -> tuple[eager.Kernel, list[Tensor]]:
    """The kernel and inputs of an eager call. The next call with the same key only looks them up."""
    given = _by_name(definition, args, kwargs)
    attrs = _given_attrs(definition, given)
    inputs = _inputs(definition, given, attrs)
    kernel = eager.kernel_for(definition, attrs)
    if key:
        if len(eager.shortcuts) >= eager.MAX_KERNELS:
            eager.shortcuts.clear()
        eager.shortcuts[key] = kernel, [(i, inputs[i]) for i, one in enumerate(given_inputs) if one is None]
    return kernel, inputs


def _beside_references(signature: Signature, inputs: list[Tensor], attrs: dict[str, Any]) -> Any:
    """An op that takes a variable by reference has to run on that variable's device."""
    if not any(arg.is_ref for arg in signature.inputs):
        return contextlib.nullcontext()
    owners = [tensor.op for tensor, dtype in zip(inputs, signature.input_dtypes(attrs)) if dtype.is_ref]
    scopes = defaults.get_default_graph().scopes
    return scopes.replaced(colocated=(*scopes.colocated, *owners), devices=())


def _by_name(definition: OpDef, args: Sequence[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
    parameters = definition.parameters
    if len(args) > len(parameters):
        raise TypeError(f"{definition.name} takes only ({', '.join(parameters)})")
    given = dict(zip(parameters.values(), args))
    for keyword, value in kwargs.items():
        if keyword not in parameters or parameters[keyword] in given:
            raise TypeError(f"{definition.name}({', '.join(parameters)}) got an unexpected '{keyword}'")
        given[parameters[keyword]] = value
    for arg in definition.signature.inputs:
        if arg.name not in given:
            raise TypeError(f"{definition.name} needs its input '{arg.name}'")
        if arg.is_list and not isinstance(given[arg.name], (list, tuple)):
            raise TypeError(
                f"input '{arg.name}' of {definition.name} must be a list, not {given[arg.name]!r}"
            )
    return given


def _leaves(signature: Signature, given: dict[str, Any]) -> list[Any]:
    return [
        leaf for arg in signature.inputs for leaf in (given[arg.name] if arg.is_list else [given[arg.name]])
    ]


def _given_attrs(definition: OpDef, given: dict[str, Any]) -> dict[str, Any]:
    """The attrs that the caller states. None stands for the default."""
    attrs = {}
    for name, attr in definition.signature.attrs.items():
        if name in definition.signature.inferred:
            continue
        if given.get(name) is None and attr.default is not REQUIRED:
            attrs[name] = attr.default
        elif name in given:
            attrs[name] = attr.convert(given[name])
        else:
            raise TypeError(f"{definition.name} needs its attr '{name}'")
    return attrs


def _inputs(definition: OpDef, given: dict[str, Any], attrs: dict[str, Any]) -> list[Tensor]:
    """The inputs as a flat list of tensors. The attrs that they imply are added to `attrs`."""
    signature = definition.signature
    types = _types_of_operands(signature, given)
    tensors: list[Tensor] = []
    for arg in signature.inputs:
        values = given[arg.name] if arg.is_list else [given[arg.name]]
        converted = []
        for index, value in enumerate(values):
            dtype = arg.dtype or types.get(arg.type_attr)
            tensor = _input(definition, arg, value, f"{arg.name}_{index}" if arg.is_list else arg.name, dtype)
            if dtype is None and not arg.is_mixed_list:
                types[arg.type_attr] = tensor.dtype.base_dtype
            converted.append(tensor)
        if arg.is_mixed_list:
            _agree(definition, attrs, arg.type_attr, tuple([t.dtype.base_dtype for t in converted]))
        elif arg.count_attr:
            _agree(definition, attrs, arg.count_attr, len(converted))
        tensors += converted
    for name in signature.inferred.difference(attrs):
        declared = signature.attrs[name]
        dtype = types.get(name, declared.default)
        if dtype is REQUIRED:
            raise ValueError(f"{definition.name} needs at least one input of type {name}")
        if declared.allowed and dtype not in declared.allowed:
            allowed = ", ".join(sorted(one.name for one in declared.allowed))
            raise TypeError(f"{definition.name} takes {allowed} for {name}, not {dtype.name}")
        attrs[name] = dtype
    return tensors


def _types_of_operands(signature: Signature, given: dict[str, Any]) -> dict[str | None, DType]:
    """Inputs that are tensors already decide a type attr, and plain numbers follow them."""
    types: dict[str | None, DType] = {}
    for arg in signature.inputs:
        if arg.type_attr and not arg.is_mixed_list:
            for value in given[arg.name] if arg.is_list else [given[arg.name]]:
                if isinstance(value, Operand):
                    types.setdefault(arg.type_attr, value.dtype.base_dtype)  # type: ignore[attr-defined]
    return types


def _input(definition: OpDef, arg: Arg, value: Any, name: str, dtype: DType | None) -> Tensor:
    if isinstance(value, Tensor) and value.dtype is dtype and not arg.is_ref:
        return value
    preferred = None if dtype or arg.is_mixed_list else definition.signature.defaults.get(arg.type_attr or "")
    try:
        tensor = conversion.convert(value, dtype, name, preferred, as_ref=arg.is_ref)
    except (TypeError, ValueError) as error:
        if type(value) is eager.EagerTensor and defaults.executing_eagerly():
            raise errors.InvalidArgumentError(
                None, None, f"input '{arg.name}' of {definition.name}: {error}"
            ) from None
        kind = TypeError if isinstance(error, TypeError) or isinstance(value, Operand) else ValueError
        raise kind(f"input '{arg.name}' of {definition.name}: {error}") from None
    if arg.is_ref and not tensor.dtype.is_ref:
        raise TypeError(f"input '{arg.name}' of {definition.name} must be a reference, such as a tf.Variable")
    return tensor


def _agree(definition: OpDef, attrs: dict[str, Any], name: Any, value: Any) -> None:
    if attrs.setdefault(name, value) != value:
        raise ValueError(
            f"the input lists of {definition.name} disagree on {name}: {attrs[name]} and {value}"
        )
