"""The default graph and session of each thread, and the functions of `tf` that act on them."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Hashable, Iterable, Iterator
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from tensorglass.graph.graph import Graph

Item = TypeVar("Item")


class _Stacks(threading.local):
    def __init__(self) -> None:
        self.graphs: list[Graph] = []
        self.sessions: list[Any] = []
        self.is_eager = False  # in this thread alone, as inside tf.py_function


class _Process:
    has_background = False  # until Keras makes such a graph, eager calls need not look for its tensors
    graph: Graph | None = None  # the default wherever no `as_default` block is open
    eager = False
    config: Any = None  # what `tf.config` has set, for sessions that are given no ConfigProto


stacks = _Stacks()
process = _Process()


@contextlib.contextmanager
def pushed(stack: list[Item], item: Item) -> Iterator[Item]:
    """Keep `item` on a stack. Blocks may end out of order, as an InteractiveSession's do."""
    stack.append(item)
    try:
        yield item
    finally:
        del stack[max(i for i, other in enumerate(stack) if other is item)]


def executing_eagerly() -> bool:
    """Whether ops run as they are called: eager execution is on, and no graph has been made the default."""
    return (process.eager or stacks.is_eager) and not stacks.graphs


def get_default_graph() -> Graph:
    """The graph that new ops go to."""
    if graphs := stacks.graphs:
        return graphs[-1]
    if process.graph is None:
        from tensorglass.graph.graph import Graph

        process.graph = Graph()
    return process.graph


def reset_default_graph() -> None:
    """Start again with an empty default graph."""
    if stacks.graphs:
        raise AssertionError("reset_default_graph() cannot be called inside a graph's or session's `with`")
    process.graph = None


def get_default_session() -> Any:
    """The session that `Tensor.eval` and `Operation.run` use, or None."""
    return stacks.sessions[-1] if stacks.sessions else None


def graph_of(values: Iterable[Any]) -> Graph:
    """The graph for an op on these values: the function being built, else theirs, else the default."""
    default = get_default_graph()
    if not default.building_function:
        for value in values:
            if (graph := getattr(value, "graph", None)) is not None:
                return graph
    return default


def background_of(values: Iterable[Any]) -> Graph | None:
    """In eager execution, an op on one of Keras's symbolic tensors goes to that tensor's graph."""
    for value in values if process.has_background else ():
        if type(value) is list or type(value) is tuple:
            graph = background_of(value)
        else:
            graph = getattr(value, "graph", None)
        if graph is not None and graph.building_function:
            return graph
    return None


class name_scope:
    """A `with` block that prefixes the names of new ops, in the graph that `values` belong to.

    It yields the scope's name with a final slash; an op given that as its `name` is named as the scope.
    """

    def __init__(self, name: str | None, default_name: str | None = None, values: Any = None) -> None:
        if not isinstance(default_name, (str, type(None))):
            raise TypeError(f"default_name must be a string, not {default_name!r}; did you mean `values=`?")
        if name is None and default_name is None and values is not None:
            raise ValueError("name_scope needs a name or a default_name")
        self.name = default_name if name is None else name
        self._values = values

    def __enter__(self) -> str:
        default = get_default_graph()
        is_eager = executing_eagerly()
        background = background_of(self._values) if is_eager and type(self._values) is list else None
        if is_eager and not background:  # nothing has to be unique there: only variables take these names
            graph, name, outer = default, self.name or "", default.scopes.name
            scope = name.rstrip("/") if name[-1:] in ("", "/") or not outer else f"{outer}/{name}"
        else:
            graph = background or (default if self._values is None else graph_of(self._values))
            scope = graph.claim_scope(self.name)
        self._graph, self._outer, self._switched = graph, graph.scopes.name, graph is not default
        if self._switched:
            stacks.graphs.append(graph)
        graph.scopes.name = scope
        return scope and scope + "/"

    def __exit__(self, *error: object) -> None:
        self._graph.scopes.name = self._outer
        if self._switched:
            stacks.graphs.pop()


def op_scope(values: Any, name: str | None, default_name: str | None = None) -> name_scope:
    """`name_scope`, with its arguments in the order of early releases."""
    return name_scope(name, default_name, values)


@contextlib.contextmanager
def init_scope() -> Iterator[None]:
    """Step out of every function, branch, loop and control dependency, keeping the name scope."""
    inner = get_default_graph()
    outer_graphs = [graph for graph in stacks.graphs if not graph.building_function]
    graphs, stacks.graphs = stacks.graphs, outer_graphs
    try:
        scopes = get_default_graph().scopes
        with scopes.replaced(name=inner.scopes.name, dependencies=(), control_flow=None):
            yield
    finally:
        stacks.graphs = graphs


def device(device_name_or_function: Any) -> AbstractContextManager[None]:
    """Ask for a device for the ops built in a `with` block."""
    return get_default_graph().device(device_name_or_function)


def colocate_with(op: Any, ignore_existing: bool = False) -> AbstractContextManager[None]:
    """Put the ops built in a `with` block on the device of `op`."""
    graph = get_default_graph()
    if executing_eagerly() or (op is not None and getattr(op, "graph", None) is not graph):
        return contextlib.nullcontext()
    return graph.colocate_with(op, ignore_existing)


def control_dependencies(control_inputs: Iterable[Any] | None) -> AbstractContextManager[None]:
    """Make the ops built in a `with` block wait for others."""
    if executing_eagerly():
        return contextlib.nullcontext()
    return get_default_graph().control_dependencies(control_inputs)


def container(container_name: str) -> AbstractContextManager[str]:
    """Name the container for the state of the ops built in a `with` block."""
    return get_default_graph().container(container_name)


def add_to_collection(name: Hashable, value: Any) -> None:
    """Append to a collection of the default graph."""
    get_default_graph().add_to_collection(name, value)


def add_to_collections(names: str | Iterable[str], value: Any) -> None:
    """Append to several collections of the default graph."""
    get_default_graph().add_to_collections(names, value)


def get_collection(key: Hashable, scope: str | None = None) -> list[Any]:
    """A copy of a collection of the default graph, filtered by the start of the items' names."""
    return get_default_graph().get_collection(key, scope)


def get_collection_ref(key: Hashable) -> list[Any]:
    """A collection of the default graph, as the list that the graph itself keeps."""
    return get_default_graph().get_collection_ref(key)
