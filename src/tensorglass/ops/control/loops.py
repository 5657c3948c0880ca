"""`while_loop`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tensorglass.graph import defaults, dims, nest
from tensorglass.graph.composite import CompositeTensor, IndexedSlices, SparseTensor
from tensorglass.graph.conversion import constant, convert_n_to_tensor, convert_to_tensor
from tensorglass.graph.dims import Dims
from tensorglass.graph.keys import GraphKeys
from tensorglass.graph.shapes import as_dims
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.control import carried, nodes
from tensorglass.ops.control.contexts import LoopVariables, WhileContext, inside
from tensorglass.ops.control.tensor_array import TensorArray
from tensorglass.ops.math import logic


def while_loop(
    cond: Callable[..., Any],
    body: Callable[..., Any],
    loop_vars: Any,
    shape_invariants: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
    maximum_iterations: TensorLike = None,
    return_same_structure: bool = False,
) -> Any:
    """Repeat `loop_vars = body(*loop_vars)` for as long as `cond(*loop_vars)` holds.

    Each function is called once, to build its ops. A variable must keep its static shape, unless
    `shape_invariants` states a looser one. Iterations run one after another, whatever `parallel_iterations`.
    """
    if not callable(cond) or not callable(body):
        raise TypeError("cond and body must be functions")
    if parallel_iterations < 1:
        raise TypeError("parallel_iterations must be at least 1")
    if not len(loop_vars):
        raise ValueError("a loop needs at least one variable")
    with defaults.name_scope(name, "while", loop_vars):
        if maximum_iterations is not None:
            maximum_iterations = convert_to_tensor(maximum_iterations, name="maximum_iterations")
            dims.with_rank(maximum_iterations.dims, 0)
            cond, body, loop_vars, shape_invariants = _counted(
                cond, body, loop_vars, shape_invariants, maximum_iterations
            )
        if defaults.executing_eagerly():
            result = _run_now(cond, body, loop_vars)
        else:
            graph = defaults.get_default_graph()
            loop = WhileContext(
                graph.unique_name("while_context"), parallel_iterations, back_prop, swap_memory
            )
            loop.maximum_iterations = maximum_iterations
            if loop.outer is None:
                graph.add_to_collection(GraphKeys.WHILE_CONTEXT, loop)
            result = _build(loop, cond, body, loop_vars, shape_invariants)
            if len(loop.exits) == 1 and not return_same_structure:
                return result[0]
        return result if maximum_iterations is None else result[1]


def _counted(
    cond: Callable[..., Any], body: Callable[..., Any], variables: Any, invariants: Any, limit: Tensor
) -> tuple[Any, ...]:
    """The same loop over (count, variables), which stops when the count reaches `limit`."""
    is_single = len(variables) == 1

    def call(function: Callable[..., Any], state: Any) -> Any:
        return function(state) if is_single else function(*state)

    if invariants is not None:
        invariants = (), invariants[0] if is_single and isinstance(invariants, (list, tuple)) else invariants
    return (
        lambda count, state: logic.logical_and(count < limit, call(cond, state)),
        lambda count, state: (count + 1, call(body, state)),
        (constant(0, limit.dtype, name="iteration_counter"), variables[0] if is_single else variables),
        invariants,
    )


def _run_now(cond: Callable[..., Any], body: Callable[..., Any], variables: Any) -> Any:
    is_bare = False  # whether the body gave its one variable without a list around it
    while cond(*variables):
        result = body(*variables)
        is_bare = len(variables) == 1 and not isinstance(result, (list, tuple))
        variables, before = (result,) if is_bare else result, variables
        nest.assert_same_structure(list(before), list(variables), check_types=False)
    return nest.map_structure(_as_result, variables[0] if is_bare else variables)


def _as_result(value: Any) -> Any:
    return value if isinstance(value, (TensorArray, CompositeTensor)) else convert_to_tensor(value)


def _build(
    loop: WhileContext, cond: Callable[..., Any], body: Callable[..., Any], structure: Any, invariants: Any
) -> Any:
    initial = convert_n_to_tensor(carried.parts(structure))
    shapes = _shapes_of_parts(structure, initial, invariants)
    with inside(loop):
        variables = LoopVariables(loop, [loop.from_outer(tensor) for tensor in initial], shapes=shapes)
        for entered in variables.enters:
            if loop.outer and nodes.is_invariant(entered.op.inputs[0].op):
                entered.op._add_control_input(loop.outer.pivot.op)  # or the outer loop's last test starts us

        merged = variables.merge()
        loop.pivot = loop.condition_pivot = merged[0]
        loop.condition = nodes.LoopCond(convert_to_tensor(cond(*carried.rebuilt(structure, merged))))

        current = [nodes.same_value(tensor) for tensor in variables.switch()]
        loop.pivot = current[0]
        result = body(*carried.rebuilt(structure, current))
        result = result if nest.is_nested(result) else [result]
        nest.assert_same_structure(list(structure), list(result), check_types=False, expand_composites=True)
        following = convert_n_to_tensor(carried.parts(result))
        for entered, tensor in zip(variables.enters, following):
            _check_unchanged(entered, tensor)
        variables.repeat(following)
        return carried.rebuilt(result, variables.exit())


def _shapes_of_parts(structure: Any, initial: Sequence[Tensor], invariants: Any) -> list[Dims]:
    """The static shape that each tensor has throughout the loop."""
    leaves = nest.flatten(structure)
    stated = [None] * len(leaves) if invariants is None else nest.flatten_up_to(structure, invariants, False)
    shapes: list[Dims] = []
    for leaf, invariant in zip(leaves, stated):
        first = initial[len(shapes)]
        if isinstance(leaf, SparseTensor):
            rank = dims.size(leaf.dense_shape.dims if invariant is None else as_dims(invariant), 0)
            shapes += [(None, rank), (None,), (rank,)]
        elif isinstance(leaf, IndexedSlices):
            values = first.dims and (None, *first.dims[1:]) if invariant is None else as_dims(invariant)
            shapes += [values, (dims.size(values, 0),), (dims.rank(values),)][: len(leaf._components())]
        else:
            shapes.append(first.dims if invariant is None else as_dims(invariant))
    for tensor, shape in zip(initial, shapes):
        if not _covers(shape, tensor.dims):
            raise ValueError(f"the shape invariant {dims.text(shape)} does not hold for {tensor}")
    return shapes


def _covers(invariant: Dims, shape: Dims) -> bool:
    return dims.relax(invariant, shape) == invariant


def _check_unchanged(entered: Tensor, following: Tensor) -> None:
    name = entered.op.inputs[0].name
    if not entered.dtype.is_compatible_with(following.dtype):
        raise ValueError(
            f"loop variable '{name}' starts as {entered.dtype.name}, but becomes {following.dtype.name}"
        )
    if not _covers(entered.dims, following.dims):
        raise ValueError(
            f"loop variable '{name}' starts with shape {dims.text(entered.dims)}, but the body gives"
            f" {dims.text(following.dims)}; state a looser shape in `shape_invariants`"
        )
