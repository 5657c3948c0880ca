"""Deciding `#if` conditions as a stock Linux CUDA build would."""

import ast
import operator
import re
from collections.abc import Callable, Mapping

STOCK_BUILD = {
    "GOOGLE_CUDA": 1,
    "GOOGLE_TENSORRT": 1,
    "CUDA_VERSION": 12000,
    "CUDNN_VERSION": 9000,
    "MLIR_GENERATED_GPU_KERNELS_ENABLED": 1,
    "PLATFORM_POSIX": 1,
    "__CUDACC__": 1,
    "__GNUC__": 9,
    "__cplusplus": 201703,
    "__linux__": 1,
    "__x86_64__": 1,
    "true": 1,
}

_COMPARISONS: dict[type, Callable[[int, int], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


def holds(directive: str, condition: str, defined: Mapping[str, int]) -> bool:
    """Whether a branch's own condition is true. One that we cannot read is false."""
    if directive == "else":
        return True
    if directive in ("ifdef", "ifndef"):
        return (condition in defined) == (directive == "ifdef")
    text = re.sub(
        r"\bdefined\s*(?:\(\s*(\w+)\s*\)|(\w+))", lambda m: str(int((m[1] or m[2]) in defined)), condition
    )
    text = re.sub(r"\b[A-Za-z_]\w*", lambda name: str(defined.get(name[0], 0)), text)
    text = re.sub(r"(?<=\d)[uUlL]+", "", text).replace("&&", " and ").replace("||", " or ")
    try:
        return bool(
            _value(ast.parse(re.sub(r"!(?!=)", " not ", " ".join(text.split())).strip(), mode="eval").body)
        )
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False


def _value(node: ast.expr) -> int:
    match node:
        case ast.Constant(value=int(number)):
            return number
        case ast.UnaryOp(op=ast.Not()):
            return not _value(node.operand)
        case ast.BoolOp():
            return (all if isinstance(node.op, ast.And) else any)(map(_value, node.values))
        case ast.Compare(ops=[comparison], comparators=[right]) if type(comparison) in _COMPARISONS:
            return _COMPARISONS[type(comparison)](_value(node.left), _value(right))
    return 0
