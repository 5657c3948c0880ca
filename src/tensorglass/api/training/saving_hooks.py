"""Hooks that write files: checkpoints, summaries and traces."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from tensorglass import proto
from tensorglass.api.platform import logging
from tensorglass.api.platform.timeline import Timeline
from tensorglass.api.saving import graph_util, meta_graph
from tensorglass.api.summary.writer import FileWriterCache
from tensorglass.api.train import global_step
from tensorglass.api.training.basic_hooks import GlobalStepHook
from tensorglass.api.training.hooks import (
    SecondOrStepTimer,
    SessionRunArgs,
    SessionRunContext,
    SessionRunValues,
)
from tensorglass.formats import files
from tensorglass.graph import defaults
from tensorglass.graph.graph import Graph
from tensorglass.graph.keys import GraphKeys


def describe_graph(graph: Graph, saver: Any, folder: Any, writer: Any) -> None:
    """Write the graph to `folder`/graph.pbtxt and to a summary writer; either may be None."""
    graph_def = graph.as_graph_def(add_shapes=True)
    if folder:
        graph_util.write_graph(graph_def, folder, "graph.pbtxt")
    if writer:
        saver_def = saver.saver_def if saver else None
        writer.add_graph(graph_def)
        writer.add_meta_graph(meta_graph.export_meta_graph(None, None, graph_def, saver_def, graph=graph))


def rate_summary(step: Any, steps_per_second: float) -> Any:
    """Log the speed of training, and give it as a Summary."""
    tag = step.op.name + "/sec"
    logging.info("%s: %g", tag, steps_per_second)
    return proto.Summary(value=[proto.Summary.Value(tag=tag, simple_value=steps_per_second)])


class CheckpointSaverListener:
    """Called around each save of a CheckpointSaverHook. A subclass overrides what it needs."""

    def begin(self) -> None:
        """The last chance to add ops."""

    def before_save(self, session: Any, global_step_value: int) -> None:
        """A checkpoint is about to be written."""

    def after_save(self, session: Any, global_step_value: int) -> bool | None:
        """A checkpoint has been written. Returning True stops the training."""
        return None

    def end(self, session: Any, global_step_value: int) -> None:
        """The session is about to close."""


class CheckpointSaverHook(GlobalStepHook):
    """Saves a checkpoint at the start, every so many steps or seconds, and at the end."""

    def __init__(
        self,
        checkpoint_dir: files.Path,
        save_secs: float | None = None,
        save_steps: int | None = None,
        saver: Any = None,
        checkpoint_basename: str = "model.ckpt",
        scaffold: Any = None,
        listeners: Sequence[CheckpointSaverListener] | None = None,
    ) -> None:
        if saver is not None and scaffold is not None:
            raise ValueError("give a saver or a scaffold, not both")
        self._saver, self._scaffold, self._listeners = saver, scaffold, list(listeners or ())
        self._checkpoint_dir = files.local(checkpoint_dir)
        self._save_path = os.path.join(self._checkpoint_dir, checkpoint_basename)
        self._timer = SecondOrStepTimer(save_secs, save_steps)

    def begin(self) -> None:
        super().begin()
        self._summary_writer = FileWriterCache.get(self._checkpoint_dir)
        for listener in self._listeners:
            listener.begin()

    def after_create_session(self, session: Any, coord: Any) -> None:
        describe_graph(session.graph, self._get_saver(), self._checkpoint_dir, self._summary_writer)
        step = session.run(self._global_step_tensor)
        self._save(session, step)
        self._timer.update_last_triggered_step(step)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if (step := self._step_if_due(self._timer, run_context.session, run_values.results)) is not None:
            self._timer.update_last_triggered_step(step)
            if self._save(run_context.session, step):
                run_context.request_stop()

    def end(self, session: Any) -> None:
        step = session.run(self._global_step_tensor)
        if step != self._timer.last_triggered_step():
            self._save(session, step)
        for listener in self._listeners:
            listener.end(session, step)

    def _save(self, session: Any, step: int) -> bool:
        """Returns whether a listener wants the training to stop."""
        logging.info("Saving checkpoints for %d into %s.", step, self._save_path)
        for listener in self._listeners:
            listener.before_save(session, step)
        self._get_saver().save(session, self._save_path, global_step=step)
        log = proto.SessionLog(status=proto.SessionLog.CHECKPOINT, checkpoint_path=self._save_path)
        self._summary_writer.add_session_log(log, step)
        verdicts = [listener.after_save(session, step) for listener in self._listeners]
        return any(verdicts)

    def _get_saver(self) -> Any:
        if self._scaffold is not None:
            return self._scaffold.saver
        if self._saver is None:
            savers = defaults.get_collection(GraphKeys.SAVERS)
            if len(savers) != 1:
                raise RuntimeError(f"the graph has {len(savers)} savers, so give CheckpointSaverHook one")
            self._saver = savers[0]
        return self._saver


class _SummaryHook(GlobalStepHook):
    """A hook with a timer, that writes to a summary writer or to the shared one of a folder."""

    def __init__(self, seconds: float | None, steps: int | None, folder: Any, writer: Any) -> None:
        self._timer = SecondOrStepTimer(seconds, steps)
        self._output_dir, self._summary_writer = folder, writer

    def begin(self) -> None:
        super().begin()
        if self._summary_writer is None and self._output_dir:
            self._summary_writer = FileWriterCache.get(self._output_dir)
        self._next_step: Any = None

    def end(self, session: Any = None) -> None:
        if self._summary_writer:
            self._summary_writer.flush()


class StepCounterHook(_SummaryHook):
    """Reports how many steps are taken a second."""

    def __init__(
        self,
        every_n_steps: int | None = 100,
        every_n_secs: float | None = None,
        output_dir: Any = None,
        summary_writer: Any = None,
    ) -> None:
        super().__init__(every_n_secs, every_n_steps, output_dir, summary_writer)

    def begin(self) -> None:
        super().begin()
        self._global_step = global_step.get_global_step()

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if (step := self._step_if_due(self._timer, run_context.session, run_values.results)) is not None:
            seconds, steps = self._timer.update_last_triggered_step(step)
            if seconds:
                self._log_and_record(steps, seconds, step)

    def _log_and_record(self, elapsed_steps: int, elapsed_time: float, step: int) -> None:
        summary = rate_summary(self._global_step, elapsed_steps / elapsed_time)
        if self._summary_writer:
            self._summary_writer.add_summary(summary, step)


class SummarySaverHook(_SummaryHook):
    """Writes `summary_op`, which may be a list, or the scaffold's, every so many steps or seconds."""

    def __init__(
        self,
        save_steps: int | None = None,
        save_secs: float | None = None,
        output_dir: Any = None,
        summary_writer: Any = None,
        scaffold: Any = None,
        summary_op: Any = None,
    ) -> None:
        if (scaffold is None) == (summary_op is None):
            raise ValueError("give either a scaffold or a summary_op")
        super().__init__(save_secs, save_steps, output_dir, summary_writer)
        self._scaffold, self._summary_op = scaffold, summary_op

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        self._request_summary = self._next_step is None or self._timer.should_trigger_for_step(
            self._next_step
        )
        fetches: dict[str, Any] = {"global_step": self._global_step_tensor}
        summaries = self._summary_op if self._scaffold is None else self._scaffold.summary_op
        if self._request_summary and summaries is not None:
            fetches["summary"] = summaries if isinstance(summaries, list) else [summaries]
        return SessionRunArgs(fetches)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if not self._summary_writer:
            return
        step = run_values.results["global_step"] + 1
        if self._request_summary:
            step = run_context.session.run(self._global_step_tensor)
            self._timer.update_last_triggered_step(step)
        if self._next_step is None:
            self._summary_writer.add_session_log(proto.SessionLog(status=proto.SessionLog.START), step)
        for summary in run_values.results.get("summary", ()):
            self._summary_writer.add_summary(summary, step)
        self._next_step = step + 1


class ProfilerHook(_SummaryHook):
    """Traces a run every so many steps or seconds, into timeline-STEP.json and the event file."""

    def __init__(
        self,
        save_steps: int | None = None,
        save_secs: float | None = None,
        output_dir: Any = "",
        show_dataflow: bool = True,
        show_memory: bool = False,
    ) -> None:
        super().__init__(save_secs, save_steps, output_dir or os.curdir, None)
        self._show_dataflow, self._show_memory = show_dataflow, show_memory

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        self._is_tracing = self._next_step is not None and self._timer.should_trigger_for_step(
            self._next_step
        )
        options = proto.RunOptions(trace_level=proto.RunOptions.FULL_TRACE) if self._is_tracing else None
        return SessionRunArgs(self._global_step_tensor, options=options)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if self._next_step is None:  # the first run includes planning, so it is never traced
            self._timer.update_last_triggered_step(run_values.results)
        step = run_values.results + 1
        if self._is_tracing:
            step = run_context.session.run(self._global_step_tensor)
            self._timer.update_last_triggered_step(step)
            timeline = Timeline(run_values.run_metadata.step_stats)
            trace = timeline.generate_chrome_trace_format(self._show_dataflow, self._show_memory)
            files.write(os.path.join(self._output_dir, f"timeline-{step}.json"), trace.encode())
            self._summary_writer.add_run_metadata(run_values.run_metadata, f"step_{step}")
        self._next_step = step + 1
