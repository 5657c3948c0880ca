"""The ops that a Python definition can create, nearest first, with the definitions on the way."""

import heapq
import re
from collections.abc import Iterator, Mapping
from itertools import count
from typing import NamedTuple

from tensorglass.glass.source.python.facts import Definition
from tensorglass.glass.source.python.names import Names, Target
from tensorglass.glass.source.python.uses import ARRAY, MENTIONED, OP_TYPE, PARAMETER, RETURNED

# Through helpers, almost any function reaches hundreds of ops. So all ops within NEAR are reported,
# and those out to FAR only until there are ENOUGH.
NEAR, FAR, ENOUGH = 13, 40, 13

# What a step adds to the distance.
RESULT = 1  # to a call whose result is returned, or to a wrapper
OWN_HELPER = 2  # to a private function of the same module
OPERATOR = 4
OTHER_CALL = 6
DOUBTFUL = 11  # to an operator on what may be a plain number, or to a check of the arguments

_CHECKS = re.compile(r"(?i)assert|^_?(check|validate|verify)")
# Argument conversion, scopes, dispatch and the like: entered only when the question is about them.
_PLUMBING = re.compile(
    r"tensorflow\.python\.(framework|eager|util|platform|autograph|distribute|types|client)\b"
)
_CONVERSIONS = ("convert_to_tensor", "convert_to_tensor_v2", "constant")


class Node(NamedTuple):
    """A definition, and for a method the class of `self`."""

    target: Target
    owner: Target | None = None


class Reach(NamedTuple):
    ops: dict[str, int]  # to their distances, the nearest first
    route: list[Target]  # the definitions that lead to them
    is_cut: bool  # whether further ops were left out


class CallGraph:
    """Follows uses from definition to definition."""

    def __init__(
        self, names: Names, operators: Mapping[str, Target], subclasses: Mapping[Target, list[Target]]
    ) -> None:
        self._names = names
        self._operators = operators  # Tensor's, by method name
        self._subclasses = subclasses
        self._edges: dict[Node, list[tuple[int, Node]]] = {}

    def reach(self, target: Target, owner: Target | None = None) -> Reach:
        """Search outward from a definition. A class stands for all its own methods."""
        home = _PLUMBING.match(target.module)
        tiebreak = count()
        queue: list[tuple[int, int, Node, Node | None]] = [
            (0, next(tiebreak), node, None) for node in self._starts(target, owner)
        ]
        parents: dict[Node, Node | None] = {}
        ops: dict[str, int] = {}
        route: dict[Target, None] = {}
        while queue:
            distance, _, node, parent = heapq.heappop(queue)
            op = node.target.op
            if node in parents or op in ops or (op == "Const" and not home):
                continue
            parents[node] = parent
            if op and distance > NEAR and len(ops) >= ENOUGH:
                return Reach(ops, list(route), True)
            if op:
                ops[op] = distance
                route.update(dict.fromkeys(reversed(list(_ancestors(parent, parents)))))
                continue
            for cost, callee in self._callees(node):
                plumbing = None if callee.target.op else _PLUMBING.match(callee.target.module)
                if distance + cost <= FAR and (not plumbing or (home and home[0] == plumbing[0])):
                    heapq.heappush(queue, (distance + cost, next(tiebreak), callee, node))
        return Reach(ops, list(route), False)

    def _starts(self, target: Target, owner: Target | None) -> list[Node]:
        names = self._names
        if not names.is_class(target):
            starts = [Node(target, owner or self._class_of(target))]
        else:
            members = [
                name
                for name in names.facts(target.module)["definitions"]
                if name.startswith(target.name + ".")
            ]
            methods = [Target(target.module, name) for name in members]
            methods += filter(None, (names.member(target, name) for name in ("__init__", "call", "__call__")))
            starts = [Node(method, target) for method in methods]
        return starts + [override for node in starts for override in self._overrides(node)]

    def _overrides(self, node: Node) -> Iterator[Node]:
        """For a method that is left to subclasses, their versions in the same package."""
        definition, owner = self._names.definition(node.target), self._class_of(node.target)
        if definition and definition.get("abstract") and owner:
            for subclass in self._subclasses.get(owner, []):
                method = self._names.member(subclass, node.target.name.rpartition(".")[2])
                if method and subclass.module.rpartition(".")[0] == owner.module.rpartition(".")[0]:
                    yield Node(method, subclass)

    def _class_of(self, target: Target) -> Target | None:
        name = target.name.rpartition(".")[0]
        return self._names.resolve(target.module, name) if name else None

    def _callees(self, node: Node) -> list[tuple[int, Node]]:
        if node not in self._edges:
            self._edges[node] = []  # an operator's own code may use the operator
            definition = self._names.definition(node.target)
            self._edges[node] = (
                [*self._used(node, definition), *self._operated(node, definition)] if definition else []
            )
        return self._edges[node]

    def _used(self, node: Node, definition: Definition) -> Iterator[tuple[int, Node]]:
        for name, how in definition["uses"].items():
            callee = self._resolve(node, name)
            if callee is None or not callee.target.name:
                continue
            cost = RESULT if self._is_hook(node, callee) else _cost(node.target, callee.target, how)
            if not self._names.is_class(callee.target):
                yield cost, callee
            elif how != MENTIONED and (constructor := self._names.member(callee.target, "__init__")):
                callee = Node(constructor, callee.target)
                yield from ((cost, version) for version in (callee, *self._overrides(callee)))

    def _is_hook(self, caller: Node, callee: Node) -> bool:
        """Whether a base class calls a method that a subclass supplies."""
        base, supplier = self._class_of(caller.target), self._class_of(callee.target)
        return supplier is not None and base in self._names.lineage(supplier)[1:]

    def _operated(self, node: Node, definition: Definition) -> Iterator[tuple[int, Node]]:
        """Tensor's operators, where an operand looks like a tensor. A bare parameter only may be one."""
        for method, origins in definition.get("operators", {}).items():
            is_tensor = ARRAY in origins or any(self._gives_tensor(node, origin) for origin in origins)
            if method in self._operators and (is_tensor or PARAMETER in origins):
                cost = OPERATOR if is_tensor else DOUBTFUL
                yield from ((cost, wrapper) for wrapper in self._usual_ops(self._operators[method]))

    def _usual_ops(self, operator: Target) -> list[Node]:
        """The nearest wrappers whose result an operator returns. Its rarer branches would only be noise."""
        level = [Node(operator)]
        for _ in range(FAR):
            if not level or any(node.target.op for node in level):
                break
            level = list(
                {callee: None for node in level for cost, callee in self._callees(node) if cost == RESULT}
            )
        return [node for node in level if node.target.op]

    def _gives_tensor(self, node: Node, name: str, depth: int = 3) -> bool:
        """Whether `name` is a wrapper, calls one, or returns the result of a function that does."""
        callee = self._resolve(node, name)
        if callee is None or callee.target.op or callee.target.name in _CONVERSIONS:
            return callee is not None
        definition = self._names.definition(callee.target)
        if not definition or not depth or _PLUMBING.match(callee.target.module):
            return False
        return any(
            self._gives_tensor(callee, used, depth - 1 if how == RETURNED else 0)
            for used, how in definition["uses"].items()
        )

    def _resolve(self, node: Node, name: str) -> Node | None:
        names = self._names
        if name.startswith(OP_TYPE):
            wrapper = names.wrappers.get(name.removeprefix(OP_TYPE))
            return Node(wrapper) if wrapper else None
        head, _, rest = name.partition(".")
        if head in ("self", "cls", "super"):
            if not node.owner or not rest:
                return None
            classes, written_in = names.lineage(node.owner), self._class_of(node.target)
            if head == "super" and written_in in classes:
                classes = classes[classes.index(written_in) + 1 :]
            target = names.inherited(classes, rest)
            return Node(target, None if target.op else node.owner) if target else None
        target = names.resolve(node.target.module, name)
        if target and not target.op and "." in target.name:  # a method, perhaps taken from a subclass
            owner = names.resolve(node.target.module, name.rpartition(".")[0])
            return Node(target, owner if owner and names.is_class(owner) else self._class_of(target))
        return Node(target) if target else None


def _cost(caller: Target, callee: Target, how: int) -> int:
    if callee.op or how == RETURNED:
        return RESULT + (how != RETURNED)
    name = callee.name.rpartition(".")[2]
    if _CHECKS.search(name):
        return DOUBTFUL
    return OWN_HELPER if callee.module == caller.module and name.startswith("_") else OTHER_CALL


def _ancestors(node: Node | None, parents: Mapping[Node, Node | None]) -> Iterator[Target]:
    while node:
        yield node.target
        node = parents[node]
