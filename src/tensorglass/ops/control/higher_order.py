"""`map_fn`, `scan` and the folds: while loops over the rows of tensors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tensorglass.graph import defaults, dims, nest
from tensorglass.graph.composite import SparseTensor
from tensorglass.graph.conversion import constant, convert_to_tensor
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import shaping
from tensorglass.ops.control.loops import while_loop
from tensorglass.ops.control.tensor_array import TensorArray


class _Rows:
    """Nested tensors of one length, which a loop reads row by row."""

    def __init__(self, function: Any, elems: Any) -> None:
        if not callable(function):
            raise TypeError(f"fn must be a function, not {function!r}")
        if isinstance(elems, SparseTensor):
            raise TypeError("a SparseTensor has no rows to loop over; pass its `values`")
        self.structure = elems
        self.tensors = [convert_to_tensor(one, name="elem") for one in nest.flatten(elems)]
        self.static_count = None
        for tensor in self.tensors:
            self.static_count = dims.merge_size(
                self.static_count, dims.size(dims.at_least(tensor.dims, 1), 0)
            )
        first = self.tensors[0]
        self.count = dims.size(first.dims, 0) or shaping.shape(first)[0]
        self.arrays = [array.unstack(t) for array, t in zip(self.new_arrays(self.dtypes()), self.tensors)]

    def dtypes(self) -> list[Any]:
        return [tensor.dtype for tensor in self.tensors]

    def new_arrays(self, dtypes: list[Any], infer_shape: bool = True) -> list[TensorArray]:
        return [TensorArray(dtype, self.count, infer_shape=infer_shape) for dtype in dtypes]

    def __getitem__(self, index: TensorLike) -> Any:
        return nest.pack_sequence_as(self.structure, [array.read(index) for array in self.arrays])

    def loop(self, cond: Callable[..., Any], body: Callable[..., Any], state: Any, *options: Any) -> Any:
        """The last of the loop's variables, after at most one iteration for each row."""
        parallel, back_prop, swap = options
        final = while_loop(cond, body, state, None, parallel, back_prop, swap, maximum_iterations=self.count)
        return final[-1]

    def stacked(self, structure: Any, arrays: list[TensorArray]) -> Any:
        results = [array.stack() for array in arrays]
        for result in results:
            result.set_shape(result.dims and (self.static_count, *result.dims[1:]))
        return nest.pack_sequence_as(structure, results)


def _written(arrays: list[TensorArray], index: TensorLike, values: Any) -> list[TensorArray]:
    return [array.write(index, value) for array, value in zip(arrays, nest.flatten(values))]


def map_fn(
    fn: Callable[[Any], Any],
    elems: Any,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    name: str | None = None,
) -> Any:
    """`fn` of each row of `elems`, stacked. `dtype` describes its results if they differ from the rows."""
    with defaults.name_scope(name, "map", nest.flatten(elems)):
        rows = _Rows(fn, elems)
        structure = elems if dtype is None else dtype

        def step(index: Tensor, arrays: list[TensorArray]) -> Any:
            result = fn(rows[index])
            nest.assert_same_structure(structure, result)
            arrays = _written(arrays, index, result)
            return index + 1, arrays

        state = [
            constant(0),
            rows.new_arrays(rows.dtypes() if dtype is None else nest.flatten(dtype), infer_shape),
        ]
        options = parallel_iterations or 10, back_prop, swap_memory
        return rows.stacked(structure, rows.loop(lambda index, _: index < rows.count, step, state, *options))


def scan(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    reverse: bool = False,
    name: str | None = None,
) -> Any:
    """Every value that `total = fn(total, row)` takes, stacked. With no initializer, the first is a row."""
    with defaults.name_scope(name, "scan", nest.flatten(elems)):
        rows = _Rows(fn, elems)

        def first_index() -> TensorLike:
            return rows.count - 1 if reverse else 0

        total = (
            rows[first_index()] if initializer is None else nest.map_structure(convert_to_tensor, initializer)
        )
        arrays = [
            TensorArray(
                one.dtype,
                rows.count,
                element_shape=one.dims if infer_shape else None,
                infer_shape=infer_shape,
            )
            for one in nest.flatten(total)
        ]
        done = int(initializer is None)
        if done:
            arrays = [array.write(first_index(), one) for array, one in zip(arrays, nest.flatten(total))]

        def step(index: Tensor, before: Any, arrays: list[TensorArray]) -> Any:
            after = fn(before, rows[index])
            nest.assert_same_structure(before, after)
            arrays = _written(arrays, index, after)
            return index - 1 if reverse else index + 1, after, arrays

        def remains(index: Tensor, *_: Any) -> Tensor:
            return index >= 0 if reverse else index < rows.count

        state = rows.count - 1 - done if reverse else done, total, arrays
        return rows.stacked(
            total, rows.loop(remains, step, state, parallel_iterations, back_prop, swap_memory)
        )


def foldl(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
) -> Any:
    """The last value of `total = fn(total, row)`, from the first row to the last."""
    with defaults.name_scope(name, "foldl", nest.flatten(elems)):
        rows = _Rows(fn, elems)

        def step(index: Tensor, total: Any) -> Any:
            total = fn(total, rows[index])
            return [index + 1, total]

        total = rows[0] if initializer is None else initializer
        state = [constant(int(initializer is None)), total]
        return rows.loop(
            lambda index, _: index < rows.count, step, state, parallel_iterations, back_prop, swap_memory
        )


def foldr(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
) -> Any:
    """The last value of `total = fn(total, row)`, from the last row to the first."""
    with defaults.name_scope(name, "foldr", nest.flatten(elems)):
        rows = _Rows(fn, elems)

        def step(index: Tensor, total: Any) -> Any:
            index -= 1
            return [index, fn(total, rows[index])]

        start = rows.count - 1 if initializer is None else rows.count
        state = [start, rows[start] if initializer is None else initializer]
        return rows.loop(lambda index, _: index > 0, step, state, parallel_iterations, back_prop, swap_memory)
