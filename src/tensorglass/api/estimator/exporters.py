"""Exporters decide, after each evaluation during training, whether to export the model."""

from __future__ import annotations

import abc
import os
from collections.abc import Callable, Mapping
from typing import Any

from tensorglass.api.estimator import folders
from tensorglass.api.estimator.estimator import Estimator, check_count
from tensorglass.api.estimator.specs import parameters
from tensorglass.api.files import gfile

Results = Mapping[str, Any]


class Exporter(abc.ABC):
    """The interface. An exporter's name is that of its folder, under `export` in the model's."""

    @property
    @abc.abstractmethod
    def name(self) -> str: ...

    @abc.abstractmethod
    def export(
        self,
        estimator: Estimator,
        export_path: str,
        checkpoint_path: str,
        eval_result: Results,
        is_the_final_export: bool,
    ) -> Any:
        """Returns the path of what was written, or None."""


class _SavedModelExporter(Exporter):
    def __init__(
        self,
        name: str,
        serving_input_receiver_fn: Callable[[], Any] | None,
        assets_extra: Mapping[str, str] | None = None,
        as_text: bool = False,
        exports_to_keep: int | None = 5,
    ) -> None:
        check_count(exports_to_keep=exports_to_keep)
        self._name, self._exports_to_keep = name, exports_to_keep
        self._arguments: tuple[Any, Any, bool] = serving_input_receiver_fn, assets_extra, as_text

    @property
    def name(self) -> str:
        return self._name

    def export(
        self,
        estimator: Estimator,
        export_path: str,
        checkpoint_path: str,
        eval_result: Results,
        is_the_final_export: bool,
    ) -> bytes | None:
        if not self._is_wanted(estimator, eval_result, is_the_final_export):
            return None
        path = estimator.export_saved_model(export_path, *self._arguments, checkpoint_path)
        if self._exports_to_keep:
            for old in folders.exports_in(os.fsdecode(export_path))[: -self._exports_to_keep]:
                gfile.rmtree(old)
        return path

    def _is_wanted(self, estimator: Estimator, results: Results, is_final: bool) -> bool:
        return True


class LatestExporter(_SavedModelExporter):
    """Exports after every evaluation, and keeps the newest few."""


class FinalExporter(_SavedModelExporter):
    """Exports once, when training has reached `max_steps`."""

    def __init__(
        self,
        name: str,
        serving_input_receiver_fn: Callable[[], Any],
        assets_extra: Mapping[str, str] | None = None,
        as_text: bool = False,
    ) -> None:
        super().__init__(name, serving_input_receiver_fn, assets_extra, as_text, None)

    def _is_wanted(self, estimator: Estimator, results: Results, is_final: bool) -> bool:
        return is_final


def _has_lower_loss(best_eval_result: Results, current_eval_result: Results) -> bool:
    return bool(current_eval_result["loss"] < best_eval_result["loss"])


class BestExporter(_SavedModelExporter):
    """Exports when an evaluation is better than all before it, those of earlier runs included."""

    def __init__(
        self,
        name: str = "best_exporter",
        serving_input_receiver_fn: Callable[[], Any] | None = None,
        event_file_pattern: str | None = "eval/*.tfevents.*",
        compare_fn: Callable[..., bool] = _has_lower_loss,
        assets_extra: Mapping[str, str] | None = None,
        as_text: bool = False,
        exports_to_keep: int | None = 5,
    ) -> None:
        if not callable(compare_fn) or set(parameters(compare_fn)) != {
            "best_eval_result",
            "current_eval_result",
        }:
            raise ValueError("compare_fn must take best_eval_result and current_eval_result")
        super().__init__(name, serving_input_receiver_fn, assets_extra, as_text, exports_to_keep)
        self._pattern, self._compare_fn = event_file_pattern, compare_fn
        self._best: dict[str, Results] = {}  # by model folder

    def _is_wanted(self, estimator: Estimator, results: Results, is_final: bool) -> bool:
        folder = estimator.model_dir
        if folder not in self._best and self._pattern:
            # These include the present evaluation, so, as in TensorFlow 1.15, the first is never exported.
            for earlier in folders.read_metrics(os.path.join(folder, self._pattern)).values():
                self._improves(folder, earlier)
        return self._improves(folder, results)

    def _improves(self, folder: str, results: Results) -> bool:
        best = self._best.get(folder)
        if is_better := best is None or self._compare_fn(best_eval_result=best, current_eval_result=results):
            self._best[folder] = results
        return is_better
