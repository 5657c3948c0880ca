"""`tf.contrib.predictor`: a model loaded once, and called as a function from a dict to a dict."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from tensorglass.api.estimator import serving
from tensorglass.api.estimator.estimator import Estimator
from tensorglass.api.estimator.specs import ModeKeys
from tensorglass.api.saving.saved_model import constants, loader, signatures
from tensorglass.api.training.monitored_session import MonitoredSession
from tensorglass.api.training.session_manager import ChiefSessionCreator
from tensorglass.graph.graph import Graph
from tensorglass.runtime.session import Session


class Predictor:
    def __init__(self, session: Any, signature: Any) -> None:
        self.session, self.graph = session, session.graph
        self.feed_tensors, self.fetch_tensors = (
            {key: signatures.get_tensor_from_tensor_info(info, self.graph) for key, info in side.items()}
            for side in (signature.inputs, signature.outputs)
        )

    def __call__(self, input_dict: Mapping[str, Any]) -> dict[str, Any]:
        if unknown := input_dict.keys() - self.feed_tensors.keys():
            raise ValueError(f"the model takes {sorted(self.feed_tensors)}, not {sorted(unknown)}")
        feeds = {self.feed_tensors[key]: value for key, value in input_dict.items() if value is not None}
        return self.session.run(self.fetch_tensors, feeds)

    def __repr__(self) -> str:
        return f"Predictor from {self.feed_tensors} to {self.fetch_tensors}"


def _signature(found: Mapping[str, Any], key: str | None) -> Any:
    key = key or constants.DEFAULT_SERVING_SIGNATURE_DEF_KEY
    if key not in found:
        raise ValueError(f"the model has no signature {key!r}, only {sorted(found)}")
    return found[key]


def from_saved_model(
    export_dir: Any,
    signature_def_key: str | None = None,
    signature_def: Any = None,
    input_names: Mapping[str, str] | None = None,
    output_names: Mapping[str, str] | None = None,
    tags: str | None = None,
    graph: Graph | None = None,
    config: Any = None,
) -> Predictor:
    """Calls one signature of a SavedModel, or goes between named tensors. `tags` are joined by commas."""
    ways = [signature_def_key, signature_def, input_names]
    if (input_names is None) != (output_names is None) or sum(way is not None for way in ways) > 1:
        raise ValueError("give a signature_def_key, a signature_def, or both input_names and output_names")
    session = Session(graph=graph or Graph(), config=config)
    meta_graph = loader.load(session, (tags or constants.SERVING).split(","), export_dir)
    if input_names is not None and output_names is not None:
        inputs, outputs = (
            {key: session.graph.get_tensor_by_name(name) for key, name in names.items()}
            for names in (input_names, output_names)
        )
        with session.graph.as_default():
            signature_def = signatures.predict_signature_def(inputs, outputs)
    return Predictor(session, signature_def or _signature(meta_graph.signature_def, signature_def_key))


def from_estimator(
    estimator: Estimator,
    serving_input_receiver_fn: Callable[[], Any],
    output_key: str | None = None,
    graph: Graph | None = None,
    config: Any = None,
) -> Predictor:
    """Calls an estimator's latest checkpoint, without building the graph again for each call."""
    with (graph or Graph()).as_default():
        receiver = serving_input_receiver_fn()
        spec = estimator.model_fn(receiver.features, None, ModeKeys.PREDICT, estimator.config)
        signature = _signature(serving.all_signatures(receiver, spec.export_outputs), output_key)
        session = MonitoredSession(ChiefSessionCreator(config=config, checkpoint_dir=estimator.model_dir))
    return Predictor(session, signature)
