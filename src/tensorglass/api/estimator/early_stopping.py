"""Hooks that stop training once the evaluations so far say that it should."""

from __future__ import annotations

from collections.abc import Callable

from tensorglass.api.estimator import folders
from tensorglass.api.estimator.estimator import Estimator
from tensorglass.api.platform import logging
from tensorglass.api.training.basic_hooks import GlobalStepHook
from tensorglass.api.training.hooks import SecondOrStepTimer, SessionRunContext, SessionRunValues
from tensorglass.api.variables.initializers import Constant
from tensorglass.api.variables.scopes import get_variable, variable_scope
from tensorglass.api.variables.store import AUTO_REUSE
from tensorglass.graph import dtypes

History = dict[int, float]  # a metric by step, negated if lower is better


class _StopWhen(GlobalStepHook):
    def __init__(self, predicate: Callable[[], bool], timer: SecondOrStepTimer) -> None:
        self._predicate, self._timer = predicate, timer

    def begin(self) -> None:
        super().begin()
        with variable_scope("signal_early_stopping", reuse=AUTO_REUSE):  # TensorFlow's checkpoints have it
            stop = get_variable("STOP", [], dtypes.bool, Constant(False), trainable=False, use_resource=True)
        self._signal = stop.assign(True)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if self._timer.should_trigger_for_step(step := run_values.results):
            self._timer.update_last_triggered_step(step)
            if self._predicate():
                logging.info("Stopping early, at step %d.", step)
                run_context.session.run(self._signal)
                run_context.request_stop()


def make_early_stopping_hook(
    estimator: Estimator,
    should_stop_fn: Callable[[], bool],
    run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
) -> GlobalStepHook:
    """A hook that asks `should_stop_fn` every so many seconds, or else steps."""
    if not (isinstance(estimator, Estimator) and callable(should_stop_fn)):
        raise TypeError("early stopping takes an estimator and a function")
    return _StopWhen(should_stop_fn, SecondOrStepTimer(run_every_secs, run_every_steps))


def _history(folder: str, metric: str, min_steps: int, sign: int) -> History:
    evaluations = folders.read_eval_metrics(folder).items()
    return {step: sign * metrics[metric] for step, metrics in evaluations if step >= min_steps}


def _has_stalled(history: History, patience: int) -> bool:
    best = None
    for step, value in history.items():
        if best is None or value > history[best]:
            best = step
        if step - best >= patience:
            return True
    return False


def stop_if_higher_hook(
    estimator: Estimator,
    metric_name: str,
    threshold: float,
    eval_dir: str | None = None,
    min_steps: int = 0,
    run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
) -> GlobalStepHook:
    """Stops once an evaluation is above the threshold."""

    def should_stop() -> bool:
        history = _history(eval_dir or estimator.eval_dir(), metric_name, min_steps, 1)
        return any(value > threshold for value in history.values())

    return make_early_stopping_hook(estimator, should_stop, run_every_secs, run_every_steps)


def stop_if_lower_hook(
    estimator: Estimator,
    metric_name: str,
    threshold: float,
    eval_dir: str | None = None,
    min_steps: int = 0,
    run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
) -> GlobalStepHook:
    """Stops once an evaluation is below the threshold."""

    def should_stop() -> bool:
        history = _history(eval_dir or estimator.eval_dir(), metric_name, min_steps, -1)
        return any(value > -threshold for value in history.values())

    return make_early_stopping_hook(estimator, should_stop, run_every_secs, run_every_steps)


def stop_if_no_increase_hook(
    estimator: Estimator,
    metric_name: str,
    max_steps_without_increase: int,
    eval_dir: str | None = None,
    min_steps: int = 0,
    run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
) -> GlobalStepHook:
    """Stops once the highest evaluation is that many steps old."""

    def should_stop() -> bool:
        history = _history(eval_dir or estimator.eval_dir(), metric_name, min_steps, 1)
        return _has_stalled(history, max_steps_without_increase)

    return make_early_stopping_hook(estimator, should_stop, run_every_secs, run_every_steps)


def stop_if_no_decrease_hook(
    estimator: Estimator,
    metric_name: str,
    max_steps_without_decrease: int,
    eval_dir: str | None = None,
    min_steps: int = 0,
    run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
) -> GlobalStepHook:
    """Stops once the lowest evaluation is that many steps old."""

    def should_stop() -> bool:
        history = _history(eval_dir or estimator.eval_dir(), metric_name, min_steps, -1)
        return _has_stalled(history, max_steps_without_decrease)

    return make_early_stopping_hook(estimator, should_stop, run_every_secs, run_every_steps)
