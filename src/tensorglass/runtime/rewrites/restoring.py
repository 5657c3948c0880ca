"""The rewrite that keeps a restore from holding a second copy of the model in memory."""

import collections

from tensorglass.graph import dtypes
from tensorglass.runtime.nodes import Edge, Node, Subgraph


def restore_in_place(subgraph: Subgraph) -> list[str]:
    """Assign(v, RestoreV2(path)) becomes AssignVerified(v, VerifyCheckpoint(path))."""
    restores = [
        node for node in subgraph.nodes if node.type == "RestoreV2" and not node.definition.is_patched
    ]
    if not restores:
        return []
    from tensorglass.ops.io import in_place

    replacements = {"Assign": in_place.AssignVerified, "AssignVariableOp": in_place.AssignVerifiedVariableOp}
    consumers: dict[Edge, list[Node | None]] = collections.defaultdict(list)
    for node in subgraph.nodes:
        for edge in node.inputs:
            consumers[edge].append(node)
    for edge in subgraph.fetches:
        consumers[edge].append(None)

    changed = []
    for restore in restores:
        paths = [_path_to_assignment(edge, consumers) for edge in restore.outputs]
        if None in paths:
            continue
        restore.definition, restore.attrs = in_place.VerifyCheckpoint, restore.attrs | {"N": len(paths)}
        _give_handles(restore)
        for *identities, assign in filter(None, paths):
            assign.definition = replacements[assign.type]
            for identity in identities:
                identity.attrs = identity.attrs | {"T": dtypes.variant}
                _give_handles(identity)
        changed.append(restore.name)
    return changed


def _path_to_assignment(edge: Edge, consumers: dict[Edge, list[Node | None]]) -> list[Node] | None:
    """The Identity nodes that a value passes through and the op that assigns it; None if it has other uses."""
    path: list[Node] = []
    while len(uses := consumers[edge]) == 1 and (node := uses[0]) and not node.definition.is_patched:
        path.append(node)
        if node.type != "Identity":
            return path if node.type in ("Assign", "AssignVariableOp") else None
        edge = Edge(node, 0)
    return None


def _give_handles(node: Node) -> None:
    node.dtypes, node.shapes = [dtypes.variant] * len(node.dtypes), [()] * len(node.dtypes)
