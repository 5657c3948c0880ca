"""Shows the PTX that an op runs as. This needs neither a GPU nor CuPy."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from tensorglass.expr.tracer import Untraceable
from tensorglass.graph.registry import OpDef
from tensorglass.jit.gpu import ptx, sweep
from tensorglass.jit.gpu.sweep import Kind
from tensorglass.runtime.gpu import formulas, kernels


def source_of(definition: OpDef, attrs: Mapping[str, Any]) -> str:
    """The IR of an op's GPU kernel, for arrays of one shape and scalars on the host. Raises ValueError."""
    name = definition.name
    if name in formulas.DISTRIBUTIONS and not definition.is_patched:
        kinds = (Kind.NUMBER, Kind.NUMBER, Kind.NUMBER, Kind.INDEX)
        samples = formulas.samples(formulas.DISTRIBUTIONS[name], attrs["dtype"].numpy)
        return sweep.source(samples, tuple((kind, np.dtype(np.uint64)) for kind in kinds), 1)
    if (dense := formulas.formula_op(definition)) is None:
        has_form = not definition.is_patched and (name in kernels.FORMS or name in kernels.CARRIERS)
        raise ValueError(
            f"{name} has no PTX: it runs " + ("on CuPy's arrays" if has_form else "as NumPy, on the host")
        )
    try:
        formula = formulas.formula_of(dense, attrs)
    except Untraceable as reason:
        raise ValueError(f"{name} has no PTX, because {reason}") from None
    inputs = [
        (Kind.NUMBER if arg.form == "Scalar" else Kind.ARRAY, dtype.numpy)
        for arg in dense.signature.inputs
        for dtype in arg.dtypes(attrs)
    ]
    return sweep.source(formula, tuple(inputs), 1)


def ptx_of(definition: OpDef, attrs: Mapping[str, Any]) -> str:
    return f"// {definition.name}: one thread for each element\n" + ptx.assemble(source_of(definition, attrs))
