"""Where a sliding window stands: the size and padding arithmetic of convolution, pooling and patches.

Everything here is about the spatial axes. Arrays are taken channels-last, as (batch, *spatial, channels).
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from tensorglass.graph import dims
from tensorglass.graph.dims import Dims, Size, Sizes
from tensorglass.graph.errors import require

Padding: TypeAlias = Literal["SAME", "VALID"]
AnyPadding: TypeAlias = Literal["SAME", "VALID", "EXPLICIT"]
Format2D: TypeAlias = Literal["NHWC", "NCHW"]
Format3D: TypeAlias = Literal["NDHWC", "NCDHW"]


class Window(NamedTuple):
    """A window's taps along each spatial axis, how far it moves, and how far apart its taps are."""

    sizes: Sizes
    strides: tuple[int, ...]
    dilations: tuple[int, ...]
    padding: str = "VALID"
    explicit: tuple[tuple[int, int], ...] = ()  # (before, after) on each axis, if padding is "EXPLICIT"
    channels_first: bool = False

    @classmethod
    def from_attrs(
        cls,
        sizes: Sizes,
        strides: Sequence[int],
        padding: str,
        data_format: str = "NHWC",
        dilations: Sequence[int] | None = None,
        explicit_paddings: Sequence[int] = (),
    ) -> Window:
        """`sizes` starts with the window's, as a filter's shape does. The others cover every axis."""
        first, rank = data_format.startswith("NC"), len(strides)
        require(2 < rank <= len(sizes) + 2, "strides needs a number for each axis of the input")
        steps = _spatial("strides", strides, rank, first)
        gaps = _spatial("dilations", dilations or (1,) * rank, rank, first)
        require(min(steps + gaps) > 0, "strides and dilations must be positive")
        require(all(size is None or size > 0 for size in sizes[: rank - 2]), "the window must not be empty")
        explicit: tuple[tuple[int, int], ...] = ()
        if padding == "EXPLICIT":
            require(min(explicit_paddings, default=0) >= 0, "padding must not be negative")
            pairs = list(zip(explicit_paddings[::2], explicit_paddings[1::2], strict=True))
            explicit = _spatial("padding", pairs, rank, first, neutral=(0, 0))
        else:
            require(not explicit_paddings, "explicit_paddings needs padding='EXPLICIT'")
        return cls(tuple(sizes[: rank - 2]), steps, gaps, padding, explicit, first)

    @classmethod
    def for_pooling(
        cls,
        ksize: Sequence[int],
        strides: Sequence[int],
        padding: str,
        data_format: str = "NHWC",
        explicit_paddings: Sequence[int] = (),
    ) -> Window:
        """A window whose `ksize` covers every axis."""
        sizes = _spatial("ksize", ksize, len(strides), data_format.startswith("NC"))
        return cls.from_attrs(sizes, strides, padding, data_format, None, explicit_paddings)

    @classmethod
    def of(cls, attrs: Mapping[str, Any], filter_shape: Sizes | None = None) -> Window:
        """The window of a pooling node, or of one that slides a filter of this shape."""
        shared = {
            name: attrs[name]
            for name in ("strides", "padding", "data_format", "explicit_paddings")
            if name in attrs
        }
        if filter_shape is None:
            return cls.for_pooling(attrs["ksize"], **shared)
        return cls.from_attrs(filter_shape, dilations=attrs.get("dilations", attrs.get("rates")), **shared)

    # Arithmetic

    @property
    def spans(self) -> Sizes:
        """How far the window reaches along each axis, with the gaps between its taps."""
        return tuple([size and (size - 1) * gap + 1 for size, gap in zip(self.sizes, self.dilations)])

    def output_sizes(self, sizes: Sizes) -> Sizes:
        """The number of places where the window stands, along each axis of an input with these sizes."""
        return tuple([self._output_size(axis, size) for axis, size in enumerate(sizes)])

    def _output_size(self, axis: int, size: Size) -> Size:
        stride, span = self.strides[axis], self.spans[axis]
        if size is not None and self.padding == "SAME":
            return -(-size // stride)
        if size is None or span is None:
            return None
        padded = size + (sum(self.explicit[axis]) if self.explicit else 0)
        room = padded - span + stride
        require(room > -stride, f"a window of {span} exceeds a size of {padded}")
        return max(room, 0) // stride  # a near miss is an empty output

    def pads(self, sizes: Sizes) -> tuple[tuple[int, int], ...]:
        """The padding (before, after) on each axis. "SAME" puts the odd one after."""
        if self.padding != "SAME":
            return self.explicit or ((0, 0),) * len(sizes)
        pads = []
        for count, stride, span, size in zip(self.output_sizes(sizes), self.strides, self.spans, sizes):
            total = (count - 1) * stride + span - size
            if span < stride:  # only a window that skips elements can stop short of the end
                total = max(0, total)
            pads.append((total // 2, total - total // 2))
        return tuple(pads)

    def split(self, shape: Dims) -> tuple[Any, Sizes, Any]:
        """A shape in the op's format, as (batch, spatial sizes, channels)."""
        shape = dims.with_rank(shape, len(self.strides) + 2)
        return (shape[0], shape[2:], shape[1]) if self.channels_first else (shape[0], shape[1:-1], shape[-1])

    def join(self, batch: Size, sizes: Sizes, channels: Size) -> Sizes:
        """The shape in the op's format."""
        return (batch, channels, *sizes) if self.channels_first else (batch, *sizes, channels)

    def output_dims(self, shape: Dims) -> Sizes:
        """The shape, in the op's format, of a result with as many channels as the input."""
        batch, sizes, channels = self.split(shape)
        return self.join(batch, self.output_sizes(sizes), channels)

    def require_fit(self, shape: Dims) -> None:
        """Shape rules are stricter than kernels: they refuse any window that is larger than the input."""
        if self.padding == "VALID":
            for size, span in zip(self.split(shape)[1], self.spans):
                require(
                    None in (size, span) or size >= span,
                    f"a window of {span} exceeds a size of {size}",
                )

    # Arrays

    def channels_last(self, x: np.ndarray) -> np.ndarray:
        """An array in the op's format, as a channels-last view."""
        dims.with_rank(x.shape, len(self.strides) + 2)
        return np.moveaxis(x, 1, -1) if self.channels_first else x

    def in_format(self, x: np.ndarray) -> np.ndarray:
        """A channels-last array, as a view in the op's format."""
        return np.moveaxis(x, -1, 1) if self.channels_first else x

    def canvas(self, shape: Sizes, dtype: Any, fill: Any = 0) -> tuple[np.ndarray, np.ndarray]:
        """A new array for an input of this shape and its padding, and a view of the inner part."""
        batch, *sizes, channels = shape
        pads = self.pads(tuple(sizes))
        whole = np.full((batch, *[size + sum(pad) for size, pad in zip(sizes, pads)], channels), fill, dtype)
        return whole, whole[:, *[slice(before, before + size) for size, (before, _) in zip(sizes, pads)]]

    def padded(self, x: np.ndarray, fill: Any = 0) -> np.ndarray:
        if not any(map(any, self.pads(x.shape[1:-1]))):
            return x
        whole, inside = self.canvas(x.shape, x.dtype, fill)
        inside[...] = x
        return whole

    def taps(self, sizes: Sizes) -> Iterator[tuple[tuple[int, ...], tuple[slice, ...]]]:
        """Each tap, with the index of all that it sees of the padded input as the window slides."""
        counts = self.output_sizes(sizes)
        for tap in itertools.product(*map(range, self.sizes)):
            axes = zip(tap, self.dilations, self.strides, counts)
            yield tap, (slice(None), *[slice(k * gap, k * gap + n * step, step) for k, gap, step, n in axes])

    def patches(self, x: np.ndarray, fill: Any = 0) -> np.ndarray:
        """What the window sees at each place, as a view of shape (batch, *places, *taps, channels)."""
        padded = self.padded(x, fill)
        batch_step, *steps, channel_step = padded.strides
        moves = [step * stride for step, stride in zip(steps, self.strides)]
        gaps = [step * dilation for step, dilation in zip(steps, self.dilations)]
        shape = (len(x), *self.output_sizes(x.shape[1:-1]), *self.sizes, x.shape[-1])
        return np.lib.stride_tricks.as_strided(
            padded, shape, (batch_step, *moves, *gaps, channel_step), writeable=False
        )


def _spatial(name: str, values: Sequence[Any], rank: int, channels_first: bool, neutral: Any = 1) -> Sizes:
    """The spatial entries of an attr that has one for every axis."""
    require(len(values) == rank, f"{name} needs an entry for each of the {rank} axes")
    batch, *spatial, channels = (values[0], *values[2:], values[1]) if channels_first else values
    require(batch == channels == neutral, f"{name} must be {neutral} for the batch and the channels")
    return tuple(spatial)


def lowest(dtype: np.dtype) -> Any:
    """Padding that never wins a maximum."""
    return np.iinfo(dtype).min if dtype.kind in "iu" else -np.inf
