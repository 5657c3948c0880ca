"""Rectangular parts of a tensor, in which partitioned variables are saved, and their three spellings."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from tensorglass import proto
from tensorglass.graph import errors

ALL = -1


class Slice(NamedTuple):
    """A start and a length in each dimension of `full_shape`. The length `ALL` takes a whole dimension."""

    full_shape: tuple[int, ...]
    extents: tuple[tuple[int, int], ...]

    @classmethod
    def whole(cls, shape: Sequence[int]) -> "Slice":
        return cls(tuple(shape), ((0, ALL),) * len(shape))

    @classmethod
    def parse(cls, spec: str) -> "Slice":
        """From a spec such as "4 2 0,2:-": the full shape, then "start,length" or "-" for each axis."""
        if re.fullmatch(r"(\d+ +)+(-|\d+,\d+)(:(-|\d+,\d+))*", spec, re.ASCII):
            *sizes, extents = spec.split()
            pairs = [extent.split(",") for extent in extents.replace("-", f"0,{ALL}").split(":")]
            parsed = cls(tuple(map(int, sizes)), tuple((int(start), int(length)) for start, length in pairs))
            if parsed.is_valid:
                return parsed
        raise errors.InvalidArgumentError.because(f"{spec!r} is not a shape followed by a slice of it")

    @classmethod
    def from_proto(cls, full_shape: Sequence[int], message: Any) -> "Slice":
        extents = ((one.start, one.length) if one.HasField("length") else (0, ALL) for one in message.extent)
        return cls(tuple(full_shape), tuple(extents))

    def to_proto(self) -> Any:
        extents = [
            {} if length == ALL else {"start": start, "length": length} for start, length in self.extents
        ]
        return proto.TensorSliceProto(extent=extents)

    def key(self, name: str) -> bytes:
        """The table key of this part of tensor `name`. It sorts by name, then by position."""
        escaped = name.encode().replace(b"\x00", b"\x00\xff")
        rank = bytes([1, len(self.extents)]) if self.extents else b"\x00"
        positions = b"".join(_ordered(number) for extent in self.extents for number in extent)
        return b"\x00" + escaped + b"\x00\x01" + rank + positions

    @property
    def ranges(self) -> list[range]:
        return [
            range(size) if length == ALL else range(start, start + length)
            for size, (start, length) in zip(self.full_shape, self.extents)
        ]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.ranges))

    @property
    def is_valid(self) -> bool:
        return len(self.extents) == len(self.full_shape) and all(
            0 <= part.start <= part.stop <= size for part, size in zip(self.ranges, self.full_shape)
        )

    def overlap(self, other: "Slice") -> "Slice":
        """The elements that are in both; there may be none."""
        common = [
            range(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(self.ranges, other.ranges)
        ]
        return Slice(self.full_shape, tuple((part.start, len(part)) for part in common))

    def within(self, outer: "Slice") -> tuple[slice, ...]:
        """The index of this part in an array that holds `outer`."""
        return tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(self.ranges, outer.ranges))


def _ordered(number: int) -> bytes:
    """A signed number whose bytes sort as it does: the count of leading ones gives its length."""
    size = number.bit_length() // 7 + 1
    leading_ones = (2**size - 1) << 7 * size
    return ((leading_ones ^ number) % 256**size).to_bytes(size, "big")
