"""Where a function or class is written, and which of our functions and ops its body names."""

from __future__ import annotations

import ast
import collections
import difflib
import functools
import inspect
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from tensorglass.glass.chains import names
from tensorglass.graph import registry
from tensorglass.graph.registry import OpDef
from tensorglass.graph.tensor import Tensor

_OPERATOR_METHODS = {
    ast.Add: "__add__", ast.Sub: "__sub__", ast.Mult: "__mul__", ast.Div: "__truediv__", ast.Pow: "__pow__",
    ast.USub: "__neg__", ast.Subscript: "__getitem__",
}  # fmt: skip
_PLUMBING = ("tensorglass.graph.", "tensorglass.runtime.", "tensorglass.formats.", "tensorglass.jit.")
_CALLED_BY_FRAMEWORK = ("__init__", "__new__", "__call__", "build", "call")


class Definition(NamedTuple):
    path: str
    syntax: Any  # its FunctionDef, ClassDef or Lambda


@functools.cache
def _statements_in(path: str) -> list[ast.stmt]:
    return ast.parse(Path(path).read_bytes()).body


@functools.cache
def _class_named(path: str, name: str) -> ast.AST:
    nodes = ast.walk(ast.Module(_statements_in(path), []))
    return next(node for node in nodes if isinstance(node, ast.ClassDef) and node.name == name)


@functools.cache
def _function_at(path: str, line: int) -> ast.AST:
    """The function that starts on a line, if its decorators count."""
    around = next(statement for statement in _statements_in(path) if (statement.end_lineno or 0) >= line)
    return next(
        node
        for node in ast.walk(around)
        if isinstance(node, (ast.FunctionDef, ast.Lambda))
        and min(part.lineno for part in [node, *getattr(node, "decorator_list", [])]) == line
    )


def definition_of(value: Any) -> Definition | None:
    """None for what has no source file, such as a function typed at a prompt."""
    try:
        path = inspect.getfile(value)
        if inspect.isclass(value):
            return Definition(path, _class_named(path, value.__name__))
        return Definition(path, _function_at(path, value.__code__.co_firstlineno))
    except (OSError, TypeError, StopIteration, AttributeError):
        return None


def unwrapped(value: Any) -> Any:
    """The function, class or op inside a method, a property, a partial or a decorator."""
    for attribute in ("__func__", "fget", "func", "__wrapped__"):
        if not inspect.isclass(value) and (inner := getattr(value, attribute, None)) is not None:
            return unwrapped(inner)
    return value


def _resolved(node: ast.AST, scope: collections.ChainMap[str, Any]) -> Any:
    if isinstance(node, ast.Name):
        return scope.get(node.id)
    if isinstance(node, ast.Call) and _resolved(node.func, scope) is registry.lookup:
        name = node.args[0]
        return registry.lookup(str(name.value)) if isinstance(name, ast.Constant) else None
    if isinstance(node, ast.Attribute):
        owner = _resolved(node.value, scope)
        if isinstance(owner, OpDef):
            return None if node.attr in ("kernel", "reference") else owner
        return getattr(owner, node.attr, None) if inspect.ismodule(owner) or inspect.isclass(owner) else None
    return None


def _named_by(value: Any, owner: type | None) -> Iterator[Any]:
    """What a function's body refers to, in order, with `self` standing for `owner`; or a class's methods."""
    if inspect.isclass(value):
        yield from vars(value).values()
        yield from (getattr(value, name, None) for name in _CALLED_BY_FRAMEWORK)
        yield from value.__bases__
        return
    if (definition := definition_of(value)) is None:
        return
    cells = dict(zip(value.__code__.co_freevars, value.__closure__ or ()))
    closure = {name: cell.cell_contents for name, cell in cells.items() if name != "__class__"}
    scope = collections.ChainMap({"self": owner, "cls": owner}, closure, value.__globals__)
    body = definition.syntax.body
    # What comes last is most often what is returned, and so the op that the function is for.
    for statement in reversed(body) if isinstance(body, list) else [body]:
        for node in ast.walk(statement):
            if isinstance(node, ast.ImportFrom):
                module = __import__(node.module or "", fromlist=[alias.name for alias in node.names])
                yield from (getattr(module, alias.name) for alias in node.names)
            found = _resolved(node, scope)
            if found is registry.OPS or found is registry.GRADIENTS:
                continue
            yield from found.values() if isinstance(found, dict) else [found]


def _guesses(value: Any) -> Iterator[Any]:
    """What a function may call: Python's operators on tensors, and methods of its annotated parameters."""
    if inspect.isclass(value) or (definition := definition_of(value)) is None:
        return
    for node in ast.walk(definition.syntax):
        if method := _OPERATOR_METHODS.get(type(node)):
            yield getattr(Tensor, method)
        match node:
            case ast.Call(func=ast.Attribute(value=ast.Name(id=parameter), attr=method)):
                kind = value.__globals__.get(value.__annotations__.get(parameter))
                if inspect.isclass(kind) and names.is_ours(kind):
                    registry.all_ops()  # loads every family, and so the subclasses
                    yield from (getattr(one, method, None) for one in [kind, *kind.__subclasses__()])


def _is_plumbing(value: Any) -> bool:
    return value.__module__.startswith(_PLUMBING)


def _is_followed(other: Any, start: Any) -> bool:
    """Whether the search goes on into `other`. Of the plumbing, it sees only a function's neighbours."""
    if not names.is_ours(other):
        return False
    is_neighbour = (
        inspect.isfunction(start) and inspect.isfunction(other) and other.__module__ == start.__module__
    )
    return is_neighbour or not _is_plumbing(other)


def _owner_of(function: Any) -> type | None:
    owner = getattr(sys.modules.get(function.__module__), function.__qualname__.partition(".")[0], None)
    return owner if inspect.isclass(owner) else None


def ops_reached(start: Any) -> dict[OpDef, list[Any]]:
    """The ops that a function or class can build, the likeliest first, each with the definitions on the way.

    The search stops one call deeper than the first op. Guesses count only if nothing else leads to an
    op, since the source does not say what an operator or a method acts on.
    """
    for with_guesses in (False,) if _is_plumbing(start) else (False, True):
        found: dict[OpDef, list[Any]] = {}
        level, seen, extra_levels = [(start, _owner_of(start), [start])], {start}, 1
        while level and extra_levels >= 0:
            deeper = []
            for value, owner, chain in level:
                guesses = _guesses(value) if with_guesses else ()
                for other in map(unwrapped, [*_named_by(value, owner), *guesses]):
                    if isinstance(other, OpDef):
                        found.setdefault(other, chain)
                    elif _is_followed(other, start) and other not in seen:
                        seen.add(other)
                        deeper.append((other, _self_for(other, value, owner), [*chain, other]))
            level, extra_levels = deeper, extra_levels - bool(found)
        if found:
            break
    return dict(sorted(found.items(), key=lambda item: -_likeness(start.__name__, item[0].name)))


def _likeness(function_name: str, op_name: str) -> float:
    """`random_uniform` ends in an Add, but it is named for RandomUniform, which should come first."""
    ratio = difflib.SequenceMatcher(None, function_name.replace("_", "").lower(), op_name.lower()).ratio()
    return ratio if ratio >= 0.45 else 0


def _self_for(callee: Any, caller: Any, owner: type | None) -> type | None:
    """An inherited method's `self` is still the subclass that the search came from."""
    owner = owner or (caller if inspect.isclass(caller) else None)
    own = _owner_of(callee)
    return owner if owner and own and issubclass(owner, own) else own
