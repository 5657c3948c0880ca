"""`glass.explain`: the decisions in one of a session's plans, read from that plan."""

from __future__ import annotations

import html
from collections.abc import Callable
from pathlib import Path
from typing import Any, overload

from tensorglass.glass.explanation import dot, page, text
from tensorglass.glass.explanation.eager_calls import EagerTrace
from tensorglass.runtime.plan import Plan
from tensorglass.runtime.prune import needed_ops, prune
from tensorglass.runtime.session import Session


@overload
def explain(session: Session, fetches: Any, feed_dict: Any = None) -> Explanation: ...
@overload
def explain(session: Callable[[], Any]) -> EagerTrace: ...
def explain(session: Any, fetches: Any = None, feed_dict: Any = None) -> Explanation | EagerTrace:
    """Describe what `session.run(fetches, feed_dict)` does, without running it.

    The steps are those of the plan's latest run, so they show what was fused once it has been compiled.
    In eager mode, pass a function instead: it is called, and each op's way to its kernel is traced.
    """
    if isinstance(session, Session):
        return Explanation(session, session.plan_for(fetches, feed_dict or {})[1])
    if not callable(session):
        raise TypeError(
            f"explain takes a session and fetches, or a function to call eagerly, not {session!r}"
        )
    with EagerTrace() as trace:
        session()
    return trace


class Explanation:
    """Prints as text. `to_dict`, `to_html` and `to_dot` give the same facts in other forms."""

    def __init__(self, session: Session, plan: Plan) -> None:
        self.plan = plan
        self.ops = session.graph.get_operations()
        self.needed_by = needed_ops(plan.feeds, plan.fetches, plan.targets)
        self.kept = [op for op in self.ops if op in self.needed_by]
        self.fed = {tensor.op for tensor in plan.feeds}
        self.pruned = [op for op in self.ops if op not in self.needed_by]
        self.rewrites = plan.all_rewrites()
        self.steps = plan.describe()
        self.placements = dict(plan.placements)
        if any(op.name not in self.placements for op in self.kept):
            self._place_removed_nodes(session)

    def _place_removed_nodes(self, session: Session) -> None:
        """A node that a rewrite removed was never placed. Say where it would have gone."""
        plan = self.plan
        rule_of = {name: rewrite.rule for rewrite in self.rewrites for name in rewrite.nodes}
        for name, placement in session.placer.place(prune(plan.feeds, plan.fetches, plan.targets)).items():
            cause = f"removed by {rule_of[name]}" if name in rule_of else "unused after the rewrites"
            self.placements.setdefault(name, placement._replace(reason=f"{placement.reason}; then {cause}"))

    @property
    def partitions(self) -> dict[str, list[str]]:
        """The nodes that run on each device."""
        by_device: dict[str, list[str]] = {}
        for name, placement in self.plan.placements.items():
            by_device.setdefault(placement.device, []).append(name)
        return by_device

    def to_dict(self) -> dict[str, Any]:
        return {
            "fetches": [t.name for t in self.plan.fetches] + [op.name for op in self.plan.targets],
            "feeds": [tensor.name for tensor in self.plan.feeds],
            "walk": [{"name": op.name, "needed_by": by and by.name} for op, by in self.needed_by.items()],
            "kept": [op.name for op in self.kept],
            "pruned": [op.name for op in self.pruned],
            "rewrites": [{"rule": rewrite.rule, "nodes": rewrite.nodes} for rewrite in self.rewrites],
            "placement": {name: placement._asdict() for name, placement in self.placements.items()},
            "partitions": self.partitions,
            "steps": [
                {"name": step.name, "kind": step.kind, "nodes": list(step.nodes), "detail": step.detail}
                for step in self.steps
            ],
        }

    def to_html(self, path: str | Path | None = None) -> str:
        """One self-contained page, which is also written to `path` if that is given."""
        return _written(page.render(self), path)

    def to_dot(self, path: str | Path | None = None) -> str:
        """The graph for Graphviz, which is also written to `path` if that is given."""
        return _written(dot.render(self), path)

    def _repr_html_(self) -> str:
        document = html.escape(self.to_html())
        return f'<iframe sandbox="allow-scripts" width="100%" height="640" srcdoc="{document}"></iframe>'

    def __repr__(self) -> str:
        return text.render(self)


def _written(content: str, path: str | Path | None) -> str:
    if path is not None:
        Path(path).write_text(content, encoding="utf-8", errors="replace")
    return content
