"""How the graph's seed and an op's own seed select a stream."""

from __future__ import annotations

import random

from tensorglass.graph import defaults, eager

DEFAULT_GRAPH_SEED = 87654321
_MAX_SEED = 2**31 - 1


class _EagerSeeds:
    """Eager execution has no op count, so ops draw their seeds from Python's generator."""

    seed: int | None = None
    generator = random.Random()


def set_random_seed(seed: int | None) -> None:
    """Make the default graph's random ops repeat from one session, or one launch, to the next."""
    if defaults.executing_eagerly():
        _EagerSeeds.seed, _EagerSeeds.generator = seed, random.Random(seed if seed is None else int(seed))
        eager.forget_kernels()
    else:
        defaults.get_default_graph().seed = seed


def get_seed(op_seed: int | None) -> tuple[int | None, int | None]:
    """The `seed` and `seed2` attrs of a new random op. Without a seed of its own, it takes the op count."""
    graph = None if defaults.executing_eagerly() else defaults.get_default_graph()
    graph_seed = _EagerSeeds.seed if graph is None else graph.seed
    if op_seed is None:
        if graph_seed is None:
            return None, None
        op_seed = _EagerSeeds.generator.randint(0, _MAX_SEED) if graph is None else graph.version
    seeds = (DEFAULT_GRAPH_SEED if graph_seed is None else graph_seed) % _MAX_SEED, op_seed % _MAX_SEED
    return (0, _MAX_SEED) if seeds == (0, 0) else seeds  # two zeros would mean "not seeded"
