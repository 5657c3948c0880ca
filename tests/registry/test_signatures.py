"""Every op's signature against TensorFlow 1.15's definition of it, which `record.py` wrote down.

Ours may have more, so that TensorFlow 2's files load: further attrs with defaults, and a type attr where 1.15
has one fixed type.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import tensorglass as tf
from tensorglass.graph import registry
from tensorglass.graph.literals import Constant

DEFINITIONS = json.loads(Path(__file__).with_name("definitions.json").read_text())


def argument(arg, signature, known_attrs):
    if arg.type_attr and arg.type_attr not in known_attrs:
        kind = signature.defaults[arg.type_attr].name
    else:
        kind = arg.type_attr or arg.dtype.name
    return f"{arg.name}:{kind}{'&' * arg.is_ref}{f'*{arg.count_attr}' if arg.count_attr else ''}"


def kind_of(attr):
    kind = "string" if attr.kind == "bytes" else attr.kind
    return f"list({kind})" if attr.is_list else kind


def plain(value):
    if isinstance(value, tuple):
        return list(map(plain, value))
    if isinstance(value, tf.DType):
        return value.name
    if isinstance(value, Constant):
        return "tensor"
    return value.decode("latin-1") if isinstance(value, bytes) else value


@pytest.mark.parametrize("name", DEFINITIONS)
def test_signature_is_tensorflows(name):
    signature = registry.lookup(name).signature
    inputs, outputs, attrs, defaults = DEFINITIONS[name]
    kinds = dict(attr.split(":") for attr in attrs.split())
    assert " ".join(argument(arg, signature, kinds) for arg in signature.inputs) == inputs
    assert " ".join(argument(arg, signature, kinds) for arg in signature.outputs) == outputs
    assert {key: kind_of(attr) for key, attr in signature.attrs.items() if key in kinds} == kinds
    assert signature.attrs.keys() - kinds.keys() <= signature.defaults.keys()
    np.testing.assert_equal(
        {key: plain(value) for key, value in signature.defaults.items() if key in kinds}, defaults
    )
