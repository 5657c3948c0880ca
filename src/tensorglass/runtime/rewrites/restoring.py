"""The rewrites that keep saving and restoring from holding a second copy of the model in memory."""

import collections

from tensorglass.graph import dtypes
from tensorglass.runtime.nodes import Edge, Node, Subgraph

Consumers = dict[Edge, list[Node | None]]  # None is a fetch


def restore_in_place(subgraph: Subgraph) -> list[str]:
    """Assign(v, RestoreV2(path)) becomes AssignVerified(v, VerifyCheckpoint(path))."""
    restores = _unpatched(subgraph, "RestoreV2")
    if not restores:
        return []
    from tensorglass.ops.io import in_place

    replacements = {"Assign": in_place.AssignVerified, "AssignVariableOp": in_place.AssignVerifiedVariableOp}
    consumers, changed = _consumers(subgraph), []
    for restore in restores:
        paths = [_only_path(edge, consumers, *replacements) for edge in restore.outputs]
        if not all(paths):
            continue
        restore.definition, restore.attrs = in_place.VerifyCheckpoint, restore.attrs | {"N": len(paths)}
        _give_handles(restore)
        for *identities, assign in paths:
            assign.definition = replacements[assign.type]
            for identity in identities:
                identity.attrs = identity.attrs | {"T": dtypes.variant}
                _give_handles(identity)
        changed.append(restore.name)
    return changed


def save_in_place(subgraph: Subgraph) -> list[str]:
    """SaveV2(ReadVariableOp(v)) becomes SaveV2(BorrowVariable(v)), in a run that changes no variable."""
    if not _unpatched(subgraph, "SaveV2") or any(node.definition.writes for node in subgraph.nodes):
        return []
    from tensorglass.ops.io import in_place

    consumers = _consumers(subgraph)
    reads = _unpatched(subgraph, "ReadVariableOp")
    saved = [read for read in reads if _only_path(Edge(read, 0), consumers, "SaveV2")]
    for read in saved:
        read.definition = in_place.BorrowVariable
    return [read.name for read in saved]


def _unpatched(subgraph: Subgraph, op_type: str) -> list[Node]:
    return [node for node in subgraph.nodes if node.type == op_type and not node.definition.is_patched]


def _consumers(subgraph: Subgraph) -> Consumers:
    consumers: Consumers = collections.defaultdict(list)
    for node in subgraph.nodes:
        for edge in node.inputs:
            consumers[edge].append(node)
    for edge in subgraph.fetches:
        consumers[edge].append(None)
    return consumers


def _only_path(edge: Edge, consumers: Consumers, *ends: str) -> list[Node]:
    """The Identity nodes that a value passes, then an op of a type in `ends`; none if it has other uses."""
    path: list[Node] = []
    while len(uses := consumers[edge]) == 1 and (node := uses[0]) and not node.definition.is_patched:
        path.append(node)
        if node.type != "Identity":
            return path if node.type in ends else []
        edge = Edge(node, 0)
    return []


def _give_handles(node: Node) -> None:
    node.dtypes, node.shapes = [dtypes.variant] * len(node.dtypes), [()] * len(node.dtypes)
