"""Step 3 of a run: choose a device for each node, and say why.

Nodes are placed a colocation group at a time. The group's request and its ops' kernels leave some
candidate devices, and the first of `RULES` that has an opinion chooses among them.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple, TypeAlias

from tensorglass.graph import dtypes, errors
from tensorglass.graph.device_spec import DeviceSpec
from tensorglass.runtime import devices as hardware
from tensorglass.runtime.colocation import Group, colocation_groups
from tensorglass.runtime.gpu import driver
from tensorglass.runtime.nodes import Node, Subgraph


class Placement(NamedTuple):
    device: str
    reason: str


# From a group's nodes and the devices that it may have, to a (device, reason), or None for no opinion.
Rule: TypeAlias = Callable[[list[Node], list[str]], tuple[str, str] | None]

_SHAPE_OPS = ("Shape", "ShapeN", "Size", "Rank", "Reshape")
VARIABLES = ("Variable", "VariableV2", "VarHandleOp")


def shape_ops_join_their_input(nodes: list[Node], candidates: list[str]) -> Placement | None:
    """They look at none of the data, so it would be a waste to move it."""
    if (
        len(nodes) == 1
        and nodes[0].type in _SHAPE_OPS
        and (source := nodes[0].inputs[0].node).device in candidates
    ):
        return Placement(source.device, "it needs only the shape of its input, so it stays with that")
    return None


def take_the_first_candidate(nodes: list[Node], candidates: list[str]) -> Placement:
    """Candidates are listed in order of preference, GPUs first."""
    return Placement(candidates[0], "nothing asks for another device, so it takes the preferred one")


RULES: list[Rule] = [shape_ops_join_their_input, take_the_first_candidate]


class Placer:
    """Places the plans of one session, and remembers where that session's state lives."""

    # `tensorglass run` sets this, because so many programs name a GPU that the machine may not have.
    forgive_missing_gpus: ClassVar[bool] = False
    _has_given_notice: ClassVar[bool] = False

    def __init__(self, devices: Sequence[str], soft: bool) -> None:
        self.devices, self.soft = list(devices), soft
        self.log = False  # whether to print each node's device
        self._homes: dict[str, str] = {}

    def place(self, subgraph: Subgraph) -> dict[str, Placement]:
        nodes = subgraph.nodes
        if len(self.devices) == 1 and not any(node.source.device for node in nodes):
            only = Placement(self.devices[0], "it asks for no device, and the session has only this one")
            placements = {node.name: _assigned(node, only) for node in nodes}
        else:
            placements = self._place_groups(subgraph)
        for node in nodes if self.log else ():
            print(f"{node.name}: ({node.type}): {node.device}")
        return placements

    def _place_groups(self, subgraph: Subgraph) -> dict[str, Placement]:
        placements: dict[str, Placement] = {}
        consumers: dict[Node, list[Node]] = {}
        for node in subgraph.nodes:
            for edge in node.inputs:
                consumers.setdefault(edge.node, []).append(node)
        # Constants go last, because they follow their consumers.
        for group in sorted(colocation_groups(subgraph.nodes), key=_is_constant):
            group.merge_requests(self.soft)
            candidates, why = self._candidates(group)
            placement = (
                self._state_stays_put(group, candidates)
                or (Placement(candidates[0], why) if why and len(candidates) == 1 else None)
                or constants_join_their_consumers(group, candidates, consumers)
                or _by_rule(group, candidates)
            )
            leader = group.requester or group.nodes[0]
            follower = placement._replace(
                reason=f"it is colocated with '{leader.name}', and {placement.reason}"
            )
            placements |= {
                node.name: _assigned(node, placement if node is leader else follower) for node in group.nodes
            }
            if group.request.to_string() or not why or not _only_visits(group):
                self._homes |= {node.name: node.device for node in group.nodes if _holds_state(node)}
        return placements

    def _candidates(self, group: Group) -> tuple[list[str], str]:
        """The devices that a group may have, and what ruled out the others."""
        preferred = sorted(self.devices, key=hardware.is_gpu, reverse=True)
        obstacles = {device: hardware.obstacle(device, group.nodes) for device in preferred}
        able = [device for device, obstacle in obstacles.items() if not obstacle]
        request = group.request.to_string()
        if not request:
            return able, next(filter(None, obstacles.values()), "")
        matching = [device for device in self.devices if _matches(device, group.request)]
        if allowed := [device for device in matching if device in able]:
            return allowed, f"it asks for {request}"
        problem = f"{request} is asked for, but " + (
            obstacles[matching[0]] if matching else "there is no such device"
        )
        wants_gpu = group.request.device_type == "GPU"
        if not self.soft and self.forgive_missing_gpus and wants_gpu:
            self._give_notice(problem, able[0])
        elif not self.soft:
            node = group.requester or group.nodes[0]
            message = f"cannot place '{node.name}': {problem}. The devices are {', '.join(self.devices)}"
            if wants_gpu and (advice := driver.survey().advice):
                message += f". {advice}"
            raise errors.InvalidArgumentError(None, node.source, message)
        return able[:1], f"{problem}, and placement is soft"

    def _state_stays_put(self, group: Group, candidates: list[str]) -> Placement | None:
        """A variable or a queue is wherever an earlier run created it."""
        for node in group.nodes:
            if len(candidates) > 1 and self._homes.get(node.name) in candidates:
                return Placement(self._homes[node.name], "its state is there from an earlier run")
        return None

    @classmethod
    def _give_notice(cls, problem: str, instead: str) -> None:
        if not Placer._has_given_notice:
            where = "another GPU" if hardware.is_gpu(instead) else "the CPU"
            print(f"tensorglass: {problem}, so such ops run on {where}", file=sys.stderr)
        Placer._has_given_notice = True


def constants_join_their_consumers(
    group: Group, candidates: list[str], consumers: dict[Node, list[Node]]
) -> Placement | None:
    """If all who use a constant are on one device, it never has to be sent."""
    devices = {consumer.device for consumer in consumers.get(group.nodes[0], ())}
    if _is_constant(group) and len(devices) == 1 and devices <= set(candidates):
        return Placement(devices.pop(), "it has no inputs, so it goes to the ops that use it")
    return None


def _by_rule(group: Group, candidates: list[str]) -> Placement:
    placement = Placement(*next(filter(None, (rule(group.nodes, candidates) for rule in RULES))))
    if placement.device not in candidates:
        raise ValueError(
            f"a rule put '{group.nodes[0].name}' on {placement.device}, not on one of {candidates}"
        )
    return placement


def _assigned(node: Node, placement: Placement) -> Placement:
    node.device = placement.device
    return placement


def _matches(device: str, request: DeviceSpec) -> bool:
    return DeviceSpec.from_string(device).make_merged_spec(request).to_string() == device


def _is_constant(group: Group) -> bool:
    return len(group.nodes) == 1 and group.nodes[0].type == "Const"


def _only_visits(group: Group) -> bool:
    """A variable that one op forces onto the CPU may leave again, unless a dataset has kept its handle."""
    is_kept = any(dtypes.variant in node.dtypes for node in group.nodes)
    return not is_kept and any(node.type in VARIABLES for node in group.nodes)


def _holds_state(node: Node) -> bool:
    return node.definition.stateful and not node.inputs
