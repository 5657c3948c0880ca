"""The devices that a session can use."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tensorglass import proto
from tensorglass.graph.device_spec import DeviceSpec
from tensorglass.runtime.nodes import Node

TASK = "/job:localhost/replica:0/task:0"


def names(config: Any = None) -> list[str]:
    """The full name of each device, the default one first."""
    count = 1 if config is None else config.device_count.get("CPU", 1)
    return [f"{TASK}/device:CPU:{index}" for index in range(max(count, 1))]


def attributes(device_names: Sequence[str]) -> list[Any]:
    return [
        proto.DeviceAttributes(name=name, device_type=DeviceSpec.from_string(name).device_type)
        for name in device_names
    ]


def list_local_devices(session_config: Any = None) -> list[Any]:
    """The DeviceAttributes of each device of this process."""
    return attributes([name.removeprefix(TASK) for name in names(session_config)])


def obstacle(device: str, nodes: Sequence[Node]) -> str:
    """Why a device cannot run these nodes, or an empty string if it can. A CPU runs anything."""
    return ""
