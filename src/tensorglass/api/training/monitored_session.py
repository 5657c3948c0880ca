"""Sessions that initialise or restore the model, start its input threads, and call hooks around each run."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NoReturn, Self

from tensorglass import proto
from tensorglass.api.platform import logging
from tensorglass.api.training import queue_runner, saving_hooks
from tensorglass.api.training.coordinator import Coordinator
from tensorglass.api.training.hooks import SessionRunArgs, SessionRunContext, SessionRunHook, SessionRunValues
from tensorglass.api.training.scaffold import Scaffold
from tensorglass.api.training.session_manager import ChiefSessionCreator, SessionCreator, WorkerSessionCreator
from tensorglass.graph import defaults, errors
from tensorglass.graph.graph import Graph

USE_DEFAULT: Any = object()


class _HookedSession:
    """Calls hooks around each run of a session. Tensorpack uses it alone, by this name."""

    def __init__(self, sess: Any, hooks: Iterable[SessionRunHook] | None) -> None:
        self._sess, self._hooks, self._stop_requested = sess, list(hooks or ()), False

    def run(self, fetches: Any, feed_dict: Any = None, options: Any = None, run_metadata: Any = None) -> Any:
        if self._stop_requested:
            raise RuntimeError("run was called after should_stop had become true")
        context = SessionRunContext(SessionRunArgs(fetches, feed_dict), self._sess)
        options = proto.RunOptions() if options is None else options
        run_metadata = proto.RunMetadata() if run_metadata is None else run_metadata
        wanted = {-1: fetches}
        for index, hook in enumerate(self._hooks):
            if (request := hook.before_run(context)) is not None:
                if request.fetches is not None:
                    wanted[index] = request.fetches
                if request.feed_dict:
                    feed_dict = _merged_feeds(feed_dict or {}, request.feed_dict)
                if request.options:
                    _merge_options(options, request.options)
        results = self._sess.run(wanted, feed_dict, options if options.ByteSize() else None, run_metadata)
        for index, hook in enumerate(self._hooks):
            hook.after_run(context, SessionRunValues(results.get(index), options, run_metadata))
        self._stop_requested = context.stop_requested
        return results[-1]


class _MonitoredSession(_HookedSession):
    # After these errors, the session is made anew from the last checkpoint and the run is repeated.
    _RECOVERS_FROM: tuple[type[Exception], ...] = ()

    def __init__(self, creator: SessionCreator, hooks: Iterable[SessionRunHook] | None, grace: float) -> None:
        super().__init__(None, hooks)
        self._creator, self._stop_grace_period_secs = creator, grace
        self._graph = defaults.get_default_graph()
        self._graph_was_finalized = self._graph.finalized
        for hook in self._hooks:
            hook.begin()
        self._open()

    def _open(self) -> None:
        self._sess, self._coord = self._creator.create_session(), Coordinator(clean_stop_exception_types=[])
        queue_runner.start_queue_runners(self._sess, self._coord)
        try:
            for hook in self._hooks:
                hook.after_create_session(self._sess, self._coord)
        except BaseException:
            self._release()
            raise

    def _release(self) -> None:
        """Stop the threads and close the session. An error that a thread had is raised."""
        session, self._sess = self._sess, None
        with contextlib.closing(session):
            self._coord.request_stop()
            self._coord.join(None, self._stop_grace_period_secs, ignore_live_threads=True)

    @property
    def graph(self) -> Graph | None:
        return self._sess and self._sess.graph

    def _tf_sess(self) -> Any:
        return self._sess

    def run(self, fetches: Any, feed_dict: Any = None, options: Any = None, run_metadata: Any = None) -> Any:
        """`Session.run`, with what the hooks add."""
        return self._recovering(super().run, fetches, feed_dict, options, run_metadata)

    def run_step_fn(self, step_fn: Callable[[StepContext], Any]) -> Any:
        """Call `step_fn(step_context)`, and call it again from its start if the session has to recover."""
        run_with_hooks = super().run
        return self._recovering(lambda: step_fn(self.StepContext(self._sess, run_with_hooks)))

    def _recovering(self, action: Callable[..., Any], *arguments: Any) -> Any:
        if self._sess is None:
            raise RuntimeError("Attempted to use a closed Session.")
        while True:
            try:
                return action(*arguments)
            except self._RECOVERS_FROM as error:
                logging.warning("Starting a new session after this error: %s", error)
                with contextlib.suppress(*self._RECOVERS_FROM):
                    self._release()
                with self._graph.as_default():
                    self._open()
            except Exception:
                self._coord.raise_requested_exception()  # a queue that ran dry hides why it did
                raise

    def should_stop(self) -> bool:
        """Whether a hook or a thread has asked to stop. An error of a thread is raised here."""
        if self._sess is None or self._stop_requested:
            return True
        self._coord.raise_requested_exception()
        return self._coord.should_stop()

    def close(self) -> None:
        self._close(has_failed=False)

    def _close(self, has_failed: bool) -> None:
        if self._sess is None:
            raise RuntimeError("the session is already closed")
        try:
            for hook in () if has_failed else self._hooks:
                hook.end(self._sess)
        finally:
            self._graph.finalized = self._graph_was_finalized
            self._release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *error: object) -> bool:
        """The end of the input is how a training loop normally ends, so it is no error."""
        has_ended = kind in (errors.OutOfRangeError, StopIteration)
        self._close(has_failed=kind is not None and not has_ended)
        return has_ended

    class StepContext:
        """What a step function gets: the plain `session`, and `run_with_hooks`."""

        def __init__(self, session: Any, run_with_hooks_fn: Callable[..., Any]) -> None:
            self.session, self.run_with_hooks = session, run_with_hooks_fn

        def request_stop(self) -> NoReturn:
            """Leave the `with` block of the monitored session."""
            raise StopIteration("the step function asked to stop")


def _merged_feeds(feeds: Mapping[Any, Any], more: Mapping[Any, Any]) -> dict[Any, Any]:
    if twice := feeds.keys() & more.keys():
        raise RuntimeError(f"a hook feeds what is fed already: {list(twice)}")
    return {**feeds, **more}


def _merge_options(options: Any, more: Any) -> None:
    """A run traces and waits as much as any of those who ask for it."""
    most = {key: max(getattr(options, key), getattr(more, key)) for key in ("trace_level", "timeout_in_ms")}
    options.MergeFrom(more)
    options.MergeFrom(proto.RunOptions(**most))


class MonitoredSession(_MonitoredSession):
    """A session with hooks, which starts again from the last checkpoint if a run is aborted."""

    _RECOVERS_FROM = (errors.AbortedError, errors.UnavailableError)

    def __init__(
        self,
        session_creator: SessionCreator | None = None,
        hooks: Iterable[SessionRunHook] | None = None,
        stop_grace_period_secs: float = 120,
    ) -> None:
        super().__init__(session_creator or ChiefSessionCreator(), hooks, stop_grace_period_secs)


class SingularMonitoredSession(_MonitoredSession):
    """A session with hooks that is never replaced, and so can be handed out by `raw_session`."""

    def __init__(
        self,
        hooks: Iterable[SessionRunHook] | None = None,
        scaffold: Scaffold | None = None,
        master: str = "",
        config: Any = None,
        checkpoint_dir: Any = None,
        stop_grace_period_secs: float = 120,
        checkpoint_filename_with_path: Any = None,
    ) -> None:
        creator = ChiefSessionCreator(scaffold, master, config, checkpoint_dir, checkpoint_filename_with_path)
        super().__init__(creator, hooks, stop_grace_period_secs)

    def raw_session(self) -> Any:
        return self._sess


def MonitoredTrainingSession(
    master: str = "",
    is_chief: bool = True,
    checkpoint_dir: Any = None,
    scaffold: Scaffold | None = None,
    hooks: Iterable[SessionRunHook] | None = None,
    chief_only_hooks: Iterable[SessionRunHook] | None = None,
    save_checkpoint_secs: float | None = USE_DEFAULT,
    save_summaries_steps: int | None = USE_DEFAULT,
    save_summaries_secs: float | None = USE_DEFAULT,
    config: Any = None,
    stop_grace_period_secs: float = 120,
    log_step_count_steps: int | None = 100,
    max_wait_secs: float = 7200,
    save_checkpoint_steps: int | None = USE_DEFAULT,
    summary_dir: Any = None,
) -> MonitoredSession:
    """A MonitoredSession that by default writes checkpoints every 600 s and summaries every 100 steps."""
    scaffold = scaffold or Scaffold()
    if not is_chief:
        worker = WorkerSessionCreator(scaffold, master, config, max_wait_secs)
        return MonitoredSession(worker, hooks, stop_grace_period_secs)
    own, summary_dir = list(chief_only_hooks or ()), summary_dir or checkpoint_dir
    if summary_dir and log_step_count_steps and log_step_count_steps > 0:
        own.append(saving_hooks.StepCounterHook(log_step_count_steps, output_dir=summary_dir))
    if summary_dir and (every := _interval(save_summaries_steps, save_summaries_secs, save_steps=100)):
        own.append(saving_hooks.SummarySaverHook(output_dir=summary_dir, scaffold=scaffold, **every))
    if checkpoint_dir and (every := _interval(save_checkpoint_steps, save_checkpoint_secs, save_secs=600)):
        own.append(saving_hooks.CheckpointSaverHook(checkpoint_dir, scaffold=scaffold, **every))
    chief = ChiefSessionCreator(scaffold, master, config, checkpoint_dir)
    return MonitoredSession(chief, [*own, *(hooks or ())], stop_grace_period_secs)


def _interval(steps: Any, seconds: Any, **default: int) -> dict[str, Any]:
    """A saving hook's arguments, which are none if it is turned off."""
    if steps is USE_DEFAULT and seconds is USE_DEFAULT:
        return default
    given = {"save_steps": steps, "save_secs": seconds}
    return {key: value for key, value in given.items() if value not in (USE_DEFAULT, None) and value > 0}
