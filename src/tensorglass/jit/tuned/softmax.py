"""Softmax and the losses. They are maps and reductions, which fusion makes into one loop over the rows."""

import numpy as np

from tensorglass.jit.program import Program
from tensorglass.jit.tuned.indices import check_range
from tensorglass.jit.tuned.registry import replaces
from tensorglass.jit.views import View


def _exponentials(program: Program, logits: View) -> tuple[View, View, View]:
    """The logits less each row's largest, their exponentials, and each row's sum of those."""
    last = [logits.ndim - 1]
    shifted = program.map(np.subtract, logits, program.reduce(np.maximum, logits, last, keepdims=True))
    weights = program.map(np.exp, shifted)
    return shifted, weights, program.reduce(np.add, weights, last, keepdims=True)


def _normalized(program: Program, weights: View, total: View) -> View:
    """Division is slow, so there is only one for each row."""
    return program.map(np.multiply, weights, program.map(lambda total: 1 / total, total))


@replaces("Softmax")
def softmax(program: Program, logits: View) -> View | None:
    """exp(logits), scaled to sum to 1 along the last axis."""
    if not logits.ndim:
        return None
    return _normalized(program, *_exponentials(program, logits)[1:])


@replaces("LogSoftmax")
def log_softmax(program: Program, logits: View) -> View | None:
    """The logarithm of the softmax."""
    if not logits.ndim:
        return None
    shifted, _, total = _exponentials(program, logits)
    return program.map(np.subtract, shifted, program.map(np.log, total))


@replaces("SoftmaxCrossEntropyWithLogits")
def cross_entropy(program: Program, features: View, labels: View) -> list[View] | None:
    """Each row's loss, and its gradient."""
    if features.ndim != 2 or features.shape != labels.shape:
        return None
    shifted, weights, total = _exponentials(program, features)
    terms = program.map(lambda label, log, x: label * (log - x), labels, program.map(np.log, total), shifted)
    backprop = program.map(np.subtract, _normalized(program, weights, total), labels)
    return [program.reduce(np.add, terms, [1]), backprop]


@replaces("SparseSoftmaxCrossEntropyWithLogits")
def sparse_cross_entropy(program: Program, features: View, labels: View) -> list[View] | None:
    """The same for class numbers. Comparing a column's number with the label picks it, with no gather."""
    if features.ndim != 2 or labels.shape != features.shape[:1] or not features.size:
        return None
    classes = program.counting(features.shape[1], np.int32)
    labels = check_range(program, labels, classes.size).sliced(slice(None), None)
    labels = program.cast(labels, np.int32)
    shifted, weights, total = _exponentials(program, features)
    chosen = program.map(lambda x, number, label: np.where(number == label, x, 0), shifted, classes, labels)
    chosen = program.reduce(np.add, chosen, [1], keepdims=True)
    backprop = program.map(
        lambda p, number, label: np.where(number == label, p - 1, p),
        _normalized(program, weights, total),
        classes,
        labels,
    )
    return [program.map(lambda total, x: np.log(total) - x, total, chosen).sliced(slice(None), 0), backprop]


@replaces("L2Loss")
def l2_loss(program: Program, t: View) -> View:
    """Half the sum of squares."""
    return program.map(
        lambda total: total / 2, program.reduce(np.add, program.map(np.square, t), range(t.ndim))
    )
