"""`timeline.Timeline`: a traced run's steps in the Trace Event format, which Perfetto and Chrome open."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any


class Timeline:
    """Made from the `step_stats` of a RunMetadata."""

    def __init__(self, step_stats: Any, graph: Any = None) -> None:
        self._step_stats = step_stats

    def generate_chrome_trace_format(self, show_dataflow: bool = True, show_memory: bool = False) -> str:
        """The trace as JSON: a process for each device, and a slice for each step.

        Steps list their inputs, but no arrows are drawn between them, and memory is not traced.
        """
        devices = enumerate(self._step_stats.dev_stats)
        return json.dumps({"traceEvents": [event for pid, stats in devices for event in _events(pid, stats)]})


def _events(pid: int, device_stats: Any) -> Iterator[dict[str, Any]]:
    yield {"name": "process_name", "ph": "M", "pid": pid, "args": {"name": f"{device_stats.device} Compute"}}
    for step in device_stats.node_stats:
        op, _, inputs = step.timeline_label.partition(" = ")[2].removesuffix(")").partition("(")
        numbered = {f"input{index}": name for index, name in enumerate(filter(None, inputs.split(", ")))}
        yield {
            "name": op or step.node_name,
            "cat": "Op",
            "ph": "X",
            "pid": pid,
            "tid": step.thread_id,
            "ts": step.all_start_micros,
            "dur": step.all_end_rel_micros,
            "args": {"name": step.node_name, "op": op, **numbered},
        }
