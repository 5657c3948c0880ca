"""An op's inputs, outputs and attrs, read from the annotations of its kernel."""

from __future__ import annotations

import dataclasses
import functools
import inspect
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tensorglass.graph import dtypes
from tensorglass.graph.attrs import REQUIRED, Attr
from tensorglass.graph.dtypes import DType
from tensorglass.graph.notation import ANY, Annotation, Types

# What a kernel or a shape rule can ask for by keyword besides attrs.
NOT_ATTRS = ("context", "op")

MAX_LIST = 1_000_000  # tensors in one input or output

_HANDLE_DTYPES = {"Resource": dtypes.resource, "Variant": dtypes.variant, "Handle": dtypes.string}


@dataclasses.dataclass
class Arg:
    """An input or output: one tensor, or a list of them. `form` is the annotation's name."""

    name: str
    form: str
    dtype: DType | None = None
    type_attr: str | None = None
    count_attr: str | None = None

    @classmethod
    def read(cls, name: str, annotation: Any) -> Arg:
        if not isinstance(annotation, Annotation):
            raise TypeError(f"'{name}' needs an annotation such as Array[T], not {annotation!r}")
        kind = _HANDLE_DTYPES.get(annotation.form, annotation.type)
        if isinstance(kind, str):
            return cls(name, annotation.form, None, kind, annotation.count)
        return cls(name, annotation.form, dtypes.as_dtype(kind), None, annotation.count)

    def __post_init__(self) -> None:
        self.is_list = self.form in ("Arrays", "RefCells")
        self.is_mixed_list = self.is_list and self.count_attr is None
        self.is_ref = self.form in ("Ref", "RefCell", "RefCells", "Handle")
        self.is_object = self.form in _HANDLE_DTYPES

    def count(self, attrs: Mapping[str, Any]) -> int:
        if self.is_mixed_list:
            return len(attrs[self.type_attr or ""])
        count = attrs[self.count_attr] if self.count_attr else 1
        if not 0 <= count <= MAX_LIST:
            raise ValueError(
                f"'{self.name}' cannot be a list of {count:,} tensors: the limit is {MAX_LIST:,}"
            )
        return count

    def dtypes(self, attrs: Mapping[str, Any]) -> list[DType]:
        kind: Any = self.dtype or attrs[self.type_attr or ""]
        if self.is_mixed_list:
            return [dtype.as_ref if self.is_ref else dtype for dtype in kind]
        return [kind.as_ref if self.is_ref else kind] * self.count(attrs)


class Signature:
    """What TensorFlow states in `REGISTER_OP`."""

    def __init__(self, kernel: Callable[..., Any], types: Mapping[str, Types], output_names: str) -> None:
        annotations = inspect.get_annotations(kernel, eval_str=True)
        positional, keywords = parameter_names(kernel)
        self.inputs = [Arg.read(unescaped(name), annotations.get(name)) for name in positional]
        self.outputs = _read_outputs(annotations.get("return"), output_names.split())
        self.has_input_lists = any(arg.is_list for arg in self.inputs)
        # The attrs that follow from the inputs, which a caller does not pass.
        self.inferred = {name for arg in self.inputs for name in (arg.type_attr, arg.count_attr) if name}

        defaults = kernel.__kwdefaults__ or {}
        self.attrs = {
            unescaped(name): Attr.read(unescaped(name), annotations.get(name), defaults.get(name, REQUIRED))
            for name in keywords
            if name not in NOT_ATTRS
        }
        for arg in self.inputs + self.outputs:
            if arg.type_attr:
                self.attrs.setdefault(arg.type_attr, Attr(arg.type_attr, "type", arg.is_mixed_list))
            if arg.count_attr:
                self.attrs.setdefault(arg.count_attr, Attr(arg.count_attr, "int"))
        for name, attr in self.attrs.items():
            allowed = types.get(name, ANY)
            attr.allowed = attr.allowed or allowed.allowed
            attr.default = attr.default if allowed.default is None else attr.convert(allowed.default)
        self.defaults = {name: a.default for name, a in self.attrs.items() if a.default is not REQUIRED}

    def input_dtypes(self, attrs: Mapping[str, Any]) -> list[DType]:
        return [dtype for arg in self.inputs for dtype in arg.dtypes(attrs)]

    def output_dtypes(self, attrs: Mapping[str, Any]) -> list[DType]:
        return [dtype for arg in self.outputs for dtype in arg.dtypes(attrs)]


def places_of(args: Sequence[Arg], attrs: Mapping[str, Any]) -> list[Any]:
    """Where each argument lies among a node's flat inputs or outputs: an index, or a slice for a list."""
    places, start = [], 0
    for arg in args:
        count = arg.count(attrs)
        places.append(slice(start, start + count) if arg.is_list else start)
        start += count
    return places


def grouped(args: Sequence[Arg], values: Sequence[Any], attrs: Mapping[str, Any]) -> list[Any]:
    """A node's flat inputs or outputs as one item for each argument, lists as lists."""
    return [*map(list(values).__getitem__, places_of(args, attrs))]


def flattened(args: Sequence[Arg], result: Any) -> list[Any]:
    """What a kernel or shape rule returned, as one item for each output tensor."""
    groups = [result] if len(args) == 1 else result or ()
    return [value for arg, group in zip(args, groups) for value in (group if arg.is_list else [group])]


def unescaped(name: str) -> str:
    """TensorFlow's name for a parameter that is a keyword in Python, such as `lambda_`."""
    return name.removesuffix("_")


@functools.cache
def parameter_names(function: Callable[..., Any]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """A function's positional parameters, and its keyword-only ones."""
    code = inspect.unwrap(function).__code__
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    return names[: code.co_argcount], names[code.co_argcount :]


def keywords_for(function: Callable[..., Any], attrs: Mapping[str, Any], /, **extra: Any) -> dict[str, Any]:
    """Those attrs, and extras, that a kernel or shape rule names after its `*`."""
    names = parameter_names(function)[1]
    return {name: extra[name] if name in extra else attrs[unescaped(name)] for name in names}


def _read_outputs(annotation: Any, names: list[str]) -> list[Arg]:
    if annotation is None:
        return []
    annotations = typing.get_args(annotation) or (annotation,)
    if len(names) != len(annotations):
        raise TypeError(f"`outputs=` names {len(names)} outputs, but the kernel returns {len(annotations)}")
    return [Arg.read(name, one) for name, one in zip(names, annotations)]
