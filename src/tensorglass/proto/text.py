"""The text form of messages."""

from collections.abc import Iterator
from typing import Any, TypeVar

from google.protobuf import text_encoding, text_format
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message
from google.protobuf.text_format import ParseError as ParseError

from tensorglass.proto.classes import POOL

M = TypeVar("M", bound=Message)


def parse(text: str | bytes, message: M) -> M:
    """Merges `text` into `message` and returns it. Raises `ParseError` with a line and a column."""
    if isinstance(text, bytes):
        try:
            text = text.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise ParseError(f"not UTF-8 text: {error}") from None
    return text_format.Merge(text, message, descriptor_pool=POOL)


def to_string(message: Message, one_line: bool = False) -> str:
    """The text of a .pbtxt file: ASCII, with `Any` expanded and the shortest form of each float."""
    return text_format.MessageToString(message, as_utf8=False, as_one_line=one_line, descriptor_pool=POOL)


def printed(message: Message) -> str:
    """`str(message)` as under TensorFlow 1.15: maps sorted by key, floats widened to doubles."""
    return "".join(_lines(message, ""))


def _lines(message: Message, indent: str) -> Iterator[str]:
    for field, value in message.ListFields():
        if field.message_type and field.message_type.GetOptions().map_entry:
            entry = field.message_type.fields_by_name
            for key in sorted(value):
                yield f"{indent}{field.name} {{\n"
                yield from _field_lines(entry["key"], key, indent + "  ")
                yield from _field_lines(entry["value"], value[key], indent + "  ")
                yield f"{indent}}}\n"
        else:
            for item in value if field.is_repeated else [value]:
                yield from _field_lines(field, item, indent)


def _field_lines(field: FieldDescriptor, value: Any, indent: str) -> Iterator[str]:
    if field.message_type:
        yield f"{indent}{field.name} {{\n"
        yield from _lines(value, indent + "  ")
        yield f"{indent}}}\n"
    else:
        yield f"{indent}{field.name}: {_scalar(field, value)}\n"


def _scalar(field: FieldDescriptor, value: Any) -> str:
    if field.enum_type and value in field.enum_type.values_by_number:
        return field.enum_type.values_by_number[value].name
    if field.cpp_type == field.CPPTYPE_STRING:
        return f'"{text_encoding.CEscape(value, as_utf8=False)}"'
    return repr(value).lower()
