"""Step 3 of a run: choose a device for each node, and say why."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import NamedTuple

from tensorglass.graph import errors
from tensorglass.graph.device_spec import DeviceSpec
from tensorglass.runtime.nodes import Node, Subgraph


class Placement(NamedTuple):
    device: str
    reason: str


class Placer:
    """Places each node on the first device that matches its request."""

    # `tensorglass run` sets this, because so many programs name a GPU that the machine may not have.
    forgive_missing_gpus = False
    _noticed = False

    def __init__(self, devices: Sequence[str], soft: bool) -> None:
        self.devices = devices
        self.soft = soft

    def place(self, subgraph: Subgraph) -> dict[str, Placement]:
        by_request: dict[str, Placement] = {}
        placements = {}
        for node in subgraph.nodes:
            request = node.source.device
            if request not in by_request:
                by_request[request] = self._choose(node, request)
            placements[node.name] = by_request[request]
            node.device = by_request[request].device
        return placements

    def _choose(self, node: Node, request: str) -> Placement:
        if not request:
            return Placement(self.devices[0], "no device was requested, so it goes to the default one")
        wanted = DeviceSpec.from_string(request)
        for device in self.devices:
            if DeviceSpec.from_string(device).make_merged_spec(wanted).to_string() == device:
                return Placement(device, f"it requested {request}")
        if self.forgive_missing_gpus and wanted.device_type == "GPU" and not self.soft:
            if not Placer._noticed:
                print(f"tensorglass: there is no {request} here, so its ops run on the CPU", file=sys.stderr)
                Placer._noticed = True
        elif not self.soft:
            message = f"cannot place '{node.name}' on {request}; the devices are {', '.join(self.devices)}"
            raise errors.InvalidArgumentError(None, node.source, message)
        return Placement(self.devices[0], f"it requested {request}, which does not exist; placement is soft")
