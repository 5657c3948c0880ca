"""Optimizers that run outside the graph, such as SciPy's L-BFGS, on all the variables as one vector."""

from __future__ import annotations

import functools
import itertools
import logging
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tensorglass.api.variables import collections
from tensorglass.autodiff import gradients
from tensorglass.graph import defaults
from tensorglass.graph.tensor import Tensor
from tensorglass.ops import core
from tensorglass.ops.array import filling, joining, shaping
from tensorglass.ops.state import assignment

Function = Callable[[np.ndarray], Any]


def _packed(tensors: Sequence[Any]) -> Tensor | None:
    flat = [shaping.reshape(tensor, [-1]) for tensor in tensors]
    return joining.concat(flat, 0) if len(flat) > 1 else next(iter(flat), None)


class ExternalOptimizerInterface:
    """Presents a loss and its constraints as functions of one NumPy vector. Subclasses define `_minimize`."""

    def __init__(
        self,
        loss: Tensor,
        var_list: Sequence[Any] | None = None,
        equalities: Sequence[Tensor] | None = None,
        inequalities: Sequence[Tensor] | None = None,
        var_to_bounds: dict[Any, tuple[Any, Any]] | None = None,
        **optimizer_kwargs: Any,
    ) -> None:
        self._loss, self._equalities, self._inequalities = loss, equalities or [], inequalities or []
        self._vars = collections.trainable_variables() if var_list is None else list(var_list)
        self.optimizer_kwargs = optimizer_kwargs
        self._shapes = [variable.shape.as_list() for variable in self._vars]
        self._packed_bounds = None if var_to_bounds is None else self._bounds(var_to_bounds)
        self._update_placeholders = [core.placeholder(variable.dtype.base_dtype) for variable in self._vars]
        self._var_updates = list(map(assignment.assign, self._vars, self._update_placeholders))
        grads = [self._gradients(tensor) for tensor in (loss, *self._equalities, *self._inequalities)]
        self._packed_var = _packed(self._vars)
        self._packed_loss_grad, *self._constraint_grads = map(_packed, grads)

    def _gradients(self, tensor: Tensor) -> list[Tensor]:
        grads = gradients.gradients(tensor, self._vars)
        return [filling.zeros_like(var) if grad is None else grad for var, grad in zip(self._vars, grads)]

    def _bounds(self, var_to_bounds: dict[Any, tuple[Any, Any]]) -> list[tuple[float, float]]:
        bounds: list[tuple[float, float]] = []
        for variable, shape in zip(self._vars, self._shapes):
            low, high = var_to_bounds.get(variable, (-np.inf, np.inf))
            bounds += zip(np.broadcast_to(low, shape).flat, np.broadcast_to(high, shape).flat)
        return bounds

    def _unpacked(self, vector: np.ndarray) -> list[np.ndarray]:
        ends = list(itertools.accumulate(map(math.prod, self._shapes)))
        return [part.reshape(shape) for part, shape in zip(np.split(vector, ends[:-1]), self._shapes)]

    def minimize(
        self,
        session: Any = None,
        feed_dict: dict[Any, Any] | None = None,
        fetches: Sequence[Any] | None = None,
        step_callback: Function | None = None,
        loss_callback: Callable[..., Any] | None = None,
        **run_kwargs: Any,
    ) -> None:
        """Optimize the variables in place. Each evaluation gives `fetches` to `loss_callback`."""
        session = session or defaults.get_default_session()

        def evaluate(tensors: Any, x: np.ndarray, callback: Any = None) -> Any:
            feeds = dict(zip(self._vars, self._unpacked(x))) | (feed_dict or {})
            values, fetched = session.run([tensors, list(fetches or ())], feeds)
            if callback is not None:
                callback(*fetched)
            return values

        def functions(tensors: Sequence[Any]) -> list[Function]:
            return [functools.partial(evaluate, [tensor]) for tensor in tensors]

        count = len(self._equalities)
        best = self._minimize(
            initial_val=session.run(self._packed_var),
            loss_grad_func=functools.partial(
                evaluate, [self._loss, self._packed_loss_grad], callback=loss_callback
            ),
            equality_funcs=functions(self._equalities),
            equality_grad_funcs=functions(self._constraint_grads[:count]),
            inequality_funcs=functions(self._inequalities),
            inequality_grad_funcs=functions(self._constraint_grads[count:]),
            packed_bounds=self._packed_bounds,
            step_callback=step_callback or (lambda x: None),
            optimizer_kwargs=self.optimizer_kwargs,
        )
        session.run(
            self._var_updates, dict(zip(self._update_placeholders, self._unpacked(best))), **run_kwargs
        )

    def _minimize(self, initial_val: np.ndarray, loss_grad_func: Function, **problem: Any) -> np.ndarray:
        raise NotImplementedError


class ScipyOptimizerInterface(ExternalOptimizerInterface):
    """Minimizes with `scipy.optimize.minimize`, by L-BFGS-B unless another `method` is given."""

    def _minimize(self, initial_val: np.ndarray, loss_grad_func: Function, **problem: Any) -> np.ndarray:
        from scipy import optimize

        def loss_and_gradient(x: np.ndarray) -> tuple[Any, np.ndarray]:
            loss, gradient = loss_grad_func(x)
            return loss, gradient.astype(np.float64)

        constraints = [
            {"type": kind, "fun": function, "jac": jacobian}
            for kind, name in (("eq", "equality"), ("ineq", "inequality"))
            for function, jacobian in zip(problem[name + "_funcs"], problem[name + "_grad_funcs"])
        ]
        ours = {
            "jac": True,
            "callback": problem["step_callback"],
            "constraints": constraints,
            "bounds": problem["packed_bounds"],
        }
        if clash := ours.keys() & problem["optimizer_kwargs"]:
            raise ValueError(f"{sorted(clash)} cannot be passed on to SciPy; bounds go in var_to_bounds")
        options = {"method": "L-BFGS-B"} | problem["optimizer_kwargs"] | ours
        result = optimize.minimize(loss_and_gradient, initial_val.astype(np.float64), **options)
        logging.getLogger("tensorflow").info("SciPy stopped at a loss of %f: %s", result.fun, result.message)
        return result.x
