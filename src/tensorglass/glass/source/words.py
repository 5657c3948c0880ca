"""The words in an identifier."""

import re
from functools import cache


def snake_case(op: str) -> str:
    """An op's name as TensorFlow spells its wrapper: `Conv2DBackpropInput` is `conv2d_backprop_input`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[^.])(?=[A-Z][a-z])", "_", op).lower()


@cache
def stems(name: str) -> frozenset[str]:
    """The start of each word, so that `ReduceFunctor` and `ReductionOp` have one in common."""
    return frozenset(word[:5] for word in re.findall(r"[a-z]{2,}", snake_case(name)))
