"""Messages that are wire-compatible with TensorFlow's: `proto.GraphDef`, `proto.ConfigProto` and so on.

Every top-level message, enum and enum value of the files in `schema/` is an attribute of this
module. `proto.text` reads and writes the text form. Protobuf itself loads on first use.

In TensorFlow: core/protobuf, core/framework/*.proto
"""

import importlib
import typing


def __getattr__(name: str) -> typing.Any:
    if name in ("text", "classes"):
        return importlib.import_module(f"{__name__}.{name}")
    if not name[0].isupper():
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    found = globals()[name] = importlib.import_module(f"{__name__}.classes").lookup(name)
    return found
