"""`cond` and `case`: ops that run only if a tensor says so."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from tensorglass.graph import defaults, dtypes, nest
from tensorglass.graph.conversion import constant, convert_to_tensor
from tensorglass.graph.keys import GraphKeys
from tensorglass.graph.operation import Operation
from tensorglass.graph.static_values import constant_value, known_value
from tensorglass.graph.tensor import Operand, Tensor, TensorLike
from tensorglass.ops import checks, core
from tensorglass.ops.array import joining
from tensorglass.ops.control import carried, nodes
from tensorglass.ops.control.contexts import CondContext, inside
from tensorglass.ops.math import casts, logic, reductions

Branch: TypeAlias = Callable[[], Any]


def cond(
    pred: TensorLike,
    true_fn: Branch | None = None,
    false_fn: Branch | None = None,
    strict: bool = False,
    name: str | None = None,
    fn1: Branch | None = None,
    fn2: Branch | None = None,
) -> Any:
    """What `true_fn()` gives if `pred` holds, else what `false_fn()` gives.

    Both are called now, to build their ops; only one set runs. Unless `strict`, a list of one is unpacked.
    """
    true_fn, false_fn = _either(true_fn, fn1, "true_fn"), _either(false_fn, fn2, "false_fn")
    with defaults.name_scope(name, "cond", [pred]):
        if defaults.executing_eagerly():
            return _unpacked((true_fn if pred else false_fn)(), strict)
        if isinstance(pred, bool):
            raise TypeError("pred must be a tensor, not a Python bool")
        if_false, if_true = nodes.Switch(pred._ref() if hasattr(pred, "_ref") else pred, pred)
        pivots = core.identity(if_true, "switch_t"), core.identity(if_false, "switch_f")
        pred = core.identity(pred, "pred_id")
        graph = pred.graph
        graph.prevent_fetching(if_true.op)
        graph.prevent_fetching(pred.op)
        true_result, true_tensors = _build_branch(true_fn, pred, pivots[0], 1, strict)
        false_result, false_tensors = _build_branch(false_fn, pred, pivots[1], 0, strict)
        nest.assert_same_structure(true_result, false_result, expand_composites=True)
        merged = [_merged(*pair) for pair in zip(false_tensors, true_tensors)]
        return _unpacked(carried.rebuilt(true_result, merged), strict)


def _either(function: Branch | None, old_spelling: Branch | None, name: str) -> Branch:
    if function is not None and old_spelling is not None:
        raise TypeError(f"cond got {name} twice, once under its old name")
    function = old_spelling if function is None else function
    if not callable(function):
        raise TypeError(f"{name} must be a function, not {function!r}")
    return function


def _unpacked(result: Any, strict: bool) -> Any:
    return result[0] if not strict and isinstance(result, (list, tuple)) and len(result) == 1 else result


def _build_branch(
    function: Branch, pred: Tensor, pivot: Tensor, branch: int, strict: bool
) -> tuple[Any, list[Tensor]]:
    """What the function returned, and its tensors as they are inside the branch."""
    context = CondContext(pred.graph.unique_name("cond_text"), pred, pivot, branch)
    if context.outer is None:
        pred.graph.add_to_collection(GraphKeys.COND_CONTEXT, context)
    with inside(context):
        result = function()
        if result is None:
            raise ValueError(f"the {'true' if branch else 'false'} branch of a cond must return a value")
        tensors = [
            core.with_dependencies([part], pivot)
            if isinstance(part, Operation)
            else _as_result(convert_to_tensor(part), context)
            for part in carried.parts(result)
        ]
    return _unpacked(result, strict), tensors


def _as_result(tensor: Tensor, context: CondContext) -> Tensor:
    is_new = tensor not in context.imports and not context.contains(tensor.op)
    local = context.localize(tensor)
    if is_new:  # In 1.15 this Switch counts as waiting for the open control dependencies, as `pred` does.
        for block in context.graph.scopes.dependencies:
            block.waiting.add(local.op)
    return local


def _merged(if_false: Tensor, if_true: Tensor) -> Tensor:
    if if_false.dtype.base_dtype is not if_true.dtype.base_dtype:
        raise ValueError(f"the branches give different types: {if_true.dtype.name} and {if_false.dtype.name}")
    return nodes.merge([if_false, if_true])[0]


def smart_constant_value(pred: Any) -> Any:
    """The truth of a predicate if it is known while the graph is built, else None."""
    if isinstance(pred, Tensor):
        value = constant_value(pred)
        return known_value(pred) if value is None else value
    if isinstance(pred, Operand):
        return None
    if pred not in (0, 1):
        raise TypeError(f"pred must be a tensor or a bool, not {pred!r}")
    return bool(pred)


def smart_cond(
    pred: Any, true_fn: Branch | None = None, false_fn: Branch | None = None, name: str | None = None
) -> Any:
    """`cond`, except that only one branch is built if `pred` is known already."""
    true_fn, false_fn = _either(true_fn, None, "true_fn"), _either(false_fn, None, "false_fn")
    value = smart_constant_value(pred)
    if value is None:
        return cond(pred, true_fn, false_fn, name=name)
    return true_fn() if value else false_fn()


def case(
    pred_fn_pairs: Any,
    default: Branch | None = None,
    exclusive: bool = False,
    strict: bool = False,
    name: str | None = "case",
) -> Any:
    """What the function of the first true predicate gives, or else `default`.

    With `exclusive`, it is an error for two predicates to hold; with no default, for none to.
    """
    pairs = _as_pairs(pred_fn_pairs)
    if not all(isinstance(pred, Operand) for pred, _ in pairs):
        raise TypeError("each predicate of tf.case must be a tensor")
    return _case(functools.partial(cond, strict=strict), pairs, default, exclusive, name)


def smart_case(
    pred_fn_pairs: Any,
    default: Branch | None = None,
    exclusive: bool = False,
    name: str | None = "smart_case",
) -> Any:
    """`case`, with `smart_cond` for each decision."""
    return _case(smart_cond, _as_pairs(pred_fn_pairs), default, exclusive, name)


def _as_pairs(pairs: Any) -> list[tuple[Any, Branch]]:
    if type(pairs) is dict and not defaults.executing_eagerly():
        pairs = sorted(pairs.items(), key=lambda pair: pair[0].name)
    pairs = list(pairs.items() if isinstance(pairs, Mapping) else pairs)
    for pair in pairs:
        if not (isinstance(pair, tuple) and len(pair) == 2 and callable(pair[1])):
            raise TypeError(f"a pair of a predicate and a function was expected, not {pair!r}")
    return pairs


def _case(
    decide: Callable[..., Any],
    pairs: list[tuple[Any, Branch]],
    default: Branch | None,
    exclusive: bool,
    name: str | None,
) -> Any:
    with defaults.name_scope(name, "case", [pred for pred, _ in pairs]):
        if default is None:
            pairs, default = _with_last_as_default(pairs)

        def chain(index: int) -> Any:
            return default() if index == len(pairs) else decide(*pairs[index], lambda: chain(index + 1))

        if not exclusive:
            return chain(0)
        check = _assert_at_most([pred for pred, _ in pairs], 1, "several cases hold, but exclusive=True:")
        with defaults.control_dependencies([check]):
            return chain(0)


def _with_last_as_default(pairs: list[tuple[Any, Branch]]) -> tuple[list[tuple[Any, Branch]], Branch]:
    if not pairs:
        raise ValueError("tf.case needs at least one pair, or a default")
    *others, (last, function) = pairs

    def checked() -> Any:
        message = "no case holds, and there is no default:"
        preds = joining.stack([pred for pred, _ in pairs], name="preds_c")
        others_fail = _assert_at_most([pred for pred, _ in others], 0, message)
        with defaults.control_dependencies([others_fail, checks.assert_that(last, [message, preds])]):
            return function()

    return others, checked


def _assert_at_most(preds: list[Any], count: int, message: str) -> Operation:
    stacked = joining.stack(preds, name="preds_c")
    holding = reductions.reduce_sum(casts.cast(stacked, dtypes.int32), name="num_true_conds")
    allowed = logic.less_equal(holding, constant(count, name="n_true_conds"))
    return checks.assert_that(allowed, [message, stacked], summarize=len(preds))


def switch_case(
    branch_index: Tensor,
    branch_fns: Sequence[Any] | Mapping[int, Branch],
    default: Branch | None = None,
    name: str | None = "switch_case",
) -> Any:
    """What the function numbered `branch_index` gives. Other indices select `default`, or the last."""
    if not isinstance(branch_index, Tensor) or not branch_index.dtype.is_integer:
        raise TypeError(f"branch_index must be an integer tensor, not {branch_index!r}")
    if isinstance(branch_fns, (list, tuple)) and all(map(callable, branch_fns)):
        branch_fns = dict(enumerate(branch_fns))
    pairs = sorted(
        _as_pairs(list(branch_fns.items()) if isinstance(branch_fns, Mapping) else branch_fns),
        key=lambda pair: pair[0],
    )
    if not pairs or [key for key, _ in pairs] != list(range(len(pairs))):
        raise ValueError("the branches must be numbered from 0, with no gap or repeat")
    default = default or pairs.pop()[1]
    with defaults.name_scope(name, "switch_case", [branch_index]):
        return case([(logic.equal(branch_index, key), branch) for key, branch in pairs], default, strict=True)
