"""The part of `tf.contrib.graph_editor` that finds what ops depend on."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from tensorglass.graph import nest
from tensorglass.graph.operation import Operation
from tensorglass.graph.tensor import Tensor


def get_backward_walk_ops(
    seed_ops: Any,
    inclusive: bool = True,
    within_ops: Iterable[Operation] | None = None,
    within_ops_fn: Callable[[Operation], bool] | None = None,
    stop_at_ts: Iterable[Tensor] = (),
    control_inputs: bool = False,
) -> list[Operation]:
    """The ops that some ops or tensors depend on, nearest first."""
    seeds = [one.op if isinstance(one, Tensor) else one for one in nest.flatten(seed_ops)]
    allowed, stops = set(within_ops or ()), set(stop_at_ts)
    found = list(dict.fromkeys(op for op in seeds if not allowed or op in allowed))
    seed_count, seen = len(found), set(found)
    for op in found:
        sources = [tensor.op for tensor in op.inputs if tensor not in stops]
        for source in [*sources, *(op.control_inputs if control_inputs else ())]:
            is_within = (not allowed or source in allowed) and (not within_ops_fn or within_ops_fn(source))
            if is_within and source not in seen:
                seen.add(source)
                found.append(source)
    return found if inclusive else found[seed_count:]
