"""Watches a whole program, for `tensorglass run --explain` and `--profile`, and reports when it ends."""

from __future__ import annotations

import collections
import linecache
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tensorglass.glass.answer import printable
from tensorglass.glass.explanation.explanation import Explanation
from tensorglass.glass.explanation.text import table
from tensorglass.graph.operation import Operation
from tensorglass.runtime.description import described
from tensorglass.runtime.plan import Plan
from tensorglass.runtime.session import Session

MAX_EXPLAINED = 8  # plans; those that ran most often
MAX_PROFILE_ROWS = 15


class WatchedPlan:
    """Stands in for a plan, and counts its runs and, if asked, the seconds of each step."""

    def __init__(self, session: Session, plan: Plan, timed: bool) -> None:
        self.session, self.plan, self.timed = session, plan, timed
        self.runs = 0
        self.seconds: dict[tuple[str, ...], float] = collections.defaultdict(float)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.plan, name)

    def run(self, feeds: list[np.ndarray], stopwatch: Any = None) -> list[np.ndarray]:
        self.runs += 1
        return self.plan.run(feeds, stopwatch or (self._add_time if self.timed else None))

    def _add_time(self, step: Any, began: float, ended: float) -> None:
        self.seconds[tuple(described(step).nodes)] += ended - began

    def seconds_by_op(self) -> Iterator[tuple[Operation, float]]:
        """A step that fuses several ops has one time, which they share equally."""
        ops = {op.name: op for op in self.session.graph.get_operations()}
        for names, seconds in self.seconds.items():
            members = [ops[name] for name in names if name in ops]
            yield from ((op, seconds / len(members)) for op in members)


class Watcher:
    """From the moment it is made, sees every plan of every session."""

    def __init__(self, timed: bool) -> None:
        self.timed = timed
        self.plans: list[WatchedPlan] = []
        Session.plan_wrappers.append(self._watch)

    def _watch(self, session: Session, plan: Plan) -> WatchedPlan:
        self.plans.append(WatchedPlan(session, plan, self.timed))
        return self.plans[-1]

    def explanations(self) -> list[tuple[int, Explanation]]:
        """The busiest plans, the busiest first, each with its number of runs."""
        busiest = sorted(self.plans, key=lambda one: -one.runs * len(one.plan.subgraph.nodes))[:MAX_EXPLAINED]
        return [(one.runs, Explanation(one.session, one.plan)) for one in busiest]

    def profile(self) -> str:
        times = [timed for plan in self.plans for timed in plan.seconds_by_op()]
        total = sum(seconds for _, seconds in times)
        lines = [f"{total:.3f} s in ops, over {sum(plan.runs for plan in self.plans)} runs"]
        lines += ["", "By op:", *_ranking([(op.type, seconds) for op, seconds in times], total)]
        lines += ["", "By line:", *_ranking([(_line_of(op), seconds) for op, seconds in times], total)]
        return printable("\n".join(lines))


def _line_of(op: Operation) -> str:
    if not op.origin:
        return "(inside tensorglass)"
    path, number, _ = op.origin[0]
    return f"{path}:{number}  {linecache.getline(path, number).strip()}"


def _ranking(times: Sequence[tuple[str, float]], total: float) -> Iterator[str]:
    sums: collections.Counter[str] = collections.Counter()
    for label, seconds in times:
        sums[label] += seconds  # type: ignore[assignment]
    top = sums.most_common(MAX_PROFILE_ROWS)
    return table([(f"{seconds * 1000:10.1f} ms", f"{seconds / total:6.1%}", label) for label, seconds in top])
