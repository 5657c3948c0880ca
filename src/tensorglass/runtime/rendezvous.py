"""How values cross between devices: a Send on one side, a Recv on the other, and a mailbox between."""

from __future__ import annotations

import collections
import queue
import threading
from typing import Any

import numpy as np

from tensorglass.graph.dtypes import DType
from tensorglass.graph.notation import Array, T, tensor_type
from tensorglass.graph.registry import op
from tensorglass.graph.state import Context

PATIENCE = 0.05  # seconds between a waiting Recv's checks that the run goes on


class Rendezvous:
    """The mailboxes of one run. Each is a queue, since an edge in a loop carries a value every iteration."""

    def __init__(self) -> None:
        self._mailboxes: dict[str, queue.SimpleQueue[Any]] = collections.defaultdict(queue.SimpleQueue)
        self._lock = threading.Lock()
        self.failure: BaseException | None = None
        self.aborted = threading.Event()

    def mailbox(self, name: str) -> queue.SimpleQueue[Any]:
        with self._lock:
            return self._mailboxes[name]

    def abort(self, failure: BaseException) -> None:
        """One device has failed, so the others must stop. The first failure is the cause."""
        with self._lock:
            self.failure = self.failure or failure
        self.aborted.set()


class _Current(threading.local):
    rendezvous: Rendezvous


current = _Current()


@op(stateful=True)
def _Send(tensor: Array[T], *, tensor_name: str) -> None:
    """Leaves a copy for another device, and goes on."""
    current.rendezvous.mailbox(tensor_name).put(np.array(tensor))


@op(outputs="tensor", waits=True)
def _Recv(*, tensor_type: DType, tensor_name: str, context: Context) -> Array[tensor_type]:
    """Waits for what the matching Send leaves."""
    mailbox = current.rendezvous.mailbox(tensor_name)
    while True:
        try:
            return mailbox.get(timeout=PATIENCE)
        except queue.Empty:
            context.check_interrupts()
