"""Assertions. Each fails while the graph is built if it can, or else gives an op that fails in the run."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from tensorglass.graph import defaults, dims, dtypes, errors
from tensorglass.graph.composite import SparseTensor
from tensorglass.graph.conversion import constant, convert, convert_n_to_tensor
from tensorglass.graph.dtypes import DType
from tensorglass.graph.notation import FLOATS, Array, Arrays, T
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import not_differentiable, op, same_shape
from tensorglass.graph.static_values import constant_value
from tensorglass.graph.tensor import Operand, Tensor, TensorLike
from tensorglass.ops import core
from tensorglass.ops.array import joining, shaping
from tensorglass.ops.math import arithmetic, logic, reductions

Data = Sequence[TensorLike] | None  # what a failed assertion shows


def assert_that(
    condition: TensorLike, data: Sequence[Any], summarize: int | None = None, name: str | None = None
) -> Any:
    """`tf.Assert`: an op that fails, showing `data`, unless the condition holds."""
    with defaults.name_scope(name, "Assert", [condition, data]):
        shown = convert_n_to_tensor(data)
        check = functools.partial(Assert, data=list(data), summarize=summarize, name="Assert")
        if defaults.executing_eagerly() or all(t.dtype in (dtypes.int32, dtypes.string) for t in shown):
            return check(condition)
        from tensorglass.ops.control.cond import cond

        # Behind a branch, the data need not be copied from its device unless the assertion fails.
        condition = convert(condition, name="Condition")
        return cond(condition, core.no_op, lambda: check(condition), name="AssertGuard").op


@op(stateful=True)
def Assert(condition: Array[bool], data: Arrays[T], *, summarize: int = 3) -> None:
    """Fails unless the condition holds, showing the first `summarize` elements of each tensor."""
    errors.require(
        condition.shape in ((), (1,)), f"the condition must be a scalar, not of shape {condition.shape}"
    )
    if not condition:
        shown = " ".join(f"[{_summary(array, summarize)}]" for array in data)
        raise errors.InvalidArgumentError.because(f"assertion failed: {shown}")


not_differentiable(Assert)


def _summary(array: np.ndarray, limit: int) -> str:
    items = array.ravel()[: limit if limit >= 0 else None]
    words = [item.decode(errors="replace") if isinstance(item, bytes) else str(item) for item in items]
    return " ".join(words) + ("..." if len(items) < array.size else "")


def _label(letter: str, tensor: Any) -> str:
    return f"{letter} ({getattr(tensor, 'name', tensor.dtype.name)}) = "


# Comparisons

_RELATIONS: dict[str, tuple[str, Callable[..., Tensor], Callable[..., Any]]] = {
    "assert_equal": ("==", logic.equal, operator.eq),
    "assert_none_equal": ("!=", logic.not_equal, operator.ne),
    "assert_less": ("<", logic.Less, operator.lt),
    "assert_less_equal": ("<=", logic.LessEqual, operator.le),
    "assert_greater": (">", logic.Greater, operator.gt),
    "assert_greater_equal": (">=", logic.GreaterEqual, operator.ge),
}


def _assert_relation(
    kind: str, x: TensorLike, y: TensorLike, data: Data, summarize: int | None, message: Any, name: str | None
) -> Any:
    symbol, compare, compare_values = _RELATIONS[kind]
    with defaults.name_scope(name, kind, [x, y, data]):
        x, y = convert(x, name="x"), convert(y, name="y")
        if data is None:
            data = [
                f"Condition x {symbol} y did not hold element-wise:",
                _label("x", x),
                x,
                _label("y", y),
                y,
            ]
        data = [*([] if message is None else [message]), *data]
        condition = reductions.reduce_all(compare(x, y))
        x_value, y_value = constant_value(x), constant_value(y)
        if x_value is not None and y_value is not None and not np.all(compare_values(x_value, y_value)):
            values = [constant_value(item) for item in data]
            raise errors.InvalidArgumentError.because("\n".join(map(str, values)))
        return assert_that(condition, data, summarize)


def assert_equal(
    x: TensorLike,
    y: TensorLike,
    data: Data = None,
    summarize: int | None = None,
    message: Any = None,
    name: str | None = None,
) -> Any:
    """Asserts x == y, for every element."""
    with defaults.name_scope(name, "assert_equal", [x, y, data]):
        if x is y:
            return core.no_op()
    return _assert_relation("assert_equal", x, y, data, summarize, message, name)


def assert_none_equal(
    x: TensorLike,
    y: TensorLike,
    data: Data = None,
    summarize: int | None = None,
    message: Any = None,
    name: str | None = None,
) -> Any:
    """Asserts x != y, for every element."""
    return _assert_relation("assert_none_equal", x, y, data, summarize, message, name)


def assert_less(
    x: TensorLike,
    y: TensorLike,
    data: Data = None,
    summarize: int | None = None,
    message: Any = None,
    name: str | None = None,
) -> Any:
    """Asserts x < y, for every element."""
    return _assert_relation("assert_less", x, y, data, summarize, message, name)


def assert_less_equal(
    x: TensorLike,
    y: TensorLike,
    data: Data = None,
    summarize: int | None = None,
    message: Any = None,
    name: str | None = None,
) -> Any:
    """Asserts x <= y, for every element."""
    return _assert_relation("assert_less_equal", x, y, data, summarize, message, name)


def assert_greater(
    x: TensorLike,
    y: TensorLike,
    data: Data = None,
    summarize: int | None = None,
    message: Any = None,
    name: str | None = None,
) -> Any:
    """Asserts x > y, for every element."""
    return _assert_relation("assert_greater", x, y, data, summarize, message, name)


def assert_greater_equal(
    x: TensorLike,
    y: TensorLike,
    data: Data = None,
    summarize: int | None = None,
    message: Any = None,
    name: str | None = None,
) -> Any:
    """Asserts x >= y, for every element."""
    return _assert_relation("assert_greater_equal", x, y, data, summarize, message, name)


def assert_near(
    x: TensorLike,
    y: TensorLike,
    rtol: TensorLike = None,
    atol: TensorLike = None,
    data: Data = None,
    summarize: int | None = None,
    message: Any = None,
    name: str | None = None,
) -> Any:
    """Asserts |x - y| < atol + rtol * |y|. Each tolerance defaults to ten times the dtype's epsilon."""
    with defaults.name_scope(name, "assert_near", [x, y, rtol, atol, data]):
        x = convert(x, name="x")
        y, dtype = convert(y, x.dtype.base_dtype, "y"), x.dtype.base_dtype.real_dtype
        default = 10 * np.finfo(dtype.numpy).eps
        rtol = convert(default if rtol is None else rtol, dtype, "rtol")
        atol = convert(default if atol is None else atol, dtype, "atol")
        if data is None:
            data = [
                message or "",
                "x and y are not within the tolerance",
                _label("x", x),
                x,
                _label("y", y),
                y,
            ]
        tolerance = atol + rtol * arithmetic.abs(y)
        return assert_that(reductions.reduce_all(arithmetic.abs(x - y) < tolerance), data, summarize)


def _assert_sign(
    kind: str, symbol: str, x: TensorLike, data: Data, summarize: int | None, message: Any, name: str | None
) -> Any:
    with defaults.name_scope(name, kind, [x, data]):
        x = convert(x, name="x")
        if data is None:
            data = [message or "", f"Condition x {symbol} 0 did not hold element-wise:", _label("x", x), x]
        zero = constant(0, x.dtype.base_dtype)
        lesser, greater = (x, zero) if "<" in symbol else (zero, x)
        return (assert_less_equal if "=" in symbol else assert_less)(lesser, greater, data, summarize)


def assert_positive(
    x: TensorLike,
    data: Data = None,
    summarize: int | None = None,
    message: Any = None,
    name: str | None = None,
) -> Any:
    """Asserts x > 0, for every element."""
    return _assert_sign("assert_positive", ">", x, data, summarize, message, name)


def assert_non_negative(
    x: TensorLike,
    data: Data = None,
    summarize: int | None = None,
    message: Any = None,
    name: str | None = None,
) -> Any:
    """Asserts x >= 0, for every element."""
    return _assert_sign("assert_non_negative", ">=", x, data, summarize, message, name)


def assert_negative(
    x: TensorLike,
    data: Data = None,
    summarize: int | None = None,
    message: Any = None,
    name: str | None = None,
) -> Any:
    """Asserts x < 0, for every element."""
    return _assert_sign("assert_negative", "<", x, data, summarize, message, name)


def assert_non_positive(
    x: TensorLike,
    data: Data = None,
    summarize: int | None = None,
    message: Any = None,
    name: str | None = None,
) -> Any:
    """Asserts x <= 0, for every element."""
    return _assert_sign("assert_non_positive", "<=", x, data, summarize, message, name)


def _neighbours(x: TensorLike) -> tuple[Tensor, Tensor]:
    flat = shaping.reshape(x, [-1])
    if not is_numeric_tensor(flat):
        raise TypeError(f"{x} is not numeric")
    return flat[:-1], flat[1:]


def is_non_decreasing(x: TensorLike, name: str | None = None) -> Tensor:
    """Whether no element, in row-major order, is less than the one before it."""
    with defaults.name_scope(name, "is_non_decreasing", [x]):
        return reductions.reduce_all(logic.less_equal(*_neighbours(x)))


def is_strictly_increasing(x: TensorLike, name: str | None = None) -> Tensor:
    """Whether each element, in row-major order, is greater than the one before it."""
    with defaults.name_scope(name, "is_strictly_increasing", [x]):
        return reductions.reduce_all(logic.less(*_neighbours(x)))


# Ranks and shapes


def _assert_rank(
    x: Tensor,
    ranks: list[Tensor],
    wording: str,
    data: Data,
    summarize: int | None,
    message: Any,
    holds: Callable[[Any, list[Any]], Any],
) -> Any:
    """`holds(rank, ranks)` is the condition, on numbers or on tensors."""
    demand = f"Tensor {getattr(x, 'name', '')} must have rank{wording}"
    if data is None:
        data = [message or "", demand, *ranks, "Received shape: ", shaping.shape(x)]
    for rank in ranks:
        assert_type(rank, dtypes.int32)
    values = [constant_value(rank) for rank in ranks]
    if any(np.ndim(value) for value in values):
        raise ValueError("a rank must be a scalar")
    if x.dims is not None and not any(value is None for value in values):
        if not holds(len(x.dims), values):
            raise ValueError(
                f"{message or ''} {demand} {', '.join(map(str, values))}, but has shape {x.shape}".strip()
            )
        return core.no_op("static_checks_determined_all_ok")
    condition = holds(shaping.rank(x), ranks)
    for rank in (rank for rank, value in zip(ranks, values) if value is None):
        condition = core.with_dependencies(
            [assert_rank(rank, 0, ["a rank must be a scalar:", rank])], condition
        )
    return assert_that(condition, data, summarize)


def _is_among(rank: Any, ranks: list[Any]) -> Any:
    if not isinstance(rank, Tensor):
        return rank in ranks
    found = logic.equal(rank, ranks[0]) if len(ranks) == 1 else logic.equal(ranks[0], rank)
    for other in ranks[1:]:
        found = logic.logical_or(found, logic.equal(other, rank))
    return found


def assert_rank(
    x: TensorLike,
    rank: TensorLike,
    data: Data = None,
    summarize: int | None = None,
    message: Any = None,
    name: str | None = None,
) -> Any:
    """Asserts that x has this rank."""
    with defaults.name_scope(name, "assert_rank", [x, rank]):
        x, ranks = convert(x, name="x"), [convert(rank, name="rank")]
        return _assert_rank(x, ranks, "", data, summarize, message, _is_among)


def assert_rank_at_least(
    x: TensorLike,
    rank: TensorLike,
    data: Data = None,
    summarize: int | None = None,
    message: Any = None,
    name: str | None = None,
) -> Any:
    """Asserts that x has this rank or a higher one."""
    with defaults.name_scope(name, "assert_rank_at_least", [x, rank]):
        x, ranks = convert(x, name="x"), [convert(rank, name="rank")]
        return _assert_rank(
            x, ranks, " at least", data, summarize, message, lambda its, least: its >= least[0]
        )


def assert_rank_in(
    x: TensorLike,
    ranks: Iterable[TensorLike],
    data: Data = None,
    summarize: int | None = None,
    message: Any = None,
    name: str | None = None,
) -> Any:
    """Asserts that x has one of these ranks."""
    with defaults.name_scope(name, "assert_rank_in", [x]):
        x, allowed = convert(x, name="x"), [convert(rank, name="rank") for rank in ranks]
        return _assert_rank(x, allowed, " in", data, summarize, message, _is_among)


def assert_scalar(tensor: TensorLike, name: str | None = None, message: Any = None) -> Tensor:
    """`tensor`, which must be known to be a scalar."""
    with defaults.name_scope(name, "assert_scalar", [tensor]) as scope:
        tensor = convert(tensor, name=scope)
        if tensor.dims != ():
            raise ValueError(f"{message or ''} {tensor} must be a scalar".strip())
        return tensor


def assert_shapes(
    shapes: Any, data: Data = None, summarize: int | None = None, message: Any = None, name: str | None = None
) -> Any:
    """Asserts that each tensor of the (tensor, sizes) pairs has those sizes.

    A size is a number, a symbol that stands for the same number everywhere, or None or "." for any.
    A leading `...` or "*" stands for any number of outer axes. A scalar counts as having shape (1,).
    """
    with defaults.name_scope(name, "assert_shapes", [shapes, data]):
        pairs = [
            pair for pair in (shapes.items() if isinstance(shapes, dict) else shapes) if pair[1] is not None
        ]
        checks: list[Any] = []
        meanings: dict[Any, Any] = {}
        for x, sizes in pairs:
            for symbol, size in _sizes_by_symbol(convert(x), list(sizes), checks, message):
                wanted = int(symbol) if str(symbol).isdigit() else meanings.setdefault(symbol, size)
                complaint = f"{message or ''} size {symbol} does not match in {x}".strip()
                if isinstance(wanted, Tensor) or isinstance(size, Tensor):
                    checks.append(assert_that(logic.equal(wanted, size), data or [complaint], summarize))
                elif wanted != size:
                    raise ValueError(f"{complaint}: it is {size}, not {wanted}")
        return core.group(checks)


def _sizes_by_symbol(x: Tensor, symbols: list[Any], checks: list[Any], message: Any) -> list[tuple[Any, Any]]:
    """Each symbol with the size that x has there. The check of x's rank is added to `checks`."""
    is_open = symbols[:1] in ([...], ["*"])
    symbols = symbols[is_open:]
    if ... in symbols or "*" in symbols:
        raise ValueError("only the first size may stand for any number of axes")
    if len(symbols) > 1:
        checks.append((assert_rank_at_least if is_open else assert_rank)(x, len(symbols), message=message))
    elif not is_open:
        checks.append(assert_rank_in(x, [0, 1], message=message))
    with defaults.control_dependencies(checks):
        shape, known = joining.concat([[1], shaping.shape(x)], 0), None if x.dims is None else (1, *x.dims)
        return [
            (symbol, shape[axis] if dims.size(known, axis) is None else dims.size(known, axis))
            for axis, symbol in enumerate(symbols, -len(symbols))
            if symbol not in (None, ".")
        ]


# Types


def assert_type(tensor: TensorLike, tf_type: DType, message: Any = None, name: str | None = None) -> Any:
    """Raises TypeError unless the tensor has this dtype."""
    with defaults.name_scope(name, "assert_type", [tensor]):
        tensor = convert(tensor, name="tensor")
        if tensor.dtype != tf_type:
            raise TypeError(f"{message or ''} {tensor} must be of type {tf_type!r}".strip())
        return core.no_op("statically_determined_correct_type")


def assert_integer(x: TensorLike, message: Any = None, name: str | None = None) -> Any:
    """Raises TypeError unless x has an integer dtype."""
    with defaults.name_scope(name, "assert_integer", [x]):
        x = convert(x, name="x")
        if not x.dtype.is_integer:
            raise TypeError(f"{message or ''} {x} must be of an integer type".strip())
        return core.no_op("statically_determined_was_integer")


def assert_same_float_dtype(tensors: Iterable[Any] | None = None, dtype: DType | None = None) -> DType:
    """The one float dtype of the tensors and of `dtype`, or float32 if none is given."""
    found = {one.dtype.base_dtype for one in tensors or () if one is not None} | ({dtype} if dtype else set())
    if len(found) > 1 or not all(one.is_floating for one in found):
        raise ValueError(f"one float dtype was expected, not {sorted(one.name for one in found)}")
    return found.pop() if found else dtypes.float32


def assert_proper_iterable(values: Any) -> None:
    """Raises TypeError unless `values` is a collection of things, rather than one tensor or string."""
    if isinstance(values, (Operand, SparseTensor, np.ndarray, str, bytes)) or not isinstance(
        values, Iterable
    ):
        raise TypeError(f"a collection such as a list was expected, not {type(values).__name__}")


def is_numeric_tensor(tensor: Any) -> bool:
    """Whether this is a Tensor of numbers."""
    return isinstance(tensor, Tensor) and tensor.dtype.kind in "iufcq"


# NaN and infinity


@op(T=FLOATS, shape=same_shape, stateful=True, views=True)
def CheckNumerics(tensor: Array[T], *, message: str) -> Array[T]:
    """Its input, unless that holds a NaN or an infinity."""
    if not np.isfinite(tensor).all():
        found = [word for word, test in (("Inf", np.isinf), ("NaN", np.isnan)) if test(tensor).any()]
        raise errors.InvalidArgumentError.because(f"{message} : Tensor had {' and '.join(found)} values")
    return tensor


check_numerics = CheckNumerics.function


@CheckNumerics.gradient
def _check_gradient(op: Operation, grad: Tensor) -> Tensor:
    return CheckNumerics(grad, f"in the gradient of: {op.attrs['message']}")


def verify_tensor_all_finite(
    t: TensorLike = None,
    msg: str | None = None,
    name: str | None = None,
    x: TensorLike = None,
    message: str | None = None,
) -> Tensor:
    """The tensor, available once it has been checked for NaN and infinity."""
    x, message = shaping.either("x", x, "t", t), shaping.either("message", message, "msg", msg)
    with defaults.name_scope(name, "VerifyFinite", [x]):
        x = convert(x, name="x")
        with defaults.colocate_with(x):
            return core.with_dependencies([CheckNumerics(x, message)], x)


def add_check_numerics_ops() -> Operation:
    """An op that checks every float tensor of the default graph, in the order in which they were built."""
    if defaults.executing_eagerly():
        raise RuntimeError("add_check_numerics_ops needs a graph, so it cannot be used in eager execution")
    last: list[Tensor] = []
    for node in defaults.get_default_graph().get_operations():
        for output in node.outputs:
            if output.dtype in (dtypes.float16, dtypes.float32, dtypes.float64):
                if node._get_control_flow_context() is not None:
                    raise ValueError(
                        "add_check_numerics_ops cannot check a graph with tf.cond or tf.while_loop"
                    )
                with defaults.control_dependencies(last):
                    last = [CheckNumerics(output, output.name)]
    return core.group(*last)
