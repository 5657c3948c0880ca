"""The loops over epochs and batches, with their callbacks."""

from __future__ import annotations

import warnings
from collections.abc import Container, Iterator
from typing import Any

import numpy as np

from tensorglass.api.keras.callbacks import CallbackList, ProgbarLogger
from tensorglass.api.keras.models.batches import Source


def _results(
    model: Any, mode: str, source: Source, callbacks: CallbackList
) -> Iterator[tuple[int, list[Any]]]:
    """Runs one epoch. Yields each batch's results, and the weight of its loss in the epoch's."""
    for index, batch in enumerate(source):
        size = batch.size if source.samples else 1
        logs = {"batch": index, "size": size}
        callbacks.send(f"on_{mode}_batch_begin", index, logs)
        results = model._step(mode, batch)
        logs |= {"outputs": results} if mode == "predict" else dict(zip(model.metrics_names, results))
        callbacks.send(f"on_{mode}_batch_end", index, logs)
        yield size, results
        if mode == "train" and model.stop_training:
            return


def _measure(model: Any, mode: str, source: Source, callbacks: CallbackList) -> list[Any]:
    """The mean loss of an epoch, and its metrics. Empty if the data has run out."""
    model.reset_metrics()
    total, count = 0.0, 0
    results: list[Any] = []
    for size, results in _results(model, mode, source, callbacks):
        total, count = total + float(results[0]) * size, count + size
    return results and [total / count, *results[1:]]


def _callbacks(model: Any, given: Any, source: Source, verbose: int, **params: Any) -> CallbackList:
    bar = [ProgbarLogger("samples" if source.samples else "steps")] if verbose else []
    sizes = {"batch_size": source.batch_size, "steps": source.steps, "samples": source.samples}
    return CallbackList([*bar, *(given or ())], model, sizes | {"verbose": verbose} | params)


def _size(source: Source) -> str:
    return f"{source.samples} samples" if source.samples else f"{source.steps} steps"


def fit(
    model: Any, source: Source, validation: Source | None, epochs: range, every: Any, given: Any, verbose: int
) -> None:
    names = model.metrics_names if model.built else ["loss"]
    names = names + [f"val_{name}" for name in names if validation]
    params = {"epochs": epochs.stop, "do_validation": validation is not None, "metrics": names}
    callbacks = _callbacks(model, [*(given or ()), model.history], source, verbose, **params)
    quiet = CallbackList(given or (), model, callbacks.params)
    if verbose and source.samples:
        print(f"Train on {_size(source)}" + (f", validate on {_size(validation)}" if validation else ""))
    model.stop_training = False
    callbacks.send("on_train_begin", {})
    for epoch in epochs:
        callbacks.params["steps"] = source.steps
        callbacks.send("on_epoch_begin", epoch, {})
        if not (results := _measure(model, "train", source, callbacks)):
            warnings.warn(f"training stops: the data ran out before epoch {epoch + 1}", stacklevel=3)
            break
        logs = dict(zip(model.metrics_names, results))
        is_due = epoch + 1 in every if isinstance(every, Container) else (epoch + 1) % every == 0
        if validation and is_due and not model.stop_training:
            results = _test(model, validation, quiet)
            logs |= {f"val_{name}": value for name, value in zip(model.metrics_names, results)}
        callbacks.send("on_epoch_end", epoch, logs)
        if model.stop_training:
            break
    callbacks.send("on_train_end", {})


def _test(model: Any, source: Source, callbacks: CallbackList) -> list[Any]:
    callbacks.send("on_test_begin", {})
    if not (results := _measure(model, "test", source, callbacks)):
        raise ValueError("there are no examples to evaluate on")
    callbacks.send("on_test_end", dict(zip(model.metrics_names, results)))
    return results


def evaluate(model: Any, source: Source, given: Any, verbose: int) -> list[Any]:
    return _test(model, source, _callbacks(model, given, source, verbose, epochs=1))


def predict(model: Any, source: Source, given: Any, verbose: int) -> list[Any]:
    callbacks = _callbacks(model, given, source, verbose, epochs=1)
    callbacks.send("on_predict_begin", {})
    parts = [results for _, results in _results(model, "predict", source, callbacks)]
    if not parts:
        raise ValueError("there are no examples to predict from")
    callbacks.send("on_predict_end", {})
    return [np.concatenate([np.atleast_1d(part) for part in output]) for output in zip(*parts)]
