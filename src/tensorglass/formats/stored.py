"""What both checkpoint formats have in common: named tensors, each stored whole or in pieces."""

import abc
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tensorglass import proto
from tensorglass.formats import files
from tensorglass.formats.slices import Slice
from tensorglass.graph import dtypes, errors


class ToSave(NamedTuple):
    """A value for a writer: all of tensor `name`, or the given `part` of it."""

    name: str
    dtype: dtypes.DType
    value: np.ndarray
    part: Slice | None = None


class Stored(NamedTuple):
    """What a checkpoint says about one tensor."""

    dtype: dtypes.DType
    shape: tuple[int, ...]
    pieces: list[Slice]


class Verified(NamedTuple):
    """A value that is known to be intact, and a function that writes it into a contiguous array."""

    shape: tuple[int, ...]
    fill: Callable[[np.ndarray], object]


class Checkpoint(abc.ABC):
    """An open checkpoint. `tensors` lists what it holds, and `read` fetches a value."""

    version: int

    def __init__(self, path: str) -> None:
        self.path = path
        self.tensors: dict[str, Stored] = {}

    def describe(self, name: str) -> Stored:
        """The entry of `tensors` for `name`, or NotFoundError."""
        if name not in self.tensors:
            raise errors.NotFoundError.because(f"Key {name} not found in checkpoint {self.path}")
        return self.tensors[name]

    def read(self, name: str, part: Slice | None = None) -> np.ndarray:
        """A fresh array with tensor `name`, or with a `part` of it, however it was cut when it was saved."""
        stored = self.describe(name)
        part = part or Slice.whole(stored.shape)
        if part.full_shape != stored.shape:
            problem = f"has shape {list(stored.shape)} in {self.path}, not {list(part.full_shape)}"
            raise errors.InvalidArgumentError.because(f"{name} {problem}")
        for piece in stored.pieces:
            if piece.ranges == part.ranges:
                return self._locate(name, piece)()
        return self._assemble(name, part)

    def verified(self, name: str, part: Slice | None = None) -> Verified:
        """Like `read`, for a caller that has the array to put the value in."""
        value = self.read(name, part)
        return Verified(value.shape, lambda target: np.copyto(target, value))

    def _assemble(self, name: str, part: Slice) -> np.ndarray:
        stored = self.tensors[name]
        needed = [piece for piece in stored.pieces if all(piece.overlap(part).shape)]
        if sum(math.prod(piece.overlap(part).shape) for piece in needed) != math.prod(part.shape):
            raise errors.InvalidArgumentError.because(f"{self.path} holds only some slices of {name}")
        loaders = [self._locate(name, piece) for piece in needed]
        result = np.zeros(part.shape, stored.dtype.numpy)
        for piece, load in zip(needed, loaders):
            common = piece.overlap(part)
            result[common.within(part)] = load()[common.within(piece)]
        return result

    @abc.abstractmethod
    def _locate(self, name: str, piece: Slice) -> Callable[[], np.ndarray]:
        """Checks that the files are large enough to hold a piece, and returns a function that loads it."""

    def _register(self, name: str, dtype: int, shape_proto: Any, slice_protos: Any) -> None:
        """Adds a tensor, or more pieces of one, to `tensors`."""
        shape = shape_of(shape_proto)
        pieces = [Slice.from_proto(shape, message) for message in slice_protos] or [Slice.whole(shape)]
        fits_an_array = len(shape) <= 64 and math.prod(filter(None, shape)) < 2**58
        if not fits_an_array or not all(piece.is_valid for piece in pieces):
            raise files.damaged(self.path, f"{name} has an impossible shape or slice")
        try:
            described = Stored(dtypes.as_dtype(dtype), shape, [])
        except TypeError:
            problem = f"{name} in {self.path} has the unknown element type {dtype}"
            raise errors.UnimplementedError.because(problem) from None
        stored = self.tensors.setdefault(name, described)
        if (stored.dtype, stored.shape) != (described.dtype, shape):
            raise files.damaged(self.path, f"its shards disagree on the type or shape of {name}")
        stored.pieces.extend(pieces)


def parse(message_class: Any, data: bytes | None, path: str) -> Any:
    """The message in a table's value, which must be present."""
    if data is None:
        raise files.damaged(path, "an entry is missing")
    try:
        return message_class.FromString(data)
    except proto.classes.DecodeError as error:
        raise files.damaged(path, error) from None


def shape_of(message: Any) -> tuple[int, ...]:
    return tuple(dimension.size for dimension in message.dim)


def shape_message(shape: tuple[int, ...]) -> Any:
    return proto.TensorShapeProto(dim=[{"size": size} for size in shape])


def check_has_values(name: str, dtype: dtypes.DType) -> None:
    """Variants and resources are live objects of the process that made them."""
    if dtype.kind == "h":
        raise errors.UnimplementedError.because(f"{name}: checkpoints of {dtype.name} are not supported")
