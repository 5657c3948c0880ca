"""`tf.contrib.metrics`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.contrib.metrics import (
        accuracy as accuracy,
        aggregate_metric_map as aggregate_metric_map,
        aggregate_metrics as aggregate_metrics,
        confusion_matrix as confusion_matrix,
        streaming_accuracy as streaming_accuracy,
        streaming_auc as streaming_auc,
        streaming_covariance as streaming_covariance,
        streaming_false_negatives as streaming_false_negatives,
        streaming_false_positives as streaming_false_positives,
        streaming_mean_absolute_error as streaming_mean_absolute_error,
        streaming_mean_cosine_distance as streaming_mean_cosine_distance,
        streaming_mean_iou as streaming_mean_iou,
        streaming_mean_relative_error as streaming_mean_relative_error,
        streaming_mean_squared_error as streaming_mean_squared_error,
        streaming_pearson_correlation as streaming_pearson_correlation,
        streaming_precision as streaming_precision,
        streaming_precision_at_thresholds as streaming_precision_at_thresholds,
        streaming_recall as streaming_recall,
        streaming_recall_at_k as streaming_recall_at_k,
        streaming_recall_at_thresholds as streaming_recall_at_thresholds,
        streaming_root_mean_squared_error as streaming_root_mean_squared_error,
        streaming_sensitivity_at_specificity as streaming_sensitivity_at_specificity,
        streaming_sparse_average_precision_at_k as streaming_sparse_average_precision_at_k,
        streaming_sparse_precision_at_k as streaming_sparse_precision_at_k,
        streaming_sparse_recall_at_k as streaming_sparse_recall_at_k,
        streaming_specificity_at_sensitivity as streaming_specificity_at_sensitivity,
        streaming_true_negatives as streaming_true_negatives,
        streaming_true_positives as streaming_true_positives,
    )
    from tensorglass.api.metrics.means import (
        mean as streaming_mean,
        mean_tensor as streaming_mean_tensor,
        percentage_below as streaming_percentage_less,
    )
    from tensorglass.ops.sparse.sets import (
        set_difference as set_difference,
        set_intersection as set_intersection,
        set_size as set_size,
        set_union as set_union,
    )

__getattr__, __dir__ = on_first_use(__name__)
