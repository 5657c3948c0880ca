"""Callbacks: what runs before and after each batch, each epoch and the whole of training."""

from __future__ import annotations

import csv
import math
import os
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from tensorglass import proto
from tensorglass.api.keras.utils import Progbar
from tensorglass.api.layers import environment

Logs = Any  # a dict of the loss and the metrics, by name


class Callback:
    """The base class. A subclass defines the methods for the moments that it cares about."""

    model: Any = None
    params: Any = None
    validation_data: Any = None

    def set_params(self, params: dict[str, Any]) -> None:
        self.params = params

    def set_model(self, model: Any) -> None:
        self.model = model

    def on_train_batch_begin(self, batch: int, logs: Logs = None) -> None:
        self.on_batch_begin(batch, logs)

    def on_train_batch_end(self, batch: int, logs: Logs = None) -> None:
        self.on_batch_end(batch, logs)

    def _ignore(self, *args: Any, **kwargs: Any) -> None:
        """Nothing happens at this moment."""

    on_train_begin = on_train_end = on_epoch_begin = on_epoch_end = on_batch_begin = on_batch_end = _ignore
    on_test_begin = on_test_end = on_test_batch_begin = on_test_batch_end = _ignore
    on_predict_begin = on_predict_end = on_predict_batch_begin = on_predict_batch_end = _ignore


class CallbackList:
    """Tells several callbacks of each moment."""

    def __init__(self, callbacks: Iterable[Any], model: Any, params: dict[str, Any]) -> None:
        self.callbacks, self.params = list(callbacks), params
        for callback in self.callbacks:
            callback.set_model(model)
            callback.set_params(params)

    def send(self, moment: str, *arguments: Any) -> None:
        for callback in self.callbacks:
            getattr(callback, moment)(*arguments)


class History(Callback):
    """`history` has a list of each epoch's value for the loss and each metric."""

    def __init__(self) -> None:
        self.epoch: list[int] = []
        self.history: dict[str, list[Any]] = {}

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        self.epoch.append(epoch)
        for name, value in (logs or {}).items():
            self.history.setdefault(name, []).append(value)


class ProgbarLogger(Callback):
    """Shows the progress bar, counting "samples" or "steps"."""

    def __init__(self, count_mode: str = "samples", stateful_metrics: Any = None) -> None:
        if count_mode not in ("samples", "steps"):
            raise ValueError(f"count_mode must be 'samples' or 'steps', not {count_mode!r}")
        self.count_mode = count_mode

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        if self.params["epochs"] > 1:
            print(f"Epoch {epoch + 1}/{self.params['epochs']}")
        self._start()

    def _start(self, logs: Logs = None) -> None:
        target, unit = self.params[self.count_mode], self.count_mode[:-1]
        self.progbar, self.seen = Progbar(target, verbose=self.params["verbose"], unit_name=unit), 0

    def _show(self, logs: Logs) -> None:
        figures = {name: value for name, value in logs.items() if name not in ("batch", "size", "outputs")}
        self.progbar.stateful_metrics |= figures.keys() - {"loss"}
        self.progbar.update(self.seen, figures.items())

    def _advance(self, batch: int, logs: Logs = None) -> None:
        self.seen += logs["size"]
        if self.seen != self.progbar.target:  # the last line waits for the validation
            self._show(logs)

    def _finish(self, logs: Logs = None) -> None:
        self.progbar.target = self.seen
        self.progbar.stateful_metrics.add("loss")
        self._show(logs)

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        self._finish(logs)

    on_test_begin = on_predict_begin = _start
    on_train_batch_end = on_test_batch_end = on_predict_batch_end = _advance
    on_test_end = on_predict_end = _finish


class LambdaCallback(Callback):
    """A callback made of functions."""

    def __init__(
        self,
        on_epoch_begin: Any = None,
        on_epoch_end: Any = None,
        on_batch_begin: Any = None,
        on_batch_end: Any = None,
        on_train_begin: Any = None,
        on_train_end: Any = None,
        **kwargs: Any,
    ) -> None:
        given = {key: value for key, value in locals().items() if key.startswith("on_") and value}
        vars(self).update(given | kwargs)


class TerminateOnNaN(Callback):
    """Stops training when the loss is not finite."""

    def on_batch_end(self, batch: int, logs: Logs = None) -> None:
        if not math.isfinite(logs["loss"]):
            print(f"Batch {batch}: Invalid loss, terminating training")
            self.model.stop_training = True


class _Monitor(Callback):
    """Follows one figure. Unless `mode` says, higher is better for accuracies and lower for the rest."""

    def __init__(self, monitor: str, mode: str, min_delta: float, verbose: int) -> None:
        self.monitor, self.min_delta, self.verbose = monitor, abs(min_delta), verbose
        self._sign = 1 if mode == "max" or (mode != "min" and "acc" in monitor) else -1
        self._forget()

    def _forget(self) -> None:
        self.best, self.wait = -self._sign * math.inf, 0

    def _improved(self, logs: Logs) -> bool | None:
        """Whether this is a new best, which is then kept. None if the figure is missing."""
        if (current := logs.get(self.monitor)) is None:
            warnings.warn(
                f"{type(self).__name__} follows {self.monitor}, but there is only {list(logs)}", stacklevel=2
            )
            return None
        if is_better := bool(self._sign * (current - self.best) > self.min_delta):
            self.best, self.wait = current, 0
        return is_better

    def _say(self, epoch: int, text: str) -> None:
        if self.verbose:
            print(f"\nEpoch {epoch + 1:05}: {text}")


class EarlyStopping(_Monitor):
    """Stops training after `patience` epochs without improvement."""

    def __init__(
        self,
        monitor: str = "val_loss",
        min_delta: float = 0,
        patience: int = 0,
        verbose: int = 0,
        mode: str = "auto",
        baseline: float | None = None,
        restore_best_weights: bool = False,
    ) -> None:
        super().__init__(monitor, mode, min_delta, verbose)
        self.patience, self.baseline, self.restore_best_weights = patience, baseline, restore_best_weights
        self.stopped_epoch, self.best_weights = 0, None

    def on_train_begin(self, logs: Logs = None) -> None:
        self._forget()
        self.stopped_epoch, self.best = 0, self.best if self.baseline is None else self.baseline

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        if (improved := self._improved(logs)) and self.restore_best_weights:
            self.best_weights = self.model.get_weights()
        self.wait += improved is False
        if improved is False and self.wait >= self.patience:
            self.stopped_epoch, self.model.stop_training = epoch, True
            self._say(epoch, "early stopping")
            if self.best_weights is not None:
                self.model.set_weights(self.best_weights)


class ModelCheckpoint(_Monitor):
    """Saves each `period` epochs or `save_freq` examples. The path may hold `{epoch}` and figures."""

    def __init__(
        self,
        filepath: Any,
        monitor: str = "val_loss",
        verbose: int = 0,
        save_best_only: bool = False,
        save_weights_only: bool = False,
        mode: str = "auto",
        save_freq: Any = "epoch",
        period: int = 1,
        load_weights_on_restart: bool = False,
    ) -> None:
        if save_freq != "epoch" and not isinstance(save_freq, int):
            raise ValueError(f"save_freq must be 'epoch' or a number of examples, not {save_freq!r}")
        if load_weights_on_restart:
            raise NotImplementedError(
                "load_weights_on_restart is not supported: call `load_weights` before `fit`"
            )
        super().__init__(monitor, mode, 0, verbose)
        self.filepath, self.save_freq, self.period = os.fspath(filepath), save_freq, period
        self.save_best_only, self.save_weights_only = save_best_only, save_weights_only
        self._epoch = self._since_saving = 0

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        self._epoch = epoch

    def on_batch_end(self, batch: int, logs: Logs = None) -> None:
        if self.save_freq != "epoch":
            self._count(logs["size"], self.save_freq, logs)

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        if self.save_freq == "epoch":
            self._count(1, self.period, logs)

    def _count(self, amount: int, due: int, logs: Logs) -> None:
        self._since_saving += amount
        if self._since_saving < due:
            return
        self._since_saving = 0
        if self.save_best_only and not self._improved(logs):
            self._say(self._epoch, f"{self.monitor} did not improve from {self.best:.5f}")
            return
        path = self.filepath.format(epoch=self._epoch + 1, **logs)
        self._say(self._epoch, f"saving model to {path}")
        has_config = self.model._is_graph_network or hasattr(self.model, "pop")
        (self.model.save if has_config and not self.save_weights_only else self.model.save_weights)(path)


def _learning_rate(model: Any) -> float:
    if not hasattr(getattr(model.optimizer, "lr", None), "assign"):
        raise ValueError("this callback needs a Keras optimizer whose learning rate is a number")
    return float(environment.batch_get_value([model.optimizer.lr])[0])


class ReduceLROnPlateau(_Monitor):
    """Multiplies the learning rate by `factor` after `patience` epochs without improvement."""

    def __init__(
        self,
        monitor: str = "val_loss",
        factor: float = 0.1,
        patience: int = 10,
        verbose: int = 0,
        mode: str = "auto",
        min_delta: float = 1e-4,
        cooldown: int = 0,
        min_lr: float = 0,
        epsilon: float | None = None,
    ) -> None:
        if factor >= 1:
            raise ValueError(f"factor must be below 1, not {factor}")
        super().__init__(monitor, mode, min_delta if epsilon is None else epsilon, verbose)
        self.factor, self.patience, self.cooldown, self.min_lr = factor, patience, cooldown, min_lr

    def on_train_begin(self, logs: Logs = None) -> None:
        self._forget()
        self.cooldown_counter = 0

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        logs["lr"] = rate = _learning_rate(self.model)
        if self.cooldown_counter:
            self.cooldown_counter, self.wait = self.cooldown_counter - 1, 0
        if self._improved(logs) is False and not self.cooldown_counter:
            self.wait += 1
            if self.wait >= self.patience and rate > self.min_lr:
                self.model.optimizer.lr = rate = max(rate * self.factor, self.min_lr)
                self._say(epoch, f"ReduceLROnPlateau reducing learning rate to {rate}.")
                self.cooldown_counter, self.wait = self.cooldown, 0


class LearningRateScheduler(Callback):
    """Sets the learning rate to `schedule(epoch, rate)`, or `schedule(epoch)`, as each epoch begins."""

    def __init__(self, schedule: Callable[..., float], verbose: int = 0) -> None:
        self.schedule, self.verbose = schedule, verbose

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        try:
            rate = self.schedule(epoch, _learning_rate(self.model))
        except TypeError:
            rate = self.schedule(epoch)
        self.model.optimizer.lr = float(rate)
        if self.verbose:
            print(f"\nEpoch {epoch + 1:05}: LearningRateScheduler sets the learning rate to {rate}.")

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        logs["lr"] = _learning_rate(self.model)


class CSVLogger(Callback):
    """Writes a row for each epoch."""

    def __init__(self, filename: Any, separator: str = ",", append: bool = False) -> None:
        self.filename, self.sep, self.append = filename, separator, append
        self.keys: list[str] = []

    def on_train_begin(self, logs: Logs = None) -> None:
        open(self.filename, "a" if self.append else "w").close()

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        self.keys = self.keys or sorted(logs)
        with open(self.filename, "a", newline="") as file:
            rows = csv.writer(file, delimiter=self.sep)
            if not file.tell():
                rows.writerow(["epoch", *self.keys])
            rows.writerow([epoch, *(logs.get(key, "NA") for key in self.keys)])


class TensorBoard(Callback):
    """Writes the graph, and each epoch's figures. With `update_freq`, the batches' figures too."""

    def __init__(
        self,
        log_dir: Any = "./logs",
        histogram_freq: int = 0,
        batch_size: int = 32,
        write_graph: bool = True,
        write_grads: bool = False,
        write_images: bool = False,
        embeddings_freq: int = 0,
        embeddings_layer_names: Any = None,
        embeddings_metadata: Any = None,
        embeddings_data: Any = None,
        update_freq: Any = "epoch",
        profile_batch: int = 2,
    ) -> None:
        if histogram_freq or write_grads or write_images or embeddings_freq:
            warnings.warn("the TensorBoard callback writes no histograms, images or embeddings", stacklevel=2)
        self.log_dir, self.write_graph = log_dir, write_graph
        self.update_freq = {"batch": 1, "epoch": math.inf}.get(update_freq, update_freq)
        self._batches = self._since_writing = 0

    def on_train_begin(self, logs: Logs = None) -> None:
        from tensorglass.api.summary.writer import FileWriter

        with environment.get_graph().as_default() as graph:
            self.writer = FileWriter(self.log_dir, graph if self.write_graph else None)

    def _write(self, prefix: str, step: int, logs: Logs) -> None:
        figures = {name: value for name, value in logs.items() if name not in ("batch", "size")}
        values = [{"tag": prefix + name, "simple_value": np.mean(value)} for name, value in figures.items()]
        self.writer.add_summary(proto.Summary(value=values), step)

    def on_batch_end(self, batch: int, logs: Logs = None) -> None:
        self._since_writing += logs["size"]
        if self._since_writing >= self.update_freq:
            self._write("batch_", self._batches, logs)
            self._since_writing = 0
        self._batches += 1

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        self._write("epoch_", epoch, logs)
        self.writer.flush()

    def on_train_end(self, logs: Logs = None) -> None:
        self.writer.close()
