"""Reading a data set's files with several readers, and handing out its items."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from tensorglass.api.training import producers
from tensorglass.api.training.queue_runner import QueueRunner, add_queue_runner
from tensorglass.formats import files
from tensorglass.graph import defaults
from tensorglass.graph.errors import require
from tensorglass.ops.queues.classes import FIFOQueue, PaddingFIFOQueue, QueueBase, RandomShuffleQueue


def get_data_files(data_sources: Any) -> list[str]:
    """The files that a path or pattern, or a list of them, stands for."""
    if isinstance(data_sources, list | tuple):
        paths = [path for source in data_sources for path in get_data_files(source)]
    else:
        paths = files.search(data_sources) if set("*?[") & set(data_sources) else [data_sources]
    require(paths, f"no files match {data_sources}")
    return paths


def parallel_read(
    data_sources: Any,
    reader_class: Any,
    num_epochs: int | None = None,
    num_readers: int = 4,
    reader_kwargs: Mapping[str, Any] | None = None,
    shuffle: bool = True,
    dtypes: Any = None,
    capacity: int = 256,
    min_after_dequeue: int = 128,
    seed: int | None = None,
    scope: str | None = None,
) -> Any:
    """A key and a value, from a queue that several readers fill."""
    paths, types = get_data_files(data_sources), dtypes or ["string", "string"]
    with defaults.name_scope(scope, "parallel_read"):
        names = producers.string_input_producer(paths, num_epochs, shuffle, seed, name="filenames")
        queue: QueueBase = (
            RandomShuffleQueue(capacity, min_after_dequeue, types, seed=seed, name="common_queue")
            if shuffle
            else FIFOQueue(capacity, types, name="common_queue")
        )
        producers.summarize_fullness(f"fraction_of_{capacity}_full", queue.size(), capacity)
        readers = [reader_class(**(reader_kwargs or {})) for _ in range(num_readers)]
        add_queue_runner(QueueRunner(queue, [queue.enqueue(reader.read(names)) for reader in readers]))
        return queue.dequeue()


def prefetch_queue(
    tensors: Any,
    capacity: int = 8,
    num_threads: int = 1,
    dynamic_pad: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> QueueBase:
    """A queue that threads fill with `tensors`, a list or a dict, ahead of their use."""
    names = list(tensors) if isinstance(tensors, dict) else None
    listed = list(tensors.values()) if names else tensors
    with defaults.name_scope(name, "prefetch_queue", listed):
        kind = PaddingFIFOQueue if dynamic_pad else FIFOQueue
        queue = kind(
            capacity, [one.dtype for one in listed], [one.shape for one in listed], names, shared_name
        )
        add_queue_runner(QueueRunner(queue, [queue.enqueue(tensors)] * num_threads))
        producers.summarize_fullness(f"fraction_of_{capacity}_full", queue.size(), capacity)
        return queue


class Dataset:
    """Where a data set is, and how it is read. Further keywords become attributes."""

    def __init__(
        self,
        data_sources: Any,
        reader: Any,
        decoder: Any,
        num_samples: int,
        items_to_descriptions: Any,
        **kwargs: Any,
    ) -> None:
        self.data_sources, self.reader, self.decoder = data_sources, reader, decoder
        self.num_samples, self.items_to_descriptions = num_samples, items_to_descriptions
        vars(self).update(kwargs)


class DataProvider:
    """The tensors of one example, by name."""

    def __init__(self, items_to_tensors: Mapping[str, Any], num_samples: int) -> None:
        self._items_to_tensors, self._num_samples = items_to_tensors, num_samples

    def get(self, items: Sequence[str]) -> list[Any]:
        is_valid = isinstance(items, list | tuple) and set(items) <= set(self._items_to_tensors)
        require(is_valid, f"items must be a list of some of {self.list_items()}, not {items!r}")
        return [self._items_to_tensors[item] for item in items]

    def list_items(self) -> list[str]:
        return list(self._items_to_tensors)

    def num_samples(self) -> int:
        return self._num_samples


class DatasetDataProvider(DataProvider):
    """Provides a Dataset's items, and each record's key."""

    def __init__(
        self,
        dataset: Dataset,
        num_readers: int = 1,
        reader_kwargs: Mapping[str, Any] | None = None,
        shuffle: bool = True,
        num_epochs: int | None = None,
        common_queue_capacity: int = 256,
        common_queue_min: int = 128,
        record_key: str = "record_key",
        seed: int | None = None,
        scope: str | None = None,
    ) -> None:
        reading = dataset.data_sources, dataset.reader, num_epochs, num_readers, reader_kwargs, shuffle
        key, record = parallel_read(*reading, None, common_queue_capacity, common_queue_min, seed, scope)
        items = dataset.decoder.list_items()
        require(record_key not in items, f"record_key, {record_key!r}, is also the name of an item")
        tensors = dict(zip(items, dataset.decoder.decode(record, items)))
        super().__init__({**tensors, record_key: key}, dataset.num_samples)
