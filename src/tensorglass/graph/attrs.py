"""Attr values as plain, hashable Python, and their conversion to and from AttrValue protos.

    kind     annotation             value
    int      int                    int
    float    float                  float, rounded to float32 as the proto stores it
    bool     bool                   bool
    string   str, Literal[...]      str
    bytes    bytes                  bytes (a string attr that need not be text)
    type     DType                  DType
    shape    Dims                   a tuple of sizes, or None
    tensor   Constant               Constant
    func     FunctionRef            FunctionRef

`Sequence[...]` makes a list attr, whose value is a tuple.
"""

from __future__ import annotations

import dataclasses
import operator
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tensorglass import proto
from tensorglass.graph import later_attrs, tensor_proto
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType, as_dtype
from tensorglass.graph.literals import Constant
from tensorglass.graph.shapes import TensorShape, as_dims

if TYPE_CHECKING:
    from tensorglass.graph.registry import OpDef

REQUIRED: Any = object()  # the default of an attr that has none


class FunctionRef(NamedTuple):
    """The name of a function in the graph's library, and (name, value) pairs for its own attrs."""

    name: str
    attrs: tuple[tuple[str, Any], ...] = ()


def _to_bytes(value: Any) -> bytes:
    if not isinstance(value, (str, bytes)):
        raise TypeError(f"{value!r} is not a string")
    return value.encode(errors="surrogateescape") if isinstance(value, str) else value


def _to_text(value: Any) -> str:
    return value if type(value) is str else _to_bytes(value).decode(errors="surrogateescape")


def _to_int(value: Any) -> int:
    return int(value) if isinstance(value, (float, np.floating)) else operator.index(value)


def _to_float(value: Any) -> float:
    return float(np.float32(float(value)))


def _to_bool(value: Any) -> bool:
    if not isinstance(value, (int, np.bool_)):
        raise TypeError(f"{value!r} is not a bool")
    return bool(value)


def _to_constant(value: Any) -> Constant:
    return value if isinstance(value, Constant) else tensor_proto.read(value)


def _to_function(value: Any) -> FunctionRef:
    if isinstance(value, (FunctionRef, str)):
        return FunctionRef(value) if isinstance(value, str) else value
    pairs = sorted(getattr(value, "attr", {}).items())
    return FunctionRef(value.name, tuple((key, from_proto(attr, None)) for key, attr in pairs))


def _function_proto(value: FunctionRef) -> Any:
    return proto.NameAttrList(name=value.name, attr={key: to_proto(attr, None) for key, attr in value.attrs})


class _Kind(NamedTuple):
    annotation: Any
    field: str  # of AttrValue
    convert: Callable[[Any], Any]  # from what a user passes, or from the proto's field
    store: Callable[[Any], Any]  # to the proto's field


_KINDS = {
    "bool": _Kind(bool, "b", _to_bool, bool),
    "int": _Kind(int, "i", _to_int, int),
    "float": _Kind(float, "f", _to_float, float),
    "string": _Kind(str, "s", _to_text, _to_bytes),
    "bytes": _Kind(bytes, "s", _to_bytes, bytes),
    "type": _Kind(DType, "type", lambda value: as_dtype(value).base_dtype, int),
    "shape": _Kind(Dims, "shape", as_dims, lambda value: TensorShape(value).as_proto()),
    "tensor": _Kind(Constant, "tensor", _to_constant, tensor_proto.write),
    "func": _Kind(FunctionRef, "func", _to_function, _function_proto),
}
_KIND_OF_ANNOTATION = {kind.annotation: name for name, kind in _KINDS.items()}
_KIND_OF_FIELD = {kind.field: name for name, kind in _KINDS.items() if name != "bytes"}


@dataclasses.dataclass
class Attr:
    """The declaration of one attr."""

    name: str
    kind: str
    is_list: bool = False
    default: Any = REQUIRED
    allowed: frozenset[Any] = frozenset()

    @classmethod
    def read(cls, name: str, annotation: Any, default: Any) -> Attr:
        attr = cls(name, "string", is_list=typing.get_origin(annotation) is Sequence)
        if attr.is_list:
            (annotation,) = typing.get_args(annotation)
        if typing.get_origin(annotation) is typing.Literal:
            attr.allowed = frozenset(typing.get_args(annotation))
        elif annotation in _KIND_OF_ANNOTATION:
            attr.kind = _KIND_OF_ANNOTATION[annotation]
        else:
            raise TypeError(f"attr '{name}' cannot be of type {annotation!r}")
        attr.default = default if default is REQUIRED else attr.convert(default)
        return attr

    def convert(self, value: Any) -> Any:
        """A caller's value in its plain form, checked against the declaration."""
        convert = _KINDS[self.kind].convert
        try:
            items = tuple([convert(item) for item in value]) if self.is_list else (convert(value),)
        except TypeError as error:
            wanted = f"list({self.kind})" if self.is_list else self.kind
            raise TypeError(f"attr '{self.name}' takes {wanted}: {error}") from None
        if self.allowed and not self.allowed.issuperset(items):
            allowed = ", ".join(sorted(map(repr, self.allowed)))
            kind = TypeError if self.kind == "type" else ValueError
            raise kind(f"attr '{self.name}' cannot be {value!r}; it takes {allowed}")
        return items if self.is_list else items[0]


def _declaration_of(value: Any) -> Attr:
    """For the attrs that no op declares, whose names start with an underscore."""
    is_list = type(value) is tuple
    sample = (value or ("",))[0] if is_list else value
    return Attr("", _KIND_OF_ANNOTATION.get(type(sample), "shape"), is_list)


def to_proto(value: Any, declared: Attr | None, into: Any = None) -> Any:
    """Write a value into an AttrValue."""
    message = proto.AttrValue() if into is None else into
    if isinstance(value, proto.AttrValue):
        message.CopyFrom(value)
        return message
    attr = declared or _declaration_of(value)
    _, field, _, store = _KINDS[attr.kind]
    if attr.is_list:
        message.list.SetInParent()
        getattr(message.list, field).extend(map(store, value))
    elif attr.kind in ("shape", "tensor", "func"):
        getattr(message, field).SetInParent()
        getattr(message, field).MergeFrom(store(value))
    else:
        setattr(message, field, store(value))
    return message


def from_proto(message: Any, declared: Attr | None) -> Any:
    """The plain value of an AttrValue."""
    field = message.WhichOneof("value")
    if declared is None:
        if field == "list":
            field = next((described.name for described, _ in message.list.ListFields()), "s")
        elif field in (None, "shape", "placeholder"):  # no plain value would tell these apart from others
            return message
        declared = Attr("", _KIND_OF_FIELD[field], message.HasField("list"))
    elif not declared.is_list and field != _KINDS[declared.kind].field:
        raise ValueError(f"attr '{declared.name}' should hold a value of kind {declared.kind}")
    return declared.convert(
        getattr(message.list if declared.is_list else message, _KINDS[declared.kind].field)
    )


def read_all(definition: OpDef, messages: Mapping[str, Any]) -> dict[str, Any]:
    """A NodeDef's attrs as plain values, with the op's defaults for those that it leaves out."""
    declared = definition.signature.attrs
    values = dict(definition.signature.defaults)
    for name in messages:
        value = from_proto(messages[name], declared.get(name))
        if name in declared or name.startswith("_"):
            values[name] = value
        elif not later_attrs.changes_nothing(definition.name, name, value):
            raise ValueError(f"op {definition.name} has no attr '{name}'")
    if missing := declared.keys() - values.keys():
        raise ValueError(f"op {definition.name} needs the attrs {', '.join(sorted(missing))}")
    return values


def as_public(value: Any, declared: Attr | None) -> Any:
    """A value as `Operation.get_attr` returns it."""
    attr = declared or _declaration_of(value)
    if attr.kind == "type":
        return list(value) if attr.is_list else value
    store = _KINDS[attr.kind].store
    return list(map(store, value)) if attr.is_list else store(value)
