"""The op registry. An op is defined by decorating its kernel; all else about it attaches to the result."""

from __future__ import annotations

import collections
import functools
import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from tensorglass.graph import dims, dispatch, errors
from tensorglass.graph.attrs import REQUIRED
from tensorglass.graph.notation import Types
from tensorglass.graph.signature import Signature, flattened, grouped, keywords_for

if TYPE_CHECKING:
    from tensorglass.graph.operation import Operation

Rule = TypeVar("Rule", bound=Callable[..., Any])

OPS: dict[str, OpDef] = {}
GRADIENTS: dict[str, Callable[..., Any] | None] = {}  # None: the op stops gradients

# Counts patches. Whatever was built from kernels under an earlier count is out of date.
version = 0

# Op families are imported as a program names them. These import the rest, when an op is looked up by name.
loaders: list[Callable[[], None]] = []


class OpDef:
    """An op type. Calling it adds a node to the graph or, in eager mode, runs the kernel.

    Its effects are declared, and scheduling, rewriting and fusion read nothing else:

    elementwise   each output element depends on the same element of the broadcast inputs alone
    stateful      it has effects, or its results do not follow from its inputs: never folded or shared
    writes        it changes a variable that it is given
    views         its output may share memory with its first input
    waits         it may block until another op has run, as a dequeue does
    """

    def __init__(
        self,
        kernel: Callable[..., Any],
        *,
        name: str | None = None,
        outputs: str = "output",
        shape: Callable[..., Any] | None = None,
        renamed: Mapping[str, str] | None = None,
        elementwise: bool = False,
        stateful: bool = False,
        writes: bool = False,
        views: bool = False,
        waits: bool = False,
        implemented: bool = True,
        variant_of: OpDef | None = None,
        **types: Types,
    ) -> None:
        """Define an op. `types` limits the type attrs; `outputs` names the outputs, separated by spaces.

        `renamed` maps an argument's name to the one that the Python function takes. An op that is
        `variant_of` another computes with that op's current kernel, so one patch governs both.
        """
        self.name = name or kernel.__name__
        self.reference = kernel  # as it was defined
        self.kernel = kernel  # as it runs now, which is another function while a patch is in force
        self.infer = shape or (broadcast_shape if elementwise else None)
        self.renamed = renamed or {}
        self.elementwise, self.views, self.waits, self.writes = elementwise, views, waits, writes
        self.stateful = stateful or writes or waits
        self.implemented = implemented
        self.variant_of = variant_of
        self._outputs, self._types = outputs, types
        self.__doc__ = kernel.__doc__
        if self.name in OPS and _is_built_in(OPS[self.name]):
            raise ValueError(f"there is already an op named {self.name}; glass.patch replaces its kernel")
        OPS[self.name] = self

    @functools.cached_property
    def signature(self) -> Signature:
        return Signature(self.reference, self._types, self._outputs)

    @property
    def is_patched(self) -> bool:
        return self.kernel is not self.reference or bool(self.variant_of and self.variant_of.is_patched)

    def set_kernel(self, kernel: Callable[..., Any]) -> None:
        """Replace the kernel everywhere, open sessions included."""
        self.kernel = kernel
        outdate_plans()

    # Rules that attach to the op

    def shape_rule(self, rule: Rule) -> Rule:
        """Decorates a function from the input Tensors, and the attrs that it names, to the outputs' Dims."""
        self.infer = rule
        return rule

    def gradient(self, rule: Rule) -> Rule:
        """Decorates a function from the op and its outputs' gradients to its inputs' gradients."""
        GRADIENTS[self.name] = rule
        return rule

    def infer_shapes(self, op: Operation) -> None:
        """Set the static shapes of a new node's outputs."""
        for output in op.outputs:
            if output.dtype.kind == "h":  # a handle that is passed along still describes the same contents
                output.handle_data = next((t.handle_data for t in op.inputs if t.dtype is output.dtype), None)
        for output, shape in zip(op.outputs, self.shapes_by_rule(op)):
            output.dims = None if shape is None else tuple([n if n is None else int(n) for n in shape])

    def shapes_by_rule(self, op: Operation) -> Sequence[Any]:
        """What the shape rule gives for each of a node's outputs, or nothing."""
        if self.infer is None:
            return ()
        signature = self.signature
        inputs = grouped(signature.inputs, op.inputs, op.attrs) if signature.has_input_lists else op.inputs
        try:
            result = self.infer(*inputs, **keywords_for(self.infer, op.attrs, op=op))
        except (ValueError, IndexError) as error:
            shapes = ", ".join(dims.text(tensor.dims) for tensor in op.inputs)
            raise ValueError(f"{error}, in op '{op.name}' ({op.type}) with input shapes {shapes}") from None
        return () if result is None else flattened(signature.outputs, result)

    # The op as a Python function

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return dispatch.call(self, args, kwargs)

    @functools.cached_property
    def parameters(self) -> dict[str, str]:
        """The function's parameters, in TensorFlow's order, each with the input or attr that it gives."""
        signature = self.signature
        attrs = [attr for name, attr in signature.attrs.items() if name not in signature.inferred]
        attrs.sort(key=lambda attr: attr.default is not REQUIRED)
        names = [arg.name for arg in signature.inputs] + [attr.name for attr in attrs]
        return {_escaped(self.renamed.get(name, name)): name for name in names} | {"name": "name"}

    @property
    def __signature__(self) -> inspect.Signature:
        defaults, kind = self.signature.defaults | {"name": None}, inspect.Parameter.POSITIONAL_OR_KEYWORD
        return inspect.Signature(
            [
                inspect.Parameter(parameter, kind, default=defaults.get(name, inspect.Parameter.empty))
                for parameter, name in self.parameters.items()
            ]
        )

    @functools.cached_property
    def function(self) -> Callable[..., Any]:
        """The op as a plain function, which is what TensorFlow generates in its `gen_*` modules."""

        def function(*args: Any, **kwargs: Any) -> Any:
            return dispatch.call(self, args, kwargs)

        function.__name__ = function.__qualname__ = snake_case(self.name)
        function.__doc__ = self.__doc__
        function.__wrapped__ = self  # type: ignore[attr-defined]
        return function

    @functools.cached_property
    def result_type(self) -> Any:
        """The namedtuple in which several outputs are returned."""
        return collections.namedtuple(self.name, [arg.name for arg in self.signature.outputs], rename=True)

    def __repr__(self) -> str:
        return f"<op {self.name}>"


def op(**options: Any) -> Callable[[Callable[..., Any]], OpDef]:
    """Decorates a kernel to define an op. See `notation` for the annotations and `OpDef` for the options."""
    return lambda kernel: OpDef(kernel, **options)


def elementwise_op(**options: Any) -> Callable[[Callable[..., Any]], OpDef]:
    """Like `op`, for a kernel that is also traced, so that it can be fused and compiled."""
    return op(elementwise=True, **options)


def broadcast_shape(*inputs: Any, op: Operation) -> Any:
    """The shape rule of element-wise ops."""
    shape = functools.reduce(dims.broadcast, [tensor.dims for tensor in op.inputs])
    return shape if len(op.outputs) == 1 else [shape] * len(op.outputs)


def same_shape(first: Any, *others: Any) -> dims.Dims:
    """The shape rule of an op whose output is shaped like its first input."""
    return first.dims


def scalar_shape(*inputs: Any, op: Operation) -> Any:
    """The shape rule of an op whose outputs are all scalars."""
    for output in op.outputs:
        output.dims = ()


def outdate_plans() -> None:
    global version
    version += 1


def all_ops() -> dict[str, OpDef]:
    for load in list(loaders):
        load()
    loaders.clear()
    return OPS


def lookup(name: str) -> OpDef:
    if name not in OPS and name not in all_ops():
        raise errors.NotFoundError.because(f"tensorglass has no op named '{name}'")
    return OPS[name]


def _is_built_in(definition: OpDef) -> bool:
    """A user's own op may be defined again, as happens when a notebook's cell is run twice."""
    return definition.reference.__module__.startswith("tensorglass.")


def _escaped(name: str) -> str:
    return name + "_" if name in ("lambda", "in", "from", "global", "name") else name


def snake_case(name: str) -> str:
    """`MatMul` as `mat_mul`, `Conv2DBackpropInput` as `conv2d_backprop_input`, `LRN` as `lrn`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])", "_", name).lower()


# Gradients


def not_differentiable(*ops: OpDef | str) -> None:
    """Declare that no gradient flows through these ops."""
    GRADIENTS.update(dict.fromkeys(one if isinstance(one, str) else one.name for one in ops))


def NotDifferentiable(op_type: str) -> None:
    """Declare that no gradient flows through an op type."""
    not_differentiable(op_type)


class RegisterGradient:
    """Decorates the gradient function of an op type, or of a name for `gradient_override_map`."""

    def __init__(self, op_type: str) -> None:
        if not isinstance(op_type, str):
            raise TypeError("RegisterGradient takes the name of an op type")
        self.op_type = op_type

    def __call__(self, f: Rule) -> Rule:
        all_ops()
        if self.op_type in GRADIENTS:
            raise KeyError(f"'{self.op_type}' already has a gradient")
        GRADIENTS[self.op_type] = f
        return f


def get_gradient_function(op: Any) -> Callable[..., Any] | None:
    """The gradient function of a node, or None if it stops gradients; LookupError if it has neither."""
    if not op.inputs:
        return None
    name = op.attrs.get("_gradient_op_type", op.type)
    if name not in GRADIENTS:
        all_ops()
    if name not in GRADIENTS:
        raise LookupError(f"no gradient is defined for op '{op.name}' of type {name}")
    return GRADIENTS[name]
