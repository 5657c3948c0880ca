"""Running a cell over a sequence: unrolled into the graph (`static_`), or as a while loop (`dynamic_`)."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tensorglass.api.rnn.base import batch_shape, check_cell, static_shape
from tensorglass.api.variables.scopes import variable_scope
from tensorglass.graph import defaults, dims, dtypes, nest
from tensorglass.graph.conversion import constant, convert_to_tensor
from tensorglass.graph.shapes import Dimension, TensorShape
from tensorglass.graph.static_values import constant_value_as_shape
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops import checks, core
from tensorglass.ops.array import filling, joining, searching, shaping
from tensorglass.ops.control.cond import cond
from tensorglass.ops.control.loops import while_loop
from tensorglass.ops.control.tensor_array import TensorArray
from tensorglass.ops.math import arithmetic, casts, logic, reductions


def transpose_batch_time(x: Tensor) -> Tensor:
    """Swap the first two axes, if there are two."""
    if x.dims is not None and len(x.dims) < 2:
        return x
    swapped = shaping.transpose(x, joining.concat([[1, 0], filling.range(2, shaping.rank(x))], 0))
    swapped.set_shape(x.dims and (x.dims[1], x.dims[0], *x.dims[2:]))
    return swapped


def best_effort_input_batch_size(flat_input: Sequence[Tensor]) -> Any:
    """The batch size of time-major tensors: a number if any of them knows it, else a tensor."""
    known = [dims.size(dims.at_least(tensor.dims, 2), 1) for tensor in flat_input]
    return next(filter(None, known), None) or shaping.shape(flat_input[0])[1]


def _first_state(cell: Any, state: Any, batch_size: Any, dtype: Any) -> Any:
    if state is not None:
        return state
    if not dtype:
        raise ValueError("with no initial_state, a dtype is needed for the zero state")
    if hasattr(cell, "get_initial_state"):
        return cell.get_initial_state(inputs=None, batch_size=batch_size, dtype=dtype)
    return cell.zero_state(batch_size, dtype)


def _output_dtype(dtype: Any, state: Any) -> Any:
    found = {dtype} if dtype else {part.dtype for part in nest.flatten(state)}
    if len(found) != 1:
        raise ValueError("the outputs' dtype does not follow from this state, so it must be given")
    return found.pop()


def held(finished: Tensor, old: Any, new: Any) -> Any:
    """`new`, except in the rows that have finished. What has no rows, such as a counter, always advances."""

    def choose(before: Any, after: Any) -> Any:
        if isinstance(before, TensorArray) or before.dims == ():
            return after
        with defaults.colocate_with(after):
            return searching.where(finished, before, after)

    return nest.map_structure(choose, old, new, check_types=False)


def _with_shapes_of(values: Any, models: Any) -> Any:
    for value, model in zip(nest.flatten(values), nest.flatten(models)):
        if not isinstance(value, TensorArray):
            value.set_shape(model.shape)
    return values


def dynamic_rnn(
    cell: Any,
    inputs: Any,
    sequence_length: TensorLike = None,
    initial_state: Any = None,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    time_major: bool = False,
    scope: Any = None,
) -> tuple[Any, Any]:
    """A cell's outputs at every step of `inputs`, which are [batch, time, ...], and its last state.

    Beyond a row's `sequence_length`, its outputs are zero and its state stays as it is.
    """
    check_cell(cell)
    with variable_scope(scope or "rnn"):
        flat = [convert_to_tensor(tensor) for tensor in nest.flatten(inputs)]
        flat = flat if time_major else [transpose_batch_time(tensor) for tensor in flat]
        if sequence_length is not None:
            sequence_length = casts.cast(sequence_length, dtypes.int32)
            dims.with_rank(sequence_length.dims, 1)
            sequence_length = core.identity(sequence_length, "sequence_length")
        batch_size = best_effort_input_batch_size(flat)
        state = _first_state(cell, initial_state, batch_size, dtype)
        if sequence_length is not None and not defaults.executing_eagerly():
            sequence_length = _one_for_each_row(sequence_length, batch_size)
        options = {"parallel_iterations": parallel_iterations or 32, "swap_memory": swap_memory}
        outputs, state = _run(
            cell, nest.pack_sequence_as(inputs, flat), state, sequence_length, dtype, options
        )
        return outputs if time_major else nest.map_structure(transpose_batch_time, outputs), state


def _one_for_each_row(lengths: Tensor, batch_size: Any) -> Tensor:
    actual, wanted = shaping.shape(lengths), joining.stack([batch_size])
    message = ["sequence_length should have shape ", wanted, ", but has ", actual]
    with defaults.control_dependencies(
        [checks.assert_that(reductions.reduce_all(logic.equal(actual, wanted)), message)]
    ):
        return core.identity(lengths, "CheckSeqLen")


def _run(
    cell: Any, inputs: Any, state: Any, lengths: Tensor | None, dtype: Any, options: dict
) -> tuple[Any, Any]:
    """The loop of `dynamic_rnn`, on time-major inputs."""
    flat, sizes, dtype = nest.flatten(inputs), nest.flatten(cell.output_size), _output_dtype(dtype, state)
    leading = _common_leading_dims(flat)
    steps = shaping.shape(flat[0])[0]
    batch_size = best_effort_input_batch_size(flat)
    zeros = [filling.zeros(joining.stack(batch_shape(batch_size, size)), dtype) for size in sizes]
    longest = steps if lengths is None else _length_range(lengths)[1]
    start = constant(0, name="time")
    results = tuple(
        [TensorArray(dtype, steps, element_shape=(leading[1], *_known_size(size))) for size in sizes]
    )
    rows = [TensorArray(tensor.dtype, steps, element_shape=tensor.shape[1:]) for tensor in flat]
    rows = [array.unstack(tensor) for array, tensor in zip(rows, flat)]
    bound = arithmetic.minimum(steps, arithmetic.maximum(1, longest))

    def step(time: Tensor, results: Sequence[TensorArray], state: Any) -> Any:
        row = nest.pack_sequence_as(inputs, [array.read(time) for array in rows])
        finished = None if lengths is None else time >= lengths
        output, new_state = cell(row, state)
        output = nest.flatten(output)
        if finished is not None:
            output, new_state = _with_shapes_of(
                held(finished, (zeros, state), (output, new_state)), (zeros, state)
            )
        results = tuple([array.write(time, one) for array, one in zip(results, output)])
        return time + 1, results, new_state

    _, results, state = while_loop(
        lambda time, *_: time < bound, step, (start, results, state), maximum_iterations=steps, **options
    )
    outputs = [array.stack() for array in results]
    for output, size in zip(outputs, sizes):
        output.set_shape(static_shape(list(leading), size))
    return nest.pack_sequence_as(cell.output_size, outputs), state


def _common_leading_dims(inputs: Sequence[Tensor]) -> Any:
    leading = dims.unknown(2)
    for tensor in inputs:
        shape = dims.at_least(tensor.dims, 3)
        if shape is None or not dims.is_known(shape[2:]):
            raise ValueError(f"all sizes of {tensor} but the batch's and the time's must be known")
        leading = dims.merge(leading, shape[:2])
    return leading


def _known_size(size: Any) -> Any:
    return constant_value_as_shape(size) if isinstance(size, Tensor) else TensorShape(size)


def _length_range(lengths: Tensor) -> tuple[Tensor, Tensor]:
    return reductions.reduce_min(lengths), reductions.reduce_max(lengths)


def static_rnn(
    cell: Any,
    inputs: Sequence[Any],
    initial_state: Any = None,
    dtype: Any = None,
    sequence_length: TensorLike = None,
    scope: Any = None,
) -> tuple[list[Any], Any]:
    """A cell's output for each of a list of steps, and its last state. The cell's ops are built for each."""
    check_cell(cell)
    if not nest.is_nested(inputs):
        raise TypeError("inputs must be a list, with one item for each step")
    if not inputs:
        raise ValueError("inputs cannot be empty")
    with variable_scope(scope or "rnn") as variables:
        first = nest.flatten(inputs)[0]
        known_batch = dims.size(dims.at_least(first.dims, 1), 0)
        batch_size = known_batch or shaping.shape(first)[0]
        state = _first_state(cell, initial_state, batch_size, dtype)
        advance = (
            None
            if sequence_length is None
            else _skipping(cell, state, sequence_length, batch_size, known_batch, dtype)
        )
        outputs = []
        for time, row in enumerate(inputs):
            if time:
                variables.reuse_variables()
            output, state = advance(time, row, state) if advance else cell(row, state)
            outputs.append(output)
        return outputs, state


def _skipping(
    cell: Any, state: Any, lengths: TensorLike, batch_size: Any, known_batch: int | None, dtype: Any
) -> Callable[[int, Any, Any], Any]:
    """One step for rows of different lengths. Once all rows have ended, the cell is not run."""

    def zeros_of(size: Any) -> Tensor:
        zeros = filling.zeros(joining.stack(batch_shape(batch_size, size)), _output_dtype(dtype, state))
        zeros.set_shape(static_shape(Dimension(known_batch), size))
        return zeros

    lengths = convert_to_tensor(lengths, name="sequence_length")
    dims.with_rank(lengths.dims, 1)
    zeros = nest.map_structure(zeros_of, cell.output_size)
    lengths = casts.cast(lengths, dtypes.int32)
    shortest, longest = _length_range(lengths)

    def advance(time: int, row: Any, state: Any) -> Any:
        finished, idle = time >= lengths, nest.flatten((zeros, state))

        def run() -> list[Any]:
            result = nest.flatten(cell(row, state))
            return cond(time < shortest, lambda: result, lambda: held(finished, idle, result))

        return nest.pack_sequence_as(
            (zeros, state), _with_shapes_of(cond(time >= longest, lambda: idle, run), idle)
        )

    return advance


def static_state_saving_rnn(
    cell: Any,
    inputs: Sequence[Any],
    state_saver: Any,
    state_name: Any,
    sequence_length: TensorLike = None,
    scope: Any = None,
) -> tuple[list[Any], Any]:
    """`static_rnn` from the state that `state_saver` holds, which computing the last output replaces."""
    names = nest.flatten(state_name)
    state = nest.pack_sequence_as(cell.state_size, [state_saver.state(name) for name in names])
    outputs, state = static_rnn(cell, inputs, state, sequence_length=sequence_length, scope=scope)
    with defaults.control_dependencies(list(map(state_saver.save_state, names, nest.flatten(state)))):
        outputs[-1], state = nest.map_structure(core.identity, (outputs[-1], state))
    return outputs, state


def raw_rnn(
    cell: Any,
    loop_fn: Callable[..., Any],
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    scope: Any = None,
) -> tuple[Any, Any, Any]:
    """A loop in which `loop_fn(time, output, state, loop_state)` decides what the cell sees next.

    It returns (finished rows, next input, next state, what to emit, loop state), and is first called with
    None for all but the time. The result is the TensorArrays of what was emitted, and the two last states.
    """
    check_cell(cell)
    if not callable(loop_fn):
        raise TypeError("loop_fn must be a function")
    with variable_scope(scope or "rnn"):
        start = constant(0)
        finished, row, state, example, own = loop_fn(start, None, None, None)
        first, state = nest.flatten(row)[0], nest.map_structure(convert_to_tensor, state)
        batch_size = dims.size(first.dims, 0) or shaping.shape(first)[0]

        def zeros_of(model: Any) -> Tensor:
            if example is None:
                return filling.zeros(batch_shape(batch_size, model), nest.flatten(state)[0].dtype)
            size = model.shape if model.shape.is_fully_defined() else shaping.shape(model)
            return filling.zeros(batch_shape(batch_size, size), model.dtype)

        zeros = nest.map_structure(zeros_of, cell.output_size if example is None else example)
        arrays = nest.map_structure(lambda z: TensorArray(z.dtype, 0, True, element_shape=z.shape), zeros)

        def step(time: Tensor, finished: Tensor, row: Any, arrays: Any, state: Any, own: Any) -> Any:
            ended, row, new_state, emitted, new_own = loop_fn(time + 1, *cell(row, state), own)
            emitted, state = held(finished, (zeros, state), (emitted, new_state))
            arrays = nest.map_structure(lambda array, one: array.write(time, one), arrays, emitted)
            return time + 1, finished | ended, row, arrays, state, own if new_own is None else new_own

        *_, arrays, state, last_own = while_loop(
            lambda time, finished, *_: ~reductions.reduce_all(finished),
            step,
            (start, finished, row, arrays, state, 0 if own is None else own),
            parallel_iterations=parallel_iterations or 32,
            swap_memory=swap_memory,
        )
        return arrays, state, None if own is None else last_own
