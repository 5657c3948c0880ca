"""Settings for a whole pipeline. Most tune TensorFlow's runtime, and change no element."""

from __future__ import annotations

import dataclasses
from typing import Any


@dataclasses.dataclass(slots=True)
class MapVectorizationOptions:
    """Whether a map may be moved behind a batch."""

    enabled: bool | None = None
    use_choose_fastest: bool | None = None


@dataclasses.dataclass(slots=True)
class OptimizationOptions:
    """Which rewrites are allowed. Fusing a shuffle with a repeat changes the order that a seed gives."""

    apply_default_optimizations: bool | None = None
    autotune: bool | None = None
    autotune_algorithm: Any = None
    autotune_buffers: bool | None = None
    autotune_cpu_budget: int | None = None
    filter_fusion: bool | None = None
    filter_with_random_uniform_fusion: bool | None = None
    hoist_random_uniform: bool | None = None
    map_and_batch_fusion: bool | None = None
    map_and_filter_fusion: bool | None = None
    map_fusion: bool | None = None
    map_parallelization: bool | None = None
    map_vectorization: MapVectorizationOptions = dataclasses.field(default_factory=MapVectorizationOptions)
    noop_elimination: bool | None = None
    parallel_batch: bool | None = None
    shuffle_and_repeat_fusion: bool | None = None

    def rewrites(self) -> list[str]:
        is_default = self.apply_default_optimizations is not False
        usual = "map_and_batch_fusion", "noop_elimination", "shuffle_and_repeat_fusion"
        return [
            name for name in usual if (is_default if getattr(self, name) is None else getattr(self, name))
        ]


@dataclasses.dataclass(slots=True)
class ThreadingOptions:
    """Limits on TensorFlow's thread pools."""

    max_intra_op_parallelism: int | None = None
    private_threadpool_size: int | None = None


@dataclasses.dataclass(slots=True)
class DistributeOptions:
    """How a distribution strategy divides the elements."""

    auto_shard: bool | None = None
    num_devices: int | None = None


@dataclasses.dataclass(slots=True)
class Options:
    """What `Dataset.with_options` takes. Elements always keep their order, which every setting allows."""

    experimental_deterministic: bool | None = None
    experimental_distribute: DistributeOptions = dataclasses.field(default_factory=DistributeOptions)
    experimental_optimization: OptimizationOptions = dataclasses.field(default_factory=OptimizationOptions)
    experimental_slack: bool | None = None
    experimental_threading: ThreadingOptions = dataclasses.field(default_factory=ThreadingOptions)

    def merge(self, options: Options) -> Options:
        """The settings of both. It is an error if they contradict each other."""
        return _merged(self, options, "options")


def _merged(first: Any, second: Any, name: str) -> Any:
    if dataclasses.is_dataclass(first):
        names = [field.name for field in dataclasses.fields(first)]
        return type(first)(*[_merged(getattr(first, name), getattr(second, name), name) for name in names])  # type: ignore[misc]
    if None not in (first, second) and first != second:
        raise ValueError(f"{name} is set to both {first} and {second}")
    return second if first is None else first
