"""Library functions: graphs with inputs and outputs, which ops such as If, While and MapDataset call by name.

One is made by tracing a Python callable, or comes with a GraphDef (see `function_defs.py`).
"""

from __future__ import annotations

import dataclasses
import re
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from tensorglass.graph import defaults, dtypes, function_defs, nest, registry
from tensorglass.graph.attrs import FunctionRef
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.graph import Graph
from tensorglass.graph.operation import Operation
from tensorglass.graph.tensor import Tensor


class FunctionGraph(Graph):
    """The graph of a function. A tensor from outside becomes one more input, which is called a capture."""

    building_function = True

    def __init__(self, outer: Graph | None = None) -> None:
        super().__init__()
        self.captures: dict[Tensor, Tensor] = {}
        if outer is not None:
            self.seed, self._collections = outer.seed, outer._collections

    def add_input(self, dtype: DType, shape: Dims = None, name: str = "arg") -> Tensor:
        """A placeholder, outside all the scopes that are open."""
        with self.scopes.replaced(name=""):
            name = self.unique_name(name)
        attrs = {"dtype": dtype.base_dtype, "shape": shape}
        return self.add(Operation(self, registry.lookup("Placeholder"), name, (), attrs, [])).outputs[0]

    def capture(self, tensor: Tensor) -> Tensor:
        if tensor not in self.captures:
            self.captures[tensor] = self.add_input(tensor.dtype, tensor.dims, "captured")
            self.captures[tensor].handle_data = tensor.handle_data
        return self.captures[tensor]

    def owned(self, value: Any) -> Tensor:
        """A value as a tensor of this graph."""
        tensor = convert_to_tensor(value)
        return tensor if tensor.graph is self else self.capture(tensor)


@dataclasses.dataclass
class Body:
    """What a function computes. Its `effects` run in every call, though no output depends on them."""

    graph: Graph
    inputs: list[Tensor]
    outputs: list[Tensor]
    effects: list[Operation] = dataclasses.field(default_factory=list)


@dataclasses.dataclass(eq=False)
class Function:
    """A FunctionDef, and the bodies that have been made from it."""

    definition: Any
    library: Mapping[str, Function]  # where the functions that it calls are
    gradient_name: str = ""  # of the library function that is its gradient, if it has one of its own
    python_gradient: Callable[..., Any] | None = None
    _bodies: dict[Any, Body] = dataclasses.field(default_factory=dict)

    @classmethod
    def of(cls, body: Body, name: str) -> Function:
        """The name gets a checksum of the body, so different functions never share one, in any process."""
        definition = function_defs.write(body.graph, body.inputs, body.outputs, body.effects)
        checksum = zlib.crc32(definition.SerializeToString(deterministic=True))
        definition.signature.name = f"{re.sub(r'[^A-Za-z0-9_]', '', name)}_{checksum:08x}"
        return cls(definition, body.graph.functions, _bodies={(): body})

    @property
    def name(self) -> str:
        return self.definition.signature.name

    @property
    def reference(self) -> FunctionRef:
        """What an op's attr of kind `func` holds."""
        return FunctionRef(self.name)

    def dtypes(self, attrs: Mapping[str, Any]) -> list[tuple[DType, ...]]:
        """The types of its inputs, and those of its outputs."""
        signature = self.definition.signature
        sides = signature.input_arg, signature.output_arg
        return [tuple([function_defs.arg_dtype(arg, attrs) for arg in args]) for args in sides]

    def body(self, attrs: Iterable[tuple[str, Any]] = ()) -> Body:
        """The function as a graph. `attrs` fill in the types of a generic one."""
        declared = {attr.name for attr in self.definition.signature.attr}
        key = tuple([pair for pair in attrs if pair[0] in declared])
        if key not in self._bodies:
            graph = FunctionGraph()
            graph.functions.update(self.library)
            self._bodies[key] = Body(graph, *function_defs.read(self.definition, dict(key), graph))
        return self._bodies[key]

    def add_to_graph(self, graph: Graph) -> None:
        """Put this function, and those that it calls, in a graph's library."""
        for name, function in [*self.library.items(), (self.name, self)]:
            graph.functions.setdefault(name, function)

    def add_to_library(self, library: Any) -> None:
        library.function.append(self.definition)
        if self.gradient_name:
            library.gradient.add(function_name=self.name, gradient_func=self.gradient_name)


def import_library(library: Any, graph: Graph) -> None:
    """Add the functions of a FunctionDefLibrary. None is read until it is needed."""
    gradients = {entry.function_name: entry.gradient_func for entry in library.gradient}
    for definition in library.function:
        name = definition.signature.name
        copy = type(definition)()
        copy.CopyFrom(definition)
        known = graph.functions.setdefault(name, Function(copy, graph.functions, gradients.get(name, "")))
        if known.definition != definition:
            raise ValueError(f"the graph already has a different function named '{name}'")


class Trace(NamedTuple):
    """What `trace` gives."""

    function: Function
    captured: list[Tensor]  # to pass after the stated inputs
    result: Any  # what the callable returned, with its leaves as tensors of the function's graph


def trace(callable: Callable[..., Any], inputs: Sequence[tuple[Any, Dims]], name: str = "") -> Trace:
    """Call `callable` with a placeholder for each (dtype, shape), and add what it builds to the library.

    The function's outputs are the tensors in its result, composite ones taken apart. None is skipped, and an
    Operation runs for its effect.
    """
    outer = defaults.get_default_graph()
    graph = FunctionGraph(outer)
    with graph.as_default():
        arguments = [graph.add_input(dtypes.as_dtype(dtype), shape) for dtype, shape in inputs]
        result = callable(*arguments)
        leaves = [
            leaf if leaf is None or isinstance(leaf, Operation) else graph.owned(leaf)
            for leaf in nest.flatten(result, expand_composites=True)
        ]
        result = nest.pack_sequence_as(result, leaves, expand_composites=True)
    outputs = [leaf for leaf in leaves if isinstance(leaf, Tensor)]
    effects = [leaf for leaf in leaves if isinstance(leaf, Operation)]
    body = Body(graph, [*arguments, *graph.captures.values()], outputs, effects)
    function = Function.of(body, name or getattr(callable, "__name__", "function"))
    function.add_to_graph(outer)
    return Trace(function, list(graph.captures), result)
