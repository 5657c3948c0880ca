"""Real calls of every op, to check the registry with: a node's attrs, and the values that reached it.

They come from the graphs of the oracle cases, and from `examples.py` for ops that those do not reach.
"""

import collections
import contextlib
import dataclasses
import functools

import numpy as np
from registry import examples

import tensorglass as tf
from oracle import observe
from tensorglass.graph import binding, registry
from tensorglass.graph.state import Context, Host

# The oracle's areas that are about ops. The others build large graphs from the same ones.
AREAS = """arrays autodiff core images linalg math_ops nn nn_windows parsing quantized random raw_ops
    sequence_losses signals sparse strings"""

MOST_PER_OP = 6
MOST_ELEMENTS = 2000

# Of the ops with effects, the harvest runs only those that give variables and random tensors their values.
SOURCES = {"VariableV2", "Assign", "VarHandleOp", "AssignVariableOp", "ReadVariableOp"}
SOURCES |= {"RandomUniform", "RandomStandardNormal", "TruncatedNormal"}


@dataclasses.dataclass
class Sample:
    definition: registry.OpDef
    attrs: dict
    inputs: list

    @property
    def input_dtypes(self):
        return self.definition.signature.input_dtypes(self.attrs)

    def run(self, inputs=None):
        """The kernel's outputs."""
        kernel = binding.bind(self.definition, self.attrs, Context(Host(), "sample", self.attrs))
        with np.errstate(all="ignore"):
            return kernel(*(self.inputs if inputs is None else inputs))

    def build(self, tensors):
        """A node like the sample's, in the default graph, on other inputs."""
        graph = tf.get_default_graph()
        return graph.build(self.definition, graph.unique_name("sample"), tensors, dict(self.attrs))

    def __str__(self):
        return f"{self.definition.name}{[value.shape for value in self.inputs]} with {self.attrs}"


def is_pure(definition):
    """Whether one node of this op can be run alone: plain tensors in and out, and no effects."""
    signature = definition.signature
    args = signature.inputs + signature.outputs
    return (
        definition.implemented
        and not definition.stateful
        and not definition.reference.__module__.startswith("tensorglass.ops.control")
        and all(
            arg.form in ("Array", "Scalar", "Arrays") and arg.dtype not in (tf.variant, tf.resource)
            for arg in args
        )
    )


@functools.cache
def pure_ops():
    """The names of the pure ops that ship with tensorglass."""
    ops = registry.all_ops().values()
    return sorted(op.name for op in ops if op.reference.__module__.startswith("tensorglass.") and is_pure(op))


def evaluate(graph, values=None):
    """Runs each node that can run, in the order of building. Returns the values, and the nodes that ran."""
    values, host, ran = dict(values or {}), Host(), []
    for op in graph.get_operations():
        if (op.type in SOURCES or is_pure(op.definition)) and all(tensor in values for tensor in op.inputs):
            dtypes = op.definition.signature.input_dtypes(op.attrs)
            with contextlib.suppress(ValueError, IndexError, tf.errors.OpError), np.errstate(all="ignore"):
                inputs = [
                    values[t] if dtype.is_ref else binding.dereferenced(values[t])
                    for t, dtype in zip(op.inputs, dtypes)
                ]
                kernel = binding.bind(op.definition, op.attrs, Context(host, op.name, op.attrs))
                values.update(zip(op.outputs, kernel(*inputs)))
                ran.append((op, inputs))
    return values, ran


def _graphs():
    with tf.Graph().as_default() as graph:
        examples.build()
    yield graph
    for area in AREAS.split():
        for case in observe.load(area)[1].values():
            # The oracle's own tests report a case that fails.
            with tf.Graph().as_default() as graph, contextlib.suppress(Exception):
                case(tf)
            yield graph


@functools.cache
def harvest():
    """For each op's name, a few samples that differ as much as can be told: in attrs, then in shapes."""
    found = collections.defaultdict(lambda: collections.defaultdict(dict))
    for graph in _graphs():
        for op, inputs in evaluate(graph)[1]:
            is_plain = all(tensor.dtype.kind != "h" for tensor in [*op.inputs, *op.outputs])
            if is_plain and is_pure(op.definition) and sum(value.size for value in inputs) <= MOST_ELEMENTS:
                attrs = {name: value for name, value in op.attrs.items() if not name.startswith("_")}
                sample = Sample(op.definition, attrs, [value.copy() for value in inputs])
                found[op.type][repr(attrs)].setdefault(tuple(value.shape for value in inputs), sample)
    return {name: _varied(by_attrs) for name, by_attrs in found.items()}


def _varied(by_attrs):
    ranked = [(place, sample) for group in by_attrs.values() for place, sample in enumerate(group.values())]
    ranked.sort(key=lambda pair: (not any(value.dtype.kind == "f" for value in pair[1].inputs), pair[0]))
    return [sample for _, sample in ranked[:MOST_PER_OP]]


def of(name):
    return harvest().get(name, [])


def assert_agree(got, want):
    assert got.shape == want.shape
    if want.dtype.kind in "fc":
        np.testing.assert_allclose(got, want, rtol=1e-2 if want.itemsize == 2 else 1e-4, atol=1e-5)
    else:
        np.testing.assert_array_equal(got, want)
