"""MNIST and its lookalikes, as the tutorials read them: four idx files, served in shuffled batches."""

from __future__ import annotations

import gzip
import math
import os
import zlib
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from tensorglass.formats import files
from tensorglass.graph import dtypes, errors
from tensorglass.graph.errors import require
from tensorglass.ops.random import seeds

_NAMES = (
    "train-images-idx3-ubyte",
    "train-labels-idx1-ubyte",
    "t10k-images-idx3-ubyte",
    "t10k-labels-idx1-ubyte",
)
_GZIP_MARK = b"\x1f\x8b"
_PIXELS = 28 * 28


class Datasets(NamedTuple):
    """The three parts of a data set."""

    train: Any
    validation: Any
    test: Any


def _read_idx(file: BinaryIO, rank: int) -> np.ndarray:
    """An idx file, gzipped or not: two zeros, 8 for bytes, the rank, the big-endian sizes, the values."""
    data, name, start = file.read(), getattr(file, "name", "the file"), 4 + 4 * rank
    try:
        data = gzip.decompress(data) if data.startswith(_GZIP_MARK) else data
    except (OSError, EOFError, zlib.error) as error:
        raise ValueError(f"{name} is cut short or damaged: {error}") from None
    is_idx = len(data) >= start and data.startswith(bytes([0, 0, 8, rank]))
    require(is_idx, f"{name} is not an idx file of rank {rank}: it starts with {data[:16]!r}")
    shape = np.frombuffer(data, ">u4", rank, 4).tolist()
    require(len(data) - start == math.prod(shape), f"{name} has {len(data) - start} values for shape {shape}")
    return np.frombuffer(data, np.uint8, offset=start).reshape(shape)


def extract_images(f: BinaryIO) -> np.ndarray:
    """The images of an open file, as uint8 [index, row, column, 1]."""
    return _read_idx(f, 3)[..., None]


def extract_labels(f: BinaryIO, one_hot: bool = False, num_classes: int = 10) -> np.ndarray:
    """The labels of an open file."""
    labels = _read_idx(f, 1)
    return dense_to_one_hot(labels, num_classes) if one_hot else labels


def dense_to_one_hot(labels_dense: np.ndarray, num_classes: int) -> np.ndarray:
    return np.eye(num_classes)[labels_dense.ravel()]


class DataSet:
    """Images and their labels. As float32, pixels run from 0 to 1. As in 1.15, this seeds NumPy."""

    def __init__(
        self,
        images: Any,
        labels: Any,
        fake_data: bool = False,
        one_hot: bool = False,
        dtype: Any = dtypes.float32,
        reshape: bool = True,
        seed: int | None = None,
    ) -> None:
        graph_seed, op_seed = seeds.get_seed(seed)
        np.random.seed(graph_seed if seed is None else op_seed)
        dtype = dtypes.as_dtype(dtype).base_dtype
        if dtype not in (dtypes.uint8, dtypes.float32):
            raise TypeError(f"images are uint8 or float32, not {dtype.name}")
        if not fake_data:
            require(len(images) == len(labels), f"there are {len(images)} images, but {len(labels)} labels")
            images = images.reshape(len(images), math.prod(images.shape[1:])) if reshape else images
            images = images.astype(np.float32) * (1 / 255) if dtype == dtypes.float32 else images
        self._images, self._labels, self.one_hot = images, labels, one_hot
        self._num_examples = 10000 if fake_data else len(images)
        self._epochs_completed = self._index_in_epoch = 0

    # Programs replace the private attributes, to train on a part of the data.
    images = property(lambda self: self._images)
    labels = property(lambda self: self._labels)
    num_examples = property(lambda self: self._num_examples)
    epochs_completed = property(lambda self: self._epochs_completed)

    def next_batch(self, batch_size: int, fake_data: bool = False, shuffle: bool = True) -> tuple[Any, Any]:
        """The next images and labels. A batch may reach into the next epoch."""
        if fake_data:
            return [[1] * _PIXELS] * batch_size, [[1] + [0] * 9 if self.one_hot else 0] * batch_size
        if shuffle and not (self._epochs_completed or self._index_in_epoch):
            self._shuffle()
        images, labels = self._take(batch_size)
        if len(images) == batch_size:
            return images, labels
        self._epochs_completed, self._index_in_epoch = self._epochs_completed + 1, 0
        if shuffle:
            self._shuffle()
        more_images, more_labels = self._take(batch_size - len(images))
        return np.concatenate([images, more_images]), np.concatenate([labels, more_labels])

    def _take(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        rows = slice(self._index_in_epoch, min(self._index_in_epoch + count, self._num_examples))
        self._index_in_epoch = rows.stop
        return self._images[rows], self._labels[rows]

    def _shuffle(self) -> None:
        order = np.random.permutation(self._num_examples)
        self._images, self._labels = self._images[order], self._labels[order]


def _paths(folder: str) -> list[str]:
    found = [
        next(filter(os.path.isfile, [os.path.join(folder, name + end) for end in (".gz", "")]), "")
        for name in _NAMES
    ]
    if missing := [name + ".gz" for name, path in zip(_NAMES, found) if not path]:
        raise errors.NotFoundError.because(
            f"tensorglass downloads nothing: put {', '.join(missing)} into {os.path.abspath(folder)}"
        )
    return found


def read_data_sets(
    train_dir: files.Path,
    fake_data: bool = False,
    one_hot: bool = False,
    dtype: Any = dtypes.float32,
    reshape: bool = True,
    validation_size: int = 5000,
    seed: int | None = None,
    source_url: str | None = None,
) -> Datasets:
    """The files in `train_dir`, wherever they came from. The first training images are for validation."""
    if fake_data:
        return Datasets(*[DataSet([], [], True, one_hot, dtype, seed=seed) for _ in Datasets._fields])
    arrays: list[np.ndarray] = []
    for path in _paths(files.local(train_dir)):
        with open(path, "rb") as file:
            arrays.append(extract_labels(file, one_hot) if len(arrays) % 2 else extract_images(file))
    (images, labels, *test), split = arrays, validation_size
    require(0 <= split <= len(images), f"validation_size must be from 0 to {len(images)}, not {split}")
    parts = [images[split:], labels[split:]], [images[:split], labels[:split]], test
    return Datasets(*[DataSet(x, y, dtype=dtype, reshape=reshape, seed=seed) for x, y in parts])


def load_mnist(train_dir: files.Path = "MNIST-data") -> Datasets:
    return read_data_sets(train_dir)
