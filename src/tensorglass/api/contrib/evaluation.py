"""The evaluation loops of contrib.training and slim: restore a checkpoint, update metrics, report them."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable
from typing import Any

from tensorglass.api.platform import logging
from tensorglass.api.saving import management
from tensorglass.api.saving.saver import Saver
from tensorglass.api.summary import summaries
from tensorglass.api.summary.writer import FileWriterCache
from tensorglass.api.train.global_step import get_or_create_global_step
from tensorglass.api.training.basic_hooks import FinalOpsHook
from tensorglass.api.training.hooks import SessionRunContext, SessionRunHook, SessionRunValues
from tensorglass.api.training.monitored_session import MonitoredSession
from tensorglass.api.training.scaffold import Scaffold
from tensorglass.api.training.session_manager import ChiefSessionCreator
from tensorglass.api.variables import initializers, scopes
from tensorglass.graph import defaults, dtypes
from tensorglass.graph.keys import GraphKeys

_USE_DEFAULT = 0


def get_or_create_eval_step() -> Any:
    """The local variable that counts the runs of an evaluation."""
    if found := defaults.get_collection(GraphKeys.EVAL_STEP):
        return found[0]
    collections = [GraphKeys.LOCAL_VARIABLES, GraphKeys.EVAL_STEP]
    zero = initializers.Zeros()
    return scopes.get_variable("eval_step", [], dtypes.int64, zero, trainable=False, collections=collections)


class StopAfterNEvalsHook(SessionRunHook):
    """Stops after `num_evals` runs of each session, or never if that is None."""

    def __init__(self, num_evals: int | None, log_progress: bool = True) -> None:
        self._num_evals, self._log_progress = num_evals, log_progress

    def after_create_session(self, session: Any, coord: Any) -> None:
        self._completed = 0

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        self._completed += 1
        if self._num_evals is None:
            return
        if self._log_progress and self._completed % max(self._num_evals // 10, 1) == 0:
            logging.info("Evaluation [%d/%d]", self._completed, self._num_evals)
        if self._completed >= self._num_evals:
            run_context.request_stop()


class SummaryAtEndHook(SessionRunHook):
    """Writes `summary_op`, by default all summaries, as the session ends."""

    def __init__(
        self, log_dir: Any = None, summary_writer: Any = None, summary_op: Any = None, feed_dict: Any = None
    ) -> None:
        if log_dir is None and summary_writer is None:
            raise ValueError("give a log_dir or a summary_writer")
        self._log_dir = log_dir
        self._writer = summary_writer
        self._summary_op = summary_op
        self._feeds = feed_dict

    def begin(self) -> None:
        self._summary_op = summaries.merge_all() if self._summary_op is None else self._summary_op
        self._global_step = get_or_create_global_step()

    def end(self, session: Any) -> None:
        if self._summary_op is not None:
            writer = self._writer or FileWriterCache.get(self._log_dir)
            writer.add_summary(*session.run([self._summary_op, self._global_step], self._feeds))
            writer.flush()


def _evaluate(
    checkpoints: Iterable[Any],
    master: str,
    scaffold: Scaffold | None,
    eval_ops: Any,
    feed_dict: Any,
    hooks: Iterable[SessionRunHook],
    config: Any,
) -> None:
    count = None if eval_ops is None else get_or_create_eval_step().assign_add(1)
    for checkpoint in checkpoints:
        creator = ChiefSessionCreator(scaffold, master, config, checkpoint_filename_with_path=checkpoint)
        with MonitoredSession(creator, hooks) as session:
            while count is not None and not session.should_stop():
                session.run([eval_ops, count], feed_dict)


def evaluate_once(
    checkpoint_path: Any,
    master: str = "",
    scaffold: Scaffold | None = None,
    eval_ops: Any = None,
    feed_dict: Any = None,
    final_ops: Any = None,
    final_ops_feed_dict: Any = None,
    hooks: Iterable[SessionRunHook] | None = None,
    config: Any = None,
) -> Any:
    """Runs `eval_ops` until a hook stops or the input ends, and returns the values of `final_ops`."""
    final = FinalOpsHook(final_ops, final_ops_feed_dict)
    _evaluate([checkpoint_path], master, scaffold, eval_ops, feed_dict, [*(hooks or ()), final], config)
    return final.final_ops_values


def evaluate_repeatedly(
    checkpoint_dir: Any,
    master: str = "",
    scaffold: Scaffold | None = None,
    eval_ops: Any = None,
    feed_dict: Any = None,
    final_ops: Any = None,
    final_ops_feed_dict: Any = None,
    eval_interval_secs: float = 60,
    hooks: Iterable[SessionRunHook] | None = None,
    config: Any = None,
    max_number_of_evaluations: int | None = None,
    timeout: float | None = None,
    timeout_fn: Callable[[], bool] | None = None,
) -> Any:
    """`evaluate_once` for each new checkpoint in a folder. Returns the last values."""
    final = FinalOpsHook(final_ops, final_ops_feed_dict)
    arriving = management.checkpoints_iterator(checkpoint_dir, eval_interval_secs, timeout, timeout_fn)
    checkpoints = itertools.islice(arriving, max_number_of_evaluations)
    _evaluate(checkpoints, master, scaffold, eval_ops, feed_dict, [*(hooks or ()), final], config)
    return final.final_ops_values


def _slim_hooks(logdir: Any, num_evals: Any, summary_op: Any, feed_dict: Any, hooks: Any) -> list[Any]:
    own: list[SessionRunHook] = [StopAfterNEvalsHook(num_evals)]
    summary_op = summaries.merge_all() if summary_op is _USE_DEFAULT else summary_op
    if summary_op is not None:
        own.append(SummaryAtEndHook(logdir, None, summary_op, feed_dict))
    return [*own, *(hooks or ())]


def _saver(variables: Any) -> Saver | None:
    return None if variables is None else Saver(variables)


def slim_evaluate_once(
    master: str,
    checkpoint_path: Any,
    logdir: Any,
    num_evals: int | None = 1,
    initial_op: Any = None,
    initial_op_feed_dict: Any = None,
    eval_op: Any = None,
    eval_op_feed_dict: Any = None,
    final_op: Any = None,
    final_op_feed_dict: Any = None,
    summary_op: Any = _USE_DEFAULT,
    summary_op_feed_dict: Any = None,
    variables_to_restore: Any = None,
    session_config: Any = None,
    hooks: Iterable[SessionRunHook] | None = None,
) -> Any:
    """Runs `eval_op` `num_evals` times, writes the summaries, and returns the value of `final_op`."""
    hooks = _slim_hooks(logdir, num_evals, summary_op, summary_op_feed_dict, hooks)
    scaffold = Scaffold(initial_op, initial_op_feed_dict, saver=_saver(variables_to_restore))
    runs = eval_op, eval_op_feed_dict, final_op, final_op_feed_dict
    return evaluate_once(checkpoint_path, master, scaffold, *runs, hooks, session_config)


def evaluation_loop(
    master: str,
    checkpoint_dir: Any,
    logdir: Any,
    num_evals: int | None = 1,
    initial_op: Any = None,
    initial_op_feed_dict: Any = None,
    init_fn: Any = None,
    eval_op: Any = None,
    eval_op_feed_dict: Any = None,
    final_op: Any = None,
    final_op_feed_dict: Any = None,
    summary_op: Any = _USE_DEFAULT,
    summary_op_feed_dict: Any = None,
    variables_to_restore: Any = None,
    eval_interval_secs: float = 60,
    max_number_of_evaluations: int | None = None,
    session_config: Any = None,
    timeout: float | None = None,
    timeout_fn: Callable[[], bool] | None = None,
    hooks: Iterable[SessionRunHook] | None = None,
) -> Any:
    """Slim's `evaluate_once` for each new checkpoint in a folder."""
    hooks = _slim_hooks(logdir, num_evals, summary_op, summary_op_feed_dict, hooks)
    scaffold = Scaffold(initial_op, initial_op_feed_dict, init_fn, saver=_saver(variables_to_restore))
    runs = eval_op, eval_op_feed_dict, final_op, final_op_feed_dict
    limits = max_number_of_evaluations, timeout, timeout_fn
    return evaluate_repeatedly(
        checkpoint_dir, master, scaffold, *runs, eval_interval_secs, hooks, session_config, *limits
    )
