"""Writes one function of LLVM IR, as text, from ordinary-looking Python.

The Python runs once, while the kernel is being written. A Python `for` or `if` therefore unrolls or chooses
code, whereas `for i in k.range(n)` and `with k.when(x)` write a loop or a branch into the kernel.
"""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from tensorglass.jit.host import Host
from tensorglass.jit.machine import ENTRY
from tensorglass.jit.values import (
    BOOL,
    INT32,
    INT64,
    Operand,
    Pointer,
    Value,
    Variable,
    literal,
    type_name,
    type_suffix,
)


class Builder:
    """The lines of a function so far, and the means to add more."""

    def __init__(self, host: Host) -> None:
        self.host = host
        self._stack: list[str] = []
        self._lines: list[str] = []
        self._declarations: dict[str, str] = {}
        self._numbers = itertools.count()

    def source(self, parameters: str) -> str:
        """The finished module. Its function returns an i64, which is 0 unless `leave` says otherwise."""
        width = 8 * self.host.vector_bytes
        attributes = f'nounwind "min-legal-vector-width"="{width}" "prefer-vector-width"="{width}"'
        body = [
            f"define i64 {ENTRY}{parameters}) {attributes} {{",
            *self._stack,
            *self._lines,
            "  ret i64 0",
            "}",
        ]
        return "\n".join([*body, *self._declarations.values(), ""])

    # Raw IR.

    def emit(self, instruction: str) -> None:
        """Adds an instruction that has no result."""
        self._lines.append("  " + instruction)

    def name(self, instruction: str) -> str:
        """Adds an instruction, and returns the name of its result."""
        name = f"%v{next(self._numbers)}"
        self._lines.append(f"  {name} = {instruction}")
        return name

    def assign(self, instruction: str, dtype: np.dtype, lanes: int = 1) -> Value:
        """Adds an instruction whose result has the given type."""
        return Value(self, self.name(instruction), dtype, lanes)

    def reserve(self, type_: str) -> str:
        """Names a place on the stack."""
        name = f"%v{next(self._numbers)}"
        self._stack.append(f"  {name} = alloca {type_}, align 64")
        return name

    def call(self, function: str, dtype: np.dtype, *arguments: object, lanes: int = 1) -> Value:
        """Calls an LLVM intrinsic or a function of the C library."""
        return self.assign(self._call(function, type_name(dtype, lanes), arguments), dtype, lanes)

    def call_void(self, function: str, *arguments: object) -> None:
        """Calls a function that has no result."""
        self.emit(self._call(function, "void", arguments))

    def _call(self, function: str, result: str, arguments: Sequence[object]) -> str:
        texts = [str(argument) for argument in arguments]
        if function not in self._declarations:
            types = (text[: text.index(">") + 1] if text[0] == "<" else text.split()[0] for text in texts)
            self._declarations[function] = f"declare {result} @{function}({', '.join(types)})"
        return f"call {result} @{function}({', '.join(texts)})"

    # Values.

    def constant(self, number: Any, dtype: DTypeLike = INT64, lanes: int = 1) -> Value:
        """A number, in every lane."""
        dtype = np.dtype(dtype)
        text = literal(number, dtype)
        return Value(self, text if lanes == 1 else f"splat ({type_name(dtype)} {text})", dtype, lanes)

    def vector(self, numbers: Sequence[Any], dtype: DTypeLike) -> Value:
        """A constant vector."""
        dtype = np.dtype(dtype)
        scalar = type_name(dtype)
        elements = ", ".join(f"{scalar} {literal(number, dtype)}" for number in numbers)
        return Value(self, f"<{elements}>", dtype, len(numbers))

    def index(self, number: int | Value) -> Value:
        """An integer of any kind, as an int64."""
        return number.astype(INT64) if isinstance(number, Value) else self.constant(number)

    def matched(self, *operands: Operand) -> list[Value]:
        """The operands with one dtype and one width. Python numbers alone become int64."""
        values = [operand for operand in operands if isinstance(operand, Value)]
        dtype, lanes = values[0].dtype if values else INT64, max([1] + [value.lanes for value in values])
        for value in values:
            if value.dtype != dtype or value.lanes not in (1, lanes):
                raise TypeError(f"Operands differ in type: {[(str(v.dtype), v.lanes) for v in values]}.")
        return [x.splat(lanes) if isinstance(x, Value) else self.constant(x, dtype, lanes) for x in operands]

    def variable(self, initial: Operand) -> Variable:
        """A value that can be assigned to inside loops and branches."""
        return Variable(self.matched(initial)[0])

    def local_array(self, dtype: DTypeLike, size: int) -> Pointer:
        """A small, uninitialised array on the stack."""
        dtype = np.dtype(dtype)
        return Pointer(self, self.reserve(f"[{size * dtype.itemsize} x i8]"), dtype)

    def pointer_at(self, address: Value, dtype: DTypeLike) -> Pointer:
        """An integer as a pointer."""
        return Pointer(self, self.name(f"inttoptr {address} to ptr"), np.dtype(dtype))

    def intrinsic(self, name: str, *operands: Operand) -> Value:
        """An intrinsic whose operands and result have one type: "sqrt", "fabs", "floor", "smax", ..."""
        values = self.matched(*operands)
        dtype, lanes = values[0].dtype, values[0].lanes
        return self.call(f"llvm.{name}.{type_suffix(dtype, lanes)}", dtype, *values, lanes=lanes)

    def fma(self, x: Operand, y: Operand, addend: Operand) -> Value:
        """x * y + addend, rounded once."""
        return self.intrinsic("fma", x, y, addend)

    def select(self, condition: Value, if_true: Operand, if_false: Operand) -> Value:
        """Chooses between two values, lane by lane if `condition` is a vector."""
        yes, no = self.matched(if_true, if_false)
        lanes = max(condition.lanes, yes.lanes)
        return self.assign(f"select {condition}, {yes.splat(lanes)}, {no.splat(lanes)}", yes.dtype, lanes)

    def maximum(self, x: Operand, y: Operand) -> Value:
        """One instruction on x86. If either is NaN the result is `y`."""
        left, right = self.matched(x, y)
        return self.select(left > right, left, right)

    def minimum(self, x: Operand, y: Operand) -> Value:
        """One instruction on x86. If either is NaN the result is `y`."""
        left, right = self.matched(x, y)
        return self.select(left < right, left, right)

    def first_lanes(self, count: int | Value, lanes: int) -> Value:
        """A mask of the first `count` lanes. `count` may be negative, or more than `lanes`."""
        if isinstance(count, int):
            return self.vector([lane < count for lane in range(lanes)], BOOL)
        return self.vector(range(lanes), INT32) < self.minimum(count, lanes).astype(INT32)

    # Control flow.

    def _labels(self, *roles: str) -> list[str]:
        number = next(self._numbers)
        return [f"{role}{number}" for role in roles]

    def _start_block(self, ending: str, label: str) -> None:
        self.emit(ending)
        self._lines.append(f"{label}:")

    @contextlib.contextmanager
    def when(self, condition: Value, rarely: bool = False) -> Iterator[None]:
        """Runs the body only if `condition` holds. Results leave the body through variables."""
        then, after = self._labels("then", "after")
        if rarely:
            self._declarations["!0"] = '!0 = !{!"branch_weights", i32 1, i32 10000}'
        weights = ", !prof !0" if rarely else ""
        self._start_block(f"br {condition}, label %{then}, label %{after}{weights}", then)
        yield
        self._start_block(f"br label %{after}", after)

    @contextlib.contextmanager
    def loop(self) -> Iterator["Loop"]:
        """Repeats the body until it calls `leave_if` with a true condition."""
        top, done = self._labels("loop", "done")
        self._start_block(f"br label %{top}", top)
        yield Loop(self, done)
        self._start_block(f"br label %{top}", done)

    def range(
        self, start: int | Value, stop: int | Value | None = None, step: int | Value = 1
    ) -> Iterator[Value]:
        """A counted loop, with a positive step: `for i in k.range(n)`. Never `break` out of it."""
        first, limit = (0, start) if stop is None else (start, stop)
        counter = self.variable(self.index(first))
        top, done = self._labels("loop", "done")
        self._start_block(f"br {counter.value < self.index(limit)}, label %{top}, label %{done}", top)
        yield counter.value
        counter.value += step
        self._start_block(f"br {counter.value < self.index(limit)}, label %{top}, label %{done}", done)

    def vector_range(self, size: int | Value, lanes: int) -> Iterator[tuple[Value, Value | None]]:
        """Walks `size` elements a vector at a time, giving each offset and its mask (None: all lanes).

        The body is written twice: once for whole vectors, and once for the masked rest.
        """
        size = self.index(size)
        whole = size & -lanes
        for offset in self.range(0, whole, lanes):
            yield offset, None
        with self.when(whole < size):
            yield whole, self.first_lanes(size - whole, lanes)

    def leave(self, status: int | Value) -> None:
        """Returns from the function."""
        self._start_block(f"ret {self.index(status)}", *self._labels("unreached"))


class Loop:
    """The way out of `Builder.loop`."""

    def __init__(self, builder: Builder, done: str) -> None:
        self._builder, self._done = builder, done

    def leave_if(self, condition: Value) -> None:
        """Ends the loop here if `condition` holds."""
        (stay,) = self._builder._labels("stay")
        self._builder._start_block(f"br {condition}, label %{self._done}, label %{stay}", stay)
