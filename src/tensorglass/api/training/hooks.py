"""The interface between a monitored session and the code that watches its runs."""

from __future__ import annotations

import time
from typing import Any, NamedTuple


class SessionRunHook:
    """Called around each run of a monitored session. A subclass overrides what it needs."""

    def begin(self) -> None:
        """The last chance to add ops: the graph is finalized next."""

    def after_create_session(self, session: Any, coord: Any) -> None:
        """A session is ready, for the first time or after a recovery."""

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        """Returns what is to be fetched and fed along with the coming run, if anything."""
        return None

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        """Gets the values that `before_run` asked for."""

    def end(self, session: Any) -> None:
        """The session is about to close, and not because of an error."""


class SessionRunArgs(NamedTuple):
    """The arguments of a run, or what a hook adds to them."""

    fetches: Any
    feed_dict: Any = None
    options: Any = None


class SessionRunValues(NamedTuple):
    """What a run gave one hook."""

    results: Any
    options: Any
    run_metadata: Any


class SessionRunContext:
    """The run that hooks are being called for."""

    def __init__(self, original_args: SessionRunArgs, session: Any) -> None:
        self.original_args, self.session = original_args, session
        self.stop_requested = False

    def request_stop(self) -> None:
        """Make the monitored session's `should_stop` true after this run."""
        self.stop_requested = True


class SecondOrStepTimer:
    """Says when something that happens every so many seconds, or steps, is due."""

    def __init__(self, every_secs: float | None = None, every_steps: int | None = None) -> None:
        if (every_secs is None) == (every_steps is None):
            raise ValueError("give an interval either in seconds or in steps")
        self._every_secs, self._every_steps = every_secs, every_steps
        self.reset()

    def reset(self) -> None:
        self._last_triggered_step: Any = None
        self._last_triggered_time = 0.0

    def should_trigger_for_step(self, step: Any) -> bool:
        """True the first time, and then whenever the interval has passed, but never twice in one step."""
        if self._last_triggered_step is None:
            return True
        if step == self._last_triggered_step:
            return False
        if self._every_secs is not None:
            return time.time() >= self._last_triggered_time + self._every_secs
        return bool(step >= self._last_triggered_step + self._every_steps)

    def update_last_triggered_step(self, step: Any) -> tuple[Any, Any]:
        """Start a new interval. Returns the seconds and steps of the last one, or two Nones."""
        now, last = time.time(), self._last_triggered_step
        elapsed = (None, None) if last is None else (now - self._last_triggered_time, step - last)
        self._last_triggered_step, self._last_triggered_time = step, now
        return elapsed

    def last_triggered_step(self) -> Any:
        return self._last_triggered_step
