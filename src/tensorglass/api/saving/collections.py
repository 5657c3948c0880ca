"""A graph's collections, to and from CollectionDef messages.

The key decides how items are stored. Variables, savers, queue runners and control-flow contexts
are stored as messages of their own; anything else as names of nodes, or as plain values.
"""

import importlib
import logging
import numbers
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from tensorglass import proto
from tensorglass.api.saving.scoping import is_in, within, without
from tensorglass.graph.graph import Graph
from tensorglass.graph.keys import GraphKeys
from tensorglass.graph.literals import as_bytes

_log = logging.getLogger("tensorflow")

_VARIABLE_KEYS = (*GraphKeys._VARIABLE_COLLECTIONS, GraphKeys.GLOBAL_STEP)

# The message, module and class for each key. Those modules import this one, or are rarely needed.
_STORED_AS = dict.fromkeys(_VARIABLE_KEYS, ("VariableDef", "ops.state.variables", "Variable")) | {
    GraphKeys.SAVERS: ("SaverDef", "api.saving.saver", "Saver"),
    GraphKeys.QUEUE_RUNNERS: ("QueueRunnerDef", "api.training.queue_runner", "QueueRunner"),
    GraphKeys.COND_CONTEXT: ("CondContextDef", "ops.control.contexts", "CondContext"),
    GraphKeys.WHILE_CONTEXT: ("WhileContextDef", "ops.control.contexts", "WhileContext"),
}


class _Codec(NamedTuple):
    message: Any
    to_proto: Callable[..., Any]
    from_proto: Callable[..., Any]


_registered: dict[str, _Codec] = {}


def register_proto_function(
    collection_name: str, proto_type: Any, to_proto: Callable[..., Any], from_proto: Callable[..., Any]
) -> None:
    """Says how a program's own collection is stored."""
    _registered[collection_name] = _Codec(proto_type, to_proto, from_proto)


def _codec(key: str) -> _Codec | None:
    if key not in _STORED_AS:
        return _registered.get(key)
    message, module, name = _STORED_AS[key]
    owner = getattr(importlib.import_module(f"tensorglass.{module}"), name)
    return _Codec(
        getattr(proto, message), lambda item, export_scope: item.to_proto(export_scope), owner.from_proto
    )


def export(meta_graph: Any, key: str, items: Sequence[Any], scope: str | None = None) -> None:
    """Stores a collection. One that holds other Python objects is left out, with a warning."""
    try:
        stored = proto.CollectionDef(**_fields(key, items, scope))
    except (AttributeError, TypeError, ValueError) as error:
        _log.warning("The collection %r is left out of the meta graph: %s", key, error)
    else:
        meta_graph.collection_def[key].CopyFrom(stored)


def _fields(key: str, items: Sequence[Any], scope: str | None) -> dict[str, Any]:
    first, codec = items[0], _codec(key)
    if codec and (key not in _VARIABLE_KEYS or hasattr(first, "to_proto")):
        messages = [codec.to_proto(item, export_scope=scope) for item in items]
        return {"bytes_list": {"value": [one.SerializeToString() for one in messages if one is not None]}}
    if isinstance(first, str | bytes):
        return {"bytes_list": {"value": [as_bytes(item) for item in items]}}
    if isinstance(first, numbers.Real):
        return {"int64_list" if isinstance(first, numbers.Integral) else "float_list": {"value": items}}
    if isinstance(first, proto.Any):
        return {"any_list": {"value": items}}
    return {"node_list": {"value": [without(scope, item.name) for item in items if is_in(scope, item.name)]}}


def restore(graph: Graph, meta_graph: Any, scope: str, is_wanted: Callable[[str], bool]) -> None:
    """Adds the stored items to the collections of `graph`, which has the nodes under `scope`."""
    stored = meta_graph.collection_def
    trainable = set(stored.get(GraphKeys.TRAINABLE_VARIABLES, proto.CollectionDef()).bytes_list.value)
    variables: dict[bytes, Any] = {}  # one object for each variable, whatever collections it is in

    def item_from(key: str, kind: str, value: Any) -> Any:
        if kind == "node_list":
            return graph.as_graph_element(within(scope, value))
        if kind != "bytes_list":
            return value
        if not (codec := _codec(key)):  # TensorFlow takes any text for a node's name
            return within(scope, value.decode(errors="replace")) if scope else value
        message = codec.message.FromString(value)
        if key not in _VARIABLE_KEYS:
            return codec.from_proto(message, import_scope=scope or None)
        if value not in variables:
            message.trainable |= value in trainable  # before version 1.9, only the collection said so
            variables[value] = codec.from_proto(message, import_scope=scope or None)
        return variables[value]

    for key in sorted(filter(is_wanted, stored)):
        if kind := stored[key].WhichOneof("kind"):
            for value in getattr(stored[key], kind).value:
                graph.add_to_collection(key, item_from(key, kind, value))
