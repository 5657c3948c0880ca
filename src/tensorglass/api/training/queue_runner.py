"""The threads that keep a queue filled."""

from __future__ import annotations

import atexit
import contextlib
import threading
import time
import weakref
from collections.abc import Sequence
from typing import Any

from tensorglass import proto
from tensorglass.api.platform import logging
from tensorglass.api.saving import scoping
from tensorglass.api.training.coordinator import Coordinator
from tensorglass.graph import defaults, errors
from tensorglass.graph.keys import GraphKeys
from tensorglass.ops.queues import waiting


class QueueRunner:
    """Runs each of `enqueue_ops` over and over in a thread of its own, and closes the queue after them."""

    def __init__(
        self,
        queue: Any = None,
        enqueue_ops: Sequence[Any] | None = None,
        close_op: Any = None,
        cancel_op: Any = None,
        queue_closed_exception_types: Any = None,
        queue_runner_def: Any = None,
        import_scope: str | None = None,
    ) -> None:
        if defaults.executing_eagerly():
            raise RuntimeError("queue runners need a graph; under eager execution, use tf.data")
        endings = queue_closed_exception_types
        if (stored := queue_runner_def) is not None:
            if queue or enqueue_ops:
                raise ValueError("give a queue_runner_def or a queue, not both")
            names = stored.queue_name, stored.close_op_name, stored.cancel_op_name, *stored.enqueue_op_name
            find = defaults.get_default_graph().as_graph_element
            queue, close_op, cancel_op, *enqueue_ops = [find(scoping.within(import_scope, n)) for n in names]
            endings = tuple(map(errors.exception_type_from_error_code, stored.queue_closed_exception_types))
        elif not queue or not enqueue_ops:
            raise ValueError("a QueueRunner needs a queue and enqueue_ops")
        elif endings is not None and not _are_op_errors(endings):
            raise TypeError(f"queue_closed_exception_types must be a tuple of tf.errors classes: {endings!r}")
        self.queue, self.enqueue_ops = queue, enqueue_ops
        self.close_op = queue.close() if close_op is None else close_op
        self.cancel_op = queue.close(cancel_pending_enqueues=True) if cancel_op is None else cancel_op
        self.queue_closed_exception_types = endings or (errors.OutOfRangeError,)
        self.exceptions_raised: list[Exception] = []
        self._crews: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()  # threads by session
        self._lock = threading.Lock()

    @property
    def name(self) -> str:
        return self.queue.name

    def create_threads(
        self, sess: Any, coord: Coordinator | None = None, daemon: bool = False, start: bool = False
    ) -> list[threading.Thread]:
        """The threads for a session, unless it has them. With a coordinator, one more waits for its stop."""
        with self._lock:
            if self._crews.get(sess):
                return []
            self._crews[sess], self.exceptions_raised = len(self.enqueue_ops), []
        threads: list[threading.Thread] = [_Filler(self, sess, op, coord) for op in self.enqueue_ops]
        if coord:
            name = f"QueueRunnerThread-{self.name}-close_on_stop"
            threads.append(threading.Thread(target=self._close_on_stop, args=(sess, coord), name=name))
        for thread in threads:
            thread.daemon = daemon
            if coord:
                coord.register_thread(thread)
            if start:
                thread.start()
        return threads

    def _run(self, sess: Any, enqueue_op: Any, coord: Coordinator | None = None) -> None:
        has_ended = False
        try:
            while not (coord and coord.should_stop()):
                sess.run(enqueue_op)
        except self.queue_closed_exception_types:
            has_ended = True
        except Exception as error:
            self._report(error, sess, coord)
        with self._lock:
            self._crews[sess] -= 1
            is_last = not self._crews[sess]
        if has_ended and is_last:
            _close(sess, self.close_op)

    def _report(self, error: Exception, sess: Any, coord: Coordinator | None) -> None:
        """Without a coordinator, the error goes through the queue, to the run that finds that empty."""
        if getattr(sess, "closed", False) or not threading.main_thread().is_alive():
            return
        if coord:
            coord.request_stop(error)
            return
        self.exceptions_raised.append(error)
        if not isinstance(error, errors.CancelledError):  # which only says that the queue was closed
            logging.error("The thread that fills '%s' failed: %s", self.name, error)
            with waiting.closing_because(error, replaces_end=True):
                _close(sess, self.cancel_op)

    def _close_on_stop(self, sess: Any, coord: Coordinator) -> None:
        coord.wait_for_stop()
        with waiting.closing_because(coord.error, replaces_end=False):
            _close(sess, self.cancel_op)

    def to_proto(self, export_scope: str | None = None) -> Any:
        """The QueueRunnerDef, or None if the queue is outside `export_scope`."""
        if not scoping.is_in(export_scope, self.name):
            return None
        return proto.QueueRunnerDef(
            queue_name=scoping.without(export_scope, self.name),
            enqueue_op_name=[scoping.without(export_scope, op.name) for op in self.enqueue_ops],
            close_op_name=scoping.without(export_scope, self.close_op.name),
            cancel_op_name=scoping.without(export_scope, self.cancel_op.name),
            queue_closed_exception_types=map(
                errors.error_code_from_exception_type, self.queue_closed_exception_types
            ),
        )

    @staticmethod
    def from_proto(queue_runner_def: Any, import_scope: str | None = None) -> QueueRunner:
        return QueueRunner(queue_runner_def=queue_runner_def, import_scope=import_scope)


def _are_op_errors(classes: Any) -> bool:
    return bool(classes) and type(classes) is tuple and all(issubclass(c, errors.OpError) for c in classes)


def _close(sess: Any, close_op: Any) -> None:
    with contextlib.suppress(RuntimeError, errors.CancelledError):  # the session was closed first
        sess.run(close_op)


class _Filler(threading.Thread):
    def __init__(self, runner: QueueRunner, sess: Any, enqueue_op: Any, coord: Coordinator | None) -> None:
        name = f"QueueRunnerThread-{runner.name}-{getattr(enqueue_op, 'name', enqueue_op)}"
        super().__init__(target=runner._run, args=(sess, enqueue_op, coord), name=name)
        self.session = weakref.ref(sess)


@atexit.register
def _stop_fillers() -> None:
    """A thread must not be inside compiled code while the interpreter is torn down."""
    fillers = [thread for thread in threading.enumerate() if isinstance(thread, _Filler)]
    for filler in fillers:
        if session := filler.session():
            session.close()
    deadline = time.monotonic() + 2
    for filler in fillers:
        filler.join(max(deadline - time.monotonic(), 0))


def add_queue_runner(qr: QueueRunner, collection: str = GraphKeys.QUEUE_RUNNERS) -> None:
    """Have `start_queue_runners` start this one."""
    defaults.add_to_collection(collection, qr)


def start_queue_runners(
    sess: Any = None,
    coord: Coordinator | None = None,
    daemon: bool = True,
    start: bool = True,
    collection: str = GraphKeys.QUEUE_RUNNERS,
) -> list[threading.Thread]:
    """Start the threads of all the graph's queue runners, and return them."""
    if defaults.executing_eagerly():
        raise RuntimeError("queue runners need a graph; under eager execution, use tf.data")
    sess = defaults.get_default_session() if sess is None else sess
    if sess is None:
        raise ValueError("start_queue_runners needs `sess`, or a default session")
    if hasattr(sess, "run_step_fn"):  # a monitored session has started them itself
        return []
    if not hasattr(sess, "run"):
        raise TypeError(f"sess must be a tf.Session, not {sess!r}")
    runners = sess.graph.get_collection(collection)
    return [thread for runner in runners for thread in runner.create_threads(sess, coord, daemon, start)]
