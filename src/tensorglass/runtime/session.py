"""Session: holds a graph's state, and runs parts of the graph through cached plans."""

from __future__ import annotations

import contextlib
import copy
import threading
import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, ClassVar, Self

from tensorglass.graph import defaults, errors, registry
from tensorglass.graph.graph import Graph
from tensorglass.graph.state import current_run
from tensorglass.runtime import devices, metadata
from tensorglass.runtime.functions import FunctionHost
from tensorglass.runtime.partial import PartialRun
from tensorglass.runtime.place import Placer
from tensorglass.runtime.plan import Plan
from tensorglass.runtime.request import Request, fetch_key

MAX_PLANS = 256  # a program that adds ops as it trains would otherwise keep a plan for every step

_NO_FEEDS: Mapping[Any, Any] = {}


class Session(FunctionHost):
    """Runs a graph. Variables, queues and random streams live here, until it is closed."""

    # Functions of (session, plan) that give what is to stand in for each new plan, as a profiler does.
    plan_wrappers: ClassVar[list[Callable[[Session, Plan], Any]]] = []

    def __init__(self, target: str = "", graph: Graph | None = None, config: Any = None) -> None:
        super().__init__()
        if target:
            raise errors.UnimplementedError.because(
                f"there are no remote sessions such as {target!r}; to train on several machines, "
                "use horovod.tensorflow under `mpiexec tensorglass run`"
            )
        if not isinstance(graph, (Graph, type(None))):
            raise TypeError(f"graph must be a tf.Graph, not {graph!r}")
        if config is not None and not hasattr(config, "allow_soft_placement"):
            raise TypeError(f"config must be a tf.ConfigProto, not {config!r}")
        config = copy.deepcopy(defaults.process.config) if config is None else config
        self.graph = defaults.get_default_graph() if graph is None else graph
        self.config = self._config = config
        self.sess_str = target
        self.placer = Placer(devices.names(config), soft=False)
        if config is not None:
            self.placer.soft, self.placer.log = config.allow_soft_placement, config.log_device_placement
        self._timeout_ms = 0 if config is None else config.operation_timeout_in_ms
        self._plans: dict[Hashable, tuple[Request, Plan]] = {}
        self._planned_at = (registry.version, self.graph.edits)
        self._planning = threading.RLock()
        self._blocks = contextlib.ExitStack()

    def run(self, fetches: Any, feed_dict: Any = None, options: Any = None, run_metadata: Any = None) -> Any:
        """Compute `fetches`, any nesting of tensors, ops and names, and return the values nested alike."""
        request, plan = self.plan_for(fetches, feed_dict or _NO_FEEDS)
        feeds = request.feed_arrays(feed_dict) if feed_dict else []
        if options is None and not self._timeout_ms:
            return request.rebuild(plan.run(feeds))
        timeout_ms = (options is not None and options.timeout_in_ms) or self._timeout_ms
        outer_deadline = current_run.deadline
        current_run.deadline = time.monotonic() + timeout_ms / 1000 if timeout_ms > 0 else outer_deadline
        try:
            return request.rebuild(metadata.run_recording(plan, feeds, options, run_metadata))
        finally:
            current_run.deadline = outer_deadline

    def plan_for(self, fetches: Any, feed_keys: Any) -> tuple[Request, Plan]:
        """The plan that `run` uses for these arguments: made on first use, and again after a patch."""
        if self.closed:
            raise RuntimeError("Attempted to use a closed Session.")
        key = (fetch_key(fetches), *feed_keys)
        planned = self._plans.get(key)
        if planned is not None and self._planned_at == (registry.version, self.graph.edits):
            return planned
        with self._planning:
            if self._planned_at != (now := (registry.version, self.graph.edits)):
                self._plans, self._planned_at = {}, now
            if key not in self._plans:
                if len(self._plans) >= MAX_PLANS:
                    del self._plans[next(iter(self._plans))]
                self._plans[key] = self._new_plan(fetches, feed_keys)
            return self._plans[key]

    def _new_plan(self, fetches: Any, feed_keys: Any) -> tuple[Request, Plan]:
        if not self.graph.version:
            raise RuntimeError("the session's graph is empty: add ops to it before calling run()")
        request = Request(self.graph, fetches, feed_keys)
        plan = Plan(request.feeds, request.fetches, request.targets, self, self.placer)
        for wrap in self.plan_wrappers:
            plan = wrap(self, plan)
        return request, plan

    def make_callable(
        self, fetches: Any, feed_list: Sequence[Any] | None = None, accept_options: bool = False
    ) -> Callable[..., Any]:
        """A function that takes the values for `feed_list` by position, and runs `fetches`."""
        keys = list(feed_list or ())
        self.plan_for(fetches, keys)
        return lambda *values, **options: self.run(fetches, dict(zip(keys, values, strict=True)), **options)

    def partial_run_setup(self, fetches: Any, feeds: Any = None) -> PartialRun:
        """Begin a step that will be fed and fetched in pieces. Returns the handle for `partial_run`."""
        return PartialRun(self, fetches, [] if feeds is None else feeds)

    def partial_run(self, handle: PartialRun, fetches: Any, feed_dict: Any = None) -> Any:
        """Go on with such a step, as far as these fetches. What has been computed is not computed again."""
        return handle.run(fetches, feed_dict or _NO_FEEDS)

    @property
    def graph_def(self) -> Any:
        return self.graph.as_graph_def(
            add_shapes=self.config is not None and self.config.graph_options.infer_shapes
        )

    def list_devices(self) -> list[Any]:
        return devices.attributes(self.config)

    def as_default(self) -> AbstractContextManager[Self]:
        """Make this the session of `Tensor.eval` and `Operation.run`, without closing it afterwards."""
        return defaults.pushed(defaults.stacks.sessions, self)

    def close(self) -> None:
        """Free the session's state, and cancel the runs that are waiting in it."""
        self.closed = True
        self._plans = {}
        self.resources.clear()

    def __enter__(self) -> Self:
        self._blocks.enter_context(self.graph.as_default())
        return self._blocks.enter_context(self.as_default())

    def __exit__(self, *error: object) -> None:
        self._blocks.close()
        self.close()


class InteractiveSession(Session):
    """A session that is the default from the moment it is made until it is closed."""

    def __init__(self, target: str = "", graph: Graph | None = None, config: Any = None) -> None:
        super().__init__(target, graph, config)
        if graph is not None:
            self._blocks.enter_context(graph.as_default())
        self._blocks.enter_context(self.as_default())

    def close(self) -> None:
        super().close()
        self._blocks.close()
