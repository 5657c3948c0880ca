"""Supervisor: a training's session, with threads that write its checkpoints and summaries."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any

from tensorglass import proto
from tensorglass.api.lookup.initializers import tables_initializer
from tensorglass.api.platform import logging
from tensorglass.api.saving.saver import Saver
from tensorglass.api.summary import summaries
from tensorglass.api.summary.writer import FileWriter
from tensorglass.api.train.global_step import get_global_step
from tensorglass.api.training import saving_hooks
from tensorglass.api.training.coordinator import Coordinator, LooperThread
from tensorglass.api.training.hooks import SecondOrStepTimer
from tensorglass.api.training.session_manager import SessionManager
from tensorglass.api.variables import collections as variables
from tensorglass.graph import defaults, errors
from tensorglass.graph.graph import Graph
from tensorglass.graph.keys import GraphKeys
from tensorglass.ops import core


def _chosen(given: Any, key: str, build: Callable[[], Any]) -> Any:
    """What was given or, for USE_DEFAULT, the first of a collection, which is built if there is none."""
    if given is not Supervisor.USE_DEFAULT:
        return given
    if not defaults.get_collection(key) and (item := build()) is not None:
        defaults.add_to_collection(key, item)
    return next(iter(defaults.get_collection(key)), None)


def _initialize_locals() -> Any:
    return core.group(variables.local_variables_initializer(), tables_initializer())


class Supervisor:
    """Finalizes the graph. An op or saver that is left at USE_DEFAULT is built; None does without it."""

    USE_DEFAULT = 0

    def __init__(
        self,
        graph: Graph | None = None,
        ready_op: Any = USE_DEFAULT,
        ready_for_local_init_op: Any = USE_DEFAULT,
        is_chief: bool = True,
        init_op: Any = USE_DEFAULT,
        init_feed_dict: Any = None,
        local_init_op: Any = USE_DEFAULT,
        logdir: Any = None,
        summary_op: Any = USE_DEFAULT,
        saver: Any = USE_DEFAULT,
        global_step: Any = USE_DEFAULT,
        save_summaries_secs: float = 120,
        save_model_secs: float = 600,
        recovery_wait_secs: float = 30,
        stop_grace_secs: float = 120,
        checkpoint_basename: str = "model.ckpt",
        session_manager: SessionManager | None = None,
        summary_writer: Any = USE_DEFAULT,
        init_fn: Callable[[Any], Any] | None = None,
        local_init_run_options: Any = None,
    ) -> None:
        if defaults.executing_eagerly():
            raise RuntimeError("a Supervisor needs a graph, so it cannot work under eager execution")
        self._graph = defaults.get_default_graph() if graph is None else graph
        with self._graph.as_default():
            self.ready_op = _chosen(ready_op, GraphKeys.READY_OP, variables.report_uninitialized_variables)
            self.ready_for_local_init_op = _chosen(
                ready_for_local_init_op, GraphKeys.READY_FOR_LOCAL_INIT_OP, lambda: None
            )
            self.init_op = _chosen(init_op, GraphKeys.INIT_OP, variables.global_variables_initializer)
            local_init_op = _chosen(local_init_op, GraphKeys.LOCAL_INIT_OP, _initialize_locals)
            has_variables = bool(variables.global_variables())
            self.saver = _chosen(saver, GraphKeys.SAVERS, lambda: Saver() if has_variables else None)
            self.summary_op = _chosen(summary_op, GraphKeys.SUMMARY_OP, summaries.merge_all)
            self.global_step = _chosen(global_step, GraphKeys.GLOBAL_STEP, get_global_step)
        self.is_chief, self.init_feed_dict, self._init_fn = is_chief, init_feed_dict, init_fn
        self.coord, self._stop_grace_secs = Coordinator(), stop_grace_secs
        self._logdir = logdir if is_chief else None
        self.save_summaries_secs = save_summaries_secs if is_chief else None
        self.save_model_secs = save_model_secs if is_chief else None
        self.save_path = os.path.join(logdir, checkpoint_basename) if self._logdir else None
        if summary_writer is self.USE_DEFAULT:
            summary_writer = FileWriter(logdir) if self._logdir else None
        self.summary_writer = summary_writer if is_chief else None
        self.session_manager = session_manager or SessionManager(
            local_init_op,
            self.ready_op,
            self.ready_for_local_init_op,
            self._graph,
            recovery_wait_secs,
            local_init_run_options,
        )
        self._graph.finalize()

    def prepare_or_wait_for_session(
        self,
        master: str = "",
        config: Any = None,
        wait_for_checkpoint: bool = False,
        max_wait_secs: float = 7200,
        start_standard_services: bool = True,
    ) -> Any:
        """A session whose model is restored or initialised."""
        self.coord.clear_stop()
        if self.summary_writer:
            self.summary_writer.reopen()
        if self.is_chief:
            session = self.session_manager.prepare_session(
                master,
                self.init_op,
                self.saver,
                self._logdir,
                wait_for_checkpoint=wait_for_checkpoint,
                max_wait_secs=max_wait_secs,
                config=config,
                init_feed_dict=self.init_feed_dict,
                init_fn=self._init_fn,
            )
            saving_hooks.describe_graph(self._graph, self.saver, self._logdir, self.summary_writer)
        else:
            session = self.session_manager.wait_for_session(master, config, max_wait_secs)
        if start_standard_services:
            if self.is_chief:
                self.start_standard_services(session)
            self.start_queue_runners(session)
        return session

    @contextlib.contextmanager
    def managed_session(
        self,
        master: str = "",
        config: Any = None,
        start_standard_services: bool = True,
        close_summary_writer: bool = True,
    ) -> Iterator[Any]:
        """A block with a ready session. Its end stops the threads, and raises the first error of any."""
        session = self.prepare_or_wait_for_session(
            master, config, start_standard_services=start_standard_services
        )
        try:
            yield session
        except Exception as error:
            self.request_stop(error)
        finally:
            with contextlib.closing(session):
                self.stop(close_summary_writer=close_summary_writer)

    def start_standard_services(self, sess: Any) -> list[LooperThread] | None:
        """Start the threads that write summaries, the speed and checkpoints."""
        if not self.is_chief:
            raise RuntimeError("only the chief has standard services")
        if not self._logdir:
            logging.warning("The Supervisor has no logdir, so it writes no checkpoints or summaries.")
            return None
        threads = []
        if self.summary_writer and self.global_step is not None:
            self._log(proto.SessionLog.START, self._step(sess))
        if self.summary_writer and (seconds := self.save_summaries_secs):
            if self.summary_op is not None:
                threads.append(self.loop(seconds, self._save_summaries, [sess]))
            if self.global_step is not None:
                threads.append(self.loop(seconds, self._count_steps, [sess, SecondOrStepTimer(seconds)]))
        if self.saver and self.save_model_secs:
            threads.append(self.loop(self.save_model_secs, self._save_model, [sess]))
        return threads

    def _step(self, sess: Any) -> int | None:
        return None if self.global_step is None else int(sess.run(self.global_step))

    def _log(self, status: int, step: int | None = None, **fields: Any) -> None:
        if self.summary_writer:
            self.summary_writer.add_session_log(proto.SessionLog(status=status, **fields), step)

    def _save_summaries(self, sess: Any) -> None:
        self.summary_computed(sess, sess.run(self.summary_op))

    def _count_steps(self, sess: Any, timer: SecondOrStepTimer) -> None:
        step = self._step(sess)
        seconds, steps = timer.update_last_triggered_step(step)
        if seconds:
            self.summary_computed(sess, saving_hooks.rate_summary(self.global_step, steps / seconds), step)

    def _save_model(self, sess: Any) -> None:
        logging.info("Saving checkpoint to path %s", self.save_path)
        step = self._step(sess)
        self.saver.save(sess, self.save_path, global_step=step)
        if step is not None:
            self._log(proto.SessionLog.CHECKPOINT, step, checkpoint_path=self.save_path)

    def summary_computed(self, sess: Any, summary: Any, global_step: int | None = None) -> None:
        """Write a summary, by default for the current step."""
        if not self.summary_writer:
            raise RuntimeError("this Supervisor has no summary writer")
        self.summary_writer.add_summary(summary, self._step(sess) if global_step is None else global_step)

    def start_queue_runners(self, sess: Any, queue_runners: Any = None) -> list[threading.Thread]:
        """Start these queue runners, by default the graph's."""
        runners = (
            self._graph.get_collection(GraphKeys.QUEUE_RUNNERS) if queue_runners is None else queue_runners
        )
        return [
            thread for runner in runners for thread in runner.create_threads(sess, self.coord, True, True)
        ]

    def loop(
        self,
        timer_interval_secs: float | None,
        target: Callable[..., Any],
        args: Any = None,
        kwargs: Any = None,
    ) -> LooperThread:
        """Start a thread that calls `target` at an interval."""
        return LooperThread.loop(self.coord, timer_interval_secs, target, args, kwargs)

    def stop(
        self, threads: Any = None, close_summary_writer: bool = True, ignore_live_threads: bool = False
    ) -> None:
        """Stop the threads and wait for them. The session stays open."""
        self.coord.request_stop()
        try:
            self.coord.join(threads, self._stop_grace_secs, ignore_live_threads)
        finally:
            if close_summary_writer and self.summary_writer:
                self._log(proto.SessionLog.STOP)
                self.summary_writer.close()

    def request_stop(self, ex: Any = None) -> None:
        self.coord.request_stop(ex)

    def should_stop(self) -> bool:
        return self.coord.should_stop()

    def stop_on_exception(self) -> AbstractContextManager[None]:
        return self.coord.stop_on_exception()

    def wait_for_stop(self) -> None:
        self.coord.wait_for_stop()

    # The names of early releases
    Loop, PrepareSession, SummaryComputed = loop, prepare_or_wait_for_session, summary_computed
    StartQueueRunners, StartStandardServices = start_queue_runners, start_standard_services
    RequestStop, ShouldStop, Stop = request_stop, should_stop, stop
    StopOnException, WaitForStop = stop_on_exception, wait_for_stop


def basic_train_loop(
    supervisor: Supervisor,
    train_step_fn: Callable[..., Any],
    args: Any = None,
    kwargs: Any = None,
    master: str = "",
) -> None:
    """Call `train_step_fn(session, ...)` until the supervisor stops. An aborted run starts a new session."""
    while True:
        with contextlib.suppress(errors.AbortedError):
            with supervisor.managed_session(master) as session:
                while not supervisor.should_stop():
                    train_step_fn(session, *(args or ()), **(kwargs or {}))
            return
