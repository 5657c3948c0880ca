"""The one kind of GPU kernel that we write: each thread works out a formula for one element.

Arrays are reached through strides, so the same code reads a transposed or broadcast input, and writes into
a slice. Sizes and strides are arguments: only the formula, the rank and the kinds of the inputs are built in.
"""

from __future__ import annotations

import enum
import functools
from collections.abc import Sequence

import numpy as np

from tensorglass.expr.formula import Formula
from tensorglass.jit import translate
from tensorglass.jit.builder import Builder
from tensorglass.jit.host import Host
from tensorglass.jit.values import BOOL, BYTE, INT32, INT64, Value, type_name

# The driver compiles PTX for the GPU at hand, so code for Pascal runs on every later one.
NVPTX = Host("nvptx", "nvptx64-nvidia-cuda", "sm_60", "+ptx63", vector_bytes=0, registers=255)
NAME = "sweep"
THREADS = 256  # in a block


class Kind(enum.Enum):
    """How a kernel gets one of its inputs."""

    ARRAY = "an address, then a stride in bytes for each axis"
    NUMBER = "the value itself"
    INDEX = "no argument: it is the element's position"


class ThreadBuilder(Builder):
    """Writes what one thread does. Each argument is declared at the moment it is asked for."""

    def __init__(self) -> None:
        super().__init__(NVPTX)
        self._parameters: list[str] = []

    def module(self) -> str:
        head = f"define ptx_kernel void @{NAME}({', '.join(self._parameters)}) {{"
        body = [head, *self._stack, *self._lines, "  ret void", "}"]
        return "\n".join([*body, *self._declarations.values(), ""])

    def call(self, function: str, dtype: np.dtype, *arguments: object, lanes: int = 1) -> Value:
        """A GPU's C library is NVIDIA's libdevice, whose names have a prefix."""
        name = function if function.startswith("llvm.") else f"__nv_{function}"
        return super().call(name, dtype, *arguments, lanes=lanes)

    def assign(self, instruction: str, dtype: np.dtype, lanes: int = 1) -> Value:
        """PTX has no remainder of floats, and LLVM's substitute is wrong when the quotient is large."""
        if not instruction.startswith("frem "):
            return super().assign(instruction, dtype, lanes)
        _, type_, x, y = instruction.replace(",", "").split()
        return self.call("fmodf" if dtype.itemsize == 4 else "fmod", dtype, f"{type_} {x}", f"{type_} {y}")

    def _parameter(self, type_: str) -> str:
        name = f"%argument{len(self._parameters)}"
        self._parameters.append(f"{type_} {name}")
        return name

    def number(self, dtype: np.dtype = INT64) -> Value:
        """The next argument, as a scalar."""
        return Value(self, self._parameter(type_name(_stored(dtype))), _stored(dtype)).astype(dtype)

    def element(self, coordinates: Sequence[Value]) -> str:
        """The address of one element of the array that the next arguments describe."""
        start = self._parameter("ptr")
        offset = sum((coordinate * self.number() for coordinate in coordinates), self.constant(0))
        return self.name(f"getelementptr i8, ptr {start}, {offset}")

    def load(self, address: str, dtype: np.dtype) -> Value:
        stored = _stored(dtype)
        return self.assign(f"load {type_name(stored)}, ptr {address}", stored).astype(dtype)

    def store(self, address: str, value: Value) -> None:
        self.emit(f"store {value.astype(_stored(value.dtype))}, ptr {address}")

    def thread(self) -> Value:
        """This thread's position in the whole grid."""
        block, within = (self.call(f"llvm.nvvm.read.ptx.sreg.{name}.x", INT32) for name in ("ctaid", "tid"))
        return self.index(block) * THREADS + self.index(within)


def _stored(dtype: np.dtype) -> np.dtype:
    return BYTE if dtype == BOOL else dtype


@functools.lru_cache(maxsize=4096)
def source(formula: Formula, inputs: tuple[tuple[Kind, np.dtype], ...], rank: int) -> str:
    """The IR for a lowered formula. It takes the size, the later axes' lengths, inputs, then results."""
    k = ThreadBuilder()
    position = k.thread()
    with k.when(position < k.number()):
        coordinates = _unravelled(position, [k.number() for _ in range(rank - 1)])
        addresses: dict[int, str] = {}
        values = []
        for number, (kind, dtype) in enumerate(inputs):
            if kind is Kind.ARRAY:
                addresses[number] = k.element(coordinates)
                values.append(k.load(addresses[number], dtype))
            else:
                values.append(k.number(dtype) if kind is Kind.NUMBER else position.astype(dtype))
        targets = [k.element(coordinates) for _ in formula.results]
        targets += [addresses[number] for number, _ in formula.updates]
        for address, value in zip(targets, translate.evaluate(k, _with_stores_as_results(formula), values)):
            k.store(address, value)
    return k.module()


def _unravelled(position: Value, later_lengths: list[Value]) -> list[Value]:
    coordinates = []
    for length in reversed(later_lengths):
        coordinates.append(position % length)
        position = position // length
    return [position, *reversed(coordinates)]


def _with_stores_as_results(formula: Formula) -> Formula:
    return Formula.of(formula.terms, [*formula.results, *(position for _, position in formula.updates)])


def merged_axes(shape: Sequence[int], strides: Sequence[Sequence[int]]) -> tuple[list[int], list[list[int]]]:
    """The same walk over several arrays with the fewest axes, since each one costs a thread a division."""
    lengths: list[int] = []
    steps: list[Sequence[int]] = []  # for each axis, every array's stride
    for length, step in zip(shape, zip(*strides)):
        if length == 1:
            continue
        if steps and all(outer == inner * length for outer, inner in zip(steps[-1], step)):
            lengths[-1], steps[-1] = lengths[-1] * length, step
        else:
            lengths.append(length)
            steps.append(step)
    return (lengths, [list(own) for own in zip(*steps)]) if lengths else ([1], [[0] for _ in strides])
