"""What a model function is told and what it returns, and how users' functions are called."""

from __future__ import annotations

import collections
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, Self

from tensorglass.api.estimator import serving
from tensorglass.api.training.hooks import SessionRunHook
from tensorglass.api.training.scaffold import Scaffold
from tensorglass.graph import defaults, nest
from tensorglass.graph.conversion import is_tensor
from tensorglass.graph.operation import Operation
from tensorglass.ops.array import shaping


class ModeKeys:
    """What a model function is being asked to build."""

    TRAIN = "train"
    EVAL = "eval"
    PREDICT = "infer"


class LearnModeKeys:
    """`tf.contrib.learn.ModeKeys`."""

    TRAIN, EVAL, INFER = ModeKeys.TRAIN, ModeKeys.EVAL, ModeKeys.PREDICT


def parameters(function: Callable[..., Any]) -> list[str]:
    """The names that a function can be given, leaving out those that `functools.partial` has filled."""
    filled = getattr(function, "keywords", {})
    return [
        name
        for name, one in inspect.signature(function).parameters.items()
        if name not in filled and one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)
    ]


def call_with(function: Callable[..., Any], **offered: Any) -> Any:
    """Calls a function with those of the offered arguments that it names."""
    return function(**{name: offered[name] for name in parameters(function) if name in offered})


def checked_hooks(hooks: Iterable[SessionRunHook] | None) -> tuple[SessionRunHook, ...]:
    hooks = tuple(hooks or ())
    for hook in hooks:
        if not isinstance(hook, SessionRunHook):
            raise TypeError(f"{hook!r} is not a SessionRunHook")
    return hooks


def _check_built(value: Any, what: str, may_be_op: bool = False) -> None:
    if not (is_tensor(value) or (may_be_op and isinstance(value, Operation))):
        raise TypeError(f"{what} must be a tensor{' or an op' * may_be_op}, not {value!r}")
    if value.graph is not defaults.get_default_graph():
        raise ValueError(f"{what} belongs to another graph; it must be built inside the model function")


def _scalar(loss: Any) -> Any:
    _check_built(loss, "the loss")
    if loss.shape.num_elements() not in (None, 1):
        raise ValueError(f"the loss must be one number, but its shape is {loss.shape}")
    return loss if loss.shape.is_compatible_with([]) else shaping.reshape(loss, [])


def _check_metrics(metrics: Any) -> None:
    if not isinstance(metrics, Mapping):
        raise TypeError(f"eval_metric_ops must be a dict, not {metrics!r}")
    for key, metric in metrics.items():
        if hasattr(metric, "update_state"):
            if not metric.updates:
                raise ValueError(f"the metric {key} has not been given any values with update_state")
        elif not (isinstance(metric, tuple) and len(metric) == 2):
            raise TypeError(f"the metric {key} must be a pair of value and update op, not {metric!r}")
        else:
            for part in nest.flatten(metric):
                _check_built(part, f"the metric {key}", may_be_op=True)


_REQUIRED = {
    ModeKeys.TRAIN: ("train_op", "loss"),
    ModeKeys.EVAL: ("loss",),
    ModeKeys.PREDICT: ("predictions",),
}


class EstimatorSpec(
    collections.namedtuple(
        "EstimatorSpec",
        "mode predictions loss train_op eval_metric_ops export_outputs training_chief_hooks training_hooks"
        " scaffold evaluation_hooks prediction_hooks",
    )
):
    """A built model. Training needs its loss and train_op, evaluation its loss, and so on."""

    def __new__(
        cls,
        mode: str,
        predictions: Any = None,
        loss: Any = None,
        train_op: Any = None,
        eval_metric_ops: Mapping[str, Any] | None = None,
        export_outputs: Mapping[str, Any] | None = None,
        training_chief_hooks: Iterable[SessionRunHook] | None = None,
        training_hooks: Iterable[SessionRunHook] | None = None,
        scaffold: Scaffold | None = None,
        evaluation_hooks: Iterable[SessionRunHook] | None = None,
        prediction_hooks: Iterable[SessionRunHook] | None = None,
    ) -> Self:
        given = {"predictions": predictions, "loss": loss, "train_op": train_op}
        if missing := [name for name in _REQUIRED.get(mode, ()) if given[name] is None]:
            raise ValueError(f"in mode {mode!r}, an EstimatorSpec needs {' and '.join(missing)}")
        if train_op is not None:
            _check_built(train_op, "train_op", may_be_op=True)
        predictions = {} if predictions is None else predictions
        for prediction in predictions.values() if isinstance(predictions, Mapping) else [predictions]:
            _check_built(prediction, "a prediction")
        _check_metrics(eval_metric_ops := {} if eval_metric_ops is None else eval_metric_ops)
        if not isinstance(scaffold, Scaffold | None):
            raise TypeError(f"{scaffold!r} is not a Scaffold")
        return super().__new__(
            cls,
            mode,
            predictions,
            None if loss is None else _scalar(loss),
            train_op,
            eval_metric_ops,
            serving.with_default(export_outputs, predictions) if mode == ModeKeys.PREDICT else export_outputs,
            checked_hooks(training_chief_hooks),
            checked_hooks(training_hooks),
            scaffold or Scaffold(),
            checked_hooks(evaluation_hooks),
            checked_hooks(prediction_hooks),
        )

    def _replace(self, **changes: Any) -> Self:
        if changes.get("mode", self.mode) != self.mode:
            raise ValueError("the mode of an EstimatorSpec cannot be changed")
        return type(self)(**self._asdict() | changes)


class WarmStartSettings(NamedTuple):
    """The arguments of `tf.train.warm_start`, for an estimator that has no checkpoint of its own yet."""

    ckpt_to_initialize_from: Any
    vars_to_warm_start: Any = ".*"
    var_name_to_vocab_info: Mapping[str, Any] | None = None
    var_name_to_prev_var_name: Mapping[str, str] | None = None
