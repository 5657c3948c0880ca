"""Helpers for data, and the progress bar."""

from __future__ import annotations

import math
import sys
import time
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from tensorglass.api.layers import specs


class Sequence:
    """Batches by number. A subclass defines `__getitem__` and `__len__`."""

    def __getitem__(self, index: int) -> Any:
        raise NotImplementedError

    def __len__(self) -> int:
        raise NotImplementedError

    def on_epoch_end(self) -> None:
        """Called after each pass, as a chance to reshuffle."""

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))


def to_categorical(y: Any, num_classes: int | None = None, dtype: Any = "float32") -> np.ndarray:
    """The numbers of classes as one-hot vectors."""
    labels = np.array(y, int)
    labels = labels[..., 0] if labels.ndim > 1 and labels.shape[-1] == 1 else labels
    vectors = np.zeros((*labels.shape, num_classes or labels.max() + 1), dtype)
    np.put_along_axis(vectors, labels[..., None], 1, -1)
    return vectors


def normalize(x: Any, axis: int = -1, order: Any = 2) -> np.ndarray:
    """An array scaled to a norm of 1 along an axis."""
    norms = np.linalg.norm(x, order, axis, keepdims=True)
    return x / np.where(norms == 0, 1, norms)


def pad_sequences(
    sequences: Any,
    maxlen: int | None = None,
    dtype: Any = "int32",
    padding: str = "pre",
    truncating: str = "pre",
    value: Any = 0.0,
) -> np.ndarray:
    """Sequences as the rows of one array, padded or cut at the start ("pre") or the end ("post")."""
    pads_start = specs.one_of(padding, "padding", "pre", "post") == "pre"
    cuts_start = specs.one_of(truncating, "truncating", "pre", "post") == "pre"
    if not hasattr(sequences, "__len__") or not all(hasattr(one, "__len__") for one in sequences):
        raise ValueError("sequences must be a list of lists")
    maxlen = max(map(len, sequences), default=0) if maxlen is None else maxlen
    step_shape = next((np.shape(one)[1:] for one in sequences if len(one)), ())
    rows = np.full((len(sequences), maxlen, *step_shape), value, dtype)
    for row, sequence in zip(rows, sequences):
        if kept := min(len(sequence), maxlen):
            row[slice(-kept, None) if pads_start else slice(kept)] = (
                sequence[-kept:] if cuts_start else sequence[:kept]
            )
    return rows


def _duration(seconds: float) -> str:
    hours, minutes, rest = int(seconds // 3600), int(seconds % 3600 // 60), int(seconds % 60)
    return f"{hours}:{minutes:02}:{rest:02}" if hours else f"{minutes}:{rest:02}" if minutes else f"{rest}s"


class Progbar:
    """A progress bar, with the running means of some values. Those in `stateful_metrics` are shown as given.

    With `verbose=2` only the last line is printed. A `target` of None means that the end is not known.
    """

    def __init__(
        self,
        target: int | None,
        width: int = 30,
        verbose: int = 1,
        interval: float = 0.05,
        stateful_metrics: Iterable[str] | None = None,
        unit_name: str = "step",
    ) -> None:
        self.target, self.width, self.verbose, self.interval = target, width, verbose, interval
        self.stateful_metrics, self.unit_name = set(stateful_metrics or ()), unit_name
        self._sums: dict[str, tuple[float, int]] = {}
        self._seen_so_far = self._printed_width = 0
        self._start, self._last_update = time.time(), 0.0

    def add(self, n: int, values: Any = None) -> None:
        self.update(self._seen_so_far + n, values)

    def update(self, current: int, values: Any = None) -> None:
        """Move to `current`. `values` has a (name, value) pair for each figure since the last update."""
        for name, value in values or ():
            total, count = (0.0, 0) if name in self.stateful_metrics else self._sums.get(name, (0.0, 0))
            weight = max(current - self._seen_so_far, 1)
            self._sums[name] = total + value * weight, count + weight
        self._seen_so_far, now = current, time.time()
        is_done = self.target is not None and current >= self.target
        if self.verbose == 2 and is_done:
            print(f"{self._count()} - {now - self._start:.0f}s{self._figures()}", flush=True)
        elif self.verbose == 1 and (is_done or now - self._last_update >= self.interval):
            line = self._count() + self._bar() + self._timing(now - self._start, is_done) + self._figures()
            sys.stdout.write("\r" + line.ljust(self._printed_width) + "\n" * is_done)
            sys.stdout.flush()
            self._printed_width, self._last_update = len(line), now

    def _count(self) -> str:
        if self.target is None:
            return f"{self._seen_so_far:7}/Unknown"
        return f"{self._seen_so_far:{len(str(self.target))}}/{self.target}"

    def _bar(self) -> str:
        if self.target is None:
            return ""
        filled = math.floor(self.width * self._seen_so_far / (self.target or 1))
        tip = ">" if self._seen_so_far < self.target else "="
        return f" [{('=' * (filled - 1) + tip if filled else '').ljust(self.width, '.')}]"

    def _timing(self, elapsed: float, is_done: bool) -> str:
        each = elapsed / self._seen_so_far if self._seen_so_far else 0
        if self.target is not None and not is_done:
            return f" - ETA: {_duration(each * (self.target - self._seen_so_far))}"
        scale, unit = (1, "s") if each >= 1 or not each else (1e3, "ms") if each >= 1e-3 else (1e6, "us")
        return f" - {elapsed:.0f}s {each * scale:.0f}{unit}/{self.unit_name}"

    def _figures(self) -> str:
        means = {name: np.mean(total / count) for name, (total, count) in self._sums.items()}
        return "".join(
            f" - {name}: {mean:{'.4f' if abs(mean) > 1e-3 else '.4e'}}" for name, mean in means.items()
        )
