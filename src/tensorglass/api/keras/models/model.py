"""Model: a network that can be compiled, trained, evaluated and saved."""

from __future__ import annotations

from typing import Any

from tensorglass.api.keras.callbacks import History
from tensorglass.api.keras.models import batches, loops, saving
from tensorglass.api.keras.models.batches import Batch
from tensorglass.api.keras.models.compiling import CompiledNetwork
from tensorglass.graph.defaults import executing_eagerly


def _alone(results: list[Any]) -> Any:
    return results[0] if len(results) == 1 else results


class Model(CompiledNetwork):
    """`Model(inputs, outputs)` joins the layers between those tensors. A subclass defines `call` instead.

    `workers`, `max_queue_size` and `use_multiprocessing` are accepted, but batches are read in the calling
    thread, in order.
    """

    def fit(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        epochs: int = 1,
        verbose: int = 1,
        callbacks: Any = None,
        validation_split: float = 0.0,
        validation_data: Any = None,
        shuffle: Any = True,
        class_weight: Any = None,
        sample_weight: Any = None,
        initial_epoch: int = 0,
        steps_per_epoch: int | None = None,
        validation_steps: int | None = None,
        validation_freq: Any = 1,
        max_queue_size: int = 10,
        workers: int = 1,
        use_multiprocessing: bool = False,
        nb_epoch: int | None = None,
    ) -> History:
        """Train on arrays, a generator, a Sequence or a dataset. Returns each epoch's loss and metrics."""
        source = self._source(
            "train", (x, y, sample_weight), batch_size, steps_per_epoch, shuffle, class_weight
        )
        validation = None
        if validation_data is not None:
            parts = (validation_data,) if batches.is_stream(validation_data) else validation_data
            validation = self._source("test", (*parts, None, None)[:3], batch_size, validation_steps)
        elif validation_split:
            if not isinstance(source, batches.Arrays) or not 0 < validation_split < 1:
                raise ValueError("validation_split is a fraction, and needs the data as arrays")
            whole, cut = source.whole, int(source.whole.size * (1 - validation_split))
            source = self._arrays(whole.rows(slice(cut)), batch_size, steps_per_epoch, shuffle)
            validation = self._arrays(whole.rows(slice(cut, None)), batch_size, validation_steps, False)
        if isinstance(source, batches.Arrays) and isinstance(validation, batches.Arrays):
            validation.shuffle = not executing_eagerly()  # as in 1.15, which moves NumPy's random stream on
        self.history = History()
        span = range(initial_epoch, nb_epoch or epochs)
        loops.fit(self, source, validation, span, validation_freq, callbacks, verbose)
        return self.history

    def evaluate(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        verbose: int = 1,
        sample_weight: Any = None,
        steps: int | None = None,
        callbacks: Any = None,
        max_queue_size: int = 10,
        workers: int = 1,
        use_multiprocessing: bool = False,
    ) -> Any:
        """The loss, or a list of it and the metrics."""
        source = self._source("test", (x, y, sample_weight), batch_size, steps)
        return _alone(loops.evaluate(self, source, callbacks, verbose))

    def predict(
        self,
        x: Any,
        batch_size: int | None = None,
        verbose: int = 0,
        steps: int | None = None,
        callbacks: Any = None,
        max_queue_size: int = 10,
        workers: int = 1,
        use_multiprocessing: bool = False,
    ) -> Any:
        """The output for each example, or a list of the outputs."""
        source = self._source("predict", (x, None, None), batch_size, steps)
        return _alone(loops.predict(self, source, callbacks, verbose))

    def fit_generator(
        self,
        generator: Any,
        steps_per_epoch: int | None = None,
        epochs: int = 1,
        verbose: int = 1,
        callbacks: Any = None,
        validation_data: Any = None,
        validation_steps: int | None = None,
        validation_freq: Any = 1,
        class_weight: Any = None,
        max_queue_size: int = 10,
        workers: int = 1,
        use_multiprocessing: bool = False,
        shuffle: bool = True,
        initial_epoch: int = 0,
    ) -> History:
        """`fit`, for a generator or a Sequence."""
        options = {key: value for key, value in locals().items() if key not in ("self", "generator")}
        return self.fit(generator, **options)

    def evaluate_generator(
        self,
        generator: Any,
        steps: int | None = None,
        callbacks: Any = None,
        max_queue_size: int = 10,
        workers: int = 1,
        use_multiprocessing: bool = False,
        verbose: int = 0,
    ) -> Any:
        """`evaluate`, for a generator or a Sequence."""
        return self.evaluate(generator, verbose=verbose, steps=steps, callbacks=callbacks)

    def predict_generator(
        self,
        generator: Any,
        steps: int | None = None,
        callbacks: Any = None,
        max_queue_size: int = 10,
        workers: int = 1,
        use_multiprocessing: bool = False,
        verbose: int = 0,
    ) -> Any:
        """`predict`, for a generator or a Sequence."""
        return self.predict(generator, verbose=verbose, steps=steps, callbacks=callbacks)

    # Single batches

    def _on_batch(self, mode: str, batch: Batch, reset_metrics: bool) -> Any:
        results = self._step(mode, batch)
        if reset_metrics:
            self.reset_metrics()
        return _alone(results)

    def train_on_batch(
        self,
        x: Any,
        y: Any = None,
        sample_weight: Any = None,
        class_weight: Any = None,
        reset_metrics: bool = True,
    ) -> Any:
        """One step of training. Returns the loss, or a list of it and the metrics."""
        return self._on_batch("train", self._batch("train", x, y, sample_weight, class_weight), reset_metrics)

    def test_on_batch(
        self, x: Any, y: Any = None, sample_weight: Any = None, reset_metrics: bool = True
    ) -> Any:
        """The loss on one batch, or a list of it and the metrics."""
        return self._on_batch("test", self._batch("test", x, y, sample_weight), reset_metrics)

    def predict_on_batch(self, x: Any) -> Any:
        """The output for one batch, or a list of the outputs."""
        return self._on_batch("predict", self._batch("predict", x), False)

    # Files

    save, save_weights, load_weights = saving.save_model, saving.save_weights, saving.load_weights
