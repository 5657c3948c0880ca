"""Puts the bodies of functions in place of their calls, so that all later steps see one graph."""

from __future__ import annotations

from tensorglass.graph import errors
from tensorglass.ops.control.nodes import ControlTrigger
from tensorglass.ops.core import Identity, IdentityN, NoOp
from tensorglass.runtime.nodes import ENTERS, SWITCHES, Node, Subgraph
from tensorglass.runtime.prune import prune

_CALLS = ("PartitionedCall", "StatefulPartitionedCall")

# A function that calls itself, or a tree of calls that doubles at each level, is inlined only so far.
_MAX_DEPTH = 8
_MAX_NODES = 100_000


def _keeps_state_by_name(node: Node) -> bool:
    """Whether a node's state, such as a random stream, belongs to the function rather than to one call."""
    return "seed2" in node.attrs or "shared_name" in node.attrs or node.type in ENTERS


def _body_of(call: Node) -> Subgraph | None:
    """A copy of what a call runs, or None if it had better stay a call."""
    if (
        call.type not in _CALLS
        or call.definition.is_patched
        or call.attrs["executor_type"]
        or call.source.device
    ):
        return None
    reference, library = call.attrs["f"], call.source.graph.functions
    if reference.name not in library:
        return None
    try:
        body = library[reference.name].body(reference.attrs)
        effects = [
            op for op in body.graph.get_operations() if op.definition.stateful and op.type != "Placeholder"
        ]
        copy = prune(body.inputs, body.outputs, [*body.effects, *effects])
    except (errors.OpError, ValueError):  # The call will say so, if it is ever made.
        return None
    takes, gives = [feed.dtypes[0] for feed in copy.feeds], [edge.dtype for edge in copy.fetches]
    fits = takes == [edge.dtype.base_dtype for edge in call.inputs] and gives == call.dtypes
    return copy if fits and not any(_keeps_state_by_name(n) or n.source.device for n in copy.nodes) else None


def _spliced(call: Node, body: Subgraph, may_be_skipped: bool) -> list[Node]:
    """The body's nodes, connected to the call's inputs. The call becomes the node of the results."""
    for argument, edge in zip(body.feeds, call.inputs):
        argument.definition, argument.attrs = Identity, {"T": argument.dtypes[0]}
        argument.inputs, argument.controls = [edge], call.controls
    # Whatever the call would wait for, and whatever would skip it, holds for its whole body.
    gate = Node("inputs", NoOp, {}, [], [], call.source, [], [*body.feeds, *call.controls])
    for node in body.nodes:
        if node.definition.stateful or (may_be_skipped and not node.inputs):
            node.controls = [*node.controls, gate]
    # The results wait for the body's effects, but an effect on a branch not taken must not make them dead.
    settled = Node("effects", ControlTrigger, {}, [], [], call.source, [], list(body.targets))
    nodes = [*body.feeds, gate, *body.nodes, settled]
    for node in nodes:
        node.name = f"{call.name}/{node.name.removesuffix(':0')}"
    call.definition, call.attrs = IdentityN, {"T": call.dtypes}
    call.inputs, call.controls = body.fetches, [gate, settled]
    return nodes


def inline_function_calls(subgraph: Subgraph) -> list[str]:
    """Before: `y = PartitionedCall(x, f=square)`. After: `y = IdentityN(Mul(x, x))`."""
    if not any(node.type in _CALLS for node in subgraph.nodes):
        return []
    may_be_skipped = any(node.type in SWITCHES or node.type in ENTERS for node in subgraph.nodes)
    names: list[str] = []
    nodes: list[Node] = []
    waiting = [(node, 0) for node in reversed(subgraph.nodes)]
    while waiting:
        node, depth = waiting.pop()
        body = _body_of(node) if depth < _MAX_DEPTH and len(nodes) < _MAX_NODES else None
        if body is None:
            nodes.append(node)
            continue
        names.append(node.name)
        may_be_skipped |= any(inner.type in SWITCHES for inner in body.nodes)
        waiting += [(inner, depth + 1) for inner in reversed([*_spliced(node, body, may_be_skipped), node])]
    subgraph.nodes = nodes
    return names
