"""Fills in a RunMetadata with what RunOptions asks for: each step's time, and each device's graph."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorglass.runtime.description import described
from tensorglass.runtime.plan import Plan


def run_recording(plan: Plan, feeds: Sequence[np.ndarray], options: Any, metadata: Any) -> list[np.ndarray]:
    if options is None or metadata is None:
        return plan.run(feeds)
    metadata.Clear()
    if options.output_partition_graphs:
        _add_partition_graphs(plan, metadata)
    if not options.trace_level:
        return plan.run(feeds)
    times: list[tuple[Any, float, float]] = []
    results = plan.run(feeds, lambda *timed: times.append(timed))
    _add_step_stats(times, metadata.step_stats)
    return results


def _add_partition_graphs(plan: Plan, metadata: Any) -> None:
    for partition in plan.partitions:
        graph = metadata.partition_graphs.add()
        for node in partition.subgraph.nodes:
            graph.node.add(name=node.name, op=node.type, device=node.device, input=map(str, node.inputs))


def _add_step_stats(times: Sequence[tuple[Any, float, float]], stats: Any) -> None:
    epoch = time.time() - time.perf_counter()
    by_device: dict[str, Any] = {}
    for timed, began, ended in times:
        step = described(timed)
        device = step.device
        if device not in by_device:
            by_device[device] = stats.dev_stats.add(device=device)
        micros = round((ended - began) * 1e6)
        by_device[device].node_stats.add(
            node_name=step.name,
            all_start_micros=round((epoch + began) * 1e6),
            op_end_rel_micros=micros,
            all_end_rel_micros=micros,
            timeline_label=f"{step.name} = {step.detail.partition(' -> ')[0]}",
        )
