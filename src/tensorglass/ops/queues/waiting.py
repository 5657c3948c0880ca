"""How an op blocks, and how it learns why what it waited for will never come."""

from __future__ import annotations

import contextlib
import contextvars
import threading
from collections.abc import Callable, Iterator
from typing import NamedTuple

from tensorglass.graph.state import Context

_PATIENCE = 0.05  # seconds between looks at whether the run was cancelled


class Waitable:
    """State that ops wait on. Whoever changes it holds `changed`, and notifies all."""

    def __init__(self) -> None:
        self.changed = threading.Condition()

    def wait_until(self, is_ready: Callable[[], object], context: Context) -> None:
        """With `changed` held. A timeout, Ctrl-C or the session's closing ends the wait with its error."""
        while not is_ready():
            context.check_interrupts()
            self.changed.wait(_PATIENCE)

    def release(self) -> None:
        with self.changed:
            self.changed.notify_all()


def may_overfill(context: Context) -> bool:
    """Whether the op's run also takes elements out. See `count_on_later_dequeues`."""
    return context.attrs.get("_may_overfill", False)


class Failure(NamedTuple):
    """The error that a queue was closed for, and whether to raise it in place of OutOfRangeError."""

    error: BaseException
    replaces_end: bool


failure: contextvars.ContextVar[Failure | None] = contextvars.ContextVar("failure", default=None)


@contextlib.contextmanager
def closing_because(error: BaseException | None, replaces_end: bool) -> Iterator[None]:
    """The queues that this thread closes in the block remember `error`, for the dequeues that then fail."""
    token = failure.set(None if error is None else Failure(error, replaces_end))
    try:
        yield
    finally:
        failure.reset(token)
