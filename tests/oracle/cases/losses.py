"""tf.losses and tf.metrics."""

import numpy as np

from oracle.observe import ramp, values_only

LABELS = np.float32([[1, 0, 0], [0, 1, 1]])
SCORES = np.float32([[0.9, 0.4, 0.6], [0.2, 0.7, 0.1]])
WEIGHTS = np.float32([[2], [0.5]])


def _loose(tf, value):
    return tf.placeholder_with_default(value, (None, *value.shape[1:]))


def _twice(metric):
    """The update's result on each of two runs, and then the value."""
    value, update = metric
    return [update, update, value]


def losses(tf):
    scores, losses = tf.constant(SCORES), tf.losses
    functions = [losses.absolute_difference, losses.mean_squared_error, losses.huber_loss, losses.hinge_loss]
    functions += [losses.log_loss, losses.sigmoid_cross_entropy, losses.softmax_cross_entropy]
    results = [f(LABELS, scores) for f in functions]
    results += [f(LABELS, scores, label_smoothing=0.2) for f in functions[-2:]]
    results += [
        losses.cosine_distance(LABELS, scores, 1),
        losses.sparse_softmax_cross_entropy([[0], [2]], scores, WEIGHTS),
    ]
    losses.add_loss(tf.constant(1.0), tf.GraphKeys.REGULARIZATION_LOSSES)
    totals = [losses.get_total_loss(), losses.get_regularization_loss(), losses.get_regularization_losses()]
    return [results, totals, len(losses.get_losses()), tf.gradients(totals[0], scores)]


def weights_and_reductions(tf):
    weigh, loose = tf.losses.compute_weighted_loss, _loose(tf, ramp(2, 3, dtype="float64"))
    return [
        [weigh(ramp(2, 3), [[2], [0]], reduction=kind) for kind in tf.losses.Reduction.all()],
        [weigh(loose, _loose(tf, WEIGHTS)), weigh(loose, _loose(tf, ramp(3, 3))), weigh(loose, 0)],
        tf.losses.sparse_softmax_cross_entropy(tf.placeholder_with_default([[0], [2]], None), SCORES),
        [lambda: weigh(loose, [1, 2]), lambda: weigh(loose, reduction="sum")],
    ]


@values_only
def pairwise_loss(tf):
    return [tf.losses.mean_pairwise_squared_error(LABELS, SCORES, weights) for weights in (1.0, 0.0, WEIGHTS)]


def common_metrics(tf):
    metrics, labels, scores = tf.metrics, tf.constant(LABELS), tf.constant(SCORES)
    built = [metrics.mean(scores), metrics.mean(scores, WEIGHTS, ["values"], ["updates"], "named")]
    built += [
        metrics.accuracy([1, 2], _loose(tf, np.int64([[1], [3]])), weights)
        for weights in (None, _loose(tf, WEIGHTS))
    ]
    built += [
        f(labels, scores)
        for f in (metrics.mean_absolute_error, metrics.mean_squared_error, metrics.root_mean_squared_error)
    ]
    built += [metrics.mean_cosine_distance(labels, scores, 1), metrics.percentage_below(scores, 0.5)]
    built += [f(labels, scores > 0.5) for f in (metrics.precision, metrics.recall)]
    built += [f(labels, scores > 0.5, WEIGHTS) for f in (metrics.true_positives, metrics.true_negatives)]
    built += [f(labels, scores > 0.5) for f in (metrics.false_positives, metrics.false_negatives)]
    return [
        list(map(_twice, built)),
        len(tf.get_collection("values")),
        tf.confusion_matrix([0, 2, 2], [0, 1, 1]),
    ]


@values_only
def curves(tf):
    metrics, labels, scores = tf.metrics, tf.constant(LABELS), tf.constant(SCORES)
    stems = ["true_positives", "false_positives", "true_negatives", "false_negatives", "precision", "recall"]
    built = [
        getattr(metrics, stem + "_at_thresholds")(labels, scores, [0.3, 0.65], WEIGHTS) for stem in stems
    ]
    methods = ["trapezoidal", "careful_interpolation", "minoring", "majoring"]
    built += [
        metrics.auc(labels, scores, WEIGHTS, 9, curve=c, summation_method=m)
        for c in ("ROC", "PR")
        for m in methods
    ]
    built += [metrics.auc(labels, scores, thresholds=[0.5]), metrics.auc(labels, scores + 1)]
    built += [
        f(labels, scores, 0.6)
        for f in (metrics.sensitivity_at_specificity, metrics.specificity_at_sensitivity)
    ]
    return [list(map(_twice, built)), [v.name for v in tf.local_variables()]]


@values_only
def classes_and_rankings(tf):
    metrics, scores, weights = tf.metrics, tf.constant(SCORES), tf.constant(WEIGHTS[:, 0])
    built = [
        f(tf.constant([0, 1, 1]), tf.constant([0, 1, 0]), 3, tf.constant([1.0, 2, 3]))
        for f in (metrics.mean_iou, metrics.mean_per_class_accuracy)
    ]
    built += [
        metrics.mean_tensor(scores, WEIGHTS),
        metrics.mean_relative_error(tf.constant(LABELS), scores, LABELS),
    ]
    sparse = tf.SparseTensor([[0, 0], [0, 1], [1, 0]], np.int64([1, 2, 1]), [2, 2])
    for labels in (sparse, tf.constant(np.int64([[1, 1], [0, 7]])), tf.constant(np.int64([2, 2]))):
        built += [
            f(labels, scores, 2, class_id, weights)
            for f in (metrics.precision_at_k, metrics.recall_at_k)
            for class_id in (None, 2)
        ]
        built += [metrics.average_precision_at_k(labels, scores, 2, weights)]
    built += [
        f(sparse, tf.constant([[1], [0]])) for f in (metrics.precision_at_top_k, metrics.recall_at_top_k)
    ]
    built += [
        f(sparse, scores, 1) for f in (metrics.sparse_precision_at_k, metrics.sparse_average_precision_at_k)
    ]
    return [list(map(_twice, built)), tf.confusion_matrix([0, 1], [1, 1], 3, tf.float32, weights=weights)]
