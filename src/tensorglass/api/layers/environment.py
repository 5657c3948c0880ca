"""Where layers run: the graph that holds symbolic tensors, its session, and the learning phase.

In eager execution, `Input` and `fit` still build a graph, kept in the background. Its session shares the
storage of the eager variables, so one training loop serves both modes, and both are compiled.
"""

from __future__ import annotations

import collections
import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from tensorglass.graph import defaults, dtypes, nest
from tensorglass.graph.conversion import constant, convert_to_tensor
from tensorglass.graph.graph import Graph
from tensorglass.graph.tensor import Tensor
from tensorglass.ops import core
from tensorglass.ops.control import cond
from tensorglass.ops.math import casts
from tensorglass.ops.state import storage
from tensorglass.runtime.session import Session


@dataclasses.dataclass
class Settings:
    """Keras's defaults, which the backend's functions change."""

    floatx: str = "float32"
    epsilon: float = 1e-7
    image_data_format: str = "channels_last"
    initializes_variables: bool = True


settings = Settings()


class BackgroundGraph(Graph):
    """The graph behind eager execution. Variables made in it are eager ones, as they are in a function."""

    building_function = True

    def __init__(self) -> None:
        super().__init__()
        defaults.process.has_background = True
        self.session = Session(graph=self)
        self.stand_ins: dict[Tensor, Tensor] = {}  # by the eager tensor that each stands for

    def capture(self, tensor: Any) -> Tensor:
        if tensor.graph is not None:
            return super().capture(tensor)
        if tensor not in self.stand_ins:
            with self.as_default(), self.control_dependencies(None), self.name_scope(None):
                is_handle = tensor.dtype is dtypes.resource
                self.stand_ins[tensor] = self._shared(tensor) if is_handle else constant(tensor.value)
        return self.stand_ins[tensor]

    def _shared(self, handle: Any) -> Tensor:
        ((shape, dtype),) = handle.handle_data
        stand_in = storage.VarHandleOp(dtype, shape, name="captured")
        self.session.resources.get("", ("variable", stand_in.op.name), handle.value.item)
        return stand_in


@dataclasses.dataclass
class _State:
    """What Keras keeps for one graph."""

    uses_of_name: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)
    phase: Any = None
    session: Session | None = None
    background: BackgroundGraph | None = None
    uninitialized: list[Any] = dataclasses.field(default_factory=list)


def is_eager() -> bool:
    """Whether execution is eager outside any function or background graph."""
    return defaults.process.eager and all(graph.building_function for graph in defaults.stacks.graphs)


def state() -> _State:
    with defaults.init_scope():
        kept = defaults.get_collection_ref(("__keras",))
    if not kept:
        kept.append(_State())
    return kept[0]


def get_graph() -> Graph:
    """The graph for symbolic tensors."""
    if not is_eager():
        return defaults.get_default_graph()
    state().background = background = state().background or BackgroundGraph()
    return background


def clear_session() -> None:
    """Forget all layers' graphs, names and sessions."""
    defaults.reset_default_graph()
    learning_phase()


def reset_uids() -> None:
    """Start numbering layers' names afresh."""
    state().uses_of_name.clear()


def unique_name(prefix: str) -> str:
    """`prefix` the first time, then `prefix_1`, `prefix_2`..."""
    number = get_uid(prefix) - 1
    return f"{prefix}_{number}" if number else prefix


def get_uid(prefix: str = "") -> int:
    """How many times this prefix has been asked for, this time included."""
    state().uses_of_name[prefix] += 1
    return state().uses_of_name[prefix]


def set_session(session: Session) -> None:
    """Make Keras use this session wherever there is no default one."""
    with session.graph.as_default():
        state().session = session


def get_session(op_input_list: Sequence[Any] = ()) -> Session:
    """The default session or else Keras's own, with Keras's new variables initialized."""
    if is_eager():
        return get_graph().session  # type: ignore[attr-defined]
    with defaults.graph_of(op_input_list).as_default() as graph:
        kept, session = state(), defaults.get_default_session()
    if session is None:
        session = kept.session = kept.session or Session(graph=graph)
    # Standalone Keras initializes some variables itself, and marks them.
    kept.uninitialized = [one for one in kept.uninitialized if not getattr(one, "_keras_initialized", False)]
    if settings.initializes_variables and kept.uninitialized:
        with graph.as_default():
            ready = session.run([variable.is_initialized() for variable in kept.uninitialized])
            if missing := [variable for variable, done in zip(kept.uninitialized, ready) if not done]:
                session.run(core.group(*(variable.initializer for variable in missing), name="init"))
        for variable in kept.uninitialized:
            variable._keras_initialized = True
    return session


def track_variable(variable: Any) -> Any:
    """Have `get_session` initialize a variable."""
    if variable.graph is not None:
        state().uninitialized.append(variable)
    return variable


def batch_get_value(tensors: Sequence[Any]) -> list[Any]:
    """The values of variables or tensors, as arrays."""
    if all(tensor.graph is None for tensor in tensors):
        return [tensor.numpy() for tensor in tensors]
    return get_session(tensors).run(list(tensors))


def batch_set_value(tuples: Sequence[tuple[Any, Any]]) -> None:
    """Give each variable its array."""
    feeds = {}
    for variable, value in tuples:
        value = np.asarray(value, variable.dtype.as_numpy_dtype)
        if variable.graph is None:
            with defaults.init_scope():
                variable.assign(value)
        else:
            if not hasattr(variable, "_assign_op"):
                with variable.graph.as_default():
                    variable._assign_placeholder = core.placeholder(
                        variable.dtype.base_dtype, [None] * value.ndim
                    )
                    variable._assign_op = variable.assign(variable._assign_placeholder)
            feeds[variable._assign_placeholder] = value
    if feeds:
        get_session(list(feeds)).run([variable._assign_op.op for variable, _ in tuples], feeds)


def learning_phase() -> Any:
    """Whether layers are training: what has been set, or else a tensor that is False unless it is fed."""
    kept = state()
    if isinstance(kept.phase, int):
        return kept.phase
    if defaults.executing_eagerly():
        return 0
    if kept.phase is None:
        graph = get_graph()
        with graph.as_default(), graph.name_scope(None), graph.control_dependencies(None):
            kept.phase = core.placeholder_with_default(False, (), "keras_learning_phase")
    return kept.phase


def set_learning_phase(value: int) -> None:
    """Fix the learning phase for the layers that are called from now on: 1 to train, 0 not to."""
    if value not in (0, 1):
        raise ValueError("the learning phase is 0 or 1")
    state().phase = int(value)


@contextlib.contextmanager
def learning_phase_scope(value: int) -> Iterator[None]:
    """Fix the learning phase for the length of a `with` block."""
    before = state().phase
    set_learning_phase(value)
    try:
        yield
    finally:
        state().phase = before


def by_phase(training: Any, if_training: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
    """One of two results, chosen now if `training` is known and by a cond if not. None means the phase."""
    training = learning_phase() if training is None else training
    if not hasattr(training, "dtype") or isinstance(training, (np.ndarray, np.generic)):
        return if_training() if training else otherwise()
    return cond.smart_cond(casts.cast(convert_to_tensor(training), dtypes.bool), if_training, otherwise)


def writes_since(graph: Graph, count: int) -> list[Any]:
    """The assignments after a graph's first `count` ops, outside branches and loops."""
    ops = graph.get_operations()[count:]
    return [op for op in ops if op.definition.writes and op._control_flow_context is None]


class Function:
    """Runs part of the graph: arrays for `inputs` in, arrays for `outputs` out, with `updates` run too."""

    def __init__(
        self, inputs: Any, outputs: Any, updates: Sequence[Any] | None = None, name: str | None = None
    ) -> None:
        self.inputs, self.outputs = nest.flatten(inputs), outputs
        self._leaves = nest.flatten(outputs, expand_composites=True)
        with get_graph().as_default(), defaults.control_dependencies(self._leaves[:1]):
            built = [one[0].assign(one[1]) if isinstance(one, tuple) else one for one in updates or ()]
            self.updates = core.group(*(getattr(update, "op", update) for update in built))

    def __call__(self, inputs: Any) -> Any:
        values = (
            inputs
            if isinstance(inputs, (list, tuple)) and len(inputs) == len(self.inputs)
            else nest.flatten(inputs)
        )
        feeds = {tensor: value for tensor, value in zip(self.inputs, values) if not isinstance(tensor, int)}
        return get_session(self._leaves).run([self.outputs, self.updates], feeds)[0]
