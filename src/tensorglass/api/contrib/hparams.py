"""HParams: named, typed hyperparameters that a command line or a JSON file can override."""

from __future__ import annotations

import json
import numbers
import re
from collections.abc import Mapping
from typing import Any

# name=value, name=[a,b] or name[index]=value, up to a comma
_ASSIGNMENT = re.compile(r"([a-zA-Z][\w.]*)(?:\[\s*(\d+)\s*\])?\s*=\s*(?:([^,\[]*)|\[([^\]]*)\])(?:$|,\s*)")


def _parsed(text: str, kind: type, name: str) -> Any:
    try:
        if kind is bool:
            return text in ("true", "True") or (text not in ("false", "False") and bool(int(text)))
        return kind(text)
    except (ValueError, TypeError):
        raise ValueError(f"hyperparameter {name} takes {kind.__name__}, not {text!r}") from None


def parse_values(values: str, type_map: Mapping[str, type], ignore_unknown: bool = False) -> dict[str, Any]:
    """Read `a=1,b=[2,3],c[0]=4`. Indexed assignments give a dict from index to value."""
    found: dict[str, Any] = {}
    position = 0
    while position < len(values):
        if not (match := _ASSIGNMENT.match(values, position)):
            raise ValueError(f"Malformed hyperparameter value: {values[position:]}")
        position, (name, index, single, several) = match.end(), match.groups()
        if name not in type_map:
            if ignore_unknown:
                continue
            raise ValueError(f"Unknown hyperparameter type for {name}")
        if index is not None and several is not None:
            raise ValueError(f"{name}[{index}] cannot be given a list")
        if several is None:
            value = _parsed(single, type_map[name], name)
        else:
            value = [_parsed(item, type_map[name], name) for item in re.split("[ ,]", several) if item]
        target: Any = found if index is None else found.setdefault(name, {})
        key = name if index is None else int(index)
        if not isinstance(target, dict) or key in target:
            raise ValueError(f"hyperparameter {name} is assigned twice")
        target[key] = value
    return found


def _converted(value: Any, kind: type, name: str) -> Any:
    """`value` as the hyperparameter's type, if nothing is lost on the way."""
    if kind is type(None):
        return value
    demands = ((str, bytes), bool, numbers.Integral, numbers.Number)
    if any(issubclass(kind, one) and not isinstance(value, one) for one in demands) or (
        isinstance(value, bool) and kind is not bool
    ):
        raise ValueError(f"hyperparameter {name} takes {kind.__name__}, not {value!r}")
    return value if isinstance(value, kind) else kind(value)


class HParams:
    """Holds each hyperparameter as an attribute. Its type is that of its first value."""

    def __init__(self, hparam_def: Any = None, model_structure: Any = None, **kwargs: Any) -> None:
        if hparam_def is not None:
            raise NotImplementedError("HParams cannot be read from an HParamDef; use parse_json")
        self._hparam_types: dict[str, tuple[type, bool]] = {}  # of an element, and whether it is a list
        self._model_structure = model_structure
        for name, value in kwargs.items():
            self.add_hparam(name, value)

    def add_hparam(self, name: str, value: Any) -> None:
        if getattr(self, name, None) is not None:
            raise ValueError(f"Hyperparameter name is reserved: {name}")
        is_list = isinstance(value, (list, tuple))
        if is_list and not value:
            raise ValueError(f"hyperparameter {name} cannot start as an empty list, which has no type")
        self._hparam_types[name] = type(value[0] if is_list else value), is_list
        setattr(self, name, value)

    def set_hparam(self, name: str, value: Any) -> None:
        kind, is_list = self._hparam_types[name]
        if is_list != isinstance(value, list):
            raise ValueError(
                f"hyperparameter {name} takes {'a list' if is_list else 'one value'}, not {value!r}"
            )
        setattr(
            self,
            name,
            [_converted(item, kind, name) for item in value] if is_list else _converted(value, kind, name),
        )

    def del_hparam(self, name: str) -> None:
        if name in self._hparam_types:
            delattr(self, name)
            del self._hparam_types[name]

    def override_from_dict(self, values_dict: Mapping[str, Any]) -> HParams:
        for name, value in values_dict.items():
            self.set_hparam(name, value)
        return self

    set_from_map = override_from_dict

    def parse(self, values: str) -> HParams:
        """Override from text such as `rate=0.1,sizes=[64,64]`."""
        return self.override_from_dict(
            parse_values(values, {name: kind for name, (kind, _) in self._hparam_types.items()})
        )

    def parse_json(self, values_json: str) -> HParams:
        return self.override_from_dict(json.loads(values_json))

    def to_json(self, indent: int | None = None, separators: Any = None, sort_keys: bool = False) -> str:
        values = {name: value for name, value in self.values().items() if not callable(value)}
        return json.dumps(values, indent=indent, separators=separators, sort_keys=sort_keys)

    def values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._hparam_types}

    def get(self, key: str, default: Any = None) -> Any:
        return getattr(self, key) if key in self else default

    def get_model_structure(self) -> Any:
        return self._model_structure

    def set_model_structure(self, model_structure: Any) -> None:
        self._model_structure = model_structure

    def __contains__(self, key: str) -> bool:
        return key in self._hparam_types

    def __str__(self) -> str:
        return ",".join(f"{name}={value}" for name, value in sorted(self.values().items()))

    def __repr__(self) -> str:
        return f"HParams({sorted(self.values().items())})"
