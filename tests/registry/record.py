"""Records TensorFlow 1.15's definitions of the ops that tensorglass has. Run it with that TensorFlow."""

import json
import re
from pathlib import Path

import tensorflow as tf
from tensorflow.core.framework import op_def_pb2
from tensorflow.python import pywrap_tensorflow as c_api

HERE = Path(__file__).parent


def argument(arg):
    """`name:type`, with `&` after a reference and `*N` after a list."""
    kind = arg.type_attr or arg.type_list_attr or tf.as_dtype(arg.type).name
    return "{}:{}{}{}".format(
        arg.name, kind, "&" * arg.is_ref, "*" + arg.number_attr if arg.number_attr else ""
    )


def plain(value, field):
    if field == "list":
        return [
            plain_item(item, described.name) for described, items in value.list.ListFields() for item in items
        ]
    return plain_item(getattr(value, field), field)


def plain_item(item, field):
    if field == "shape":
        return None if item.unknown_rank else [dim.size if dim.size >= 0 else None for dim in item.dim]
    if field == "type":
        return tf.as_dtype(item).name
    return item.decode("latin-1") if field == "s" else item if field in "ifb" else field


def definition(op):
    """The inputs, the outputs, each attr's kind, and the defaults."""
    attrs = " ".join(f"{attr.name}:{attr.type}" for attr in op.attr)
    values = {attr.name: attr.default_value for attr in op.attr if attr.HasField("default_value")}
    defaults = {name: plain(value, value.WhichOneof("value")) for name, value in values.items()}
    return [" ".join(map(argument, op.input_arg)), " ".join(map(argument, op.output_arg)), attrs, defaults]


if __name__ == "__main__":
    source = "".join(
        path.read_text("utf-8") for path in (HERE.parents[1] / "src/tensorglass/ops").rglob("*.py")
    )
    ours = set(re.findall(r"^def ([A-Z]\w*)\(", source, re.MULTILINE))
    ops = op_def_pb2.OpList.FromString(c_api.TF_GetBuffer(c_api.TF_GetAllOpList())).op
    lines = [
        '"{}":{}'.format(op.name, json.dumps(definition(op), separators=",:"))
        for op in ops
        if op.name in ours
    ]
    (HERE / "definitions.json").write_text("{\n" + ",\n".join(sorted(lines)) + "\n}\n")
