"""The one calling convention that all kernels share, and the decorator that makes a kernel.

    i64 kernel(ptr arguments, i64 begin, i64 end, i64 thread)

`arguments` is an array of 64-bit words: addresses, sizes and strides. The work is cut into numbered items
that do not depend on each other, and a call does those from `begin` up to `end`. `thread` numbers the calling
thread, for scratch space. The result is 0, or 1 if the kernel met a bad value, such as an index out of range.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any, Concatenate, ParamSpec

import numpy as np
from numpy.typing import DTypeLike

from tensorglass.expr import lowering, tracer
from tensorglass.jit import host, machine, translate
from tensorglass.jit.builder import Builder
from tensorglass.jit.values import INT64, Pointer, Value

_Static = ParamSpec("_Static")

INPUT, OUTPUT, INTEGER, REAL = "input", "output", "integer", "real"


class KernelBuilder(Builder):
    """A builder that hands out the kernel's arguments, in the order in which they are asked for."""

    def __init__(self, target: host.Host) -> None:
        super().__init__(target)
        self.signature: list[str] = []
        self.can_fail = False
        self.begin, self.end, self.thread = (
            Value(self, name, INT64) for name in ("%begin", "%end", "%thread")
        )

    def _next_word(self, role: str) -> Pointer:
        self.signature.append(role)
        return Pointer(self, "%arguments", INT64) + (len(self.signature) - 1)

    def input(self, dtype: DTypeLike) -> Pointer:
        """The next argument: an array that the kernel only reads."""
        return Pointer(self, self.name(f"load ptr, {self._next_word(INPUT)}"), np.dtype(dtype))

    def output(self, dtype: DTypeLike) -> Pointer:
        """The next argument: an array that the kernel writes, and may read."""
        return Pointer(self, self.name(f"load ptr, {self._next_word(OUTPUT)}"), np.dtype(dtype))

    def integer(self) -> Value:
        """The next argument: an int64."""
        return self._next_word(INTEGER)[0]

    def integers(self, count: int) -> list[Value]:
        """The next `count` arguments."""
        return [self.integer() for _ in range(count)]

    def real(self, dtype: DTypeLike) -> Value:
        """The next argument: a Python float, rounded to `dtype`."""
        return self._next_word(REAL).cast(np.float64)[0].astype(dtype)

    def items(self) -> Iterator[Value]:
        """Loops over this call's share of the work."""
        return self.range(self.begin, self.end)

    def fail_if(self, condition: Value) -> None:
        """Stops the run. The op's reference kernel is then called, to word the error."""
        self.can_fail = True
        with self.when(condition.any(), rarely=True):
            self.leave(1)

    def apply(self, function: Callable[..., Any], *operands: Value) -> Value:
        """Inlines an element-wise NumPy function: `k.apply(np.exp, x)`."""
        formula = lowering.lower(tracer.trace(function, [operand.dtype for operand in operands]))
        return translate.evaluate(self, formula, operands)[0]


class Kernel:
    """A function's IR. It becomes machine code when its address is first asked for."""

    def __init__(self, name: str, builder: KernelBuilder) -> None:
        self.name = name
        self.host = builder.host
        self.signature = tuple(builder.signature)
        self.can_fail = builder.can_fail
        self.source = builder.source("ptr noalias %arguments, i64 %begin, i64 %end, i64 %thread")

    @functools.cached_property
    def address(self) -> int:
        return machine.load(self.source, self.host)

    def assembly(self) -> str:
        """The machine code, as text."""
        return machine.assembly(self.source, self.host)


def kernel(write: Callable[Concatenate[KernelBuilder, _Static], None]) -> Callable[_Static, Kernel]:
    """Turns `write(k, *static)` into a function from the static, hashable parameters to a `Kernel`."""

    @functools.lru_cache(maxsize=4096)
    def build(target: host.Host, *static: Any, **named: Any) -> Kernel:
        builder = KernelBuilder(target)
        write(builder, *static, **named)
        return Kernel(write.__name__, builder)

    @functools.wraps(write)
    def specialise(*static: Any, **named: Any) -> Kernel:
        return build(host.current(), *static, **named)

    return specialise
