"""Metrics that follow from counts of right and wrong predictions."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorglass.api.keras import losses
from tensorglass.api.keras.metrics.base import Metric
from tensorglass.api.layers import specs
from tensorglass.api.metrics import curves
from tensorglass.graph import defaults, dtypes, nest
from tensorglass.graph.tensor import Tensor
from tensorglass.ops import checks, core
from tensorglass.ops.array import filling, shaping
from tensorglass.ops.linalg import diagonals
from tensorglass.ops.math import arithmetic, casts, logic, reductions, segments
from tensorglass.ops.math.arithmetic import div_no_nan
from tensorglass.ops.nn import ranking

# Each count, by whether the label and the prediction are positive.
_CELLS = {
    "true_positives": (True, True),
    "true_negatives": (False, False),
    "false_positives": (False, True),
    "false_negatives": (True, False),
}


class _Counts(Metric):
    """Keeps some cells of the confusion matrix, at each threshold."""

    _kept: tuple[str, ...] = tuple(_CELLS)
    top_k: Any = None
    class_id: Any = None

    def __init__(self, thresholds: Any = None, name: str | None = None, dtype: Any = None) -> None:
        super().__init__(name, dtype)
        self._options = {"thresholds": thresholds}
        self.thresholds = (
            nest.flatten(thresholds) if thresholds is not None else [-1.0 if self.top_k else 0.5]
        )
        for cell in self._kept:
            setattr(self, cell, self.add_weight(cell, [len(self.thresholds)], initializer="zeros"))

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> Any:
        labels, scores = losses.same_rank(self._float(y_true), self._float(y_pred))
        is_valid = reductions.reduce_all((scores >= 0.0) & (scores <= 1.0))
        with defaults.control_dependencies([checks.assert_that(is_valid, ["predictions must be in [0, 1]"])]):
            weights = self._spread_weights(sample_weight, scores)
        if self.top_k:
            best = filling.one_hot(ranking.top_k(scores, self.top_k)[1], shaping.shape(scores)[-1])
            scores -= 3.0 * (1.0 - self._float(reductions.reduce_sum(best, -2)))  # below every threshold
        parts = [
            one if self.class_id is None else one[..., self.class_id] for one in (labels, scores, weights)
        ]
        labels, scores, weights = (shaping.reshape(one, [-1, 1]) for one in parts)
        actual, predicted = casts.cast(labels, dtypes.bool), scores > self._float(self.thresholds)

        def count(is_actual: bool, is_predicted: bool) -> Tensor:
            chosen = (actual if is_actual else ~actual) & (predicted if is_predicted else ~predicted)
            return reductions.reduce_sum(self._float(chosen) * weights, 0)

        return self._accumulate(*((getattr(self, cell), count(*_CELLS[cell])) for cell in self._kept))

    def _rate(self, hits: str, misses: str) -> Tensor:
        return div_no_nan(getattr(self, hits), getattr(self, hits) + getattr(self, misses))

    def result(self) -> Tensor:
        values = (
            self._rate(*self._kept) if len(self._kept) == 2 else core.identity(getattr(self, self._kept[0]))
        )
        return values[0] if len(self.thresholds) == 1 else values


class TruePositives(_Counts):
    """How many positives were found."""

    _kept = ("true_positives",)


class TrueNegatives(_Counts):
    """How many negatives were rejected."""

    _kept = ("true_negatives",)


class FalsePositives(_Counts):
    """How many negatives were taken for positives."""

    _kept = ("false_positives",)


class FalseNegatives(_Counts):
    """How many positives were missed."""

    _kept = ("false_negatives",)


class _Rate(_Counts):
    def __init__(
        self,
        thresholds: Any = None,
        top_k: Any = None,
        class_id: Any = None,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        self.top_k, self.class_id = top_k, class_id
        super().__init__(thresholds, name, dtype)
        self._options |= {"top_k": top_k, "class_id": class_id}


class Precision(_Rate):
    """The share of positive predictions that are right."""

    _kept = ("true_positives", "false_positives")


class Recall(_Rate):
    """The share of positives that are found."""

    _kept = ("true_positives", "false_negatives")


class AUC(_Counts):
    """The area under the ROC curve or the precision-recall curve."""

    def __init__(
        self,
        num_thresholds: int = 200,
        curve: str = "ROC",
        summation_method: str = "interpolation",
        name: str | None = None,
        dtype: Any = None,
        thresholds: Any = None,
    ) -> None:
        if thresholds is None and num_thresholds < 2:
            raise ValueError("num_thresholds must be at least 2")
        inner = np.linspace(0, 1, num_thresholds)[1:-1].tolist() if thresholds is None else sorted(thresholds)
        super().__init__([-1e-7, *inner, 1 + 1e-7], name, dtype)
        self.curve = specs.one_of(curve, "curve", "roc", "pr").upper()
        self.summation_method = specs.one_of(
            summation_method, "summation_method", "interpolation", "minoring", "majoring"
        )
        self._options = {"num_thresholds": len(inner) + 2, "thresholds": inner}
        self._options |= {"curve": self.curve, "summation_method": self.summation_method}

    def result(self) -> Tensor:
        recall = self._rate("true_positives", "false_negatives")
        if self.curve == "ROC":
            x, y = self._rate("false_positives", "true_negatives"), recall
        elif self.summation_method == "interpolation":
            counts = ("true_positives", "false_negatives", "false_positives")
            return curves._interpolated_area(*(core.identity(getattr(self, cell)) for cell in counts))
        else:
            x, y = recall, self._rate("true_positives", "false_positives")
        bound = {"minoring": arithmetic.minimum, "majoring": arithmetic.maximum}.get(self.summation_method)
        return reductions.reduce_sum(
            (x[:-1] - x[1:]) * (bound(y[:-1], y[1:]) if bound else (y[:-1] + y[1:]) / 2)
        )


class MeanIoU(Metric):
    """Intersection over union, averaged over the classes that occur."""

    def __init__(self, num_classes: int, name: str | None = None, dtype: Any = None) -> None:
        super().__init__(name, dtype)
        self.num_classes, self._options = num_classes, {"num_classes": num_classes}
        self.total_cm = self.add_weight(
            "total_confusion_matrix", [num_classes] * 2, initializer="zeros", dtype="float64"
        )

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> Any:
        labels, guesses = (casts.cast(shaping.reshape(one, [-1]), dtypes.int64) for one in (y_true, y_pred))
        weights = shaping.reshape(self._spread_weights(sample_weight, self._float(y_true)), [-1])
        counts = segments.unsorted_segment_sum(
            weights, labels * self.num_classes + guesses, self.num_classes**2
        )
        return self._accumulate(
            (self.total_cm, casts.cast(shaping.reshape(counts, self.total_cm.dims), "float64"))
        )

    def result(self) -> Tensor:
        matrix = self._float(self.total_cm)
        both = diagonals.diag_part(matrix)
        either = reductions.reduce_sum(matrix, 0) + reductions.reduce_sum(matrix, 1) - both
        present = reductions.reduce_sum(self._float(logic.not_equal(either, 0)))
        return div_no_nan(reductions.reduce_sum(div_no_nan(both, either)), present)
