"""Rewrites a formula to use only operations that every processor has. Code generators start from the result.

Each rule is NumPy code that says what a ufunc means in simpler terms. Lowering replays the formula on fresh
tracers, calling the rule in place of the ufunc. What remains is in `BASIC`, or is a call to the C library.
"""

import functools
import math
from collections.abc import Callable

import numpy as np

from tensorglass.expr import approximations
from tensorglass.expr.formula import Formula, Term
from tensorglass.expr.functions import Array, bitcast
from tensorglass.expr.tracer import Recording, Tracer, Untraceable

# On integers, "floor_divide" and "fmod" here round toward zero, and never see a divisor that would trap.
# Shifts never see a count outside the width of their type.
BASIC = {
    "input", "constant", "cast", "bitcast", "where", "rarely", "add", "subtract", "multiply", "divide",
    "floor_divide", "fmod", "fma", "negative", "absolute", "sqrt", "floor", "ceil", "rint", "trunc",
    "less", "less_equal", "greater", "greater_equal", "equal", "not_equal",
    "bitwise_and", "bitwise_or", "bitwise_xor", "invert", "left_shift", "right_shift",
}  # fmt: skip

# The name in C of each function that is left to its library.
LIBRARY = {
    "sin": "sin", "cos": "cos", "arctan2": "atan2", "sinh": "sinh", "cosh": "cosh", "arcsinh": "asinh",
    "arccosh": "acosh", "power": "pow", "erfc": "erfc", "hypot": "hypot", "cbrt": "cbrt",
}  # fmt: skip

Rule = Callable[..., Array]


def _known(x: Tracer) -> float | None:
    return x.term.number.item() if x.term.op == "constant" else None


def _extreme(x: Tracer, y: Tracer, beats: np.ufunc) -> Array:
    """The maximum or the minimum. A NaN in either wins, which is free if the other is a constant."""
    if _known(x) is not None:
        x, y = y, x
    winner = np.where(beats(y, x), y, x)
    number = _known(y)
    if x.dtype.kind != "f" or (number is not None and not math.isnan(number)):
        return winner
    return np.where(y != y, y, winner)


def _power(x: Tracer, y: Tracer) -> Array:
    exponent = _known(y)
    if exponent in (0, 1, 2, 3, 4):
        return math.prod([x] * (int(exponent) - 1), start=x) if exponent else np.ones_like(x)
    if x.dtype.kind != "f":
        raise Untraceable("it raises integers to a power")
    if exponent in (-1, -2):
        return 1 / (x if exponent == -1 else x * x)
    if exponent in (0.5, -0.5):
        root = np.where(x == -np.inf, np.inf, np.sqrt(x + 0))
        return root if exponent > 0 else 1 / root
    return approximations.power(x, y) if x.dtype == np.float32 else np.power(x, y)


def _safe_divisor(y: Tracer) -> Array:
    """The hardware traps on x / 0, and on the most negative x / -1."""
    return np.where((y == 0) | (y == -1) if y.dtype.kind == "i" else y == 0, 1, y)


def _fmod(x: Tracer, y: Tracer) -> Array:
    return np.fmod(x, y if y.dtype.kind == "f" else _safe_divisor(y))


def _overshoots(remainder: Array, y: Tracer) -> Array:
    """Whether rounding the quotient toward zero rounded it up."""
    return (remainder != 0) & ((remainder < 0) != (y < 0))


def _remainder(x: Tracer, y: Tracer) -> Array:
    remainder = _fmod(x, y)
    return np.where(_overshoots(remainder, y), remainder + y, remainder)


def _floor_divide(x: Tracer, y: Tracer) -> Array:
    remainder = _fmod(x, y)
    excess = _overshoots(remainder, y).astype(x.dtype)
    if x.dtype.kind == "f":
        return np.where(y == 0, x / y, np.rint((x - remainder) / y - excess))
    return np.where(_safe_divisor(y) == y, x // _safe_divisor(y) - excess, x * y)


def _is_within_width(count: Tracer) -> Array:
    return (count >= 0) & (count < 8 * count.dtype.itemsize)


def _left_shift(x: Tracer, count: Tracer) -> Array:
    return np.where(_is_within_width(count), x << (count & (8 * x.dtype.itemsize - 1)), 0)


def _right_shift(x: Tracer, count: Tracer) -> Array:
    beyond = -(x < 0).astype(x.dtype)
    return np.where(_is_within_width(count), x >> (count & (8 * x.dtype.itemsize - 1)), beyond)


def _signbit(x: Tracer) -> Array:
    return bitcast(x, f"i{x.dtype.itemsize}") < 0


def _cast(x: Tracer, dtype: np.dtype) -> Array:
    """NumPy takes a float to a narrow or unsigned integer by way of a wider one, so that it wraps round."""
    if x.dtype.kind == "f" and dtype.kind in "iu" and (dtype.itemsize < 4 or dtype == np.uint32):
        x = x.astype(np.int32 if dtype.itemsize < 4 else np.int64)
    return x.astype(dtype)


_ANY_DTYPE: dict[str, Rule] = {
    "positive": lambda x: x,
    "conjugate": lambda x: x,
    "square": lambda x: x * x,
    "maximum": lambda x, y: _extreme(x, y, np.greater),
    "minimum": lambda x, y: _extreme(x, y, np.less),
    "sign": lambda x: np.where(x > 0, 1, np.where(x < 0, -np.ones_like(x), x)),
    "logical_and": lambda x, y: x.astype(bool) & y.astype(bool),
    "logical_or": lambda x, y: x.astype(bool) | y.astype(bool),
    "logical_xor": lambda x, y: x.astype(bool) ^ y.astype(bool),
    "logical_not": lambda x: ~x.astype(bool),
    "isnan": lambda x: x != x,
    "power": _power,
    "fmod": _fmod,
    "remainder": _remainder,
    "floor_divide": _floor_divide,
}
_FLOAT: dict[str, Rule] = _ANY_DTYPE | {
    "exp": approximations.exp,
    "expm1": approximations.expm1,
    "log": approximations.log,
    "log1p": approximations.log1p,
    "tanh": approximations.tanh,
    "sin": approximations.sin,
    "cos": approximations.cos,
    "tan": lambda x: np.sin(x) / np.cos(x),
    "arctan2": approximations.arctan2,
    "arctan": lambda x: np.arctan2(x, np.ones_like(x)),
    "arcsin": lambda x: np.arctan2(x, np.sqrt((1 - x) * (1 + x))),
    "arccos": lambda x: np.arctan2(np.sqrt((1 - x) * (1 + x)), x),
    "sinh": approximations.sinh,
    "cosh": approximations.cosh,
    "arctanh": lambda x: np.copysign(np.log1p(2 * abs(x) / (1 - abs(x))) * 0.5, x),
    "erf": approximations.erf,
    "log2": lambda x: approximations.log(x) / math.log(2),
    "log10": lambda x: approximations.log(x) / math.log(10),
    "logaddexp": lambda x, y: np.maximum(x, y) + np.where(x == y, math.log(2), np.log1p(np.exp(-abs(x - y)))),
    "fmax": lambda x, y: np.where((y > x) | (x != x), y, x),
    "fmin": lambda x, y: np.where((y < x) | (x != x), y, x),
    "fabs": np.absolute,
    "reciprocal": lambda x: 1 / x,
    "isinf": lambda x: abs(x) == np.inf,
    "isfinite": lambda x: abs(x) < np.inf,
    "signbit": _signbit,
    "copysign": lambda x, y: np.where(_signbit(y), -abs(x), abs(x)),
}
_INTEGER: dict[str, Rule] = _ANY_DTYPE | {
    "absolute": lambda x: np.where(x < 0, -x, x),
    "left_shift": lambda x, n: x << n if _known(n) in range(8 * x.dtype.itemsize) else _left_shift(x, n),
    "right_shift": lambda x, n: x >> n if _known(n) in range(8 * x.dtype.itemsize) else _right_shift(x, n),
    **dict.fromkeys(("floor", "ceil", "trunc"), lambda x: x),
}
_BOOLEAN: dict[str, Rule] = _INTEGER | {"add": np.bitwise_or, "absolute": lambda x: x}
_RULES = {"f": _FLOAT, "i": _INTEGER, "u": _INTEGER, "b": _BOOLEAN}


def _lower_term(recording: Recording, term: Term, operands: list[Tracer]) -> Tracer:
    if term.op == "cast":
        return _cast(operands[0], term.dtype)
    if term.op not in ("where", "rarely") and len({operand.dtype for operand in operands}) > 1:
        raise Untraceable(f"it mixes dtypes in {term.op}")
    rule = _RULES[operands[0].dtype.kind].get(term.op) if operands else None
    if rule is None:
        if term.op not in BASIC and term.op not in LIBRARY:
            raise Untraceable(f"there is no machine code for {term.op}")
        return recording.record(term.op, term.dtype, operands, term.detail)
    # A rule may itself use ufuncs that have rules. Its own ufunc, though, it means in the basic sense.
    inner = Recording()
    leaves = [
        inner.lift(x.term.number) if x.term.op == "constant" else inner.record("input", x.dtype, detail=i)
        for i, x in enumerate(operands)
    ]
    result = inner.lift(rule(*leaves))
    kept = (term.op, "fmod") if term.op in ("remainder", "floor_divide") else (term.op,)
    return _replay(recording, inner.terms, operands, kept)[result.position]


def _replay(
    recording: Recording, terms: list[Term], inputs: list[Tracer], kept: tuple[str, ...]
) -> list[Tracer]:
    """Records `terms` again, lowered. Those whose op is in `kept` stay as they are."""
    values: list[Tracer] = []
    for term in terms:
        operands = [values[i] for i in term.operands]
        if term.op == "input" and inputs:
            values.append(inputs[term.detail])
        elif term.op in kept:
            values.append(recording.record(term.op, term.dtype, operands))
        else:
            values.append(_lower_term(recording, term, operands))
    return values


@functools.lru_cache(maxsize=4096)
def lower(formula: Formula) -> Formula:
    """The same formula in basic operations. Raises `Untraceable` if it has none."""
    recording = Recording()
    moved = [value.position for value in _replay(recording, list(formula.terms), [], ())]
    return Formula.of(
        recording.terms, [moved[i] for i in formula.results], [(n, moved[i]) for n, i in formula.updates]
    )


_COSTS = {"input": 0, "constant": 0, "bitcast": 0, "divide": 6, "sqrt": 8, "floor_divide": 100, "fmod": 100}


@functools.lru_cache(maxsize=4096)
def cost(formula: Formula) -> int:
    """Roughly how many additions take as long as a lowered formula."""
    rare = {term.operands[1] for term in formula.terms if term.op == "rarely"}
    terms = (term for position, term in enumerate(formula.terms) if position not in rare)
    return sum(300 if term.op in LIBRARY else _COSTS.get(term.op, 1) for term in terms)
