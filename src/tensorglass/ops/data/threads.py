"""Reading ahead, and mapping in parallel. An error in a thread is raised where its element is asked for."""

from __future__ import annotations

import atexit
import os
import queue
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, Generic

from tensorglass.graph.errors import require
from tensorglass.graph.state import Context
from tensorglass.ops.data.streams import AUTOTUNE, Item, mapped

_PATIENCE = 0.05  # seconds between looks at whether the run was cancelled
_WORTH_A_THREAD = 5e-4  # seconds; a quicker call costs less than handing it over


def tuned(count: Any) -> int:
    """A number of threads or of buffered elements."""
    require(count > 0 or count == AUTOTUNE, f"{count} is neither positive nor AUTOTUNE")
    return int(count) if count > 0 else max(os.cpu_count() or 1, 2)


class _Producer(threading.Thread):
    """Moves items, and errors, into a buffer whenever it has room."""

    def __init__(self, items: Iterator[Any], capacity: int) -> None:
        super().__init__(name="tf.data", daemon=True)
        self.items, self.is_wanted = items, True
        self.room = threading.Semaphore(capacity)
        self.buffer: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def run(self) -> None:
        while self.room.acquire() and self.is_wanted:
            try:
                self.buffer.put(next(self.items))
            except StopIteration as end:
                self.buffer.put(end.with_traceback(None))
                break
            except Exception as error:
                self.buffer.put(error)
        self.items = iter(())  # which lets go of the threads further up the pipeline

    def stop(self) -> None:
        self.is_wanted = False
        self.room.release()


@atexit.register
def _stop_producers() -> None:
    """A thread must not be inside compiled code while the interpreter is torn down."""
    producers = [thread for thread in threading.enumerate() if isinstance(thread, _Producer)]
    for producer in producers:
        producer.stop()
    deadline = time.monotonic() + 1
    for producer in producers:
        producer.join(max(deadline - time.monotonic(), 0))


class Ahead(Generic[Item]):
    """The same items, which a thread fetches up to `capacity` early. It ends when this object is dropped."""

    def __init__(self, items: Iterator[Item], capacity: int, context: Context) -> None:
        self._producer, self._context = _Producer(items, capacity), context
        weakref.finalize(self, self._producer.stop)
        self._producer.start()

    def __iter__(self) -> Iterator[Item]:
        return self

    def __next__(self) -> Item:
        while True:
            try:
                item = self._producer.buffer.get(timeout=_PATIENCE)
                break
            except queue.Empty:
                self._context.check_interrupts()
        if isinstance(item, StopIteration):
            self._producer.buffer.put(item)
            raise StopIteration
        self._producer.room.release()
        if isinstance(item, Exception):
            raise item
        return item


def mapped_in_parallel(
    function: Callable[[Any], Item], items: Iterator[Any], calls: int, context: Context
) -> Iterator[Item]:
    """`mapped`, with up to `calls` calls under way at once. The results keep their order."""
    pool, duration = ThreadPoolExecutor(calls, "tf.data"), _WORTH_A_THREAD

    def timed(item: Any) -> Item:
        nonlocal duration
        start = time.perf_counter()
        result = function(item)
        duration = time.perf_counter() - start
        return result

    def begun(item: Any) -> Any:
        return timed(item) if duration < _WORTH_A_THREAD else pool.submit(timed, item)

    def finished(call: Any) -> Item:
        while isinstance(call, Future) and not call.done():
            context.check_interrupts()
            wait([call], _PATIENCE)
        return call.result() if isinstance(call, Future) else call

    return mapped(finished, Ahead(mapped(begun, items), calls, context))
