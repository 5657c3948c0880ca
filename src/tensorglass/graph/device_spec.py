"""Device names such as `/job:worker/task:1/device:GPU:0`, any part of which may be left open."""

from __future__ import annotations

import dataclasses
import functools
from typing import Any


@dataclasses.dataclass(unsafe_hash=True)
class DeviceSpec:
    """A device name, taken apart."""

    job: str | None = None
    replica: int | None = None
    task: int | None = None
    device_type: str | None = None
    device_index: int | None = None

    def __post_init__(self) -> None:
        if self.device_type in ("cpu", "gpu"):
            self.device_type = self.device_type.upper()

    @classmethod
    def from_string(cls, spec: str) -> DeviceSpec:
        """Parse a name; `/cpu:0` is short for `/device:CPU:0`."""
        fields: dict[str, Any] = {}
        for part in filter(None, spec.split("/")):
            match part.split(":"):
                case ["job", job]:
                    fields["job"] = job
                case ["replica" | "task" as key, number]:
                    fields[key] = int(number)
                case ["device", kind, *index] | [kind, *index] if _is_device(part, kind, index):
                    if "device_type" in fields:
                        raise ValueError(f"device name {spec!r} has more than one device type")
                    fields["device_type"] = kind if part.startswith("device:") else kind.upper()
                    fields["device_index"] = int(index[0]) if index and index[0] != "*" else None
                case _:
                    raise ValueError(f"{part!r} is not a part of a device name, in {spec!r}")
        return cls(**fields)

    def parse_from_string(self, spec: str) -> DeviceSpec:
        vars(self).update(vars(self.from_string(spec)))
        return self

    def replace(self, **fields: Any) -> DeviceSpec:
        return dataclasses.replace(self, **fields)

    def make_merged_spec(self, dev: DeviceSpec) -> DeviceSpec:
        """This spec, with every part that `dev` states taken from `dev`."""
        return self.replace(**{key: value for key, value in vars(dev).items() if value is not None})

    def merge_from(self, dev: DeviceSpec) -> None:
        vars(self).update(vars(self.make_merged_spec(dev)))

    def to_string(self) -> str:
        parts = [("job", self.job), ("replica", self.replica), ("task", self.task)]
        if self.device_type is not None:
            index = "*" if self.device_index is None else self.device_index
            parts.append(("device", f"{self.device_type}:{index}"))
        return "".join(f"/{key}:{value}" for key, value in parts if value is not None)


def _is_device(part: str, kind: str, index: list[str]) -> bool:
    return len(index) <= 1 and (part.startswith("device:") or kind.upper() in ("CPU", "GPU", "TPU"))


def as_device_name(device: str | DeviceSpec | None) -> str:
    return device.to_string() if isinstance(device, DeviceSpec) else device or ""


@functools.lru_cache(maxsize=1024)
def merge_device_names(outer: str, inner: str) -> str:
    """The name that `inner` means inside a device scope of `outer`."""
    return DeviceSpec.from_string(outer).make_merged_spec(DeviceSpec.from_string(inner)).to_string()
