"""Evaluating in the middle of training, with no checkpoint in between."""

from __future__ import annotations

from typing import Any

from tensorglass.api.estimator import folders, loops
from tensorglass.api.estimator.estimator import Estimator, Function, Hooks, check_count
from tensorglass.api.estimator.specs import ModeKeys, checked_hooks
from tensorglass.api.training.hooks import SessionRunContext, SessionRunHook, SessionRunValues
from tensorglass.api.training.scaffold import Scaffold
from tensorglass.api.variables.collections import global_variables


class InMemoryEvaluatorHook(SessionRunHook):
    """Evaluates a copy of the variables before training, every so many steps, and at the end."""

    def __init__(
        self,
        estimator: Estimator,
        input_fn: Function,
        steps: int | None = None,
        hooks: Hooks = None,
        name: str | None = None,
        every_n_iter: int = 100,
    ) -> None:
        check_count(steps=steps, every_n_iter=every_n_iter or 0)
        self._estimator, self._input_fn, self._steps = estimator, input_fn, steps
        self._hooks, self._name, self._every_n_iter = checked_hooks(hooks), name, every_n_iter

    def begin(self) -> None:
        self._trained = {variable.name: variable for variable in global_variables()}
        self._runs = 0

    def after_create_session(self, session: Any, coord: Any) -> None:
        self._evaluate(session)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        self._runs += 1
        if self._runs % self._every_n_iter == 0:
            self._evaluate(run_context.session)

    def end(self, session: Any) -> None:
        self._evaluate(session)

    def _evaluate(self, training: Any) -> None:
        def copy_variables(scaffold: Scaffold, session: Any) -> None:
            for variable in global_variables():
                if variable.name in self._trained:
                    variable.load(training.run(self._trained[variable.name]), session)

        estimator = self._estimator
        with estimator._new_graph():
            spec, input_hooks = estimator._build(self._input_fn, ModeKeys.EVAL)
            if spec.scaffold.saver or spec.scaffold.init_fn:
                raise ValueError("evaluation in memory cannot use a scaffold's own saver or init_fn")
            spec = spec._replace(scaffold=Scaffold(init_fn=copy_variables, copy_from_scaffold=spec.scaffold))
            results = loops.evaluate(spec, estimator.config, None, [*input_hooks, *self._hooks], self._steps)
        folders.write_metrics(estimator.eval_dir(self._name), results, None)
