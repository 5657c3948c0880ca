"""Guesses what a graph is for, when it states no signature."""

import collections
import re
from collections.abc import Iterable, Mapping
from typing import Any

from tensorglass.api.saving import graph_util
from tensorglass.graph import registry

_NOT_RESULTS = re.compile(r"Const|NoOp|Assert|Placeholder.*|Iterator.*|Save.*|Restore.*|Shape|.*Exit")
_TRAINING_SCOPES = re.compile(r"(.*/)?(gradients|save)(_\d+)?/")

Consumers = Mapping[str, set[str]]


def unused_results(nodes: Mapping[str, Any]) -> list[str]:
    """The ends of the forward computation: saving, gradients, updates and summaries are not uses."""
    consumers = collections.defaultdict(set)
    for name, node in nodes.items():
        for reference in node.input:
            consumers[graph_util.node_name(reference)].add(name)
    inputs = {
        name for name, node in nodes.items() if node.op in (*graph_util.PLACEHOLDERS, "IteratorGetNext")
    }
    training = _downstream(consumers, [name for name, node in nodes.items() if _is_for_training(node)])
    forward = (_downstream(consumers, inputs) - training - inputs) or nodes.keys() - training
    forward = (forward - _only_for_summaries(nodes, consumers)) or forward
    ends = [node for name, node in nodes.items() if name in forward and forward.isdisjoint(consumers[name])]
    return [node.name for node in ends if not _NOT_RESULTS.fullmatch(node.op)]


def _is_for_training(node: Any) -> bool:
    return bool(_TRAINING_SCOPES.match(node.name)) or "Summary" in node.op or changes_a_variable(node)


def changes_a_variable(node: Any) -> bool:
    """A call does not count: the nodes of its function tell."""
    definition = registry.OPS.get(node.op) or registry.all_ops().get(node.op)
    return definition is not None and definition.writes and not graph_util.called_functions(node)


def _downstream(consumers: Consumers, sources: Iterable[str]) -> set[str]:
    reached, pending = set(), list(sources)
    while pending:
        if (name := pending.pop()) not in reached:
            reached.add(name)
            pending += consumers[name]
    return reached


def _only_for_summaries(nodes: Mapping[str, Any], consumers: Consumers) -> set[str]:
    pending = [name for name, node in nodes.items() if "Summary" in node.op]
    found = set(pending)
    while pending:
        for source in {graph_util.node_name(reference) for reference in nodes[pending.pop()].input} - found:
            if source in nodes and consumers[source] <= found:
                found.add(source)
                pending.append(source)
    return found
