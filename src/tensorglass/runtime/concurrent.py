"""Runs the partitions of a plan side by side, each on a thread of its own."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorglass.graph.state import Host, current_run
from tensorglass.runtime import rendezvous
from tensorglass.runtime.description import StepDescription
from tensorglass.runtime.executor import Executor
from tensorglass.runtime.interpreter import Stopwatch
from tensorglass.runtime.partition import Partition
from tensorglass.runtime.rewrite import Rewrite


class ConcurrentExecutor:
    """An Executor for each device, and a new rendezvous between them for each run."""

    def __init__(self, partitions: Sequence[Partition], host: Host) -> None:
        self.partitions = partitions
        self.executors = [Executor(part.subgraph, part.steps, host) for part in partitions]

    def run(self, feeds: list[np.ndarray], stopwatch: Stopwatch | None = None) -> list[np.ndarray]:
        meeting, deadline = rendezvous.Rendezvous(), current_run.deadline
        results: dict[int, Any] = {}

        def run_one(part: Partition, executor: Executor) -> None:
            rendezvous.current.rendezvous, current_run.deadline = meeting, deadline
            try:
                results.update(zip(part.fetch_positions, executor.run(list(feeds), stopwatch)))
            except Exception as failure:
                meeting.abort(failure)

        pairs = zip(self.partitions, self.executors)
        threads = [threading.Thread(target=run_one, args=pair, daemon=True) for pair in pairs]
        try:
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
        except KeyboardInterrupt as interrupt:
            meeting.abort(interrupt)
        if meeting.failure is not None:
            raise meeting.failure
        return [results[position] for position in range(len(results))]

    def describe(self) -> list[StepDescription]:
        return [step for executor in self.executors for step in executor.describe()]

    def rewrites(self) -> list[Rewrite]:
        return [rewrite for executor in self.executors for rewrite in executor.rewrites()]

    def compile_now(self) -> None:
        for executor in self.executors:
            executor.compile_now()
