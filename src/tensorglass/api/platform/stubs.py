"""Replacing attributes for the length of a program's own test."""

from __future__ import annotations

import contextlib
from types import ModuleType
from typing import Any, Self
from unittest import mock as mock


class StubOutForTesting:
    """Replaces attributes, and puts them back on request or at the end of a `with`."""

    def __init__(self) -> None:
        self._plain, self._smart = contextlib.ExitStack(), contextlib.ExitStack()

    def Set(self, parent: Any, child_name: str, new_child: Any) -> None:
        self._plain.enter_context(mock.patch.object(parent, child_name, new_child))

    def SmartSet(self, obj: Any, attr_name: str, new_attr: Any) -> None:
        """Like `Set`, but what an instance gets from its class is replaced in the class."""
        is_inherited = attr_name not in vars(obj) and not isinstance(obj, type | ModuleType)
        self._smart.enter_context(mock.patch.object(type(obj) if is_inherited else obj, attr_name, new_attr))

    def UnsetAll(self) -> None:
        self._plain.close()

    def SmartUnsetAll(self) -> None:
        self._smart.close()

    def CleanUp(self) -> None:
        self.SmartUnsetAll()
        self.UnsetAll()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.CleanUp()
