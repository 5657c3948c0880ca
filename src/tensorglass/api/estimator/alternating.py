"""Training that pauses at checkpoints to evaluate and export."""

from __future__ import annotations

import collections
import os
from typing import Any, Self

from tensorglass.api.estimator.estimator import Estimator, Function, Hooks, check_count
from tensorglass.api.estimator.exporters import Exporter
from tensorglass.api.estimator.specs import checked_hooks
from tensorglass.api.training.hooks import SecondOrStepTimer
from tensorglass.api.training.saving_hooks import CheckpointSaverListener


def _checked_input(input_fn: Function) -> Function:
    if not callable(input_fn):
        raise TypeError(f"input_fn must be a function, not {input_fn!r}")
    return input_fn


class TrainSpec(collections.namedtuple("TrainSpec", "input_fn max_steps hooks")):
    """What `train_and_evaluate` trains on, and for how long."""

    def __new__(cls, input_fn: Function, max_steps: int | None = None, hooks: Hooks = None) -> Self:
        check_count(max_steps=max_steps)
        return super().__new__(cls, _checked_input(input_fn), max_steps, checked_hooks(hooks))


class EvalSpec(
    collections.namedtuple("EvalSpec", "input_fn steps name hooks exporters start_delay_secs throttle_secs")
):
    """How `train_and_evaluate` evaluates: at a checkpoint, at most once in `throttle_secs`."""

    def __new__(
        cls,
        input_fn: Function,
        steps: int | None = 100,
        name: str | None = None,
        hooks: Hooks = None,
        exporters: Any = None,
        start_delay_secs: float = 120,
        throttle_secs: float = 600,
    ) -> Self:
        check_count(steps=steps)
        exporters = (exporters,) if isinstance(exporters, Exporter) else tuple(exporters or ())
        if not all(isinstance(exporter, Exporter) for exporter in exporters):
            raise TypeError(f"exporters must be Exporters, not {exporters!r}")
        if len({exporter.name for exporter in exporters if exporter.name}) < len(exporters):
            raise ValueError("each exporter needs a name of its own")
        if min(start_delay_secs, throttle_secs) < 0:
            raise ValueError("a delay cannot be negative")
        return super().__new__(
            cls,
            _checked_input(input_fn),
            steps,
            name,
            checked_hooks(hooks),
            exporters,
            start_delay_secs,
            throttle_secs,
        )


class _Evaluator(CheckpointSaverListener):
    def __init__(self, estimator: Estimator, spec: EvalSpec, max_steps: int | None) -> None:
        self._estimator, self._spec, self._max_steps = estimator, spec, max_steps
        self._timer = SecondOrStepTimer(every_secs=spec.throttle_secs)
        self._has_trained = False
        self.outcome: tuple[Any, Any] = None, None

    def after_save(self, session: Any, global_step_value: int) -> None:
        if self._has_trained and self._timer.should_trigger_for_step(global_step_value):
            self._evaluate(global_step_value)
        self._has_trained = True  # the first checkpoint is saved before any step

    def end(self, session: Any, global_step_value: int) -> None:
        if global_step_value != self._timer.last_triggered_step():
            self._evaluate(global_step_value)

    def _evaluate(self, step: int) -> None:
        self._timer.update_last_triggered_step(step)
        estimator, spec = self._estimator, self._spec
        checkpoint = estimator.latest_checkpoint()
        results = estimator.evaluate(spec.input_fn, spec.steps, spec.hooks, checkpoint, spec.name)
        exports = [
            exporter.export(
                estimator=estimator,
                export_path=os.path.join(estimator.model_dir, "export", exporter.name),
                checkpoint_path=checkpoint,
                eval_result=results,
                is_the_final_export=bool(self._max_steps and step >= self._max_steps),
            )
            for exporter in spec.exporters
        ]
        self.outcome = results, exports


def train_and_evaluate(estimator: Estimator, train_spec: TrainSpec, eval_spec: EvalSpec) -> tuple[Any, Any]:
    """Trains, evaluating at checkpoints and at the end. Returns the last results, and each exporter's."""
    if not (isinstance(train_spec, TrainSpec) and isinstance(eval_spec, EvalSpec)):
        raise TypeError("train_and_evaluate takes an estimator, a TrainSpec and an EvalSpec")
    evaluator = _Evaluator(estimator, eval_spec, train_spec.max_steps)
    estimator.train(
        train_spec.input_fn, train_spec.hooks, max_steps=train_spec.max_steps, saving_listeners=[evaluator]
    )
    return evaluator.outcome
