"""A plan: all that is decided once for a given set of feeds, fetches and targets."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from tensorglass.graph.operation import Operation
from tensorglass.graph.state import Host
from tensorglass.graph.tensor import Tensor
from tensorglass.runtime import devices
from tensorglass.runtime.concurrent import ConcurrentExecutor, executor_for
from tensorglass.runtime.description import StepDescription
from tensorglass.runtime.partition import partition
from tensorglass.runtime.place import Placer
from tensorglass.runtime.prune import prune
from tensorglass.runtime.rewrite import Rewrite, rewrite
from tensorglass.runtime.schedule import schedule


class Plan:
    """Prune, rewrite, place, schedule and partition now; run any number of times."""

    def __init__(
        self,
        feeds: Sequence[Tensor],
        fetches: Sequence[Tensor],
        targets: Sequence[Operation],
        host: Host,
        placer: Placer,
    ) -> None:
        self.feeds, self.fetches, self.targets = feeds, fetches, targets
        self.subgraph = prune(feeds, fetches, targets)
        self.rewrites = rewrite(self.subgraph)
        self.placements = placer.place(self.subgraph)
        self.steps = schedule(self.subgraph)
        self.partitions = partition(self.subgraph, self.steps)
        is_split = len(self.partitions) > 1
        self.executor = (
            ConcurrentExecutor(self.partitions, host) if is_split else executor_for(self.partitions[0], host)
        )
        self._run_with_gpus = None
        if any(map(devices.is_gpu, placer.devices)):
            from tensorglass.runtime.gpu.residence import with_variables_in_place

            gpus = devices.gpus(getattr(host, "config", None))
            self._run_with_gpus = with_variables_in_place(
                lambda *arguments: self.executor.run(*arguments), self.subgraph.nodes, host, gpus
            )

    @property
    def run(self) -> Callable[..., list[np.ndarray]]:
        """From the feeds, and perhaps a stopwatch, to the fetched values, each in memory of its own."""
        return self._run_with_gpus or self.executor.run

    def describe(self) -> list[StepDescription]:
        """The steps that the latest run executed; before any run, the schedule."""
        return self.executor.describe()

    def all_rewrites(self) -> list[Rewrite]:
        """The rewrites of the graph, then those that compiling the latest run made."""
        return self.rewrites + self.executor.rewrites()

    def compile_now(self) -> None:
        """Makes the next run a compiled one, unless the compiler is turned off."""
        self.executor.compile_now()
