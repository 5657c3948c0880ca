"""Scalars, vectors and pointers inside a kernel. Using an operator on one writes a line of LLVM IR."""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

if TYPE_CHECKING:
    from tensorglass.jit.builder import Builder

BOOL, BYTE, INT32, INT64 = map(np.dtype, (np.bool_, np.uint8, np.int32, np.int64))

Operand: TypeAlias = "Value | int | float"


def type_name(dtype: np.dtype, lanes: int = 1) -> str:
    """LLVM's name for a scalar or a vector, such as `<16 x float>`."""
    if dtype.kind == "f":
        scalar = {4: "float", 8: "double"}[dtype.itemsize]
    else:
        scalar = "i1" if dtype.kind == "b" else f"i{8 * dtype.itemsize}"
    return scalar if lanes == 1 else f"<{lanes} x {scalar}>"


def type_suffix(dtype: np.dtype, lanes: int = 1) -> str:
    """How the name of an intrinsic spells a type, such as `v16f32`."""
    scalar = f"f{8 * dtype.itemsize}" if dtype.kind == "f" else type_name(dtype)
    return scalar if lanes == 1 else f"v{lanes}{scalar}"


def literal(number: Any, dtype: np.dtype) -> str:
    """A scalar constant. LLVM spells both float types as the bits of a double."""
    if dtype.kind == "f":
        return "0x" + struct.pack(">d", dtype.type(number)).hex().upper()
    return str(int(number))


def _instruction(choices: tuple[str, str, str], dtype: np.dtype) -> str:
    """Picks among an instruction's float, signed and unsigned forms."""
    return choices[{"f": 0, "i": 1}.get(dtype.kind, 2)]


def _operator(*choices: str, reflected: bool = False) -> Callable[[Value, Operand], Value]:
    def apply(self: Value, other: Operand) -> Value:
        left, right = self.builder.matched(*((other, self) if reflected else (self, other)))
        instruction = _instruction((choices * 3)[:3], left.dtype)  # type: ignore[arg-type]
        dtype = BOOL if "cmp" in instruction else left.dtype
        return self.builder.assign(f"{instruction} {left}, {right.name}", dtype, left.lanes)

    return apply


def _both_ways(*choices: str) -> tuple[Callable[[Value, Operand], Value], Callable[[Value, Operand], Value]]:
    return _operator(*choices), _operator(*choices, reflected=True)


class Value:
    """A scalar (`lanes == 1`) or a vector. Python numbers and scalars widen to match the other operand.

    Integer `//` and `%` round toward zero, as the hardware does.
    """

    __slots__ = ("builder", "dtype", "lanes", "name")
    __array_ufunc__ = None  # So that `np.float32(2) * value` comes to `__rmul__`.

    def __init__(self, builder: Builder, name: str, dtype: np.dtype, lanes: int = 1) -> None:
        self.builder, self.name, self.dtype, self.lanes = builder, name, dtype, lanes

    @property
    def type(self) -> str:
        return type_name(self.dtype, self.lanes)

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    def __bool__(self) -> bool:
        raise TypeError("This value exists only when the kernel runs: branch on it with `k.when`.")

    __add__, __radd__ = _both_ways("fadd", "add", "add")
    __sub__, __rsub__ = _both_ways("fsub", "sub", "sub")
    __mul__, __rmul__ = _both_ways("fmul", "mul", "mul")
    __truediv__, __rtruediv__ = _both_ways("fdiv")
    __floordiv__, __rfloordiv__ = _both_ways("sdiv", "sdiv", "udiv")
    __mod__, __rmod__ = _both_ways("frem", "srem", "urem")
    __and__, __rand__ = _both_ways("and")
    __or__, __ror__ = _both_ways("or")
    __xor__, __rxor__ = _both_ways("xor")
    __lshift__, __rlshift__ = _both_ways("shl")
    __rshift__, __rrshift__ = _both_ways("ashr", "ashr", "lshr")
    __lt__ = _operator("fcmp olt", "icmp slt", "icmp ult")
    __le__ = _operator("fcmp ole", "icmp sle", "icmp ule")
    __gt__ = _operator("fcmp ogt", "icmp sgt", "icmp ugt")
    __ge__ = _operator("fcmp oge", "icmp sge", "icmp uge")
    __eq__ = _operator("fcmp oeq", "icmp eq", "icmp eq")  # type: ignore[assignment]
    __ne__ = _operator("fcmp une", "icmp ne", "icmp ne")  # type: ignore[assignment]

    def __neg__(self) -> Value:
        if self.dtype.kind == "f":
            return self.builder.assign(f"fneg {self}", self.dtype, self.lanes)
        return 0 - self

    def __invert__(self) -> Value:
        return self ^ (1 if self.dtype == BOOL else -1)

    def astype(self, dtype: DTypeLike) -> Value:
        """Converts as C does. A float that does not fit the integer type gives some unspecified value."""
        source, target = self.dtype, np.dtype(dtype)
        if type_name(source) == type_name(target):
            return Value(self.builder, self.name, target, self.lanes)
        if target == BOOL:
            return self != 0
        if target.kind == "f" and source.kind == "f":
            instruction = "fpext" if target.itemsize > source.itemsize else "fptrunc"
        elif target.kind == "f":
            instruction = "sitofp" if source.kind == "i" else "uitofp"
        elif source.kind == "f":
            whole = self._convert("fptosi" if target.kind == "i" else "fptoui", target)
            return self.builder.assign(f"freeze {whole}", target, self.lanes)
        elif target.itemsize < source.itemsize:
            instruction = "trunc"
        else:
            instruction = "sext" if source.kind == "i" else "zext"
        return self._convert(instruction, target)

    def bitcast(self, dtype: DTypeLike) -> Value:
        """The same bits as another dtype of the same width."""
        return self._convert("bitcast", np.dtype(dtype))

    def _convert(self, instruction: str, dtype: np.dtype) -> Value:
        return self.builder.assign(
            f"{instruction} {self} to {type_name(dtype, self.lanes)}", dtype, self.lanes
        )

    def splat(self, lanes: int) -> Value:
        """A vector with this scalar in every lane."""
        if lanes == self.lanes:
            return self
        vector = type_name(self.dtype, lanes)
        first = self.builder.assign(f"insertelement {vector} poison, {self}, i32 0", self.dtype, lanes)
        return first.shuffle([0] * lanes)

    def lane(self, index: int | Value) -> Value:
        """One element of a vector."""
        return self.builder.assign(f"extractelement {self}, {self.builder.index(index)}", self.dtype)

    def with_lane(self, index: int | Value, scalar: Value) -> Value:
        """This vector with one element replaced."""
        text = f"insertelement {self}, {scalar}, {self.builder.index(index)}"
        return self.builder.assign(text, self.dtype, self.lanes)

    def shuffle(self, order: Sequence[int], other: Value | None = None) -> Value:
        """Picks lanes by number from this vector followed by `other`."""
        picks = self.builder.vector(order, INT32)
        second = f"{self.type} poison" if other is None else other
        return self.builder.assign(f"shufflevector {self}, {second}, {picks}", self.dtype, len(order))

    def fold(self, combine: Callable[[Value, Value], Value]) -> Value:
        """Reduces a vector to a scalar by combining its halves: `v.fold(operator.add)`."""
        vector = self
        while vector.lanes > 2:
            half = vector.lanes // 2
            vector = combine(vector.shuffle(range(half)), vector.shuffle(range(half, 2 * half)))
        return vector if vector.lanes == 1 else combine(vector.lane(0), vector.lane(1))

    def any(self) -> Value:
        """Whether any lane of a boolean vector is set."""
        if self.lanes == 1:
            return self
        return self.builder.call(f"llvm.vector.reduce.or.v{self.lanes}i1", BOOL, self)


class Pointer:
    """The address of an array of `dtype`. Offsets count elements; nothing needs to be aligned."""

    __slots__ = ("builder", "dtype", "name")

    def __init__(self, builder: Builder, name: str, dtype: np.dtype) -> None:
        self.builder, self.name, self.dtype = builder, name, dtype

    def __str__(self) -> str:
        return f"ptr {self.name}"

    @property
    def _stored(self) -> np.dtype:
        """A bool is one bit in a register and one byte in memory."""
        return BYTE if self.dtype == BOOL else self.dtype

    def __add__(self, offset: int | Value) -> Pointer:
        if isinstance(offset, int) and offset == 0:
            return self
        text = f"getelementptr {type_name(self._stored)}, {self}, {self.builder.index(offset)}"
        return Pointer(self.builder, self.builder.name(text), self.dtype)

    def __getitem__(self, offset: int | Value) -> Value:
        return self.load(offset, 1)

    def __setitem__(self, offset: int | Value, value: Operand) -> None:
        self.store(offset, value if isinstance(value, Value) else self.builder.constant(value, self.dtype))

    def cast(self, dtype: DTypeLike) -> Pointer:
        """The same address, as an array of another dtype."""
        return Pointer(self.builder, self.name, np.dtype(dtype))

    def address(self) -> Value:
        """The address as an integer; `k.pointer_at` is the inverse."""
        return self.builder.assign(f"ptrtoint {self} to i64", INT64)

    def load(self, offset: int | Value, lanes: int, mask: Value | None = None, fill: float = 0) -> Value:
        """Consecutive elements. Lanes that `mask` leaves out touch no memory, and hold `fill`."""
        k, stored, start = self.builder, self._stored, self + offset
        if mask is None:
            loaded = k.assign(f"load {type_name(stored, lanes)}, {start}, align 1", stored, lanes)
        else:
            name, rest = f"llvm.masked.load.{type_suffix(stored, lanes)}.p0", k.constant(fill, stored, lanes)
            loaded = k.call(name, stored, start, "i32 1", mask, rest, lanes=lanes)
        return loaded.astype(self.dtype)

    def store(self, offset: int | Value, value: Value, mask: Value | None = None) -> None:
        """Writes a scalar, or the lanes of a vector that `mask` selects."""
        value, start = self._storable(value), self + offset
        if mask is None:
            self.builder.emit(f"store {value}, {start}, align 1")
        else:
            name = f"llvm.masked.store.{type_suffix(value.dtype, value.lanes)}.p0"
            self.builder.call_void(name, value, start, "i32 1", mask)

    def gather(self, offsets: Value, mask: Value | None = None) -> Value:
        """The elements at a vector of offsets."""
        k, stored, lanes = self.builder, self._stored, offsets.lanes
        name = f"llvm.masked.gather.{type_suffix(stored, lanes)}.v{lanes}p0"
        arguments = *self._scattered(offsets, mask), k.constant(0, stored, lanes)
        return k.call(name, stored, *arguments, lanes=lanes).astype(self.dtype)

    def scatter(self, offsets: Value, value: Value, mask: Value | None = None) -> None:
        """Writes each lane at its own offset."""
        name = f"llvm.masked.scatter.{type_suffix(self._stored, value.lanes)}.v{value.lanes}p0"
        self.builder.call_void(name, self._storable(value), *self._scattered(offsets, mask))

    def load_every(self, stride: int, lanes: int, mask: Value | None = None) -> Value:
        """`gather` for a small stride: one load of the whole span, and a shuffle."""
        places, start, span = self._span(stride, lanes, mask)
        return self.load(start, span.lanes, span).shuffle(places)

    def store_every(self, stride: int, value: Value, mask: Value | None = None) -> None:
        """`scatter` for a small stride. The elements in between are not touched."""
        places, start, span = self._span(stride, value.lanes, mask)
        order = [places.index(place) if place in places else 0 for place in range(span.lanes)]
        self.store(start, value.shuffle(order), span)

    def _span(self, stride: int, lanes: int, mask: Value | None) -> tuple[list[int], int, Value]:
        """Where each lane lies in the span of memory that they cover, that span's offset, and its mask."""
        k, start = self.builder, min(0, (lanes - 1) * stride)
        places = [lane * stride - start for lane in range(lanes)]
        order = [places.index(place) if place in places else lanes for place in range(lanes * abs(stride))]
        mask = k.constant(1, BOOL, lanes) if mask is None else mask
        return places, start, mask.shuffle(order, k.constant(0, BOOL, lanes))

    def prefetch(self, offset: int | Value = 0) -> None:
        """Asks for a cache line ahead of its use. Any address is harmless.

        The line goes to the second-level cache. On a Zen 4, asking for the first level was slower.
        """
        self.builder.call_void("llvm.prefetch.p0", self + offset, "i32 0", "i32 2", "i32 1")

    def _storable(self, value: Value) -> Value:
        if type_name(value.dtype) != type_name(self.dtype):
            raise TypeError(f"Cannot store {value.dtype} in an array of {self.dtype}.")
        return value.astype(self._stored)

    def _scattered(self, offsets: Value, mask: Value | None) -> tuple[str, str, Value]:
        k, lanes = self.builder, offsets.lanes
        addresses = k.name(f"getelementptr {type_name(self._stored)}, {self}, {offsets}")
        return f"<{lanes} x ptr> {addresses}", "i32 1", k.constant(1, BOOL, lanes) if mask is None else mask


class Variable:
    """A value that changes, such as a loop's running sum: `total.value += x`. LLVM keeps it in a register."""

    def __init__(self, initial: Value) -> None:
        self._like = initial
        self._home = initial.builder.reserve(initial.type)
        self.value = initial

    @property
    def value(self) -> Value:
        like = self._like
        return like.builder.assign(f"load {like.type}, ptr {self._home}", like.dtype, like.lanes)

    @value.setter
    def value(self, new: Operand) -> None:
        k = self._like.builder
        k.emit(f"store {k.matched(new, self._like)[0]}, ptr {self._home}")
