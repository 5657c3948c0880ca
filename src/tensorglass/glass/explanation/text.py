"""An explanation as text: one section for each stage of a run. A large graph is summarised by scope."""

from __future__ import annotations

import collections
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from tensorglass.glass.answer import listing, printable

if TYPE_CHECKING:
    from tensorglass.glass.explanation.explanation import Explanation

MAX_ROWS = 40  # a longer list is summarised


def render(explanation: Explanation) -> str:
    facts = explanation.to_dict()
    kept, total = len(explanation.kept), len(explanation.ops)
    sections = {
        f"1. Prune: walking back from the fetches keeps {kept} of {total} ops": _pruning(explanation),
        "2. Rewrite": _rewrites(explanation),
        "3. Place": _placement(explanation),
        "4. Partition": (f"{device}: {len(names)} nodes" for device, names in explanation.partitions.items()),
        f"5. Schedule and run: {len(explanation.steps)} steps": _steps(explanation),
    }
    lines = [
        f"run({listing(facts['fetches'])})"
        + (f", feeding {listing(facts['feeds'])}" if facts["feeds"] else "")
    ]
    for title, body in sections.items():
        lines += ["", title, *(f"   {line}" for line in list(body) or ["nothing to do"])]
    return printable("\n".join(lines))


def table(rows: Sequence[Sequence[object]]) -> Iterator[str]:
    """Rows with their columns aligned."""
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows)]
    return ("  ".join(str(cell).ljust(width) for cell, width in zip(row, widths)).rstrip() for row in rows)


def _family(name: str) -> str:
    """The outermost scope, with numbered siblings such as `dense_3` counted as one."""
    scope, slash, _ = name.partition("/")
    stem, _, number = scope.rpartition("_")
    return (stem if stem and number.isdigit() else scope) + slash


def _by_scope(names: Iterable[str]) -> str:
    counts = collections.Counter(map(_family, names))
    return listing([f"{scope} ({count})" if count > 1 else scope for scope, count in counts.most_common()])


def _some(names: Sequence[str]) -> str:
    return ", ".join(names) if len(names) <= 8 else _by_scope(names)


def _pruning(explanation: Explanation) -> Iterator[str]:
    walk = explanation.needed_by
    if len(walk) <= MAX_ROWS:
        yield from table(
            [(op.name, op.type, f"needed by {by.name}" if by else "fetched") for op, by in walk.items()]
        )
    else:
        yield f"kept: {_by_scope(op.name for op in walk)}"
    if fed := [op.name for op in explanation.pruned if op in explanation.fed]:
        yield f"fed, so the walk stops there: {_some(fed)}"
    if unused := [op.name for op in explanation.pruned if op not in explanation.fed]:
        yield f"pruned: {_some(unused)}"


def _rewrites(explanation: Explanation) -> Iterator[str]:
    return table([(rewrite.rule, _some(rewrite.nodes)) for rewrite in explanation.rewrites])


def _placement(explanation: Explanation) -> Iterator[str]:
    alike: dict[tuple[str, str], list[str]] = {}
    for name, placement in explanation.placements.items():
        alike.setdefault(placement, []).append(name)
    for (device, reason), names in itertools.islice(alike.items(), MAX_ROWS):
        yield f"{device.rpartition('device:')[2]}: {_some(names)}"
        yield f"   because {reason}"
    if len(alike) > MAX_ROWS:
        yield f"and {len(alike) - MAX_ROWS} more groups"


def _steps(explanation: Explanation) -> Iterator[str]:
    steps = explanation.steps
    if len(steps) <= MAX_ROWS:
        yield from table(
            [(n, step.kind, _some(step.nodes) or step.name, step.detail) for n, step in enumerate(steps, 1)]
        )
        return
    rows = []
    for kind, count in collections.Counter(step.kind for step in steps).most_common():
        names = [name for step in steps if step.kind == kind for name in step.nodes]
        rows.append((f"{count} x", kind, f"for {len(names)} ops:", _by_scope(names)))
    yield from table(rows)
