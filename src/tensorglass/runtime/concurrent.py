"""Runs the partitions of a plan side by side, each on a thread of its own."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tensorglass.graph.state import Host, check_interrupts, current_run
from tensorglass.runtime import devices, rendezvous
from tensorglass.runtime.description import StepDescription
from tensorglass.runtime.executor import Executor
from tensorglass.runtime.interpreter import Stopwatch
from tensorglass.runtime.partition import Partition
from tensorglass.runtime.rewrite import Rewrite

if TYPE_CHECKING:
    from tensorglass.runtime.gpu.executor import GpuExecutor


def executor_for(part: Partition, host: Host) -> Executor | GpuExecutor:
    """What runs one partition on its device."""
    if not devices.is_gpu(part.device):
        return Executor(part.subgraph, part.steps, host)
    from tensorglass.runtime.gpu.executor import GpuExecutor

    ordinal = devices.gpus(getattr(host, "config", None))[part.device]
    return GpuExecutor(part.subgraph, part.steps, host, ordinal)


class ConcurrentExecutor:
    """An Executor for each device, and a new rendezvous between them for each run."""

    def __init__(self, partitions: Sequence[Partition], host: Host) -> None:
        self.partitions, self.host = partitions, host
        self.executors = [executor_for(part, host) for part in partitions]

    def run(self, feeds: list[np.ndarray], stopwatch: Stopwatch | None = None) -> list[np.ndarray]:
        meeting, deadline = rendezvous.Rendezvous(), current_run.deadline
        results: dict[int, Any] = {}
        endings: list[threading.Event] = []

        def run_one(part: Partition, executor: Executor | GpuExecutor, ended: threading.Event) -> None:
            rendezvous.current.rendezvous = meeting
            current_run.deadline, current_run.aborted = deadline, meeting.aborted
            try:
                results.update(zip(part.fetch_positions, executor.run(list(feeds), stopwatch)))
            except BaseException as failure:
                meeting.abort(failure)
            ended.set()

        try:
            for part, executor in zip(self.partitions, self.executors):
                ended = threading.Event()
                threading.Thread(target=run_one, args=(part, executor, ended), daemon=True).start()
                endings.append(ended)
            for ended in endings:
                while not ended.wait(rendezvous.PATIENCE):
                    check_interrupts(self.host)  # This run may be a call within another that has ended.
        except BaseException as interrupt:
            meeting.abort(interrupt)
            for ended in endings:  # Nothing may go on changing variables once the caller has the error.
                ended.wait()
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
