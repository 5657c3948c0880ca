"""Explains a run of a graph in a file. Nothing in the graph is executed, and no variable is restored."""

from __future__ import annotations

import difflib
from collections.abc import Sequence

from tensorglass import proto
from tensorglass.glass.answer import printable
from tensorglass.glass.explanation.explanation import Explanation, explain
from tensorglass.glass.models.contents import Contents, tensor_name
from tensorglass.glass.models.excerpt import imported
from tensorglass.runtime.session import Session


class UnknownName(LookupError):
    """The graph has no node of that name."""


def explain_file(path: str, fetches: Sequence[str], feeds: Sequence[str]) -> Explanation:
    contents = Contents(path)
    graph = imported(contents.graph_def, contents)
    known = [op.name for op in graph.get_operations()]
    for name in (*fetches, *feeds):
        if name.partition(":")[0] not in known:
            nearest = ", ".join(difflib.get_close_matches(name, known, 5, 0.3)) or "none"
            raise UnknownName(printable(f"the graph has no node {name}; the nearest names are: {nearest}"))
    session = Session(graph=graph, config=proto.ConfigProto(allow_soft_placement=True))
    return explain(session, list(fetches), dict.fromkeys(map(tensor_name, feeds)))
