"""Elastic sizes: whole numbers that may be others in the next run, such as the size of a batch.

The code that plans a program is written for ints, and takes these in their place. It then makes one tape for
all sizes, because whatever it does with an elastic size goes into a ledger (`ledger.py`):

- Arithmetic gives another elastic size, a polynomial in the ledger's names.
- A comparison such as `<` is answered for the example, and other runs must give the same answer.
- `==` and `in` are true only if that is sure. Where "unequal" is not safe to assume, use `pinned` or `<`.
- Within a loop (`repeats.py`) one of the names is its turn, and a comparison must hold in all turns.
- What needs a real int, such as `range` or NumPy, raises `TypeError`. The op is then left to the interpreter.

A needless comparison does no harm, but makes the tape fit fewer runs. Hence `typical` for choices that are
only about speed, and `deferred` for work that each run must do anew.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, NoReturn, TypeVar, cast

import numpy as np

from tensorglass.jit.ledger import Ledger

_Value = TypeVar("_Value")
_Function = TypeVar("_Function", bound=Callable[..., Any])
_Terms = dict[tuple[str, ...], int]  # The coefficient of each product of names. The names are sorted.


class Elastic:
    """A size that is not a constant. Arithmetic whose result is one, as in `n - n`, gives an int."""

    __slots__ = ("example", "ledger", "terms", "text", "turn")
    __array_ufunc__ = None  # So that `np.int32(2) * size` comes to `__rmul__`.
    __hash__ = object.__hash__

    def __init__(self, ledger: Ledger, terms: _Terms) -> None:
        self.ledger, self.terms = ledger, terms
        self.example = self.value_in(ledger.examples)
        self.turn = next((name for names in terms for name in names if name in ledger.turns), None)
        products = ("*".join([str(factor), *names]) for names, factor in terms.items())
        self.text = " + ".join(x.removeprefix("1*") for x in products).replace("+ -", "- ")

    def value_in(self, solution: Mapping[str, Any]) -> int:
        return sum(math.prod(map(solution.__getitem__, names), start=x) for names, x in self.terms.items())

    def __repr__(self) -> str:
        return self.text

    def __add__(self, other: Any) -> Any:
        terms = dict(self.terms)
        for names, factor in _terms_of(other).items():
            terms[names] = terms.get(names, 0) + factor
        return _size(self.ledger, terms)

    def __mul__(self, other: Any) -> Any:
        terms: _Terms = {}
        for theirs, their_factor in _terms_of(other).items():
            for ours, factor in self.terms.items():
                names = tuple(sorted(ours + theirs))
                terms[names] = terms.get(names, 0) + factor * their_factor
        return _size(self.ledger, terms)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Any:
        return self * -1

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __floordiv__(self, other: Any) -> Any:
        return _quotient(self.ledger, self, other)

    def __rfloordiv__(self, other: Any) -> Any:
        return _quotient(self.ledger, other, self)

    def __mod__(self, other: Any) -> Any:
        return self - self // other * other

    def __rmod__(self, other: Any) -> Any:
        return other - other // self * self

    def __eq__(self, other: object) -> bool:
        # Two that are equal in the example, such as `n` and `n // 2 * 2`, most likely have to be.
        is_alike = type(other) is Elastic and self.example == other.example > 1 and not has_turn(self, other)
        return self is other or (is_alike and not self - other)

    def __bool__(self) -> bool:
        if self.turn:
            return self > 0 or self < 0
        self.ledger.require(f"{self} {'!=' if self.example else '=='} 0")
        return bool(self.example)

    def __gt__(self, other: Any) -> bool:
        if type(excess := self - other) is not Elastic:
            return excess > 0
        if turn := excess.turn:
            first, last = (at_turn(excess, turn, end) > 0 for end in (0, self.ledger.turns[turn] - 1))
            if first != last:
                raise TypeError("it does one thing in some turns, and another in others")
            return first
        self.ledger.require(f"{excess} {'>' if excess.example > 0 else '<='} 0")
        return excess.example > 0

    def __ge__(self, other: Any) -> bool:
        return self > other - 1

    def __lt__(self, other: Any) -> bool:
        return not self >= other

    def __le__(self, other: Any) -> bool:
        return not self > other

    def __index__(self) -> NoReturn:
        raise TypeError("it needs a size that stays the same")


def _terms_of(size: Any) -> _Terms:
    return size.terms if type(size) is Elastic else {(): operator.index(size)}


def _size(ledger: Ledger, terms: _Terms) -> Any:
    """Keeps the terms in one order, with the highest degree first."""
    key = tuple(sorted([term for term in terms.items() if term[1]], key=lambda x: (-len(x[0]), x[0])))
    if not key or not key[0][0]:
        return terms.get((), 0)
    if key not in ledger.sizes:
        ledger.sizes[key] = Elastic(ledger, dict(key))
    return ledger.sizes[key]


def named(ledger: Ledger, name: str) -> Any:
    """The size that one of a ledger's names stands for."""
    return _size(ledger, {(name,): 1})


def _quotient(ledger: Ledger, dividend: Any, divisor: Any) -> Any:
    """Long division takes out all that divides evenly. Only what remains needs a line in the ledger."""
    quotient, (leading, unit) = 0, next(iter(_terms_of(divisor).items()))
    while step := next(filter(None, (_ratio(*x, leading, unit) for x in _terms_of(dividend).items())), None):
        part = _size(ledger, step)
        quotient, dividend = quotient + part, dividend - part * divisor
    if dividend == 0 or is_fixed(dividend, divisor):
        return quotient + (dividend and dividend // divisor)
    if not divisor:
        raise ZeroDivisionError
    example = _example(dividend) // _example(divisor)
    return quotient + named(ledger, ledger.define(f"({dividend}) // ({divisor})", example))


def _ratio(names: tuple[str, ...], factor: int, by_names: tuple[str, ...], by_factor: int) -> _Terms | None:
    """One term over another, if it divides evenly."""
    left = list(names)
    for name in by_names:
        if name not in left:
            return None
        left.remove(name)
    return {tuple(left): factor // by_factor} if factor and factor % by_factor == 0 else None


# For the code that plans. All of these take plain ints too.


def is_fixed(*sizes: int) -> bool:
    """Whether none of the sizes is elastic."""
    return Elastic not in map(type, sizes)


def fixed_or_above_1(*sizes: int) -> bool:
    """For code with special cases for 0 and 1, which `==` would miss. Other runs must then agree."""
    return all(is_fixed(size) or size > 1 for size in sizes)


def is_same(first: int, second: int) -> bool:
    """Equality that asks nothing of other runs, for where it only allows something quicker."""
    return first is second or (type(first) is not Elastic and first == second)


def typical(size: Any) -> int:
    """A size to tune for. It is never an elastic one's 0, so that estimates can be divided by it."""
    return size.example or 1 if type(size) is Elastic else size


def most(size: int) -> float:
    """The largest that a size can be."""
    return math.inf if type(size) is Elastic else size


def pinned(size: Any) -> int:
    """An int, for a size that machine code must be made for. Runs in which it is another will not fit."""
    bool(size - _example(size))
    return _example(size)


def unit_of(size: Any) -> tuple[int, int]:
    """A size as a fixed number of some unit: `6*n + 4` is 2 of `3*n + 2`."""
    count = math.gcd(*size.terms.values()) if type(size) is Elastic else size
    return count, size // count if count else 1


def factors_first(size: Any) -> tuple[int, int]:
    """A key for sorting sizes, by which each comes before its multiples."""
    return (len(next(iter(size.terms))), unit_of(size)[0]) if type(size) is Elastic else (0, size)


def has_turn(*sizes: Any) -> bool:
    """Whether any of them depends on the turn of a loop."""
    return any(type(size) is Elastic and size.turn for size in sizes)


def at_turn(size: Any, turn: str, value: int) -> Any:
    """A size, with a value in place of a loop's turn. It must grow evenly from turn to turn."""
    if not has_turn(size):
        return size
    start = _size(size.ledger, {names: x for names, x in size.terms.items() if turn not in names})
    step = (size - start) // named(size.ledger, turn)
    if has_turn(step):
        raise TypeError("it does not count evenly")
    return start + step * value


class Table(NamedTuple):
    """An array that a ledger makes for each run."""

    name: str
    example: np.ndarray


def deferred(function: _Function) -> _Function:
    """Has the ledger call a function in each run, if any size among its arguments is elastic.

    In its result, which may be a tuple, ints are then elastic and arrays are `Table`s.
    """

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        if not (ledger := _ledger_in(arguments)):
            return function(*arguments)
        example = function(*resolved(arguments, ledger.examples))
        return _standing_for(ledger, f"{ledger.refer_to(function)}{_text(ledger, arguments)}", example)

    return cast(_Function, call)


larger: Callable[[int, int], int] = deferred(max)


def name_for(ledger: Ledger, value: Any) -> str:
    """The name under which solutions will have a size, or a tuple of sizes or of such tuples."""
    return ledger.define(_text(ledger, value))


def resolved(value: _Value, solution: Mapping[str, Any]) -> _Value:
    """The same with ints for elastic sizes, also within tuples."""
    if isinstance(value, Elastic):
        return cast(_Value, value.value_in(solution))
    return _rebuilt(value, [resolved(x, solution) for x in value]) if isinstance(value, tuple) else value


def _example(size: Any) -> int:
    return size.example if type(size) is Elastic else size


def _ledger_in(values: tuple) -> Ledger | None:
    for value in values:
        if type(value) is Elastic:
            return value.ledger
        if isinstance(value, tuple) and (ledger := _ledger_in(value)):
            return ledger
    return None


def _rebuilt(like: Any, items: list[Any]) -> Any:
    return tuple(items) if type(like) is tuple else type(like)(*items)


def _text(ledger: Ledger, value: Any) -> str:
    if type(value) in (int, Elastic):
        return str(value)
    if not isinstance(value, tuple):
        return ledger.refer_to(value)
    maker = "" if type(value) is tuple else ledger.refer_to(type(value))
    return f"{maker}({''.join(f'{_text(ledger, item)}, ' for item in value)})"


def _standing_for(ledger: Ledger, expression: str, example: Any) -> Any:
    name = ledger.define(expression, example)
    if isinstance(example, tuple):
        return _rebuilt(example, [_standing_for(ledger, f"{name}[{i}]", x) for i, x in enumerate(example)])
    return Table(name, example) if isinstance(example, np.ndarray) else named(ledger, name)
