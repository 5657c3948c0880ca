"""Estimator: builds a new graph from the model function for each job, and keeps its state in checkpoints."""

from __future__ import annotations

import contextlib
import copy
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from tensorglass import proto
from tensorglass.api.data.dataset import Dataset
from tensorglass.api.data.iterators import make_initializable_iterator
from tensorglass.api.estimator import folders, loops
from tensorglass.api.estimator.config import RunConfig, one_folder
from tensorglass.api.estimator.specs import (
    EstimatorSpec,
    ModeKeys,
    WarmStartSettings,
    call_with,
    checked_hooks,
    parameters,
)
from tensorglass.api.platform import logging
from tensorglass.api.saving import management, reading
from tensorglass.api.saving.saved_model import loader
from tensorglass.api.saving.warm_start import warm_start
from tensorglass.api.train import global_step
from tensorglass.api.training.basic_hooks import StopAtStepHook
from tensorglass.api.training.hooks import SessionRunHook
from tensorglass.graph import defaults
from tensorglass.graph.graph import Graph
from tensorglass.ops.random.seeds import set_random_seed

Function = Callable[..., Any]
Hooks = Iterable[SessionRunHook] | None


class _StartIterator(SessionRunHook):
    def __init__(self, iterator: Any) -> None:
        self._initializer = iterator.initializer

    def after_create_session(self, session: Any, coord: Any) -> None:
        session.run(self._initializer)


class Estimator:
    """`model_fn(features, labels, mode, params, config)` returns an EstimatorSpec, and may leave out any
    parameter but the first. An `input_fn` returns features and labels, or a dataset of them."""

    def __init__(
        self,
        model_fn: Function,
        model_dir: Any = None,
        config: RunConfig | None = None,
        params: Any = None,
        warm_start_from: Any = None,
    ) -> None:
        if not isinstance(config, RunConfig | None):
            raise ValueError(f"config must be a RunConfig, not {config!r}")
        _check_model_fn(model_fn, params)
        config = config or RunConfig()
        self._model_dir = one_folder(model_dir, config.model_dir) or _temporary_folder()
        session_config = config.session_config or proto.ConfigProto(allow_soft_placement=True)
        self._config = config.replace(model_dir=self._model_dir, session_config=session_config)
        self._model_fn, self._params = model_fn, copy.deepcopy(params or {})
        self._warm_start_settings = _warm_start_settings(warm_start_from)

    @property
    def model_dir(self) -> str:
        return self._model_dir

    @property
    def config(self) -> RunConfig:
        return copy.deepcopy(self._config)

    @property
    def params(self) -> Any:
        return copy.deepcopy(self._params)

    @property
    def model_fn(self) -> Function:
        """The model function with `params` filled in: it takes features, labels, mode and config."""
        return self._call_model_fn

    def eval_dir(self, name: str | None = None) -> str:
        return os.path.join(self._model_dir, f"eval_{name}" if name else "eval")

    def latest_checkpoint(self) -> str | None:
        return management.latest_checkpoint(self._model_dir)

    def get_variable_names(self) -> list[str]:
        return [name for name, _ in reading.list_variables(self._trained())]

    def get_variable_value(self, name: str) -> Any:
        return reading.load_variable(self._trained(), name)

    def _trained(self) -> str:
        if not (checkpoint := self.latest_checkpoint()):
            raise ValueError(f"there is no trained model in {self._model_dir}")
        return checkpoint

    def train(
        self,
        input_fn: Function,
        hooks: Hooks = None,
        steps: int | None = None,
        max_steps: int | None = None,
        saving_listeners: Sequence[Any] | None = None,
    ) -> Estimator:
        """Goes on from the latest checkpoint: for `steps` more, to `max_steps`, or to the input's end."""
        check_count(steps=steps, max_steps=max_steps)
        hooks = [*checked_hooks(hooks), *([StopAtStepHook(steps, max_steps)] if steps or max_steps else [])]
        if max_steps and self.latest_checkpoint() and self.get_variable_value("global_step") >= max_steps:
            logging.info("Skipping training: the checkpoint has reached max_steps.")
            return self
        with self._new_graph():
            global_step.get_or_create_global_step_read()
            spec, input_hooks = self._build(input_fn, ModeKeys.TRAIN)
            if self._warm_start_settings:
                warm_start(*self._warm_start_settings)
            loss = loops.train(spec, self._config, [*input_hooks, *hooks], saving_listeners or [])
        logging.info("Loss for final step: %s.", loss)
        return self

    def evaluate(
        self,
        input_fn: Function,
        steps: int | None = None,
        hooks: Hooks = None,
        checkpoint_path: str | None = None,
        name: str | None = None,
    ) -> dict[str, Any]:
        """The model's metrics, mean loss and global step. They are also written into `eval_dir(name)`."""
        check_count(steps=steps)
        hooks, checkpoint = checked_hooks(hooks), checkpoint_path or self.latest_checkpoint()
        with self._new_graph():
            spec, input_hooks = self._build(input_fn, ModeKeys.EVAL)
            self._start_without(checkpoint)
            results = loops.evaluate(spec, self._config, checkpoint, [*input_hooks, *hooks], steps)
        shown = ", ".join(
            f"{key} = {one}" for key, one in sorted(results.items()) if not isinstance(one, bytes)
        )
        logging.info("Saving dict for global step %d: %s", results["global_step"], shown)
        folders.write_metrics(self.eval_dir(name), results, checkpoint)
        return results

    def predict(
        self,
        input_fn: Function,
        predict_keys: Sequence[str] | None = None,
        hooks: Hooks = None,
        checkpoint_path: str | None = None,
        yield_single_examples: bool = True,
    ) -> Iterator[Any]:
        """Yields the predictions for each example, or for each batch, until the input ends."""
        hooks, checkpoint = checked_hooks(hooks), checkpoint_path or self.latest_checkpoint()
        with self._new_graph() as graph:
            spec, input_hooks = self._build(input_fn, ModeKeys.PREDICT)
            self._start_without(checkpoint)
            spec = spec._replace(predictions=_chosen(spec.predictions, predict_keys))
        for batch in loops.predict(spec, self._config, checkpoint, [*input_hooks, *hooks], graph):
            yield from loops.examples_in(batch) if yield_single_examples else [batch]

    def export_saved_model(
        self,
        export_dir_base: Any,
        serving_input_receiver_fn: Function,
        assets_extra: Mapping[str, str] | None = None,
        as_text: bool = False,
        checkpoint_path: str | None = None,
        experimental_mode: str = ModeKeys.PREDICT,
    ) -> bytes:
        """Writes a SavedModel for serving into a new folder named after the time, and returns its path."""
        if experimental_mode != ModeKeys.PREDICT:
            raise NotImplementedError("tensorglass exports an estimator only for prediction")
        arguments = export_dir_base, serving_input_receiver_fn, assets_extra, as_text, checkpoint_path
        return self.export_savedmodel(*arguments, strip_default_attrs=True)

    def export_savedmodel(
        self,
        export_dir_base: Any,
        serving_input_receiver_fn: Function,
        assets_extra: Mapping[str, str] | None = None,
        as_text: bool = False,
        checkpoint_path: str | None = None,
        strip_default_attrs: bool = False,
    ) -> bytes:
        """`export_saved_model` under its older name."""
        if serving_input_receiver_fn is None:
            raise ValueError("an export needs a serving_input_receiver_fn")
        checkpoint = checkpoint_path or self.latest_checkpoint()
        if not checkpoint and self._warm_start_settings:
            checkpoint = reading.prefix_of(self._warm_start_settings.ckpt_to_initialize_from)
        checkpoint = checkpoint or self._trained()
        with self._new_graph(), folders.new_export(os.fsdecode(export_dir_base)) as (draft, final):
            receiver = serving_input_receiver_fn()
            spec = self._call_model_fn(receiver.features, None, ModeKeys.PREDICT, self.config)
            loops.export(spec, self._config, checkpoint, receiver, draft, strip_default_attrs).save(as_text)
            loops.copy_extras(assets_extra or {}, draft)
        return os.fsencode(final)

    @contextlib.contextmanager
    def _new_graph(self) -> Iterator[Graph]:
        with Graph().as_default() as graph, graph.device(self._config.device_fn):
            set_random_seed(self._config.tf_random_seed)
            self._create_global_step(graph)
            yield graph

    def _create_global_step(self, graph: Graph) -> None:
        global_step.create_global_step(graph)

    def _start_without(self, checkpoint: str | None) -> None:
        if not checkpoint:
            logging.info(
                "There is no trained model in %s, so the variables are initialised.", self._model_dir
            )
            if self._warm_start_settings:
                warm_start(*self._warm_start_settings)

    def _build(self, input_fn: Function, mode: str) -> tuple[EstimatorSpec, list[SessionRunHook]]:
        hooks: list[SessionRunHook] = []
        with defaults.device("/cpu:0"):
            inputs = self._call_input_fn(input_fn, mode)
        if isinstance(inputs, Dataset):
            iterator = make_initializable_iterator(inputs)
            inputs, hooks = iterator.get_next(), [_StartIterator(iterator)]
        is_pair = isinstance(inputs, list | tuple)
        if is_pair and len(inputs) != 2:
            raise ValueError(f"input_fn must give features, or features and labels, not {len(inputs)} things")
        features, labels = inputs if is_pair else (inputs, None)
        return self._call_model_fn(
            features, None if mode == ModeKeys.PREDICT else labels, mode, self.config
        ), hooks

    def _call_input_fn(self, input_fn: Function, mode: str) -> Any:
        return call_with(input_fn, mode=mode, params=self.params, config=self.config)

    def _call_model_fn(self, features: Any, labels: Any, mode: str, config: RunConfig) -> EstimatorSpec:
        if labels is not None and "labels" not in parameters(self._model_fn):
            raise ValueError("input_fn gives labels, but model_fn does not take them")
        spec = self._spec(features=features, labels=labels, mode=mode, params=self.params, config=config)
        if not isinstance(spec, EstimatorSpec):
            raise ValueError(f"model_fn must return an EstimatorSpec, not {spec!r}")
        return spec

    def _spec(self, **arguments: Any) -> Any:
        return call_with(self._model_fn, **arguments)


def _check_model_fn(model_fn: Function | None, params: Any) -> None:
    names = set(parameters(model_fn)) if model_fn else set()
    if "features" not in names or names - {"features", "labels", "mode", "params", "config"}:
        raise ValueError(
            f"model_fn takes features, and may take labels, mode, params and config, not {sorted(names)}"
        )
    if params is not None and "params" not in names:
        raise ValueError("there are params, but model_fn does not take them")


def check_count(**counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None and count <= 0:
            raise ValueError(f"{name} must be positive, not {count}")


def _temporary_folder() -> str:
    folder = tempfile.mkdtemp()
    logging.warning("There is no model_dir, so the model is kept in %s", folder)
    return folder


def _warm_start_settings(source: Any) -> WarmStartSettings | None:
    """From settings, a checkpoint, its folder, or a SavedModel."""
    if isinstance(source, WarmStartSettings | None):
        return source
    if not isinstance(source, str | bytes | os.PathLike):
        raise ValueError(f"warm_start_from must be a path or WarmStartSettings, not {source!r}")
    path = os.fsdecode(source)
    return WarmStartSettings(
        loader.variables_path(path) if loader.maybe_saved_model_directory(path) else path
    )


def _chosen(predictions: Any, keys: Sequence[str] | None) -> Any:
    if not keys:
        return predictions
    names = [name for name in predictions if name in keys] if isinstance(predictions, Mapping) else []
    if not names:
        raise ValueError(f"the predictions are not a dict with any of the keys {keys}")
    return {name: predictions[name] for name in names}


def add_metrics(estimator: Estimator, metric_fn: Function) -> Estimator:
    """An estimator that also reports the dict from `metric_fn(features, labels, predictions, config)`."""
    if unknown := set(parameters(metric_fn)) - {"features", "labels", "predictions", "config"}:
        raise ValueError(f"metric_fn cannot be given {sorted(unknown)}")

    def model_fn(features: Any, labels: Any, mode: str, config: RunConfig) -> EstimatorSpec:
        spec = estimator.model_fn(features, labels, mode, config)
        if mode != ModeKeys.EVAL:
            return spec
        more = call_with(
            metric_fn, features=features, labels=labels, predictions=spec.predictions, config=config
        )
        return spec._replace(eval_metric_ops={**spec.eval_metric_ops, **more})

    return Estimator(model_fn, config=estimator.config, warm_start_from=estimator._warm_start_settings)
