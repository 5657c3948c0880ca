"""Step 4 of a run: put the nodes in one order, and gather each while loop's nodes into a Loop.

The order is fixed before anything runs. Branches need no structure: a node on a branch that was not
taken gets a DEAD input, and is skipped.
"""

from __future__ import annotations

import collections
import dataclasses
import heapq
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

from tensorglass.graph import errors
from tensorglass.runtime import phases
from tensorglass.runtime.nodes import ENTERS, EXITS, MERGES, NEXT_ITERATIONS, Node, Subgraph


@dataclasses.dataclass(eq=False)
class Loop:
    """One frame. Its Enter nodes run before it, in the outer frame; `steps` is one iteration.

    The iteration ends with the NextIteration nodes, and is repeated for as long as any of them is live.
    """

    name: str
    outer: Loop | None = dataclasses.field(default=None, repr=False)
    enters: list[Node] = dataclasses.field(default_factory=list)
    steps: list[Step] = dataclasses.field(default_factory=list)

    def nodes_of(self, types: frozenset[str]) -> list[Node]:
        return [step for step in self.steps if isinstance(step, Node) and step.type in types]


Step: TypeAlias = Node | Loop

# A user's own orders, from `glass.schedule_with`. The first decides between steps of equal urgency.
PRIORITIES: list[Callable[[Step], Any]] = []


def all_nodes(steps: Sequence[Step]) -> Iterator[Node]:
    """The nodes of a schedule, those inside loops included."""
    for step in steps:
        yield from all_nodes(step.steps) if isinstance(step, Loop) else [step]


def schedule(subgraph: Subgraph) -> list[Step]:
    top = Loop("")
    home = _assign_frames(subgraph, top)
    for edge in subgraph.fetches:
        if home[edge.node] is not top:
            message = f"{edge} has a value for each iteration of a loop, so it cannot be fetched"
            raise errors.InvalidArgumentError(None, edge.node.source, message)
    _order(top, {node: index for index, node in enumerate(subgraph.nodes)})
    return top.steps


def urgency(step: Step) -> int:
    """Among steps that are ready, the lowest runs first, and equals run in the order they were built.

    Reads of a variable therefore come before any write that they are not ordered with, and what may
    block comes after all that might unblock it.
    """
    if isinstance(step, Loop):
        return max((urgency(inner) for inner in step.steps if not _is_back_edge(inner)), default=0)
    if step.type in NEXT_ITERATIONS:
        return 4
    if step.definition.waits:
        return 2 if step.dtypes else 1  # an enqueue before a dequeue
    return 3 if step.definition.writes else 0


def _is_back_edge(step: Step) -> bool:
    return isinstance(step, Node) and step.type in NEXT_ITERATIONS


def _forward_predecessors(node: Node) -> list[Node]:
    sources = [edge.node for edge in node.inputs] + node.controls
    return [source for source in sources if not _is_back_edge(source)] if node.type in MERGES else sources


def _assign_frames(subgraph: Subgraph, top: Loop) -> dict[Node, Loop]:
    """Put each node among the steps of the frame that it runs in. Returns where its outputs live."""
    home = dict.fromkeys(subgraph.feeds, top)
    consumers: dict[Node, list[Node]] = {}
    queue = list(subgraph.feeds)
    runs_in: dict[Node, Loop] = {}
    for node in subgraph.nodes:
        sources = _forward_predecessors(node)
        for source in sources:
            consumers.setdefault(source, []).append(node)
        if not sources:
            runs_in[node] = top
            queue.append(node)
    loops: dict[tuple[Loop, str], Loop] = {}
    for node in queue:
        if node in runs_in:
            runs_in[node].steps.append(node)
            home[node] = _home_of_outputs(node, runs_in[node], loops)
        for consumer in consumers.get(node, ()):
            if consumer not in runs_in:
                runs_in[consumer] = home[node]
                queue.append(consumer)
            elif runs_in[consumer] is not home[node]:
                message = f"the inputs of '{consumer.name}' come from different loops"
                raise errors.InvalidArgumentError(None, consumer.source, message)
    if stuck := next((node for node in subgraph.nodes if node not in home), None):
        raise errors.InvalidArgumentError(None, stuck.source, f"'{stuck.name}' depends on itself")
    return home


def _home_of_outputs(node: Node, frame: Loop, loops: dict[tuple[Loop, str], Loop]) -> Loop:
    if node.type in ENTERS:
        key = frame, node.attrs["frame_name"]
        if key not in loops:
            loops[key] = Loop(key[1], frame)
            frame.steps.append(loops[key])
        loops[key].enters.append(node)
        return loops[key]
    if node.type in EXITS:
        if frame.outer is None:
            raise errors.InvalidArgumentError(None, node.source, f"'{node.name}' is not in a loop")
        return frame.outer
    return frame


def _order(frame: Loop, position: dict[Node, int]) -> None:
    """Sort a frame's steps topologically. An inner loop counts as one step."""
    step_of: dict[Node, Step] = {}
    for step in frame.steps:
        if isinstance(step, Loop):
            _order(step, position)
            step_of.update(dict.fromkeys(step.nodes_of(EXITS), step))
        else:
            step_of[step] = step

    consumers: dict[Step, list[Step]] = {step: [] for step in frame.steps}
    for step in frame.steps:
        for source in step.enters if isinstance(step, Loop) else _forward_predecessors(step):
            if source in step_of:
                consumers[step_of[source]].append(step)
    keys: dict[Step, tuple[int, ...]] = {
        step: (urgency(step), position[step.enters[0]], 1)
        if isinstance(step, Loop)
        else (urgency(step), position[step], 0)
        for step in frame.steps
    }
    if PRIORITIES:
        keys = {step: (key[0], PRIORITIES[0](step), *key) for step, key in keys.items()}
    frame.steps = _sorted(consumers, keys)
    # A step that may block can move ahead of others only if none of those could be what unblocks it.
    may_move = sum(key[0] in (1, 2) for key in keys.values()) <= 1
    if may_move and not PRIORITIES and (phase := phases.assign(frame.steps, consumers)):
        keys = {step: (max(key[0], 2), phase[step], *key) for step, key in keys.items()}
        frame.steps = _sorted(consumers, keys)


def _sorted(consumers: dict[Step, list[Step]], keys: dict[Step, tuple[int, ...]]) -> list[Step]:
    """A topological order that takes, of the steps that are ready, the one with the lowest key."""
    awaited = collections.Counter(step for steps in consumers.values() for step in steps)
    ready = sorted((keys[step], step) for step in consumers if step not in awaited)
    order = []
    while ready:
        step = heapq.heappop(ready)[1]
        order.append(step)
        for consumer in consumers[step]:
            awaited[consumer] -= 1
            if not awaited[consumer]:
                heapq.heappush(ready, (keys[consumer], consumer))
    if stuck := next((step for step, count in awaited.items() if count), None):
        raise errors.InvalidArgumentError.because(f"the graph has a cycle, on which '{stuck.name}' waits")
    return order
