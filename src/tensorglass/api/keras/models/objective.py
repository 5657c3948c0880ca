"""What `compile` settles: the loss and the metrics of each output."""

from __future__ import annotations

import dataclasses
from typing import Any

from tensorglass.api.keras import losses, metrics
from tensorglass.api.keras.metrics import Metric
from tensorglass.graph import defaults, nest
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.ops.math import arithmetic, casts, reductions


@dataclasses.dataclass
class Head:
    """An output that has a loss, and so a target."""

    name: str
    position: int
    loss: losses.Loss
    weight: Any
    mean_loss: Metric | None
    metrics: list[Metric]
    weighted_metrics: list[Metric]


def per_output(given: Any, names: list[str], what: str, default: Any = None) -> list[Any]:
    """One value for all outputs, a list of one for each, or a dict by their names, as the list."""
    if isinstance(given, dict):
        if unknown := given.keys() - set(names):
            raise ValueError(f"{what} names {sorted(map(str, unknown))}, but the outputs are {names}")
        return [given.get(name, default) for name in names]
    if not isinstance(given, (list, tuple)):
        return [default if given is None else given] * len(names)
    if len(given) != len(names):
        raise ValueError(f"{what} needs an entry for each of the outputs {names}, but has {len(given)}")
    return list(given)


def _metrics_per_output(given: Any, names: list[str]) -> list[list[Any]]:
    if not isinstance(given, (list, tuple, dict, type(None))):
        raise TypeError(f"metrics must be a list or a dict, not {given!r}")
    if isinstance(given, dict) or any(isinstance(one, list) for one in given or ()):
        return [nest.flatten(one) for one in per_output(given, names, "metrics", [])]
    return [[metrics.copy_of(one) if len(names) > 1 else one for one in given or ()] for _ in names]


def _metric(given: Any, loss: losses.Loss, shape: Any, prefix: str) -> Metric:
    """Accuracy and cross-entropy come in three kinds. The output and its loss decide which is meant."""
    if given in ("accuracy", "acc", "crossentropy", "ce"):
        function = getattr(loss, "fn", None)
        is_binary = function is losses.binary_crossentropy or (shape or [None])[-1] == 1
        is_sparse = function is losses.sparse_categorical_crossentropy
        kind = "binary" if is_binary else "sparse_categorical" if is_sparse else "categorical"
        name, measure = ("acc", "accuracy") if given.startswith("acc") else ("ce", "crossentropy")
        return metrics.MeanMetricWrapper(metrics.get(f"{kind}_{measure}"), prefix + name)
    if isinstance(metric := metrics.get(given), Metric):
        metric._name = prefix + metric.name
        return metric
    return metrics.MeanMetricWrapper(metric, prefix + losses.name_of(metric))


class Objective:
    """Turns a batch's outputs and targets into the total loss, followed by the metrics' values so far."""

    def __init__(self, arguments: dict[str, Any], names: list[str], shapes: list[Any]) -> None:
        self.heads: list[Head] = []
        self.added: dict[str, Metric] = {}  # for what layers report with `add_metric`
        columns = (
            per_output(arguments["loss"], names, "loss"),
            per_output(arguments["loss_weights"], names, "loss_weights", 1.0),
            _metrics_per_output(arguments["metrics"], names),
            _metrics_per_output(arguments["weighted_metrics"], names),
        )
        for position, (name, shape, loss, weight, plain, weighted) in enumerate(zip(names, shapes, *columns)):
            if loss is not None:
                loss, prefix = losses.as_loss(loss), f"{name}_" * (len(names) > 1)
                mean_loss = metrics.Mean(f"{name}_loss") if prefix else None
                plain = [_metric(one, loss, shape, prefix) for one in plain]
                weighted = [_metric(one, loss, shape, prefix + "weighted_") for one in weighted]
                self.heads.append(Head(name, position, loss, weight, mean_loss, plain, weighted))
        taken: list[str] = []
        for metric in self.metrics:
            taken.append(metric.name)
            if count := taken.count(metric.name) - 1:
                metric._name += f"_{count}"

    @property
    def mean_losses(self) -> list[Metric]:
        return [head.mean_loss for head in self.heads if head.mean_loss]

    @property
    def metrics(self) -> list[Metric]:
        compiled = [metric for head in self.heads for metric in head.metrics + head.weighted_metrics]
        return compiled + list(self.added.values())

    def note_added(self, reported: dict[str, Any]) -> None:
        for name, value in reported.items():
            if name not in self.added:
                self.added[name] = getattr(value, "_metric_obj", None) or metrics.Mean(name)

    def __call__(
        self, outputs: list[Any], targets: list[Any], weights: list[Any], penalties: list[Any], reported: Any
    ) -> list[Any]:
        terms, means, measured = [], [], []
        for head, target, weight in zip(self.heads, targets, weights):
            output = outputs[head.position]
            mask = getattr(output, "_keras_mask", None)
            if mask is not None:
                mask = casts.cast(mask, output.dtype)
                weight = mask if weight is None else losses.weighted(mask, weight)
            with defaults.name_scope(f"loss/{head.name}_loss"):
                value = reductions.reduce_mean(head.loss(target, output, weight))
                terms.append(value * head.weight)
            with defaults.name_scope("metrics"):
                means += [head.mean_loss(value)] if head.mean_loss else []
                measured += [metric(target, output, sample_weight=mask) for metric in head.metrics]
                measured += [metric(target, output, sample_weight=weight) for metric in head.weighted_metrics]
        terms += [reductions.reduce_mean(convert_to_tensor(penalty)) for penalty in penalties]
        if not terms:
            raise ValueError("the model has no loss to minimize")
        self.note_added(reported)
        for name, metric in self.added.items():
            measured.append(
                reported[name] if hasattr(reported[name], "_metric_obj") else metric(reported[name])
            )
        return [arithmetic.add_n([casts.cast(term, terms[0].dtype) for term in terms]), *means, *measured]
