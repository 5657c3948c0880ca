"""SignatureDef: which tensors a model takes and gives, under names for its callers."""

from collections.abc import Mapping
from typing import Any

from tensorglass import proto
from tensorglass.api.saving import scoping
from tensorglass.api.saving.saved_model import constants
from tensorglass.graph import defaults, dtypes
from tensorglass.graph.composite import SparseTensor
from tensorglass.graph.graph import Graph
from tensorglass.graph.tensor import Tensor

SPARSE_PARTS = ("indices", "values", "dense_shape")


def build_tensor_info(tensor: Any) -> Any:
    """The name, type and shape of a tensor or a sparse tensor."""
    if defaults.executing_eagerly():
        raise RuntimeError("under eager execution, tensors have no names to record")
    info = proto.TensorInfo(dtype=int(tensor.dtype), tensor_shape=tensor.get_shape().as_proto())
    if isinstance(tensor, SparseTensor):
        for part in SPARSE_PARTS:
            setattr(info.coo_sparse, f"{part}_tensor_name", getattr(tensor, part).name)
    else:
        info.name = tensor.name
    return info


def tensor_names(tensor_info: Any) -> list[str]:
    """The one tensor that a TensorInfo names, or the parts of a sparse or composite one."""
    match tensor_info.WhichOneof("encoding"):
        case "name":
            return [tensor_info.name]
        case "coo_sparse":
            return [getattr(tensor_info.coo_sparse, f"{part}_tensor_name") for part in SPARSE_PARTS]
        case "composite_tensor":
            return [name for part in tensor_info.composite_tensor.components for name in tensor_names(part)]
    raise ValueError("the TensorInfo names no tensor")


def get_tensor_from_tensor_info(
    tensor_info: Any, graph: Graph | None = None, import_scope: str | None = None
) -> Tensor | SparseTensor:
    """The tensor or sparse tensor that a TensorInfo describes."""
    graph = graph or defaults.get_default_graph()
    if tensor_info.HasField("composite_tensor"):
        raise ValueError("of composite tensors, only sparse ones are supported")
    parts = [
        graph.get_tensor_by_name(scoping.within(import_scope, name)) for name in tensor_names(tensor_info)
    ]
    return SparseTensor(*parts) if tensor_info.HasField("coo_sparse") else parts[0]


def build_signature_def(
    inputs: Mapping[str, Any] | None = None,
    outputs: Mapping[str, Any] | None = None,
    method_name: str | None = None,
) -> Any:
    """A SignatureDef from two dicts of TensorInfo."""
    return proto.SignatureDef(inputs=inputs, outputs=outputs, method_name=method_name)


def _signature(method_name: str, inputs: Mapping[str, Any], outputs: Mapping[str, Any]) -> Any:
    if not inputs or not outputs:
        raise ValueError(f"a signature for {method_name} needs inputs and outputs")
    described = (
        {key: build_tensor_info(tensor) for key, tensor in side.items()} for side in (inputs, outputs)
    )
    return build_signature_def(next(described), next(described), method_name)


def _checked(signature: Any, rule: str) -> Any:
    if not is_valid_signature(signature):
        raise ValueError(rule)
    return signature


def _given(**tensors: Any) -> dict[str, Any]:
    return {key: tensor for key, tensor in tensors.items() if tensor is not None}


def predict_signature_def(inputs: Mapping[str, Any], outputs: Mapping[str, Any]) -> Any:
    """A signature from any tensors to any others."""
    return _signature(constants.PREDICT_METHOD_NAME, inputs, outputs)


def regression_signature_def(examples: Tensor, predictions: Tensor) -> Any:
    """A signature from serialized Examples to numbers."""
    signature = _signature(
        constants.REGRESS_METHOD_NAME, _given(inputs=examples), _given(outputs=predictions)
    )
    return _checked(signature, "a regression takes strings and gives float32")


def classification_signature_def(examples: Tensor, classes: Tensor | None, scores: Tensor | None) -> Any:
    """A signature from serialized Examples to class names, their scores, or both."""
    outputs = _given(classes=classes, scores=scores)
    signature = _signature(constants.CLASSIFY_METHOD_NAME, _given(inputs=examples), outputs)
    return _checked(
        signature, "a classification takes strings, and gives strings as classes and float32 as scores"
    )


def is_valid_signature(signature_def: Any) -> bool:
    """Whether TensorFlow Serving's predict, regress or classify call could use this signature."""
    if signature_def is None or not (signature_def.inputs and signature_def.outputs):
        return False
    allowed_outputs = {
        constants.REGRESS_METHOD_NAME: {("outputs", dtypes.float32)},
        constants.CLASSIFY_METHOD_NAME: {("classes", dtypes.string), ("scores", dtypes.float32)},
    }
    if signature_def.method_name not in allowed_outputs:
        return signature_def.method_name == constants.PREDICT_METHOD_NAME
    inputs, outputs = (
        {(key, dtypes.as_dtype(info.dtype)) for key, info in side.items()}
        for side in (signature_def.inputs, signature_def.outputs)
    )
    return inputs == {("inputs", dtypes.string)} and outputs <= allowed_outputs[signature_def.method_name]
