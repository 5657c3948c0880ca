"""`contrib.eager`'s functions that turn a function into its derivative."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from tensorglass.autodiff.tape import GradientTape
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.ops import core

Function = Callable[..., Any]


def implicit_value_and_gradients(f: Function) -> Function:
    """A function that gives `f`'s result, and a (gradient, variable) pair for each variable that `f` read."""

    def differentiated(*args: Any, **kwargs: Any) -> Any:
        with GradientTape() as tape:
            result = _result_of(f, *args, **kwargs)
        if not (variables := tape.watched_variables()):
            raise ValueError("the function read no trainable variable")
        return result, list(zip(tape.gradient(result, variables), variables))

    return differentiated


def implicit_gradients(f: Function) -> Function:
    """Like `implicit_value_and_gradients`, without the result."""
    return lambda *args, **kwargs: implicit_value_and_gradients(f)(*args, **kwargs)[1]


def _with_backward(f: Function, params: Sequence[int | str] | None = None) -> Function:
    """A function that gives `f`'s result, and a function from that result's gradient to the arguments'.

    `params` are the positions or names of the arguments to differentiate; by default, all.
    """

    def differentiated(*args: Any) -> Any:
        names = list(inspect.signature(f).parameters)
        positions = (
            range(len(args)) if params is None else [names.index(p) if p in names else p for p in params]
        )
        sources = {position: core.identity(convert_to_tensor(args[int(position)])) for position in positions}
        with GradientTape() as tape:
            tape.watch(list(sources.values()))
            result = _result_of(f, *[sources.get(position, arg) for position, arg in enumerate(args)])
        return result, lambda dy=None: tape.gradient(result, list(sources.values()), dy)

    return differentiated


def value_and_gradients_function(f: Function, params: Sequence[int | str] | None = None) -> Function:
    """A function that gives `f`'s result and its gradients, which the keyword `dy` may weight."""

    def differentiated(*args: Any, dy: Any = None) -> Any:
        result, backward = _with_backward(f, params)(*args)
        return result, backward(dy)

    return differentiated


def gradients_function(f: Function, params: Sequence[int | str] | None = None) -> Function:
    """Like `value_and_gradients_function`, without the result."""
    return lambda *args, dy=None: value_and_gradients_function(f, params)(*args, dy=dy)[1]


def _result_of(f: Function, *args: Any, **kwargs: Any) -> Any:
    if (result := f(*args, **kwargs)) is None:
        raise ValueError("a function that returns None cannot be differentiated")
    return result
