"""contrib.framework's helpers for making variables, finding them by name, and loading them."""

from __future__ import annotations

import contextlib
import logging
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from tensorglass.api.contrib.arg_scopes import add_arg_scope
from tensorglass.api.saving import reading, saver
from tensorglass.api.variables import scopes
from tensorglass.graph import defaults
from tensorglass.graph.keys import GraphKeys
from tensorglass.ops import core
from tensorglass.ops.state.variables import Variable


def local_variable(
    initial_value: Any, validate_shape: bool = True, name: str | None = None, use_resource: bool | None = None
) -> Variable:
    """A variable that is neither trained nor saved."""
    return Variable(
        initial_value,
        False,
        [GraphKeys.LOCAL_VARIABLES],
        validate_shape,
        name=name,
        use_resource=use_resource,
    )


def global_variable(
    initial_value: Any, validate_shape: bool = True, name: str | None = None, use_resource: bool | None = None
) -> Variable:
    """A variable that is saved but not trained."""
    return Variable(initial_value, False, None, validate_shape, name=name, use_resource=use_resource)


@add_arg_scope
def variable(
    name: str,
    shape: Any = None,
    dtype: Any = None,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    collections: Iterable[str] | None = None,
    caching_device: Any = None,
    device: Any = None,
    partitioner: Any = None,
    custom_getter: Any = None,
    use_resource: bool | None = None,
    **options: Any,
) -> Any:
    """`tf.get_variable`, on a device. A `custom_getter` here takes its place altogether."""
    options.update(
        shape=shape, dtype=dtype, initializer=initializer, regularizer=regularizer, trainable=trainable
    )
    options.update(caching_device=caching_device, partitioner=partitioner, use_resource=use_resource)
    if custom_getter is not None:
        options.setdefault("reuse", scopes.get_variable_scope().reuse)
    with defaults.device(device) if device else contextlib.nullcontext():
        keys = [GraphKeys.GLOBAL_VARIABLES] if collections is None else list(collections)
        return (custom_getter or scopes.get_variable)(name, collections=keys, **options)


@add_arg_scope
def model_variable(
    name: str,
    shape: Any = None,
    dtype: Any = "float32",
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    collections: Iterable[str] | None = None,
    *args: Any,
    **options: Any,
) -> Any:
    """`variable`, also listed in MODEL_VARIABLES."""
    keys = [*(collections or ()), GraphKeys.GLOBAL_VARIABLES, GraphKeys.MODEL_VARIABLES]
    stated = dict(zip(("caching_device", "device", "partitioner", "custom_getter", "use_resource"), args))
    options.update(stated, initializer=initializer, regularizer=regularizer, trainable=trainable)
    return variable(name, shape=shape, dtype=dtype, collections=keys, **options)


def add_model_variable(var: Variable) -> None:
    """List a variable in MODEL_VARIABLES, if it is not there."""
    if var not in defaults.get_collection(GraphKeys.MODEL_VARIABLES):
        defaults.add_to_collection(GraphKeys.MODEL_VARIABLES, var)


def get_variables(
    scope: Any = None, suffix: str | None = None, collection: str = GraphKeys.GLOBAL_VARIABLES
) -> list[Variable]:
    """The variables of a collection whose names start with `scope` and end with `suffix`."""
    pattern = scope.name if isinstance(scope, scopes.VariableScope) else scope
    if suffix is not None:
        pattern = f"{pattern or ''}.*{suffix}{'' if ':' in suffix else ':'}"
    return defaults.get_collection(collection, pattern)


def get_model_variables(scope: Any = None, suffix: str | None = None) -> list[Variable]:
    """`get_variables` of MODEL_VARIABLES."""
    return get_variables(scope, suffix, GraphKeys.MODEL_VARIABLES)


def get_local_variables(scope: Any = None, suffix: str | None = None) -> list[Variable]:
    """`get_variables` of LOCAL_VARIABLES."""
    return get_variables(scope, suffix, GraphKeys.LOCAL_VARIABLES)


def get_trainable_variables(scope: Any = None, suffix: str | None = None) -> list[Variable]:
    """`get_variables` of TRAINABLE_VARIABLES."""
    return get_variables(scope, suffix, GraphKeys.TRAINABLE_VARIABLES)


def get_variables_to_restore(
    include: Sequence[str] | None = None, exclude: Sequence[str] | None = None
) -> list[Variable]:
    """The variables under the scopes in `include`, or all, less those under the scopes in `exclude`."""
    if isinstance(include, str) or isinstance(exclude, str):
        raise TypeError("include and exclude are lists of scopes")
    excluded = {one for scope in exclude or () for one in get_variables(scope)}
    return [
        one
        for scope in ([None] if include is None else include)
        for one in get_variables(scope)
        if one not in excluded
    ]


def get_variables_by_suffix(suffix: str, scope: Any = None) -> list[Variable]:
    """The variables whose names end with `suffix`."""
    return get_variables(scope, suffix)


def get_variables_by_name(given_name: str, scope: Any = None) -> list[Variable]:
    """The variables that have this name within their own scope."""
    return get_variables(scope, f"/{given_name}:|^{given_name}:")


def get_unique_variable(var_op_name: str) -> Variable:
    """The variable with this full name."""
    for candidate in get_variables(re.escape(var_op_name) + ":"):
        return candidate
    raise ValueError(f"there is no variable named {var_op_name}")


def get_variable_full_name(var: Variable) -> str:
    """The name that a checkpoint has for a variable, or for the whole that it is a part of."""
    return var._save_slice_info.full_name if var._save_slice_info else var.op.name


def filter_variables(
    var_list: Iterable[Variable],
    include_patterns: Sequence[str] | None = None,
    exclude_patterns: Sequence[str] | None = None,
    reg_search: bool = True,
) -> list[Variable]:
    """The variables whose names match a pattern to include, and none to exclude."""
    find = re.search if reg_search else re.match

    def matches(one: Variable, patterns: Sequence[str]) -> bool:
        return any(find(pattern, one.name) for pattern in patterns)

    included = [""] if include_patterns is None else include_patterns
    return [one for one in var_list if matches(one, included) and not matches(one, exclude_patterns or ())]


def _fed_assignments(values: Iterable[tuple[Variable, Any]]) -> tuple[Any, dict[Any, Any]]:
    feeds, writes = {}, []
    for target, value in values:
        slot = core.placeholder(target.dtype.base_dtype, target.shape, f"placeholder/{target.op.name}")
        feeds[slot] = np.reshape(value, target.shape.as_list())
        writes.append(target.assign(slot))
    return core.group(*writes), feeds


def assign_from_values(var_names_to_values: dict[str, Any]) -> tuple[Any, dict[Any, Any]]:
    """An op that sets variables by name, and the feeds that it needs."""
    return _fed_assignments(
        (get_unique_variable(name.partition(":")[0]), value) for name, value in var_names_to_values.items()
    )


def assign_from_values_fn(var_names_to_values: dict[str, Any]) -> Callable[[Any], Any]:
    """A function of a session that sets variables by name."""
    write, feeds = assign_from_values(var_names_to_values)
    return lambda session: session.run(write, feeds)


def _by_saved_name(model_path: str, var_list: Any, ignore_missing_vars: bool) -> dict[str, Any]:
    named: dict[str, Any] = dict(var_list) if isinstance(var_list, dict) else {}
    for one in () if isinstance(var_list, dict) else var_list:
        name = get_variable_full_name(one)
        named[name] = [*named.get(name, ()), one] if one._save_slice_info else one
    if ignore_missing_vars:
        reader = reading.NewCheckpointReader(model_path)
        for name in [name for name in named if not reader.has_tensor(name)]:
            logging.getLogger("tensorflow").warning("checkpoint %s has no %s", model_path, name)
            del named[name]
    return named


def assign_from_checkpoint(
    model_path: str, var_list: Any, ignore_missing_vars: bool = False
) -> tuple[Any, dict[Any, Any]]:
    """An op that sets variables from a checkpoint, and the feeds that it needs."""
    reader, values = reading.NewCheckpointReader(model_path), []
    for name, targets in _by_saved_name(model_path, var_list, ignore_missing_vars).items():
        if not reader.has_tensor(name):
            raise ValueError(f"checkpoint {model_path} has no {name}")
        whole = reader.get_tensor(name)
        for target in targets if isinstance(targets, (list, tuple)) else [targets]:
            part = target._save_slice_info
            cut = (
                tuple(slice(start, start + size) for start, size in zip(part.var_offset, part.var_shape))
                if part
                else ()
            )
            values.append((target, whole[cut]))
    return _fed_assignments(values)


def assign_from_checkpoint_fn(
    model_path: str, var_list: Any, ignore_missing_vars: bool = False, reshape_variables: bool = False
) -> Callable[[Any], None] | None:
    """A function of a session that restores variables from a checkpoint, or None if it has none of them."""
    if not var_list:
        raise ValueError("there are no variables to restore")
    if not (named := _by_saved_name(model_path, var_list, ignore_missing_vars)):
        return None
    restorer = saver.Saver(named, reshape=reshape_variables)
    return lambda session: restorer.restore(session, model_path)


def analyze_vars(variables: Iterable[Variable], print_info: bool = False) -> tuple[int, int]:
    """The variables' total number of elements and of bytes, optionally printed with each one's."""
    total = total_bytes = 0
    for one in variables:
        count = one.shape.num_elements() or 0
        total, total_bytes = total + count, total_bytes + count * one.dtype.size
        if print_info:
            print(f"{one.name} ({one.dtype.name} {one.shape}) [{count}, bytes: {count * one.dtype.size}]")
    if print_info:
        print(f"Total size of variables: {total}\nTotal bytes of variables: {total_bytes}")
    return total, total_bytes
