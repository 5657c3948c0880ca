"""Keras's configs: objects as names and plain values, and back."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Mapping
from typing import Any

_custom_objects: dict[str, Any] = {}


def get_custom_objects() -> dict[str, Any]:
    """The user's own classes and functions that configs may name. Adding to this dict registers one."""
    return _custom_objects


@contextlib.contextmanager
def custom_object_scope(*args: Mapping[str, Any] | None) -> Iterator[None]:
    """Let configs name these objects, for the length of a `with` block."""
    before = dict(_custom_objects)
    for objects in args:
        _custom_objects.update(objects or {})
    try:
        yield
    finally:
        _custom_objects.clear()
        _custom_objects.update(before)


def serialize_keras_object(instance: Any) -> Any:
    """An object as its class's name and its config, or a function as its name."""
    if hasattr(instance, "get_config") and not isinstance(instance, type):
        return {"class_name": type(instance).__name__, "config": instance.get_config()}
    return getattr(instance, "__name__", instance)


def deserialize_keras_object(
    identifier: Any,
    module_objects: Mapping[str, Any] | None = None,
    custom_objects: Mapping[str, Any] | None = None,
    printable_module_name: str = "object",
) -> Any:
    """What a name or a config stands for. Anything else is taken to be the object already."""
    if not isinstance(identifier, (str, dict)):
        return identifier
    name = identifier if isinstance(identifier, str) else identifier["class_name"]
    with custom_object_scope(custom_objects):
        found = _custom_objects.get(name) or (module_objects or {}).get(name)
        if found is None:
            raise ValueError(f"Unknown {printable_module_name}: {name}")
        if isinstance(identifier, str):
            return found() if isinstance(found, type) else found
        return (
            found.from_config(identifier["config"])
            if hasattr(found, "from_config")
            else found(**identifier["config"])
        )


class Catalog:
    """The built-in objects of one kind, such as activations, with Keras's three functions over them."""

    def __init__(self, kind: str, *objects: Any, **aliases: Any) -> None:
        self.kind = kind
        self.objects = {one.__name__: one for one in objects} | aliases

    def get(self, identifier: Any) -> Any:
        """The object that a name or a config stands for, or the object itself."""
        return self.deserialize(identifier)

    def deserialize(self, config: Any, custom_objects: Mapping[str, Any] | None = None) -> Any:
        """The object that a name or a config stands for."""
        return deserialize_keras_object(config, self.objects, custom_objects, self.kind)


class Configurable:
    """An object whose attributes are its constructor's arguments."""

    def get_config(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if not key.startswith("_")}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        return cls(**config)


def snake_case(name: str) -> str:
    """A class's name as the name of its instances: `Conv2DTranspose` as `conv2d_transpose`."""
    words = re.sub(r"(?<=.)(?=[A-Z][a-z0-9])|(?<=[a-z])(?=[A-Z])", "_", name).lower()
    return "private" + words if words.startswith("_") else words
