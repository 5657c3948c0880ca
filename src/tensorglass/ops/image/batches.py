"""Most image functions take one image (height, width, channels) or a batch of them."""

from __future__ import annotations

from typing import Any

from tensorglass.graph import dims
from tensorglass.graph.tensor import Operand, Tensor
from tensorglass.ops import checks, core
from tensorglass.ops.array import joining, shaping


def sizes_of(image: Tensor, rank: int) -> list[Any]:
    """Each size as an int where it is known, and as a tensor where it is not."""
    static = dims.with_rank(image.dims, rank)
    if dims.is_known(static):
        return list(static)
    dynamic = joining.unstack(shaping.shape(image), rank)
    return [found if size is None else size for size, found in zip(static, dynamic)]


def as_batch(image: Tensor) -> tuple[Tensor, bool]:
    """A batch, and whether it was made from a single image. An unknown rank means a single image."""
    if dims.rank(image.dims) not in (None, 3, 4):
        raise ValueError(f"expected an image or a batch of images, not shape {image.shape}")
    if dims.rank(image.dims) == 4:
        return image, False
    batch = shaping.expand_dims(image, 0)
    batch.set_shape([None] * 4)
    return batch, True


def unbatched(batch: Tensor, was_single: bool) -> Tensor:
    return shaping.squeeze(batch, axis=[0]) if was_single else batch


def demand(condition: Any, message: str) -> list[Any]:
    """Check a condition now if it is known; else return the op that checks it in each run."""
    if isinstance(condition, Operand):
        return [checks.assert_that(condition, [message])]
    if not condition:
        raise ValueError(message)
    return []


def target_guards(height: Any, width: Any) -> list[Any]:
    guards = demand(width > 0, "target_width must be positive")
    return guards + demand(height > 0, "target_height must be positive")


def image_guards(image: Tensor) -> list[Any]:
    """The ops that check that a tensor holds images that are not empty, if its static shape does not say."""
    shape = dims.at_least(image.dims, 3)
    demand(0 not in (shape or ()), f"an image must not be empty, but the shape is {image.shape}")
    if dims.is_known(shape):
        return []
    return [
        checks.assert_positive(shaping.shape(image), ["an image must not be empty"]),
        checks.assert_greater_equal(shaping.rank(image), 3, message="an image has three axes"),
    ]


def checked(image: Tensor) -> Tensor:
    return core.with_dependencies(image_guards(image), image)
