"""Ops over sorted segments. The result's size is the last id plus one, which is asked before each run."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from tensorglass.jit.tuned import segments
from tensorglass.runtime.compiled.rules import traces
from tensorglass.runtime.compiled.trace import Stuck, Trace

if TYPE_CHECKING:
    from tensorglass.runtime.compiled.lower import Lowering


def _count(ids: np.ndarray) -> int:
    return ids.item(-1) + 1 if ids.size else 0


@traces("SegmentSum", "SegmentMean", "SparseSegmentSum", "SparseSegmentMean", "SparseSegmentSqrtN")
def combine_segments(trace: Trace, op: Lowering, *inputs: Any) -> list[Any]:
    program, (data, *picks, ids) = trace.program, map(trace.view, inputs)
    if not data.ndim:
        raise Stuck("its data has no rows")
    indices = picks[0] if picks else program.counting(data.shape[0], np.int64)
    with op.explaining_failures(trace, [*inputs]):
        result = segments.combine(
            program, data, indices, ids, trace.size_from(op.node, _count, ids), op.node.type
        )
    if result is None:
        raise Stuck("its inputs are empty, or do not fit each other")
    return [result]
