"""The training loops of slim and contrib.training."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from typing import Any

from tensorglass import proto
from tensorglass.api.platform import logging
from tensorglass.api.platform.timeline import Timeline
from tensorglass.api.saving.saver import Saver
from tensorglass.api.train.global_step import get_or_create_global_step
from tensorglass.api.training.coordinator import Coordinator
from tensorglass.api.training.monitored_session import MonitoredTrainingSession
from tensorglass.api.training.queue_runner import start_queue_runners
from tensorglass.api.training.supervisor import Supervisor
from tensorglass.formats import files
from tensorglass.graph import defaults, errors
from tensorglass.graph.conversion import constant
from tensorglass.graph.errors import require
from tensorglass.ops.math import logic

_USE_DEFAULT = Supervisor.USE_DEFAULT


def monitored_train(
    train_op: Any,
    logdir: Any,
    master: str = "",
    is_chief: bool = True,
    scaffold: Any = None,
    hooks: Any = None,
    chief_only_hooks: Any = None,
    save_checkpoint_secs: float | None = 600,
    save_summaries_steps: int | None = 100,
    config: Any = None,
    max_wait_secs: float = 7200,
    run_metadata: Any = None,
) -> Any:
    """Runs `train_op` until a hook stops it, and returns its last value."""
    saves = is_chief and (save_checkpoint_secs or save_summaries_steps)
    require(logdir is not None or not saves, "checkpoints and summaries need a logdir")
    loss = None
    with MonitoredTrainingSession(
        master,
        is_chief,
        logdir,
        scaffold,
        hooks,
        chief_only_hooks,
        save_checkpoint_secs,
        save_summaries_steps,
        config=config,
        max_wait_secs=max_wait_secs,
    ) as session:
        while not session.should_stop():
            loss = session.run(train_op, run_metadata=run_metadata)
    return loss


def train_step(
    sess: Any, train_op: Any, global_step: Any, train_step_kwargs: dict[str, Any]
) -> tuple[Any, bool]:
    """One step of `train`. Returns the loss, and whether to stop."""
    settings, started, options, metadata = train_step_kwargs, time.monotonic(), None, None
    if "should_trace" in settings and sess.run(settings["should_trace"]):
        options, metadata = proto.RunOptions(trace_level=proto.RunOptions.FULL_TRACE), proto.RunMetadata()
    loss = sess.run(train_op, options=options, run_metadata=metadata)
    seconds = time.monotonic() - started
    flags = [settings.get(key, []) for key in ("should_log", "should_stop")]
    step, should_log, should_stop = sess.run([global_step, *flags])
    if metadata is not None:
        trace = Timeline(metadata.step_stats).generate_chrome_trace_format()
        files.write(os.path.join(settings["logdir"], f"tf_trace-{step}.json"), trace.encode())
        if "summary_writer" in settings:
            settings["summary_writer"].add_run_metadata(metadata, f"run_metadata-{step}")
    if should_log:
        logging.info("global step %d: loss = %.4f (%.3f sec/step)", step, loss, seconds)
    return loss, bool(should_stop)


def _step_settings(step: Any, last: int | None, log_every: int, trace_every: int | None, logdir: Any) -> Any:
    with defaults.name_scope("train_step"):
        settings = {"should_stop": step >= last if last else constant(False)}
        if log_every > 0:
            settings["should_log"] = logic.equal(step % log_every, 0)
        if trace_every is not None:
            settings.update(should_trace=logic.equal(step % trace_every, 0), logdir=logdir)
    return settings


def train(
    train_op: Any,
    logdir: Any,
    train_step_fn: Callable[..., tuple[Any, bool]] = train_step,
    train_step_kwargs: Any = _USE_DEFAULT,
    log_every_n_steps: int = 1,
    graph: Any = None,
    master: str = "",
    is_chief: bool = True,
    global_step: Any = None,
    number_of_steps: int | None = None,
    init_op: Any = _USE_DEFAULT,
    init_feed_dict: Any = None,
    local_init_op: Any = _USE_DEFAULT,
    init_fn: Callable[[Any], Any] | None = None,
    ready_op: Any = _USE_DEFAULT,
    summary_op: Any = _USE_DEFAULT,
    save_summaries_secs: float = 600,
    summary_writer: Any = _USE_DEFAULT,
    startup_delay_steps: int = 0,
    saver: Any = None,
    save_interval_secs: float = 600,
    sync_optimizer: Any = None,
    session_config: Any = None,
    session_wrapper: Callable[[Any], Any] | None = None,
    trace_every_n_steps: int | None = None,
    ignore_live_threads: bool = False,
) -> Any:
    """Trains under a Supervisor up to step `number_of_steps`, or the input's end. Returns the last loss."""
    require(train_op is not None, "train needs a train_op")
    require(number_of_steps is None or number_of_steps > 0, "number_of_steps must be positive or None")
    require(sync_optimizer is None and is_chief, "there are no replicas: use horovod.tensorflow instead")
    writes = summary_op is not _USE_DEFAULT or saver is not None or trace_every_n_steps is not None
    require(logdir is not None or not writes, "summary_op, saver and trace_every_n_steps need a logdir")
    graph = graph or defaults.get_default_graph()
    with graph.as_default():
        step = get_or_create_global_step() if global_step is None else global_step
        saver, settings = saver or Saver(), train_step_kwargs
        if settings is _USE_DEFAULT:
            settings = _step_settings(step, number_of_steps, log_every_n_steps, trace_every_n_steps, logdir)
    supervisor = Supervisor(
        graph,
        ready_op,
        init_op=init_op,
        init_feed_dict=init_feed_dict,
        local_init_op=local_init_op,
        logdir=logdir,
        summary_op=summary_op,
        saver=saver,
        global_step=step,
        save_summaries_secs=save_summaries_secs,
        save_model_secs=save_interval_secs,
        summary_writer=summary_writer,
        init_fn=init_fn,
    )
    if supervisor.summary_writer is not None:
        settings["summary_writer"] = supervisor.summary_writer
    loss, should_stop = None, False
    with supervisor.managed_session(master, session_config) as session:
        stepping = session_wrapper(session) if session_wrapper else session
        with contextlib.suppress(errors.OutOfRangeError):
            while not (should_stop or supervisor.should_stop()):
                loss, should_stop = train_step_fn(stepping, train_op, step, settings)
        supervisor.stop(close_summary_writer=False, ignore_live_threads=ignore_live_threads)
        if logdir:
            saver.save(session, supervisor.save_path, global_step=step)
    return loss


@contextlib.contextmanager
def QueueRunners(session: Any) -> Iterator[None]:
    """A block during which the graph's queue runners work."""
    coordinator = Coordinator()
    start_queue_runners(session, coordinator)
    try:
        yield
    finally:
        coordinator.request_stop()
        coordinator.join()
