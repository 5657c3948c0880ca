"""TensorArrays and stacks for the loops of `rolling.py`. Each is one array, with a row for each element.

They allow the uses that an RNN and its gradient make. Others, errors included, are left to the interpreter.
"""

from __future__ import annotations

import contextlib
import dataclasses
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tensorglass.graph import dims
from tensorglass.graph.binding import boxed
from tensorglass.graph.dims import Dims
from tensorglass.jit import elastic
from tensorglass.jit.program import Program
from tensorglass.jit.repeats import OpenLoop
from tensorglass.jit.views import View
from tensorglass.runtime.compiled.size_tensors import as_tensor
from tensorglass.runtime.compiled.trace import Container, SizeTensor, Stuck, Trace, container_in

if TYPE_CHECKING:
    from tensorglass.runtime.compiled.lower import Lowering

_UNUSUAL = "its container is used in a way that needs a loop of fixed length"


def _expect(condition: object) -> None:
    if not condition:
        raise Stuck(_UNUSUAL)


class _Span(NamedTuple):
    """The elements from `start` up to `stop`."""

    start: int
    stop: int

    def meets(self, others: list[_Span]) -> bool:
        return any(self.start < other.stop and other.start < self.stop for other in others)

    def lies_in(self, others: list[_Span]) -> bool:
        return any(other.start <= self.start and self.stop <= other.stop for other in others)


@dataclasses.dataclass
class Shelf:
    """A TensorArray."""

    program: Program
    size: int
    dtype: np.dtype
    element_shape: Dims
    clear_after_read: bool = True
    identical_shapes: bool = False
    adds_writes: bool = False
    rows: View | None = None
    is_borrowed: bool = False  # Whether `rows` is another op's result, and so must not be written.
    writer: OpenLoop | None = None  # The loop of the latest write. Within it, the rows are not complete.
    written: list[_Span] = dataclasses.field(default_factory=list)
    were_read: list[_Span] = dataclasses.field(default_factory=list)
    gradients: dict[str, Shelf] = dataclasses.field(default_factory=dict)

    def span_of(self, index: int) -> _Span:
        """The elements that an index comes to, in all the turns of the loop that it is in."""
        if not (loop := self.program.loop):
            return _Span(index, index + 1)
        first, last = (elastic.at_turn(index, loop.name, turn) for turn in (0, loop.count - 1))
        step = elastic.at_turn(index, loop.name, 1) - first
        _expect(step in (1, -1))
        return _Span(first, last + 1) if step == 1 else _Span(last, first + 1)

    def write(self, span: _Span, first: int, values: View) -> None:
        """Sets the rows from `first` on. That is all of `span`, or a turn's share of it."""
        merged = dims.merge(self.element_shape, values.shape[1:])
        self.element_shape = merged if self.identical_shapes else self.element_shape
        _expect(values.dtype == self.dtype and span.lies_in([_Span(0, self.size)]))
        _expect(not span.meets(self.were_read) and (self.adds_writes or not span.meets(self.written)))
        program, is_whole = self.program, span.start == 0 and elastic.is_same(span.stop, self.size)
        if is_whole and not self.written and not program.loop:
            self.rows, self.is_borrowed = values, True
        else:
            rows = self._own_rows(values.shape[1:], is_whole and not self.adds_writes)
            _expect((target := rows.part(0, first, values.shape[0])).shape == values.shape)
            program.assign(target, program.map(np.add, target, values) if self.adds_writes else values)
        self.written.append(span)
        self.writer = program.loop

    def _own_rows(self, shape: tuple[int, ...], will_be_filled: bool) -> View:
        program, shape = self.program, (self.size, *shape)
        with program.loop.outside() if program.loop else contextlib.nullcontext():
            if self.rows is None:
                self.rows = (
                    program.empty(shape, self.dtype) if will_be_filled else program.full(shape, 0, self.dtype)
                )
            elif self.is_borrowed:
                self.rows, self.is_borrowed = program.copy(self.rows), False
        return self.rows

    def read(self, span: _Span, first: int, count: int) -> View:
        """`count` rows from `first` on. Those that were never written are zero, if their shape is known."""
        _expect(
            span.lies_in([_Span(0, self.size)]) and not (self.writer and self.writer is self.program.loop)
        )
        _expect(not (self.clear_after_read and span.meets(self.were_read)))
        _expect(dims.is_known(self.element_shape) or span.lies_in(self.written))
        self.were_read.append(span)
        if self.rows is None:
            return self.program.constant(0, self.dtype).broadcast_to((count, *(self.element_shape or ())))
        return self.rows.part(0, first, count)

    def gradient(self, source: str) -> Shelf:
        new = Shelf(self.program, self.size, self.dtype, self.element_shape, adds_writes=True)
        return self.gradients.setdefault(source, new)


@dataclasses.dataclass
class Pile:
    """A stack, which one loop fills with a value for each turn, and another empties."""

    capacity: int
    loop: OpenLoop | None = None
    top: Any = None  # In terms of that loop's turn.

    def push(self, program: Program, value: Any) -> None:
        loop = program.loop
        if not loop or self.loop or 0 <= self.capacity < loop.count:
            raise Stuck(_UNUSUAL)
        self.loop, self.top = loop, value
        if type(value) is View and loop.is_overwritten(value):
            self.top = program.empty((loop.count, *value.shape), value.dtype).sliced(loop.turn)
            program.assign(self.top, value)

    def pop(self, program: Program) -> Any:
        filling, loop, top = self.loop, program.loop, self.top
        if top is None or not loop or not filling or loop is filling or loop.count - filling.count:
            raise Stuck(_UNUSUAL)
        self.top, turn = None, loop.count - 1 - loop.turn
        if type(top) is SizeTensor:
            sizes = [elastic.at_turn(size, filling.name, turn) for size in top.array.flat]
            return SizeTensor(np.array(sizes, object).reshape(top.shape), top.dtype)
        if type(top) is View:
            return top._replace(offset=elastic.at_turn(top.offset, filling.name, turn))
        return top


def _counted(trace: Trace, indices: Any) -> _Span:
    """The span of indices that count up from 0."""
    count = indices.shape[0]
    if type(indices) is np.ndarray:
        _expect(count and np.array_equal(indices, np.arange(count)))
    else:
        _expect(type(indices) is View and count and indices == trace.program.counting(count, indices.dtype))
    return _Span(0, count)


def _created(trace: Trace, op: Lowering, size: Any) -> list[Any]:
    node, attrs = op.node, op.node.attrs
    _expect(not trace.program.loop and not size.ndim)
    count = trace.as_sizes(size).item()
    if node.type == "StackV2":
        return [boxed(Container(node, Pile(count)))]
    _expect(count >= 0)
    options = attrs["element_shape"], attrs["clear_after_read"], attrs["identical_element_shapes"]
    shelf = Shelf(trace.program, count, attrs["dtype"].numpy, *options)
    return [boxed(Container(node, shelf)), np.zeros((), np.float32)]


def use(trace: Trace, op: Lowering, handle: Any, *inputs: Any) -> list[Any]:
    """The outputs of an op on a TensorArray or a stack. Its last input is mostly the array's flow."""
    node, program = op.node, trace.program
    if node.type in ("TensorArrayV3", "StackV2"):
        return _created(trace, op, handle)
    container = container_in(handle)
    held = container.contents
    match node.type, inputs:
        case "StackPushV2", [value]:
            _expect(value.dtype == container.creator.attrs["elem_type"].numpy)
            held.push(program, value)
            return [value]
        case "StackPopV2", []:
            _expect(node.dtypes[0] is container.creator.attrs["elem_type"])
            return [held.pop(program)]
        case "TensorArrayReadV3", [index, _] if not index.ndim and node.dtypes[0].numpy == held.dtype:
            index = trace.known(index).item()
            return [held.read(held.span_of(index), index, 1).sliced(0)]
        case "TensorArrayWriteV3", [index, value, flow] if not index.ndim:
            index = trace.known(index).item()
            held.write(held.span_of(index), index, trace.view(value).sliced(None))
            return [flow]
        case "TensorArrayGatherV3", [indices, _] if not program.loop and node.dtypes[0].numpy == held.dtype:
            held.element_shape = dims.merge(held.element_shape, node.attrs["element_shape"])
            return [held.read(span := _counted(trace, indices), 0, span.stop)]
        case "TensorArrayScatterV3", [indices, value, flow] if not program.loop:
            _expect(indices.shape == value.shape[:1])
            held.write(_counted(trace, indices), 0, trace.view(value))
            return [flow]
        case "TensorArraySizeV3", [_]:
            return [as_tensor(held.size, node.dtypes[0])]
        case "TensorArrayGradV3", [flow]:
            return [boxed(Container(container.creator, held.gradient(node.attrs["source"]))), flow]
    raise Stuck(_UNUSUAL)
