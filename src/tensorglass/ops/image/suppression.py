"""Non-max suppression: keep the best box, drop those that overlap it, and repeat."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from tensorglass.graph import dims, dtypes
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.defaults import name_scope
from tensorglass.graph.dims import Dims
from tensorglass.graph.errors import require
from tensorglass.graph.notation import FLOATS, Array, Scalar, T, T_threshold, float32, int32
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import not_differentiable, op
from tensorglass.graph.static_values import known_value
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.nn.precision import widened

_SINGLE = FLOATS.defaulting(dtypes.float32)
_NO_FLOOR = float("-inf")
_BLOCK = 128

# From the numbers of some boxes, and of some that score less, to a matrix of how much each pair overlaps.
Overlaps = Callable[[np.ndarray, Any], np.ndarray]


def _overlaps_of(boxes: np.ndarray, scores: np.ndarray, threshold: Any) -> Overlaps:
    """Intersection over union. The boxes that score less may be a slice, which spares copying them."""
    dims.merge(boxes.shape, (*dims.with_rank(scores.shape, 1), 4))
    require(0 <= threshold <= 1, "iou_threshold must be in [0, 1]")
    corners = np.ascontiguousarray(widened(boxes).T)
    low, high = np.minimum(corners[:2], corners[2:]), np.maximum(corners[:2], corners[2:])
    areas = (high - low).prod(0)

    def overlaps(better: np.ndarray, worse: np.ndarray | slice) -> np.ndarray:
        far = np.minimum(high[:, better, None], high[:, None, worse], order="C")
        sides = far - np.maximum(low[:, better, None], low[:, None, worse], order="C")
        shared = np.multiply(*np.maximum(sides, 0, out=sides))
        return np.fmax(shared / (areas[better, None] + areas[worse] - shared), 0)  # No area gives NaN.

    return overlaps


def _select(overlaps: Overlaps, scores: np.ndarray, count: Any, limit: Any, floor: Any) -> np.ndarray:
    """The chosen boxes. Candidates are compared a block at a time, best first, until there are enough."""
    (candidates,) = (scores > floor).nonzero()
    candidates = candidates[np.argsort(-scores[candidates], kind="stable")]
    chosen = candidates[:0]
    while len(chosen) < count and len(candidates):
        block, candidates = candidates[:_BLOCK], candidates[_BLOCK:]
        if len(chosen):
            block = block[~(overlaps(chosen, block) >= limit).any(0)]
        dropped, kept = 0, []  # The first has a bit for each box of the block.
        for place, too_close in enumerate(np.packbits(overlaps(block, block) >= limit, 1, "little")):
            if not dropped >> place & 1:
                kept.append(place)
                dropped |= int.from_bytes(too_close.data, "little")
        chosen = np.concatenate([chosen, block[kept]])
    return chosen[:count].astype(np.int32)


def _select_softly(
    overlaps: Overlaps, scores: np.ndarray, count: Any, limit: Any, floor: Any, sigma: Any
) -> tuple[np.ndarray, np.ndarray]:
    """The chosen boxes and their scores, where those that overlap them fade (Soft-NMS, Bodla, 2017)."""
    alive = np.where(scores > floor, widened(scores), -np.inf)
    chosen: list[int] = []
    final: list[Any] = []
    while len(chosen) < count and alive.size and alive[best := int(alive.argmax())] > floor:
        chosen.append(best)
        final.append(alive[best])
        (overlap,) = overlaps(np.array([best]), slice(None))
        alive *= np.exp(-0.5 * overlap**2 / sigma)
        alive[overlap >= limit] = alive[best] = -np.inf
    return np.array(chosen, np.int32), np.array(final, scores.dtype)


def _padded(values: np.ndarray, length: Any) -> np.ndarray:
    return np.concatenate([values, np.zeros((length - len(values), *values.shape[1:]), values.dtype)])


def _selection_shapes(
    boxes: Tensor, scores: Tensor, max_output_size: Tensor, *_: Tensor, op: Operation
) -> Any:
    dims.merge_size(dims.with_rank(boxes.dims, 2)[0], dims.with_rank(scores.dims, 1)[0])
    dims.with_rank(max_output_size.dims, 0)
    shape = (known_value(max_output_size) if op.attrs.get("pad_to_max_output_size") else None,)
    return shape if len(op.outputs) == 1 else [*[shape] * (len(op.outputs) - 1), ()]


def _thresholds(**values: TensorLike) -> list[Tensor]:
    return [convert_to_tensor(value, name=name) for name, value in values.items()]


def non_max_suppression(
    boxes: TensorLike,
    scores: TensorLike,
    max_output_size: TensorLike,
    iou_threshold: TensorLike = 0.5,
    score_threshold: TensorLike = _NO_FLOOR,
    name: str | None = None,
) -> Tensor:
    """The numbers of the chosen boxes, best first."""
    with name_scope(name, "non_max_suppression"):
        return NonMaxSuppressionV3(
            boxes,
            scores,
            max_output_size,
            *_thresholds(iou_threshold=iou_threshold, score_threshold=score_threshold),
        )


def non_max_suppression_padded(
    boxes: TensorLike,
    scores: TensorLike,
    max_output_size: TensorLike,
    iou_threshold: TensorLike = 0.5,
    score_threshold: TensorLike = _NO_FLOOR,
    pad_to_max_output_size: bool = False,
    name: str | None = None,
) -> Any:
    """The numbers of the chosen boxes, perhaps padded with zeros, and how many there are."""
    with name_scope(name, "non_max_suppression_padded"):
        thresholds = _thresholds(iou_threshold=iou_threshold, score_threshold=score_threshold)
        return NonMaxSuppressionV4(boxes, scores, max_output_size, *thresholds, pad_to_max_output_size)


def non_max_suppression_with_scores(
    boxes: TensorLike,
    scores: TensorLike,
    max_output_size: TensorLike,
    iou_threshold: TensorLike = 0.5,
    score_threshold: TensorLike = _NO_FLOOR,
    soft_nms_sigma: TensorLike = 0.0,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """The numbers of the chosen boxes, and their scores as overlaps have lowered them."""
    with name_scope(name, "non_max_suppression_with_scores"):
        thresholds = _thresholds(
            iou_threshold=iou_threshold, score_threshold=score_threshold, soft_nms_sigma=soft_nms_sigma
        )
        return NonMaxSuppressionV5(boxes, scores, max_output_size, *thresholds)[:2]


def non_max_suppression_overlaps(
    overlaps: TensorLike,
    scores: TensorLike,
    max_output_size: TensorLike,
    overlap_threshold: TensorLike = 0.5,
    score_threshold: TensorLike = _NO_FLOOR,
    name: str | None = None,
) -> Tensor:
    """`non_max_suppression`, given the overlap of every pair in place of the boxes."""
    with name_scope(name, "non_max_suppression_overlaps"):
        return NonMaxSuppressionWithOverlaps(
            overlaps,
            scores,
            max_output_size,
            *_thresholds(overlap_threshold=overlap_threshold),
            score_threshold,
        )


@op(T=_SINGLE, T_threshold=_SINGLE, outputs="selected_indices", shape=_selection_shapes)
def NonMaxSuppressionV3(
    boxes: Array[T],
    scores: Array[T],
    max_output_size: Scalar[int32],
    iou_threshold: Scalar[T_threshold],
    score_threshold: Scalar[T_threshold],
) -> Array[int32]:
    """Chooses among the boxes that score above `score_threshold`."""
    return _select(
        _overlaps_of(boxes, scores, iou_threshold), scores, max_output_size, iou_threshold, score_threshold
    )


@op(
    T=_SINGLE,
    T_threshold=_SINGLE,
    outputs="selected_indices",
    shape=_selection_shapes,
    variant_of=NonMaxSuppressionV3,
)
def NonMaxSuppressionV2(
    boxes: Array[T], scores: Array[T], max_output_size: Scalar[int32], iou_threshold: Scalar[T_threshold]
) -> Array[int32]:
    """Chooses among all the boxes."""
    return NonMaxSuppressionV3.kernel(boxes, scores, max_output_size, iou_threshold, _NO_FLOOR)


@op(outputs="selected_indices", shape=_selection_shapes, variant_of=NonMaxSuppressionV3)
def NonMaxSuppression(
    boxes: Array[float32],
    scores: Array[float32],
    max_output_size: Scalar[int32],
    *,
    iou_threshold: float = 0.5,
) -> Array[int32]:
    """NonMaxSuppressionV2, with the threshold as an attr."""
    return NonMaxSuppressionV3.kernel(boxes, scores, max_output_size, iou_threshold, _NO_FLOOR)


@op(
    T=_SINGLE,
    T_threshold=_SINGLE,
    outputs="selected_indices valid_outputs",
    shape=_selection_shapes,
    variant_of=NonMaxSuppressionV3,
)
def NonMaxSuppressionV4(
    boxes: Array[T],
    scores: Array[T],
    max_output_size: Scalar[int32],
    iou_threshold: Scalar[T_threshold],
    score_threshold: Scalar[T_threshold],
    *,
    pad_to_max_output_size: bool = False,
) -> tuple[Array[int32], Array[int32]]:
    """NonMaxSuppressionV3, which can pad its result to a fixed length."""
    chosen = NonMaxSuppressionV3.kernel(boxes, scores, max_output_size, iou_threshold, score_threshold)
    return _padded(chosen, max_output_size if pad_to_max_output_size else len(chosen)), len(chosen)


@op(T=_SINGLE, outputs="selected_indices selected_scores valid_outputs", shape=_selection_shapes)
def NonMaxSuppressionV5(
    boxes: Array[T],
    scores: Array[T],
    max_output_size: Scalar[int32],
    iou_threshold: Scalar[T],
    score_threshold: Scalar[T],
    soft_nms_sigma: Scalar[T],
    *,
    pad_to_max_output_size: bool = False,
) -> tuple[Array[int32], Array[T], Array[int32]]:
    """NonMaxSuppressionV4, which can also lower the scores of the boxes that overlap a little."""
    require(soft_nms_sigma >= 0, "soft_nms_sigma must not be negative")
    terms = (
        _overlaps_of(boxes, scores, iou_threshold),
        scores,
        max_output_size,
        iou_threshold,
        score_threshold,
    )
    if soft_nms_sigma > 0:
        chosen, final = _select_softly(*terms, soft_nms_sigma)
    else:
        final = scores[chosen := _select(*terms)]
    length = max_output_size if pad_to_max_output_size else len(chosen)
    return _padded(chosen, length), _padded(final, length), len(chosen)


@op(outputs="selected_indices", shape=_selection_shapes)
def NonMaxSuppressionWithOverlaps(
    overlaps: Array[float32],
    scores: Array[float32],
    max_output_size: Scalar[int32],
    overlap_threshold: Scalar[float32],
    score_threshold: Scalar[float32],
) -> Array[int32]:
    """NonMaxSuppressionV3, given the overlap of every pair."""
    dims.merge(overlaps.shape, dims.with_rank(scores.shape, 1) * 2)

    def of_pairs(better: np.ndarray, worse: np.ndarray) -> np.ndarray:
        return overlaps[worse, better[:, None]]

    return _select(of_pairs, scores, max_output_size, overlap_threshold, score_threshold)


def combined_non_max_suppression(
    boxes: TensorLike,
    scores: TensorLike,
    max_output_size_per_class: TensorLike,
    max_total_size: TensorLike,
    iou_threshold: TensorLike = 0.5,
    score_threshold: TensorLike = _NO_FLOOR,
    pad_per_class: bool = False,
    clip_boxes: bool = True,
    name: str | None = None,
) -> Any:
    """For each image, the best boxes of all classes, with their scores, classes and count."""
    with name_scope(name, "combined_non_max_suppression"):
        thresholds = _thresholds(iou_threshold=iou_threshold, score_threshold=score_threshold)
        return CombinedNonMaxSuppression(
            boxes, scores, max_output_size_per_class, max_total_size, *thresholds, pad_per_class, clip_boxes
        )


@op(outputs="nmsed_boxes nmsed_scores nmsed_classes valid_detections")
def CombinedNonMaxSuppression(
    boxes: Array[float32],
    scores: Array[float32],
    max_output_size_per_class: Scalar[int32],
    max_total_size: Scalar[int32],
    iou_threshold: Scalar[float32],
    score_threshold: Scalar[float32],
    *,
    pad_per_class: bool = False,
    clip_boxes: bool = True,
) -> tuple[Array[float32], Array[float32], Array[float32], Array[int32]]:
    """Suppresses within each class of each image, and keeps the best of all its classes."""
    batch, _, classes = dims.with_rank(scores.shape, 3)
    require(max_total_size > 0, "max_total_size must be positive")
    length = min(max_total_size, max_output_size_per_class * classes) if pad_per_class else max_total_size
    boxes = np.broadcast_to(boxes, (*scores.shape, 4))
    table, counts = np.zeros((batch, length, 6), np.float32), np.zeros(batch, np.int32)
    for image in range(batch):
        rows = [np.zeros((0, 6))]
        for kind in range(classes):
            own_boxes, own_scores = boxes[image, :, kind], scores[image, :, kind]
            overlaps = _overlaps_of(own_boxes, own_scores, iou_threshold)
            chosen = _select(
                overlaps,
                own_scores,
                max_output_size_per_class,
                np.nextafter(iou_threshold, np.float32(2)),
                score_threshold,
            )
            rows.append(np.column_stack([own_boxes[chosen], own_scores[chosen], np.full(len(chosen), kind)]))
        found = np.concatenate(rows)
        counts[image] = min(len(found), length)
        table[image, : counts[image]] = found[np.argsort(-found[:, 4], kind="stable")[:length]]
    return table[..., :4].clip(0, 1) if clip_boxes else table[..., :4], table[..., 4], table[..., 5], counts


@CombinedNonMaxSuppression.shape_rule
def _combined_shapes(
    boxes: Tensor, scores: Tensor, per_class: Tensor, total: Tensor, *_: Tensor, pad_per_class: bool
) -> list[Dims]:
    batch, _count, classes = dims.with_rank(scores.dims, 3)
    length, each = known_value(total), known_value(per_class)
    if pad_per_class:
        length = None if length is None or each is None or classes is None else min(length, each * classes)
    return [(batch, length, 4), (batch, length), (batch, length), (batch,)]


not_differentiable(NonMaxSuppression, NonMaxSuppressionV2, NonMaxSuppressionWithOverlaps)
