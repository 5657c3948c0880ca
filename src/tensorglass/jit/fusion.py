"""Fuses a program's steps, so that values pass from op to op in registers rather than through memory.

Steps form a graph, with an edge wherever one must precede another. Fusing two nodes contracts an edge, which
is allowed if their sweeps fit one loop nest (`groups.py`) and no third node lies on a path between them.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence

import numpy as np

from tensorglass.jit import epilogue, loops
from tensorglass.jit.groups import Group
from tensorglass.jit.steps import Call, Callback, Producer, Repeat, Step, Sweep
from tensorglass.jit.views import Storage

# The search for a path between two nodes gives up after this many, which keeps fusion linear in the program.
_SEARCH_LIMIT = 200

# Stands for the outside world. Steps that may raise write it, and so keep their order with writes to
# variables.
_WORLD = Storage(0, np.dtype(np.uint8))


def may_raise(step: Step) -> bool:
    """Whether a step must run even if nothing reads its result."""
    if isinstance(step, Repeat):
        return any(map(may_raise, step.steps))
    return isinstance(step, Callback) or (isinstance(step, Call) and step.kernel.can_fail)


class Node:
    """A step, or a group of sweeps, or a producer together with the group that is its epilogue."""

    __slots__ = ("after", "before", "follows_producer", "group", "merged_into", "rank", "step")

    def __init__(self, rank: int, step: Step) -> None:
        self.rank = rank  # Running the nodes in order of rank respects every edge.
        self.step = None if isinstance(step, Sweep) else step
        self.group = Group.of(rank, step) if isinstance(step, Sweep) else None
        self.before: set[Node] = set()
        self.after: set[Node] = set()
        self.merged_into: Node | None = None
        self.follows_producer = False  # Whether it is the one reader of some producer's result.

    def current(self) -> Node:
        """The node that this one is now part of."""
        node = self
        while node.merged_into:
            node = node.merged_into
        if node is not self:
            self.merged_into = node
        return node


def without_dead_steps(steps: Sequence[Step], outputs: Collection[Storage]) -> list[Step]:
    """Drops the steps whose results nothing uses."""
    needed, kept = set(outputs), []
    for step in reversed(steps):
        if may_raise(step) or any(view.storage in needed or view.storage.is_bound for view in step.writes):
            kept.append(step)
            needed.update(view.storage for view in step.reads)
    return kept[::-1]


class Fusion:
    """The graph of a program's steps."""

    def __init__(self, steps: Sequence[Step], outputs: Collection[Storage]) -> None:
        self.outputs = outputs
        self.nodes = [Node(rank, step) for rank, step in enumerate(steps)]
        self._origins = dict(zip(self.nodes, enumerate(steps)))
        self.users: dict[Storage, list[Node]] = defaultdict(list)
        self.flows: list[tuple[Node, Node, Storage]] = []  # A writer, a reader, and what passes between them.
        writers: dict[Storage, list[Node]] = defaultdict(list)
        readers: dict[Storage, list[Node]] = defaultdict(list)
        for node, step in zip(self.nodes, steps):
            reads = dict.fromkeys(view.storage for view in step.reads)
            writes = dict.fromkeys(view.storage for view in step.writes)
            if may_raise(step):
                writes[_WORLD] = None
            elif any(storage.is_bound for storage in writes):
                reads[_WORLD] = None
            for storage in reads:
                self.flows += [(writer, node, storage) for writer in writers[storage]]
                node.before.update(writers[storage])
                readers[storage].append(node)
                self.users[storage].append(node)
            for storage in writes:
                if not storage.is_assembled or not isinstance(step, Sweep):
                    node.before.update(writers.pop(storage, ()), readers.pop(storage, ()))
                writers[storage].append(node)
                self.users[storage].append(node)
            node.before.discard(node)
            for earlier in node.before:
                earlier.after.add(node)

    def is_private(self, storage: Storage, *nodes: Node) -> bool:
        """Whether only these nodes ever see a storage, so that it need not exist in memory."""
        if storage.is_bound or storage in self.outputs:
            return False
        return all(user.current() in nodes for user in self.users[storage])

    def privacy(self, node: Node) -> Callable[[Storage], bool]:
        """`is_private`, for one node."""
        return lambda storage: self.is_private(storage, node)

    def fused(self) -> list[Node]:
        """Fuses all that can be, and gives the nodes in an order in which they can run."""
        for writer, reader, storage in self._open_flows():
            if isinstance(writer.step, Producer) and self.is_private(storage, writer, reader):
                reader.follows_producer = True
        # First the fusions that make an array vanish, from the consumers back. Then those that save a read.
        for writer, reader, storage in self._open_flows():
            if self.is_private(storage, writer, reader):
                self._fuse_groups(writer, reader)
        for _ in range(2):  # A reduction that joins a group can make room for per-row work that was refused.
            for writer, reader, _ in self._open_flows():
                self._fuse_groups(writer, reader)
        for writer, reader, storage in self.flows:
            self._recompute(writer, reader.current(), storage)
        for writer, reader, storage in self._open_flows():
            self._fuse_epilogue(writer, reader, storage)
        return self._in_order(
            sorted((node for node in self.nodes if not node.merged_into), key=lambda x: x.rank)
        )

    def _in_order(self, nodes: list[Node]) -> list[Node]:
        """Updates move up as far as they can, to find their gradients in the cache and to free them early."""
        places: dict[Node, int] = {}
        for node in nodes:
            written = node.group.writes if node.group and not node.step else ()
            is_update = any(storage.is_bound and storage not in self.outputs for storage in written)
            places[node] = (
                max(map(places.__getitem__, node.before), default=node.rank) if is_update else node.rank
            )
        return sorted(nodes, key=places.__getitem__)

    def _open_flows(self) -> Iterator[tuple[Node, Node, Storage]]:
        for writer, reader, storage in reversed(self.flows):
            writer, reader = writer.current(), reader.current()
            if writer is not reader and reader.step is None:
                yield writer, reader, storage

    def _fuse_groups(self, writer: Node, reader: Node) -> None:
        if not writer.group or not reader.group:
            return
        # An epilogue costs next to nothing, but a group can be the epilogue of only one producer.
        if writer.follows_producer and reader.follows_producer and epilogue.is_cheap(writer.group):
            return
        group = writer.group.fused_with(reader.group)
        if group and _contract(writer, reader):
            reader.group, reader.follows_producer = group, reader.follows_producer or writer.follows_producer

    def _recompute(self, writer: Node, reader: Node, storage: Storage) -> None:
        """A gradient needs many of the forward pass's values, and most follow cheaply from another."""
        position, step = self._origins[writer]
        group = reader.group
        if (
            not group
            or not isinstance(step, Sweep)
            or writer.current() is reader
            or storage in group.recomputed
        ):
            return
        if storage.version == 1 and not storage.is_bound and group.recompute(position, step):
            self.users[storage] = [user for user in self.users[storage] if user.current() is not reader]

    def _fuse_epilogue(self, writer: Node, reader: Node, storage: Storage) -> None:
        producer, group = writer.step, reader.group
        if (
            isinstance(producer, Producer)
            and group
            and not writer.group
            and self.is_private(storage, writer, reader)
        ):
            body = loops.Body(group, self.privacy(reader))
            if epilogue.fits(body, producer) and _contract(writer, reader):
                reader.step = producer


def _reach(start: Node, goal: Node, neighbours: Callable[[Node], set[Node]]) -> set[Node] | None:
    """What `start` leads to among the ranks up to `goal`. None if that leads on to `goal`, or is too much."""
    low, high = sorted((start.rank, goal.rank))
    found: set[Node] = set()
    stack = [start]
    while stack:
        node = stack.pop()
        if (node is not start and goal in neighbours(node)) or len(found) > _SEARCH_LIMIT:
            return None
        new = [other for other in neighbours(node) if low < other.rank < high and other not in found]
        found.update(new)
        stack += new
    return found


def _contract(first: Node, second: Node) -> bool:
    """Merges `first` into its successor `second`, unless that makes a cycle (Pearce and Kelly, 2006)."""
    later = _reach(first, second, lambda node: node.after)
    if later is None or later:
        earlier = _reach(second, first, lambda node: node.before)
        if earlier is None or (earlier and later is None):
            return False
        if earlier and later:
            # Deal the same ranks out again: what `second` needs, then the pair, then what needs `first`.
            order = [
                *sorted(earlier, key=lambda n: n.rank),
                first,
                second,
                *sorted(later, key=lambda n: n.rank),
            ]
            for node, rank in zip(order, sorted(node.rank for node in order)):
                node.rank = rank
        else:
            second.rank = first.rank
    first.after.discard(second)
    second.before.discard(first)
    for node in first.before:
        node.after.discard(first)
        node.after.add(second)
    for node in first.after:
        node.before.discard(first)
        node.before.add(second)
    second.before |= first.before
    second.after |= first.after
    first.merged_into, first.group = second, None
    return True
