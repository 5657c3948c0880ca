"""The kinds of step that a program is made of. Each says which memory it reads and writes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, cast

from tensorglass.expr.formula import Formula
from tensorglass.jit.indexing.operands import Operand, Rows
from tensorglass.jit.kernel import Kernel
from tensorglass.jit.views import Storage, View

if TYPE_CHECKING:
    from tensorglass.jit.epilogue import Epilogue


class Reduction(NamedTuple):
    """Combines the middle axis of a [blocks, length, kept] array by the ufunc that `op` names."""

    op: str
    blocks: int
    length: int
    kept: int


@dataclass(slots=True, eq=False)
class Sweep:
    """Evaluates a lowered formula at each of `size` points. Neighbouring sweeps are fused into one loop.

    There is one of `reads` for each input that the formula reads, and one of `writes` for each of its
    results. Each is coalesced, and has `size` elements. With a `reduction`, the one write visits each place
    many times.
    """

    formula: Formula
    size: int
    reads: Sequence[View]
    writes: Sequence[View]
    reduction: Reduction | None = None
    origins: tuple[Any, ...] = ()

    @property
    def is_addition(self) -> bool:
        return not self.reduction and [term.op for term in self.formula.terms] == ["input", "input", "add"]


@dataclass(slots=True, eq=False)
class Call:
    """A call of a kernel, for `items` independent items that together take about `work` operations."""

    kernel: Kernel
    arguments: Sequence[View | Kernel | int | float]
    items: int
    work: int
    reads: Sequence[View]
    writes: Sequence[View]
    origins: tuple[Any, ...] = ()
    in_step: Sequence[tuple[Storage, Storage]] = ()  # One that it writes, and one that it could write over.
    spare: int = 0  # How many bytes it can fetch for later steps (`foresight.py`).

    @property
    def kernels(self) -> list[Kernel]:
        """Those that do the work: the kernels among the arguments, or else the one that is called."""
        return [argument for argument in self.arguments if isinstance(argument, Kernel)] or [self.kernel]


@dataclass(slots=True, eq=False)
class Producer:
    """A tuned kernel that can apply an epilogue to its result. It makes its calls after fusion."""

    emit: Callable[[View, Epilogue], None]
    reads: Sequence[View]
    writes: Sequence[View]
    origins: tuple[Any, ...] = ()


RowKind = Literal["gather", "sum", "update"]


@dataclass(slots=True, eq=False)
class RowStep:
    """In each turn, applies a formula that updates some operands to one row of each (`indexing/`).

    A turn is skipped if its index into the first operand is negative. A "gather" makes that operand out of
    the second one's rows, and a "sum" adds those rows to zeros.
    """

    formula: Formula
    turns: int
    operands: Sequence[Operand]
    kind: RowKind
    is_distinct: bool  # Whether no row of the first operand has two turns.
    origins: tuple[Any, ...] = ()
    reads: Sequence[View] = field(init=False)
    writes: Sequence[View] = field(init=False)

    def __post_init__(self) -> None:
        self.reads = [view for operand in self.operands for view in operand.views()]
        self.writes = [cast(Rows, self.operands[number]).matrix for number, _ in self.formula.updates]

    @property
    def target(self) -> Rows:
        return cast(Rows, self.operands[0])


@dataclass(slots=True, eq=False)
class Callback:
    """Leaves the tape to call `function(*reads, *writes)` in Python, with NumPy arrays for the views."""

    function: Callable[..., None]
    reads: Sequence[View]
    writes: Sequence[View]
    origins: tuple[Any, ...] = ()


# An axis in each operand and then in the result, along which they can all be cut. None stands for an operand
# that each part needs whole, or for a result that is the sum of the parts' results.
Way = tuple[int | None, ...]


class Divisible:
    """The steps that `plan(*operands)` added. It could be called for each part of a batch instead."""

    def __init__(
        self,
        plan: Callable[..., View],
        operands: Sequence[View],
        result: View,
        ways: Sequence[Way],
        steps: Sequence[Step],
    ) -> None:
        self.plan, self.operands, self.result, self.ways = plan, operands, result, ways
        self.steps = undivided(steps)
        self.origins: tuple[Any, ...] = steps[0].origins
        self.reads: Sequence[View] = [*operands, *(view for step in steps for view in step.reads)]
        self.writes: Sequence[View] = [view for step in steps for view in step.writes]


def undivided(steps: Sequence[Step]) -> list[Step]:
    """Each `Divisible` gives way to its own steps."""
    return [inner for step in steps for inner in (step.steps if isinstance(step, Divisible) else [step])]


def gather_in(step: Step) -> RowStep | None:
    """The step that does the work, if this is a divisible gather."""
    last = step.steps[-1] if isinstance(step, Divisible) else None
    return last if isinstance(last, RowStep) else None


def count_readers(steps: Sequence[Step], outputs: Collection[Storage]) -> Counter[Storage]:
    """How often each storage is read, other than to be updated. Being an output counts as once."""
    return Counter([*outputs, *(x.storage for step in steps for x in step.reads if x not in step.writes)])


class Repeat:
    """Steps that run in each turn of a loop. Their offsets and integers may depend on the name `turn`."""

    def __init__(self, turn: str, steps: Sequence[Any], carried: Collection[Storage]) -> None:
        self.turn, self.steps, self.carried = turn, steps, carried
        self.reads = [view for step in steps for view in step.reads]
        self.writes = [view for step in steps for view in step.writes]
        self.origins = tuple(origin for step in steps for origin in step.origins)


class Fork:
    """Lists of calls that share no memory which any of them writes, so each can have a thread of its own."""

    def __init__(self, branches: Sequence[Sequence[Call]]) -> None:
        self.branches = branches
        self.calls = [call for branch in branches for call in branch]
        self.reads = [view for call in self.calls for view in call.reads]
        self.writes = [view for call in self.calls for view in call.writes]
        self.work = sum(call.work for call in self.calls)


Step = Sweep | Call | Producer | RowStep | Callback | Divisible | Repeat
Finished = Call | Callback | Repeat  # What is left after fusion.
