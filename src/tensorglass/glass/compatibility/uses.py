"""Follows imports and aliases through a syntax tree, to the full name of each use of TensorFlow."""

from __future__ import annotations

import ast
from collections import ChainMap, deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tensorglass.glass.alias.finder import ROOTS
from tensorglass.glass.compatibility.verdicts import public_members

Scope = ChainMap[str, str | None]  # None is a name that stands for something other than TensorFlow
Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


class Use(NamedTuple):
    """A name such as `tensorflow.nn.relu`, of which an import needs the part `module` to be a module."""

    piece: int
    line: int
    name: str
    module: str = ""


def uses_in(trees: Sequence[ast.Module]) -> list[Use]:
    """The uses in pieces of code that share their globals, as a notebook's cells do."""
    walk = _Walk()
    module: Scope = ChainMap({}, {"tf": "tensorflow"})  # it often arrives by `from utils import *`
    walk.bodies.extend((piece, tree.body, module) for piece, tree in enumerate(trees))
    while walk.bodies:
        walk.piece, body, scope = walk.bodies.popleft()
        walk.through(body, scope)
    return sorted(set(walk.uses))


def _full_name(node: ast.AST | None, scope: Scope) -> str | None:
    attributes: list[str] = []
    while isinstance(node, ast.Attribute):
        attributes.insert(0, node.attr)
        node = node.value
    root = scope.get(node.id) if isinstance(node, ast.Name) else None
    return root and ".".join([root, *attributes])


class _Walk:
    """A function's body waits until the code around it is done, since it sees names bound after it."""

    def __init__(self) -> None:
        self.uses: list[Use] = []
        self.bodies: deque[tuple[int, Sequence[ast.AST], Scope]] = deque()
        self.piece = 0

    def through(self, body: Sequence[ast.AST], scope: Scope) -> None:
        stack: list[Iterator[ast.AST]] = [iter(body)]  # no recursion: a long sum is a deep tree
        while stack:
            if (node := next(stack[-1], None)) is None:
                stack.pop()
            else:
                stack.append(self._visit(node, scope))

    def _visit(self, node: ast.AST, scope: Scope) -> Iterator[ast.AST]:
        """Notes what the node uses and binds, and yields the children to visit."""
        if isinstance(node, ast.Import | ast.ImportFrom):
            self._import(node, scope)
        elif isinstance(node, Function):
            yield from self._define(node, scope)
        elif isinstance(node, Comprehension):
            self.through(node.generators, inner := scope.new_child())
            self.through([node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt], inner)
        elif isinstance(node, ast.ClassDef):
            yield from (*node.decorator_list, *node.bases, *node.keywords)
            scope[node.name] = None
            self.through(node.body, scope.new_child({"<class>": None}))
        elif isinstance(node, ast.Assign):
            yield from self._assign(node, scope)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            scope[node.id] = None
        elif isinstance(node, ast.Name | ast.Attribute) and (name := _full_name(node, scope)):
            used = name if isinstance(node.ctx, ast.Load) else name.rpartition(".")[0] or name
            self.uses.append(Use(self.piece, node.lineno, used))
        else:
            yield from ast.iter_child_nodes(node)

    def _import(self, node: ast.Import | ast.ImportFrom, scope: Scope) -> None:
        for alias in node.names:
            if isinstance(node, ast.Import):
                module = name = alias.name
                bound = alias.asname or name.partition(".")[0]
                meaning = name if alias.asname else bound
            else:
                module = "." * node.level + (node.module or "")
                name = meaning = module if alias.name == "*" else f"{module}.{alias.name}"
                bound = alias.asname or alias.name
            if module.partition(".")[0] not in ROOTS:
                scope.maps[0].setdefault(bound, None)  # not reset: this may be the other arm of a `try`
                continue
            self.uses.append(Use(self.piece, alias.lineno, name, module))
            scope[bound] = meaning
            for member in public_members(module) if alias.name == "*" else ():
                scope[member] = f"{module}.{member}"

    def _assign(self, node: ast.Assign, scope: Scope) -> Iterator[ast.AST]:
        meaning = _full_name(node.value, scope)
        yield node.value
        for target in node.targets:
            if isinstance(target, ast.Name):
                scope[target.id] = meaning
            else:
                yield target

    def _define(self, node: Function, scope: Scope) -> Iterator[ast.AST]:
        yield from (*getattr(node, "decorator_list", ()), node.args)
        if not isinstance(node, ast.Lambda):
            scope[node.name] = None
        outer = (
            scope.parents if "<class>" in scope.maps[0] else scope
        )  # a method cannot see its class's names
        inner = outer.new_child({one.arg: None for one in ast.walk(node.args) if isinstance(one, ast.arg)})
        self.bodies.append((self.piece, [node.body] if isinstance(node, ast.Lambda) else node.body, inner))
