"""The two ends of an exported model: receivers for what it takes, and outputs for what it gives."""

from __future__ import annotations

import abc
import collections
from collections.abc import Callable, Mapping
from typing import Any, Self

from tensorglass.api.platform import logging
from tensorglass.api.saving.saved_model import signatures
from tensorglass.api.saving.saved_model.constants import DEFAULT_SERVING_SIGNATURE_DEF_KEY
from tensorglass.graph import dtypes, nest
from tensorglass.graph.conversion import is_tensor
from tensorglass.ops import core
from tensorglass.ops.parsing.features import parse_example

Tensors = Mapping[str, Any]
_Receiver = collections.namedtuple("_Receiver", "features receiver_tensors receiver_tensors_alternatives")


def _by_name(tensors: Any, default_name: str) -> dict[str, Any]:
    named = dict(tensors) if isinstance(tensors, Mapping) else {default_name: tensors}
    for name, tensor in named.items():
        if not is_tensor(tensor):
            raise ValueError(f"the {default_name} {name!r} must be a tensor, not {tensor!r}")
    return named


class ServingInputReceiver(_Receiver):
    """The placeholders that a caller feeds, and the dict of features that the model gets from them."""

    def __new__(cls, features: Any, receiver_tensors: Any, receiver_tensors_alternatives: Any = None) -> Self:
        alternatives = receiver_tensors_alternatives and {
            name: _by_name(tensors, "input") for name, tensors in receiver_tensors_alternatives.items()
        }
        return super().__new__(
            cls, _by_name(features, "feature"), _by_name(receiver_tensors, "input"), alternatives
        )


class TensorServingInputReceiver(_Receiver):
    """A ServingInputReceiver for a model that takes one tensor and not a dict."""

    def __new__(cls, features: Any, receiver_tensors: Any, receiver_tensors_alternatives: Any = None) -> Self:
        if not is_tensor(features):
            raise ValueError(f"the feature must be one tensor, not {features!r}")
        _, *receivers = ServingInputReceiver(features, receiver_tensors, receiver_tensors_alternatives)
        return super().__new__(cls, features, *receivers)


def build_parsing_serving_input_receiver_fn(
    feature_spec: Mapping[str, Any], default_batch_size: int | None = None
) -> Callable[[], ServingInputReceiver]:
    """For a model that is fed serialized Examples."""

    def receiver() -> ServingInputReceiver:
        examples = core.placeholder(dtypes.string, [default_batch_size], "input_example_tensor")
        return ServingInputReceiver(parse_example(examples, feature_spec), {"examples": examples})

    return receiver


def build_raw_serving_input_receiver_fn(
    features: Tensors, default_batch_size: int | None = None
) -> Callable[[], ServingInputReceiver]:
    """For a model that is fed tensors like these, whatever the size of their first axis."""

    def like(tensor: Any) -> Any:
        shape = [default_batch_size, *tensor.shape.as_list()[1:]]
        return core.placeholder(tensor.dtype, shape, None if tensor.graph is None else tensor.op.name)

    def receiver() -> ServingInputReceiver:
        placeholders = {name: like(tensor) for name, tensor in features.items()}
        return ServingInputReceiver(placeholders, placeholders)

    return receiver


class ExportOutput(abc.ABC):
    """One way to call an exported model."""

    @abc.abstractmethod
    def as_signature_def(self, receiver_tensors: Tensors) -> Any:
        """The signature from these inputs. Raises ValueError if they do not suit it."""


def _examples(receiver_tensors: Tensors) -> Any:
    if [tensor.dtype for tensor in receiver_tensors.values()] != [dtypes.string]:
        raise ValueError("it takes one tensor of serialized Examples")
    return nest.flatten(receiver_tensors)[0]


def _holds_floats(value: Any) -> bool:
    return is_tensor(value) and value.dtype.is_floating


class PredictOutput(ExportOutput):
    """Any tensor, or dict of tensors."""

    def __init__(self, outputs: Any) -> None:
        named = _by_name(outputs, "output").items()
        self.outputs = {"/".join(name) if isinstance(name, tuple) else name: one for name, one in named}

    def as_signature_def(self, receiver_tensors: Tensors) -> Any:
        return signatures.predict_signature_def(receiver_tensors, self.outputs)


class RegressionOutput(ExportOutput):
    """A number for each Example."""

    def __init__(self, value: Any) -> None:
        if not _holds_floats(value):
            raise ValueError(f"a regression gives a tensor of floats, not {value!r}")
        self.value = value

    def as_signature_def(self, receiver_tensors: Tensors) -> Any:
        return signatures.regression_signature_def(_examples(receiver_tensors), self.value)


class ClassificationOutput(ExportOutput):
    """For each Example, the names of classes, their scores, or both."""

    def __init__(self, scores: Any = None, classes: Any = None) -> None:
        are_scores = scores is None or _holds_floats(scores)
        are_classes = classes is None or (is_tensor(classes) and classes.dtype == dtypes.string)
        if not (are_scores and are_classes) or (scores is None and classes is None):
            raise ValueError("a classification gives floats as scores, strings as classes, or both")
        self.scores, self.classes = scores, classes

    def as_signature_def(self, receiver_tensors: Tensors) -> Any:
        return signatures.classification_signature_def(_examples(receiver_tensors), self.classes, self.scores)


def with_default(outputs: Any, predictions: Any) -> dict[str, ExportOutput]:
    """A model's export outputs, one of them under the default key. If there are none, its predictions."""
    if outputs is None:
        return {DEFAULT_SERVING_SIGNATURE_DEF_KEY: PredictOutput(predictions)}
    if not (isinstance(outputs, Mapping) and all(isinstance(one, ExportOutput) for one in outputs.values())):
        raise TypeError(f"export_outputs must be a dict of ExportOutputs, not {outputs!r}")
    if len(outputs) > 1 and DEFAULT_SERVING_SIGNATURE_DEF_KEY not in outputs:
        raise ValueError(
            f"of several export_outputs, one must be called {DEFAULT_SERVING_SIGNATURE_DEF_KEY!r}"
        )
    return {DEFAULT_SERVING_SIGNATURE_DEF_KEY: next(iter(outputs.values())), **outputs} if outputs else {}


def all_signatures(receiver: _Receiver, outputs: Mapping[str, ExportOutput]) -> dict[str, Any]:
    """A signature for each output from each set of inputs that suits it."""
    alternatives = (receiver.receiver_tensors_alternatives or {}).items()
    inputs = {"": receiver.receiver_tensors} | {f"{name}:": tensors for name, tensors in alternatives}
    found = {}
    for prefix, tensors in inputs.items():
        for name, output in outputs.items():
            try:
                found[f"{prefix}{name}"] = output.as_signature_def(tensors)
            except ValueError as error:
                logging.warning("The signature %s%s is left out: %s", prefix, name, error)
    return found
