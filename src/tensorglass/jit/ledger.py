"""A ledger: all the arithmetic on sizes that planning a program did, and all that it took for granted.

It is kept as the lines of a Python function. Given the sizes of another run, that function does the same
arithmetic again in some microseconds, or finds that the plan does not hold for them:

    def solve(s0):
        if not s0 - 1 > 0: return None
        s1 = (-s0) // 6
        s2 = (256*s0, -s1)
        return locals()
"""

import functools
from collections.abc import Callable
from typing import Any

Solution = dict[str, Any]  # The value of each name in a ledger, for one run.

_REMEMBERED_SOLUTIONS = 64


class Ledger:
    """Its lines are added while one run is traced. That run is the *example*."""

    def __init__(self) -> None:
        self.examples: Solution = {}
        self.sizes: dict[Any, Any] = {}  # Each `Elastic` by its terms, so that equal ones are one object.
        self.turns: dict[str, Any] = {}  # The name for the turn of each loop, and how many it makes.
        self._parameters: list[str] = []
        self._lines: list[str] = []
        self._names: dict[str, str] = {}  # For each expression that has a line.
        self._objects: dict[str, Any] = {}

    def parameter(self, example: int) -> str:
        """The name of one more number that each run supplies."""
        self._parameters.append(self._new_name(example))
        return self._parameters[-1]

    def new_turn(self) -> str:
        """The name of a loop's turn. It has many values in one run, so no line may depend on it."""
        name = f"turn{len(self.turns)}"
        self.turns[name], self.examples[name] = None, 0
        return name

    def define(self, expression: str, example: Any = None) -> str:
        """A name for the value of an expression."""
        if "turn" in expression:
            raise TypeError("it needs a number that is the same in every turn")
        if expression not in self._names:
            name = self._names[expression] = self._new_name(example)
            self._lines.append(f"{name} = {expression}")
        return self._names[expression]

    def require(self, condition: str) -> None:
        """Rules out the runs in which a condition does not hold."""
        if condition not in self._names:
            self._names[condition] = ""
            self._lines.append(f"if not {condition}: return None")

    def refer_to(self, value: Any) -> str:
        """A name by which expressions can use an object, such as a function."""
        name = f"object_{id(value)}"
        self._objects[name] = value
        return name

    def __str__(self) -> str:
        return "\n    ".join([f"def solve({', '.join(self._parameters)}):", *self._lines, "return locals()"])

    def solver(self) -> Callable[..., Solution | None]:
        """The function, as the ledger stands now."""
        namespace = dict(self._objects)
        exec(str(self), namespace)
        return functools.lru_cache(_REMEMBERED_SOLUTIONS)(namespace["solve"])

    def _new_name(self, example: Any) -> str:
        name = f"s{len(self.examples)}"
        self.examples[name] = example
        return name
