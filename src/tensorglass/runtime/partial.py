"""A partial run: one step of a graph, fed and fetched a piece at a time."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from tensorglass.graph import errors
from tensorglass.graph.operation import Operation
from tensorglass.graph.tensor import Tensor
from tensorglass.runtime.prune import needed_ops
from tensorglass.runtime.request import Request


class PartialRun:
    """Each piece is an ordinary run. It also fetches what later pieces will need, and those are fed it."""

    def __init__(self, session: Any, fetches: Any, feeds: Any) -> None:
        whole = Request(session.graph, fetches, feeds if isinstance(feeds, list | tuple) else [feeds])
        self._session, self._targets = session, whole.targets
        self._unfed, self._unfetched = set(whole.feeds), set(whole.fetches)
        self._unrun = set(needed_ops(whole.feeds, whole.fetches, whole.targets))
        self._known: dict[Tensor, Any] = {}

    def run(self, fetches: Any, feed_dict: Mapping[Any, Any]) -> Any:
        piece = Request(self._session.graph, fetches, feed_dict)
        if piece.targets:
            raise RuntimeError("partial_run fetches only tensors; ops run by themselves after the last feed")
        asked = set(piece.fetches)
        _require_among(set(piece.feeds), self._unfed, "fed")
        _require_among(asked, self._unfetched, "fetched")
        known = self._known | dict(zip(piece.feeds, piece.feed_arrays(feed_dict)))
        unfed = self._unfed - known.keys()
        targets = [] if unfed else [op for op in self._targets if op in self._unrun]
        ops = set(needed_ops([*known, *unfed], piece.fetches, targets))
        if missing := unfed & {*piece.fetches, *(tensor for op in ops for tensor in op.inputs)}:
            raise errors.InvalidArgumentError.because(f"these fetches need a feed for {_names(missing)}")
        if again := {op for op in ops - self._unrun if _has_effect(op)}:
            raise errors.UnimplementedError.because(
                f"this partial run would have to run {_names(again)} twice"
            )
        self._unrun -= ops
        self._unfed, self._unfetched = unfed, self._unfetched - asked
        wanted = {*self._unfetched, *(tensor for op in self._unrun for tensor in op.inputs)}
        kept = [tensor for op in ops for tensor in op.outputs if tensor in wanted and _can_travel(tensor)]
        results, values, _ = self._session.run((piece.fetches, kept, targets), known)
        self._known = known | dict(zip(kept, values))
        return piece.rebuild(
            [np.asarray(result, object if isinstance(result, bytes) else None) for result in results]
        )


def _names(elements: set[Any]) -> str:
    return ", ".join(sorted(element.name for element in elements))


def _require_among(given: set[Any], expected: set[Any], verb: str) -> None:
    if strays := given - expected:
        raise errors.InvalidArgumentError.because(
            f"{_names(strays)} cannot be {verb}: only what partial_run_setup was given can be, and only once"
        )


def _is_state(tensor: Tensor) -> bool:
    return tensor.dtype.is_ref or tensor.dtype.kind == "h"


def _has_effect(op: Operation) -> bool:
    """An op that only names a variable or a resource can be run any number of times."""
    only_names = not op.inputs and op.outputs and all(map(_is_state, op.outputs))
    return bool((op.definition.stateful or op.definition.writes) and not only_names)


def _can_travel(tensor: Tensor) -> bool:
    graph = tensor.op.graph
    is_plain = not _is_state(tensor) and tensor.op.type != "Switch"
    return is_plain and graph.is_feedable(tensor) and graph.is_fetchable(tensor)
