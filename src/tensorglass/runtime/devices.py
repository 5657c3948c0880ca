"""The devices that a session can use."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tensorglass import proto
from tensorglass.runtime.gpu import driver
from tensorglass.runtime.nodes import Node

TASK = "/job:localhost/replica:0/task:0"


def cpus(config: Any = None) -> list[str]:
    count = 1 if config is None else config.device_count.get("CPU", 1)
    return [f"{TASK}/device:CPU:{index}" for index in range(max(count, 1))]


def gpus(config: Any = None) -> dict[str, int]:
    """The name of each GPU, with CUDA's number for it."""
    return {f"{TASK}/device:GPU:{index}": ordinal for index, ordinal in enumerate(driver.visible(config))}


def names(config: Any = None) -> list[str]:
    """The full name of each device."""
    return [*cpus(config), *gpus(config)]


def is_gpu(device: str) -> bool:
    return "/device:GPU:" in device


def attributes(config: Any = None) -> list[Any]:
    """The DeviceAttributes of each device of a session."""
    return [proto.DeviceAttributes(name=name, device_type="CPU") for name in cpus(config)] + [
        proto.DeviceAttributes(name=name, device_type="GPU", **driver.description(ordinal))
        for name, ordinal in gpus(config).items()
    ]


def list_local_devices(session_config: Any = None) -> list[Any]:
    """The DeviceAttributes of each device of this process."""
    found = attributes(session_config)
    for device in found:
        device.name = device.name.removeprefix(TASK)
    return found


def obstacle(device: str, nodes: Sequence[Node]) -> str:
    """Why a device cannot run these nodes, or an empty string if it can. A CPU runs anything."""
    if not is_gpu(device):
        return ""
    from tensorglass.runtime.gpu import kernels

    return next(filter(None, map(kernels.obstacle, nodes)), "")
