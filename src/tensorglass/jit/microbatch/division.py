"""Divides a program's steps into those before, within and after a loop over the parts of its batch.

The loop starts at a large product or convolution, or else at a gather. It takes in each step that follows
from one within it, if that step keeps the examples apart or only adds them up. Any other comes after the
loop, with all that needs it. So a network that normalises over the batch leaves little within, and is then
not divided at all.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from tensorglass.jit.fusion import Fusion, Node
from tensorglass.jit.microbatch.cuts import Cut, with_period, with_points
from tensorglass.jit.steps import Divisible, Step, Sweep, Way, gather_in
from tensorglass.jit.views import Storage, View

_FEWEST_BYTES_TO_START = 64 << 10  # The rows of a smaller product may well be no batch.

Cuts = Sequence[Cut | None]  # For each of a step's `arrays`. None stands for one that every turn has whole.


def arrays(step: Step) -> list[View]:
    """What a step is given and what it gives, without what its own steps hand to each other."""
    return [*step.operands, step.result] if isinstance(step, Divisible) else [*step.reads, *step.writes]


def is_heavy(step: Step) -> bool:
    """Whether a step has a tuned kernel, so that its arrays cannot be fused away."""
    return isinstance(step, Divisible) and not all(isinstance(inner, Sweep) for inner in step.steps)


def bytes_of(view: View) -> int:
    return min(view.size * view.dtype.itemsize, view.storage.nbytes)


def _along(step: Divisible, way: Way, length: int) -> Cuts:
    return [None if axis is None else Cut(view, axis, length) for view, axis in zip(arrays(step), way)]


def _cuts_to_start(step: Step) -> Cuts | None:
    """The batch is taken to be the first axis of a heavy step's result."""
    if not isinstance(step, Divisible) or bytes_of(step.result) < _FEWEST_BYTES_TO_START:
        return None
    return next((_along(step, way, step.result.shape[0]) for way in step.ways if way[-1] == 0), None)


def _cuts_to_follow(step: Step, position: int, period: int) -> Iterator[Cuts]:
    """The cuts of a step by which its array at `position` has a given period."""
    if not (known := with_period(arrays(step)[position], period)):
        return
    if isinstance(step, Divisible):
        yield from (_along(step, way, known.length) for way in step.ways if way[position] == known.axis)
    elif isinstance(step, Sweep) and not step.reduction:
        cuts = [with_points(walk, known.points) for walk in arrays(step)]
        yield from [cuts] if all(cuts) else []


class Division:
    """`before`, `within` and `after` list the steps in the program's order."""

    def __init__(self, steps: Sequence[Step], outputs: Collection[Storage]) -> None:
        self.length = 0  # The batch can be cut into any number of parts that divides this.
        self.cuts: dict[Step, Cuts] = {}  # For the steps within.
        self.sums: dict[Storage, View] = {}  # The results to which each turn gives a share.
        self._periods: dict[Storage, set[int | None]] = defaultdict(set)  # As the steps within see them.
        self._written: set[Storage] = set()  # A part in each turn.
        self._steps = dict(zip(Fusion(steps, outputs).nodes, steps))
        self._late: set[Node] = set()
        # The rows of a gather may as well go by time as by example, so anything else is a better guide.
        heavy = [step for step in steps if is_heavy(step)]
        self._starts = {step for step in heavy if not gather_in(step)} or set(heavy)
        for node in self._steps:
            self._place(node)
        for node in reversed(self._steps):
            self._draw_in(node)
            self._put_off(node)
        self.within = [step for step in steps if step in self.cuts]
        self.after = [step for node, step in self._steps.items() if node in self._late]
        self.before = [step for node, step in self._steps.items() if self._is_early(node)]
        self.seen_outside = {*outputs} | {
            view.storage for step in (*self.before, *self.after) for view in (*step.reads, *step.writes)
        }
        self.totals = self.sums.keys() & self.seen_outside  # The sums that are needed after the loop.

    def is_local(self, storage: Storage) -> bool:
        """Whether a storage needs room for only one part of the batch."""
        return storage in self._written and storage not in self.seen_outside and not storage.is_bound

    def is_sound(self) -> bool:
        """A step within is planned anew. So no other may rely on what it made along the way."""
        made = {view.storage for step in self.within for view in step.writes}
        needed = self.seen_outside | {view.storage for step in self.within for view in arrays(step)}
        return needed.isdisjoint(made - self._written - self.sums.keys())

    def _place(self, node: Node) -> None:
        is_within = self._late.isdisjoint(node.before) and self._join(self._steps[node])
        if not is_within and not all(map(self._is_early, node.before)):
            self._late.add(node)

    def _is_early(self, node: Node) -> bool:
        return node not in self._late and self._steps[node] not in self.cuts

    def _join(self, step: Step) -> bool:
        """Takes a step into the loop, if it follows from one there or can start it."""
        views = arrays(step)
        if any(view.storage in self.sums for view in views):
            return self._join_as_addition(step)
        for position, view in enumerate(views):
            if view.storage in self._written:
                return self._join_by_array(step, position)
        return bool(step in self._starts and (cuts := _cuts_to_start(step)) and self._try(step, cuts))

    def _join_by_array(self, step: Step, position: int) -> bool:
        period, *others = self._periods[arrays(step)[position].storage]
        ways = _cuts_to_follow(step, position, period) if period and not others else ()
        return any(self._try(step, cuts) for cuts in ways)

    def _join_as_addition(self, step: Step) -> bool:
        """The gradient of a weight that is used many times is a sum of sums. Only the last needs keeping."""
        is_addition = isinstance(step, Sweep) and step.is_addition
        if not is_addition or not all(x.storage in self.sums or x.is_zero for x in step.reads):
            return False
        (total,) = step.writes
        self.cuts[step], self.sums[total.storage] = [None] * len(arrays(step)), total
        return True

    def _draw_in(self, node: Node) -> None:
        """Takes in a step whose result is only for the loop, such as the zeros around a padded image."""
        step = self._steps[node]
        is_free_to_wait = self._is_early(node) and not any(map(self._is_early, node.after))
        if is_free_to_wait and step.writes and arrays(step)[-1].storage in self._periods:
            self._join_by_array(step, -1)

    def _put_off(self, node: Node) -> None:
        """What only later steps need comes after the loop, which would push it out of the cache."""
        if self._is_early(node) and node.after and self._late.issuperset(node.after):
            self._late.add(node)

    def _try(self, step: Step, cuts: Cuts) -> bool:
        """Takes a step in by these cuts, unless a turn would then touch what another writes."""
        length = math.gcd(self.length, *(cut.length for cut in cuts if cut))
        result, is_sum = arrays(step)[-1], cuts[-1] is None
        results = [result] if isinstance(step, Divisible) else step.writes
        written = set() if is_sum else {view.storage for view in results}
        periods = {view.storage: set(self._periods.get(view.storage, ())) for view in arrays(step)}
        for view, cut in zip(arrays(step), cuts):
            periods[view.storage].add(cut.period if cut else None)
        changing = (
            seen for storage, seen in periods.items() if storage in written or storage in self._written
        )
        if length == 1 or any(len(seen) > 1 or None in seen for seen in changing):
            return False
        self.length, self.cuts[step] = length, cuts
        self._periods |= periods
        self._written |= written
        if is_sum:
            self.sums[result.storage] = result
        return True
