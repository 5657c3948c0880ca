"""Stopping several threads together, and bringing their first error to the main one."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from tensorglass.api.platform import logging
from tensorglass.graph import errors


class Coordinator:
    """A stop flag that threads share. An error that one of them reports is raised again by `join`."""

    def __init__(self, clean_stop_exception_types: Iterable[type[BaseException]] | None = None) -> None:
        clean = clean_stop_exception_types
        self._clean_stop_exception_types = (errors.OutOfRangeError,) if clean is None else tuple(clean)
        self._lock, self._stop_event = threading.Lock(), threading.Event()
        self._registered_threads: set[threading.Thread] = set()
        self.error: BaseException | None = None
        self.joined = False

    def request_stop(self, ex: Any = None) -> None:
        """Ask all threads to stop, because of `ex`, which is an exception or a `sys.exc_info()`, if given."""
        error = ex[1] if isinstance(ex, tuple) else ex
        if isinstance(error, self._clean_stop_exception_types):
            error = None
        with self._lock:
            if error is not None and self.joined:  # nobody is left to report it to
                raise error
            if error is not None and not self.should_stop():
                logging.info("Error reported to Coordinator: %s, %s", type(error), error)
                self.error = error
            self._stop_event.set()

    def clear_stop(self) -> None:
        """Make the coordinator as new."""
        with self._lock:
            self.joined, self.error = False, None
            self._stop_event.clear()

    def should_stop(self) -> bool:
        return self._stop_event.is_set()

    def wait_for_stop(self, timeout: float | None = None) -> bool:
        """Returns whether a stop was requested within `timeout` seconds."""
        return self._stop_event.wait(timeout)

    @contextlib.contextmanager
    def stop_on_exception(self) -> Iterator[None]:
        """A block whose error goes to `request_stop`."""
        try:
            yield
        except BaseException as error:
            self.request_stop(error)

    def register_thread(self, thread: threading.Thread) -> None:
        """Have `join` wait for this thread too."""
        with self._lock:
            self._registered_threads.add(thread)

    def join(
        self,
        threads: Iterable[threading.Thread] | None = None,
        stop_grace_period_secs: float = 120,
        ignore_live_threads: bool = False,
    ) -> None:
        """Wait for the threads to end, for no longer than the grace period once a stop is requested."""
        with self._lock:
            everyone = self._registered_threads | set(threads or ())
        for thread in everyone:
            while thread.is_alive() and not self.should_stop():
                thread.join(0.05)
        deadline = time.monotonic() + stop_grace_period_secs
        for thread in everyone:
            if thread.is_alive():
                thread.join(max(deadline - time.monotonic(), 0))
        with self._lock:
            self.joined, self._registered_threads = True, set()
        self.raise_requested_exception()
        stragglers = sorted(thread.name for thread in everyone if thread.is_alive())
        if stragglers and not ignore_live_threads:
            raise RuntimeError(f"these threads outlived the grace period: {', '.join(stragglers)}")

    def raise_requested_exception(self) -> None:
        """Raise the error that the stop was requested for, if there was one."""
        if self.error is not None:
            raise self.error


class LooperThread(threading.Thread):
    """Calls `target`, or a subclass's `run_loop`, at an interval or without pause, until told to stop."""

    def __init__(
        self,
        coord: Coordinator,
        timer_interval_secs: float | None,
        target: Callable[..., Any] | None = None,
        args: Any = None,
        kwargs: Any = None,
    ) -> None:
        if not isinstance(coord, Coordinator):
            raise ValueError(f"coord must be a Coordinator, not {coord!r}")
        if target is None and (args or kwargs):
            raise ValueError("args and kwargs need a target")
        super().__init__(daemon=True)
        self._coord, self._timer_interval_secs = coord, timer_interval_secs
        self._call = target, args or (), kwargs or {}
        coord.register_thread(self)

    @staticmethod
    def loop(
        coord: Coordinator,
        timer_interval_secs: float | None,
        target: Callable[..., Any],
        args: Any = None,
        kwargs: Any = None,
    ) -> LooperThread:
        """A LooperThread that has been started."""
        thread = LooperThread(coord, timer_interval_secs, target, args, kwargs)
        thread.start()
        return thread

    def run(self) -> None:
        with self._coord.stop_on_exception():
            self.start_loop()
            due = time.monotonic()
            while not self._coord.wait_for_stop(due - time.monotonic()):
                due += self._timer_interval_secs or 0
                self.run_loop()
            self.stop_loop()

    def start_loop(self) -> None:
        """Called as the thread starts."""

    def run_loop(self) -> None:
        """Called once a round."""
        target, args, kwargs = self._call
        if target:
            target(*args, **kwargs)

    def stop_loop(self) -> None:
        """Called as the thread stops."""
