"""Builds message classes from the compiled schema, one .proto file at a time.

The pool is private, so real TensorFlow can declare the same names in the same process.
"""

import functools
import os
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.descriptor import Descriptor, FileDescriptor
from google.protobuf.internal.enum_type_wrapper import EnumTypeWrapper
from google.protobuf.message import DecodeError as DecodeError, Message as Message

from tensorglass import proto

POOL = descriptor_pool.DescriptorPool()

_NOT_GRAPHS = {
    b"version https://git-lfs": "a Git LFS pointer: run `git lfs pull`",
    b"\x08\x01\x12": "a SavedModel: open its folder with tf.saved_model.load",
    b"node {": "its text form: parse that with google.protobuf.text_format",
}

with open(os.path.join(os.path.dirname(__file__), "schema", "descriptors.pb"), "rb") as compiled:
    _FILES = [
        POOL.AddSerializedFile(file.SerializeToString())
        for file in descriptor_pb2.FileDescriptorSet.FromString(compiled.read()).file
    ]


def lookup(name: str) -> Any:
    """The top-level message class, enum or enum value called `name`."""
    for file in _FILES:
        if name in file.message_types_by_name:
            return _classes_of(file)[name]
        for enum in file.enum_types_by_name.values():
            if name == enum.name:
                return EnumTypeWrapper(enum)
            if name in enum.values_by_name:
                return enum.values_by_name[name].number
    raise AttributeError(f"there is no message or enum called {name!r}")


@functools.cache
def _classes_of(file: FileDescriptor) -> dict[str, type[Message]]:
    # A field hands out instances of classes from imported files, so those are prepared as well.
    for imported in file.dependencies:
        _classes_of(imported)
    return {name: _message_class(message) for name, message in file.message_types_by_name.items()}


def _message_class(descriptor: Descriptor) -> type[Message]:
    made: Any = message_factory.GetMessageClass(descriptor)
    made.__module__ = proto.__name__
    made.__qualname__ = descriptor.full_name.removeprefix(descriptor.file.package + ".")
    made.__str__ = made.__repr__ = _printed
    made.__reduce__ = _reduced
    if descriptor.name == "GraphDef":
        made.ParseFromString = _parse_graph
    for nested in descriptor.nested_types:
        setattr(made, nested.name, _message_class(nested))
    return made


def _printed(message: Message) -> str:
    return proto.text.printed(message)


def _parse_graph(message: Message, serialized: bytes) -> int:
    """Most programs read a frozen graph's bytes themselves, so the usual mistakes are named here."""
    message.Clear()
    try:
        return message.MergeFromString(serialized)
    except DecodeError as error:
        for beginning, meaning in _NOT_GRAPHS.items():
            if serialized[: len(beginning)] == beginning:
                raise DecodeError(f"not a GraphDef, but {meaning}") from error
        raise


def _reduced(message: Message) -> tuple[Any, ...]:
    """Pickles by class: protobuf's own way looks nested messages up in the default pool."""
    return type(message), (), message.__getstate__()
