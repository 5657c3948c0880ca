"""An epilogue is cheap element-wise work, such as bias and ReLU, that a tuned kernel does as it stores."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tensorglass.expr.formula import Formula
from tensorglass.jit import translate
from tensorglass.jit.elastic import is_same
from tensorglass.jit.groups import Group
from tensorglass.jit.kernel import KernelBuilder
from tensorglass.jit.loops import Body
from tensorglass.jit.steps import Producer
from tensorglass.jit.values import Value
from tensorglass.jit.views import View, whole

# The code is repeated for every vector of a tile, so anything longer is better off in a loop of its own.
_MAX_COST = 14
_MAX_ARRAYS = 6

Finish = Callable[[Value, Value | int, Value | int, Value | None], Value]


class Operand(NamedTuple):
    """An array that an epilogue reads, beside the result."""

    dtype: np.dtype
    varies_by_row: bool
    varies_by_column: bool


class Code(NamedTuple):
    """The hashable half of an epilogue, to pass to a `@kernel`. None in `operands` stands for the result."""

    formula: Formula | None = None
    operands: tuple[Operand | None, ...] = ()

    def bind(self, k: KernelBuilder) -> Finish:
        """Takes the epilogue's arguments from `k`, and gives `finish(value, row, column, mask)`.

        `value` holds the result from `column` on in `row`, where a row is the last axis of the result.
        """
        arrays = [
            operand and (k.input(operand.dtype), k.integer() if operand.varies_by_row else None)
            for operand in self.operands
        ]

        def finish(value: Value, row: Value | int, column: Value | int, mask: Value | None = None) -> Value:
            if self.formula is None:
                return value
            inputs = []
            for operand, array in zip(self.operands, arrays):
                if not operand or not array:
                    inputs.append(value)
                    continue
                start, stride = array
                start = start if stride is None else start + row * stride
                inputs.append(start.load(column, value.lanes, mask) if operand.varies_by_column else start[0])
            return translate.evaluate(k, self.formula, inputs)[0].splat(value.lanes)

        return finish


class Epilogue(NamedTuple):
    """`code` goes into the kernel, and `arguments` into its call at the place where it binds the code."""

    code: Code = Code()
    arguments: tuple[View | int, ...] = ()


def _as_rows(walk: View, result: View) -> View | None:
    columns = result.shape[-1] if result.shape else 1
    view = walk.reshaped((result.size // columns, columns))
    return view if view and (view.strides[1] in (0, 1) or columns == 1) else None


def is_cheap(group: Group) -> bool:
    """Whether a group is the kind of work that an epilogue can do."""
    return not group.row and group.block is None and group.cost <= _MAX_COST


def fits(body: Body, producer: Producer) -> bool:
    """Whether a group can be the epilogue of a producer whose result it alone reads."""
    group, (result,) = body.group, producer.writes
    if not is_same(group.size, result.size) or not is_cheap(group) or len(body.writes) != 1:
        return False
    target = body.writes[0].walk
    return (
        len(body.loads) <= _MAX_ARRAYS
        and target.is_contiguous
        and target.dtype == result.dtype
        # A producer may keep partial sums in its output, so that must be memory that nothing here reads.
        and all(view.storage is not target.storage for view in (*body.loads, *producer.reads))
        and all(walk == result.coalesced() for walk in body.loads if walk.storage is result.storage)
        and all(_as_rows(walk, result) for walk in body.loads)
    )


def attach(body: Body, producer: Producer) -> tuple[View, Epilogue]:
    """Where the producer must now write, and the epilogue that it must apply."""
    (result,), (write,) = producer.writes, body.writes
    operands: list[Operand | None] = []
    arguments: list[View | int] = []
    for walk in body.loads:
        view = _as_rows(walk, result)
        if view is None or walk.storage is result.storage:
            operands.append(None)
            continue
        row_stride, column_stride = (
            stride if size != 1 else 0 for size, stride in zip(view.shape, view.strides)
        )
        operands.append(Operand(view.dtype, row_stride != 0, column_stride != 0))
        arguments += (view, row_stride) if row_stride != 0 else (view,)
    target = whole(write.walk.storage, result.shape)._replace(offset=write.walk.offset)
    return target, Epilogue(Code(Formula.of(body.terms, [write.position]), tuple(operands)), tuple(arguments))
