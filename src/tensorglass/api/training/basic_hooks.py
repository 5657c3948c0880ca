"""Hooks that log, feed, wait and stop."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from tensorglass.api.platform import logging
from tensorglass.api.train import global_step
from tensorglass.api.training.hooks import (
    SecondOrStepTimer,
    SessionRunArgs,
    SessionRunContext,
    SessionRunHook,
    SessionRunValues,
)
from tensorglass.graph import defaults


class GlobalStepHook(SessionRunHook):
    """A hook that fetches the global step with each run, and so gets its value from before that run."""

    def begin(self) -> None:
        self._global_step_tensor = global_step.get_or_create_global_step_read()
        if self._global_step_tensor is None:
            raise RuntimeError(f"{type(self).__name__} needs a global step: see tf.train.create_global_step")

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        return SessionRunArgs(self._global_step_tensor)

    def _step_if_due(self, timer: SecondOrStepTimer, session: Any, step_before: Any) -> Any:
        """The current step if the timer is due, else None. Only a likely step costs another run."""
        if not timer.should_trigger_for_step(step_before + 1):
            return None
        step = session.run(self._global_step_tensor)
        return step if timer.should_trigger_for_step(step) else None


class StopAtStepHook(GlobalStepHook):
    """Stops at `last_step`, or `num_steps` after the step at which the session starts."""

    def __init__(self, num_steps: int | None = None, last_step: int | None = None) -> None:
        if (num_steps is None) == (last_step is None):
            raise ValueError("give either num_steps or last_step")
        self._num_steps, self._last_step = num_steps, last_step

    def after_create_session(self, session: Any, coord: Any) -> None:
        if self._last_step is None:
            self._last_step = session.run(self._global_step_tensor) + self._num_steps

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        may_be_last = run_values.results + 1 >= self._last_step
        if may_be_last and run_context.session.run(self._global_step_tensor) >= self._last_step:
            run_context.request_stop()


class GlobalStepWaiterHook(GlobalStepHook):
    """Holds the first run back until something else has brought the global step to `wait_until_step`."""

    def __init__(self, wait_until_step: int) -> None:
        self._wait_until_step = wait_until_step

    def before_run(self, run_context: SessionRunContext) -> None:
        while self._wait_until_step > 0:
            if run_context.session.run(self._global_step_tensor) >= self._wait_until_step:
                self._wait_until_step = 0
            else:
                time.sleep(0.5)


class LoggingTensorHook(SessionRunHook):
    """Logs tensors at the INFO level. `tensors` is a list of them or of names, or a dict by label."""

    def __init__(
        self,
        tensors: Any,
        every_n_iter: int | None = None,
        every_n_secs: float | None = None,
        at_end: bool = False,
        formatter: Callable[[dict[Any, Any]], str] | None = None,
    ) -> None:
        self._is_periodic = not (at_end and every_n_iter is None and every_n_secs is None)
        if every_n_iter is not None and every_n_iter <= 0:
            raise ValueError(f"every_n_iter must be positive, not {every_n_iter}")
        self._timer = SecondOrStepTimer(every_n_secs, every_n_iter if self._is_periodic else 1)
        self._tag_order = sorted(tensors) if isinstance(tensors, dict) else list(tensors)
        self._tensors = tensors if isinstance(tensors, dict) else {one: one for one in self._tag_order}
        self._formatter, self._log_at_end = formatter, at_end

    def begin(self) -> None:
        self._timer.reset()
        self._iter_count = 0
        self._current_tensors = {tag: _tensor_named(one) for tag, one in self._tensors.items()}

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        self._should_trigger = self._is_periodic and self._timer.should_trigger_for_step(self._iter_count)
        return SessionRunArgs(self._current_tensors) if self._should_trigger else None

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if self._should_trigger:
            self._log_tensors(run_values.results)
        self._iter_count += 1

    def end(self, session: Any) -> None:
        if self._log_at_end:
            self._log_tensors(session.run(self._current_tensors))

    def _log_tensors(self, tensor_values: dict[Any, Any]) -> None:
        seconds, _ = self._timer.update_last_triggered_step(self._iter_count)
        with np.printoptions(suppress=True):
            if self._formatter:
                logging.info(self._formatter(tensor_values))
            else:
                line = ", ".join(f"{tag!s} = {tensor_values[tag]!s}" for tag in self._tag_order)
                logging.info(line if seconds is None else f"{line} ({seconds:.3f} sec)")


def _tensor_named(name: Any) -> Any:
    """A tensor, given itself, its name, or the name of an op that has no other output."""
    graph = defaults.get_default_graph()
    if not isinstance(name, str) or ":" in name:
        return graph.as_graph_element(name)
    outputs = graph.get_operation_by_name(name).outputs
    if len(outputs) != 1:
        raise ValueError(f"op '{name}' has {len(outputs)} outputs, so name one of them, as in '{name}:0'")
    return outputs[0]


class NanLossDuringTrainingError(RuntimeError):
    """The loss has become NaN."""

    def __str__(self) -> str:
        return "NaN loss during training."


class NanTensorHook(SessionRunHook):
    """Raises an error, or just stops, when the loss is NaN."""

    def __init__(self, loss_tensor: Any, fail_on_nan_loss: bool = True) -> None:
        self._loss_tensor, self._fail_on_nan_loss = loss_tensor, fail_on_nan_loss

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        return SessionRunArgs(self._loss_tensor)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if np.isnan(run_values.results).any():
            if self._fail_on_nan_loss:
                raise NanLossDuringTrainingError
            logging.warning("The loss is NaN, so training stops.")
            run_context.request_stop()


class FinalOpsHook(SessionRunHook):
    """Runs `final_ops` as the session ends, and keeps their values in `final_ops_values`."""

    def __init__(self, final_ops: Any, final_ops_feed_dict: Any = None) -> None:
        self._final_ops, self._final_ops_feed_dict = final_ops, final_ops_feed_dict
        self.final_ops_values: Any = None

    def end(self, session: Any) -> None:
        if self._final_ops is not None:
            self.final_ops_values = session.run(self._final_ops, self._final_ops_feed_dict)


class FeedFnHook(SessionRunHook):
    """Feeds each run with what `feed_fn()` returns."""

    def __init__(self, feed_fn: Callable[[], Any]) -> None:
        self.feed_fn = feed_fn

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        return SessionRunArgs(None, self.feed_fn())
