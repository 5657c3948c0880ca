"""Runs a built model: the loops of training, evaluation and prediction, and the writing of an export."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tensorglass.api.estimator import serving
from tensorglass.api.estimator.config import RunConfig
from tensorglass.api.estimator.specs import EstimatorSpec
from tensorglass.api.files import gfile
from tensorglass.api.metrics.means import mean
from tensorglass.api.platform import logging
from tensorglass.api.saving.saved_model import constants
from tensorglass.api.saving.saved_model.builder import SavedModelBuilder
from tensorglass.api.saving.saver import Saver
from tensorglass.api.summary import summaries
from tensorglass.api.train.global_step import get_global_step
from tensorglass.api.training.basic_hooks import FinalOpsHook, LoggingTensorHook, NanTensorHook
from tensorglass.api.training.hooks import SessionRunHook
from tensorglass.api.training.monitored_session import MonitoredSession, MonitoredTrainingSession
from tensorglass.api.training.saving_hooks import CheckpointSaverHook, CheckpointSaverListener
from tensorglass.api.training.scaffold import Scaffold
from tensorglass.api.training.session_manager import ChiefSessionCreator
from tensorglass.graph import defaults, errors
from tensorglass.graph.keys import GraphKeys
from tensorglass.ops import core
from tensorglass.runtime.session import Session

Hooks = Sequence[SessionRunHook]


def train(
    spec: EstimatorSpec, config: RunConfig, hooks: Hooks, listeners: Sequence[CheckpointSaverListener]
) -> Any:
    """Steps until a hook or the input says to stop. Returns the last loss."""
    if all(summary.op.name != "loss" for summary in defaults.get_collection(GraphKeys.SUMMARIES)):
        summaries.scalar("loss", spec.loss)
    defaults.add_to_collection(GraphKeys.LOSSES, spec.loss)
    hooks = [*hooks, NanTensorHook(spec.loss)]
    if config.log_step_count_steps is not None:
        hooks.append(
            LoggingTensorHook({"loss": spec.loss, "step": get_global_step()}, config.log_step_count_steps)
        )
    hooks += spec.training_hooks
    saving = _saving_hooks(spec, config, [*hooks, *spec.training_chief_hooks], listeners)
    loss = None
    with MonitoredTrainingSession(
        checkpoint_dir=config.model_dir,
        scaffold=spec.scaffold,
        hooks=hooks,
        chief_only_hooks=[*saving, *spec.training_chief_hooks],
        save_checkpoint_secs=0,
        save_summaries_steps=config.save_summary_steps,
        config=config.session_config,
        log_step_count_steps=config.log_step_count_steps,
    ) as session:
        while not session.should_stop():
            _, loss = session.run([spec.train_op, spec.loss])
    return loss


def _saving_hooks(
    spec: EstimatorSpec, config: RunConfig, given: Hooks, listeners: Sequence[CheckpointSaverListener]
) -> Hooks:
    """The hook that saves checkpoints, unless the user has given one. Whichever it is gets the listeners."""
    if not (spec.scaffold.saver or defaults.get_collection(GraphKeys.SAVERS)):
        saver = Saver(
            sharded=True,
            max_to_keep=config.keep_checkpoint_max,
            keep_checkpoint_every_n_hours=config.keep_checkpoint_every_n_hours,
            defer_build=True,
            save_relative_paths=True,
        )
        defaults.add_to_collection(GraphKeys.SAVERS, saver)
    if theirs := [hook for hook in given if isinstance(hook, CheckpointSaverHook)]:
        theirs[0]._listeners += [one for one in listeners if one not in theirs[0]._listeners]
        return []
    interval = config.save_checkpoints_secs, config.save_checkpoints_steps
    if listeners and not any(interval):
        raise ValueError("there are saving_listeners, but the RunConfig saves no checkpoints")
    if not any(interval):
        return []
    return [CheckpointSaverHook(config.model_dir, *interval, scaffold=spec.scaffold, listeners=listeners)]


def _restored(
    spec: EstimatorSpec, config: RunConfig, checkpoint: str | None, hooks: Hooks
) -> MonitoredSession:
    creator = ChiefSessionCreator(spec.scaffold, "", config.session_config, None, checkpoint)
    return MonitoredSession(creator, hooks)


def evaluate(
    spec: EstimatorSpec, config: RunConfig, checkpoint: str | None, hooks: Hooks, steps: int | None
) -> dict[str, Any]:
    """Updates the metrics with some batches, or all, and returns them with the mean loss and the step."""
    if reserved := spec.eval_metric_ops.keys() & {"loss", "global_step"}:
        raise ValueError(f"a metric cannot be called {min(reserved)!r}, which the estimator reports itself")
    local = defaults.get_collection_ref(GraphKeys.LOCAL_VARIABLES)
    for metric in spec.eval_metric_ops.values():  # a Keras metric's variables are in no collection
        local += [variable for variable in getattr(metric, "variables", ()) if variable not in local]
    pairs = {
        key: metric if isinstance(metric, tuple) else (metric.result(), metric.updates)
        for key, metric in sorted({**spec.eval_metric_ops, "loss": mean(spec.loss)}.items())
    }
    update = core.group(*[update for _, update in pairs.values()])
    final = FinalOpsHook(
        {key: value for key, (value, _) in pairs.items()} | {"global_step": get_global_step()}
    )
    with _restored(spec, config, checkpoint, [*hooks, *spec.evaluation_hooks, final]) as session:
        for done in itertools.count(1):
            if session.should_stop():
                break
            session.run(update)
            if steps and done % (steps // 10 if steps >= 20 else 1) == 0:
                logging.info("Evaluation [%d/%d]", done, steps)
            if done == steps:
                break
    return final.final_ops_values


def predict(
    spec: EstimatorSpec, config: RunConfig, checkpoint: str | None, hooks: Hooks, graph: Any
) -> Iterator[Any]:
    """Each batch of predictions. The caller's own default graph holds between one and the next."""
    with graph.as_default():
        session = _restored(spec, config, checkpoint, [*hooks, *spec.prediction_hooks])
    with session:
        while not session.should_stop():
            with graph.as_default():
                batch = session.run(spec.predictions)
            yield batch


def examples_in(batch: Any) -> Iterator[Any]:
    if not isinstance(batch, Mapping):
        return iter(batch)
    if len({len(values) for values in batch.values()}) > 1:
        sizes = {key: len(values) for key, values in batch.items()}
        raise ValueError(f"the predictions differ in batch size, {sizes}; set yield_single_examples=False")
    return (dict(zip(batch, example)) for example in zip(*batch.values()))


def export(
    spec: EstimatorSpec, config: RunConfig, checkpoint: str, receiver: Any, folder: str, strip: bool
) -> SavedModelBuilder:
    """Saves the variables of a SavedModel, and returns it ready for its main file to be written."""
    signatures = serving.all_signatures(receiver, spec.export_outputs)
    main_op = spec.scaffold.local_init_op or Scaffold.default_local_init_op()
    saver, builder = spec.scaffold.saver or Saver(sharded=True), SavedModelBuilder(folder)
    with Session(config=config.session_config) as session:
        try:
            saver.restore(session, checkpoint)
        except errors.NotFoundError as error:
            raise ValueError(
                f"{checkpoint} does not have every variable of the model: {error.message}"
            ) from error
        builder.add_meta_graph_and_variables(
            session,
            [constants.SERVING],
            signatures,
            defaults.get_collection(GraphKeys.ASSET_FILEPATHS),
            main_op=main_op,
            strip_default_attrs=strip,
            saver=saver,
        )
    return builder


def copy_extras(assets_extra: Mapping[str, str], folder: str) -> None:
    for name, source in assets_extra.items():
        target = os.path.join(folder, "assets.extra", os.fsdecode(name))
        gfile.makedirs(os.path.dirname(target))
        gfile.copy(source, target)
