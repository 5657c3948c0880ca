"""What the ops that slide a window share: images as channels-last views, and the checking of their shapes."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple, ParamSpec, TypeVar

from tensorglass.graph.errors import OpError, require
from tensorglass.jit.elastic import typical
from tensorglass.jit.views import Shape, View
from tensorglass.ops.nn.windows import Window

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class Axis(NamedTuple):
    """A window along one axis. At place `p`, tap `t` sees element `p * stride + t * dilation - before`."""

    size: int
    places: int
    taps: int
    stride: int = 1
    dilation: int = 1
    before: int = 0

    @property
    def after(self) -> int:
        """The padding that the last place needs. It is negative if the window stops short of the end."""
        return (self.places - 1) * self.stride + (self.taps - 1) * self.dilation + 1 - self.before - self.size

    @property
    def typical(self) -> "Axis":
        """The one to tune for, if its sizes are elastic."""
        return Axis(*map(typical, self))

    def backwards(self) -> "Axis":
        """The window that slides over the output and stands at each input element, for a stride of 1."""
        before = (self.taps - 1) * self.dilation - self.before
        return self._replace(size=self.places, places=self.size, before=before)


def sliding(window: Window, shape: Shape) -> list[Axis]:
    """How a window moves over images of this shape, in the op's format. It must stand somewhere."""
    sizes = window.split(shape)[1]
    require(all(shape) and all(window.output_sizes(sizes)), "the window stands nowhere")
    befores = [before for before, _ in window.pads(sizes)]
    columns = sizes, window.output_sizes(sizes), window.sizes, window.strides, window.dilations, befores
    return [Axis(*numbers) for numbers in zip(*columns, strict=True)]


def places(axes: Sequence[Axis]) -> Shape:
    """The spatial sizes of the output."""
    return tuple(axis.places for axis in axes)


def channels_last(window: Window, x: View) -> View:
    """An array in the op's format, as (batch, *sizes, channels)."""
    window.split(x.shape)
    return x.transpose((0, *range(2, x.ndim), 1)) if window.channels_first else x


def in_format(window: Window, x: View) -> View:
    """The inverse. The channels stay last in memory, so a chain of NCHW ops transposes only at its ends."""
    return x.transpose((0, x.ndim - 1, *range(1, x.ndim - 1))) if window.channels_first else x


def require_floats(*arrays: View) -> None:
    """These kernels leave integers and empty arrays to the reference."""
    if not all(array.dtype.kind == "f" and array.size for array in arrays):
        raise ValueError("Expected floats, and at least one.")


def declining(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result | None]:
    """Lets a tuned op use the reference's own checks: where one fails, the op declines."""

    @functools.wraps(function)
    def checked(*arguments: _Arguments.args, **attrs: _Arguments.kwargs) -> _Result | None:
        try:
            return function(*arguments, **attrs)
        except (ValueError, OpError):
            return None

    return checked
