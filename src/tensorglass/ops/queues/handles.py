"""Each op on a queue, reader or accumulator has an older twin, whose handle is a reference to strings."""

from __future__ import annotations

import dataclasses
import functools
import inspect
from typing import Any

from tensorglass.graph.registry import OpDef, not_differentiable
from tensorglass.graph.signature import keywords_for


def with_old_handles(name: str, newer: OpDef) -> OpDef:
    """Defines the twin of `newer`, which computes with that op's kernel."""

    def kernel(*inputs: Any, **attrs: Any) -> Any:
        return newer.kernel(*inputs, **keywords_for(newer.kernel, attrs))

    functools.update_wrapper(kernel, newer.reference)
    kernel.__kwdefaults__ = newer.reference.__kwdefaults__
    kernel.__annotations__ = {
        key: dataclasses.replace(kind, form="Handle") if getattr(kind, "form", "") == "Resource" else kind
        for key, kind in inspect.get_annotations(newer.reference, eval_str=True).items()
    }
    outputs = newer.signature.outputs
    older = OpDef(
        kernel,
        name=name,
        outputs=" ".join(output.name for output in outputs),
        shape=(lambda: (2,)) if any(output.is_object for output in outputs) else newer.infer,
        stateful=True,
        waits=newer.waits,
        variant_of=newer,
    )
    not_differentiable(older, newer)
    return older
