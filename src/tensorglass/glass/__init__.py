"""What tensorglass adds to TensorFlow: ways to see and change what runs.

from tensorglass import glass

glass.install()                  `import tensorflow` gives tensorglass
glass.where("tf.matmul")         the lines that compute a name
glass.patch("Relu", kernel)      another kernel for an op
glass.explain(session, fetches)  what a run does, and why
glass.load("model.pb")           a model file as a function
@glass.op(...)                   a new op
"""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.expr.functions import erf as erf, rsqrt as rsqrt, sigmoid as sigmoid
    from tensorglass.glass.chains.answers import where as where
    from tensorglass.glass.explanation.explanation import explain as explain
    from tensorglass.glass.launch import install as install
    from tensorglass.glass.models.model import load as load
    from tensorglass.glass.patching import patch as patch, patch_gradient as patch_gradient
    from tensorglass.glass.steering import place_with as place_with, schedule_with as schedule_with
    from tensorglass.graph.notation import (
        FLOATS as FLOATS,
        NUMBERS as NUMBERS,
        Array as Array,
        Arrays as Arrays,
        Ref as Ref,
        Scalar as Scalar,
        T as T,
    )
    from tensorglass.graph.registry import elementwise_op as elementwise_op, op as op

__getattr__, __dir__ = on_first_use(__name__)
