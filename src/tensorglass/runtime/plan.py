"""A plan: all that is decided once for a given set of feeds, fetches and targets."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tensorglass.graph.operation import Operation
from tensorglass.graph.state import Host
from tensorglass.graph.tensor import Tensor
from tensorglass.runtime.interpreter import Interpreter, Stopwatch
from tensorglass.runtime.place import Placer
from tensorglass.runtime.prune import prune
from tensorglass.runtime.rewrite import rewrite
from tensorglass.runtime.schedule import schedule


class Plan:
    """Prune, rewrite, place and schedule now; run any number of times."""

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
        self.interpreter = Interpreter(self.subgraph, self.steps, host)

    def run(self, feeds: Sequence[np.ndarray], stopwatch: Stopwatch | None = None) -> list[np.ndarray]:
        """The fetched values, each in memory of its own."""
        return self.interpreter.run(feeds, stopwatch)
