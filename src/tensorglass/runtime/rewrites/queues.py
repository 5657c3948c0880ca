"""The rewrite that lets one run both fill and empty a full queue."""

from collections.abc import Hashable

from tensorglass.runtime.nodes import ENTERS, SWITCHES, Node, Subgraph

_PASS_HANDLES_ON = ENTERS | SWITCHES | {"Identity"}


def count_on_later_dequeues(subgraph: Subgraph) -> list[str]:
    """An enqueue may take the room that a dequeue of the same run is about to make.

    TensorFlow parks the enqueue and goes on to the dequeue. A run here is one thread, and would hang.
    """
    waiting = [node for node in subgraph.nodes if node.definition.waits]
    emptied = {_store(node) for node in waiting if node.type.startswith(("QueueDequeue", "Unstage"))}
    fillers = [
        node for node in waiting if node.type.startswith(("QueueEnqueue", "Stage")) and not node.dtypes
    ]
    paired = [node for node in fillers if _store(node) in emptied]
    for node in paired:
        node.attrs = node.attrs | {"_may_overfill": True}
    return [node.name for node in paired]


def _store(node: Node) -> Hashable:
    """What identifies the queue or the staging area that a node uses."""
    if node.type.startswith("Queue"):
        node = node.inputs[0].node
        while node.type in _PASS_HANDLES_ON:
            node = node.inputs[0].node
    return node.attrs.get("container"), node.attrs.get("shared_name") or node.name
