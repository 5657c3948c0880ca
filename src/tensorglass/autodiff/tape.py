"""GradientTape: differentiation in eager execution, where there is no graph to walk.

The tape notes each op that runs on a tensor it is tracking. Played backward, it calls the same gradient
functions that `tf.gradients` does.
"""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any, Self

from tensorglass.autodiff import gradients, terms
from tensorglass.autodiff.gradients import UnconnectedGradients
from tensorglass.autodiff.terms import Gradient
from tensorglass.graph import attrs as attr_values, defaults, dtypes, eager, nest
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.registry import GRADIENTS, OpDef, get_gradient_function
from tensorglass.graph.tensor import Operand, Tensor
from tensorglass.ops.array import filling, joining, shaping
from tensorglass.ops.control import higher_order
from tensorglass.ops.math import casts, logic, reductions

OWN_GRADIENT = "_gradient_function"  # the attr through which one call of an op states its gradient


@dataclasses.dataclass(slots=True)
class RecordedOp:
    """One op that has run. To a gradient function it looks like an Operation."""

    definition: OpDef
    inputs: Sequence[Tensor]
    attrs: dict[str, Any]
    outputs: Sequence[Tensor]

    @property
    def type(self) -> str:
        return self.definition.name

    name = type

    def get_attr(self, name: str) -> Any:
        return attr_values.as_public(self.attrs[name], self.definition.signature.attrs.get(name))


class GradientTape:
    """Records, inside a `with` block, what is computed from trainable variables and watched tensors.

    Unless it is `persistent`, it gives one gradient and then lets go of what it recorded.
    """

    def __init__(self, persistent: bool = False, watch_accessed_variables: bool = True) -> None:
        self._persistent, self._watches_variables = persistent, watch_accessed_variables
        self._is_recording = False
        self.reset()

    def reset(self) -> None:
        """Forget what has been recorded and watched."""
        self._ops: list[RecordedOp] = []
        self._tracked: set[Tensor] = set()
        self._variables: dict[Any, None] = {}
        self._is_spent = False

    def __enter__(self) -> Self:
        if self._is_recording:
            raise ValueError("this tape is recording already")
        eager.observers.active.append(self._record)
        self._is_recording = True
        return self

    def __exit__(self, *error: object) -> None:
        if self._is_recording:
            eager.observers.active.remove(self._record)
            self._is_recording = False

    @contextlib.contextmanager
    def stop_recording(self) -> Iterator[None]:
        """Leave the ops of a `with` block off this tape."""
        if not self._is_recording:
            raise RuntimeError("this tape is not recording")
        self.__exit__()
        try:
            yield
        finally:
            self.__enter__()

    def watch(self, tensor: Any) -> None:
        """Track tensors or variables, nested in any way."""
        for one in nest.flatten(tensor):
            if not isinstance(one, Operand):
                raise ValueError(f"a tape watches tensors and variables, not {one!r}")
            self._tracked.add(gradients.as_source(one))
            if not isinstance(one, Tensor):
                self._variables[one] = None

    def watched_variables(self) -> tuple[Any, ...]:
        """The variables that the tape tracks, in the order in which it first saw them."""
        return tuple(self._variables)

    def _record(
        self, definition: OpDef, inputs: Sequence[Tensor], attrs: dict, outputs: Sequence[Tensor]
    ) -> None:
        if not outputs or GRADIENTS.get(definition.name, True) is None:
            return
        for tensor in inputs if self._watches_variables else ():
            if tensor.dtype is dtypes.resource and tensor not in self._tracked:
                variable = getattr(tensor, "variable", None)
                if variable is not None and variable.trainable:
                    self.watch(variable)
        if not self._tracked.isdisjoint(inputs):
            self._ops.append(RecordedOp(definition, inputs, attrs, outputs))
            self._tracked.update(filter(terms.is_differentiable, outputs))

    def gradient(
        self,
        target: Any,
        sources: Any,
        output_gradients: Any = None,
        unconnected_gradients: Any = UnconnectedGradients.NONE,
    ) -> Any:
        """The derivative of the sum of `target` with respect to each of `sources`, nested as they are."""
        with self._playing():
            ys = [convert_to_tensor(y) for y in nest.flatten(target)]
            weights = [None] * len(ys) if output_gradients is None else nest.flatten(output_gradients)
            found = self._gradients(ys, nest.flatten(sources), weights, unconnected_gradients)
        return nest.pack_sequence_as(sources, found)

    @contextlib.contextmanager
    def _playing(self) -> Iterator[None]:
        if self._is_spent:
            raise RuntimeError("this tape has given its gradient; for several, use persistent=True")
        if not self._persistent:
            self.__exit__()
        yield
        if not self._persistent:
            self._ops, self._tracked, self._is_spent = [], set(), True

    def _gradients(self, ys: list[Tensor], xs: list[Any], weights: list[Any], unconnected: Any) -> list[Any]:
        if not defaults.executing_eagerly():
            return gradients.gradients(ys, xs, weights, unconnected_gradients=unconnected)
        wants_zeros = UnconnectedGradients(unconnected) is UnconnectedGradients.ZERO
        xs = [gradients.as_source(x) for x in xs]
        sent: dict[Tensor, list[Gradient]] = {}
        for y, weight in zip(ys, weights, strict=True):
            if y in self._tracked and terms.is_differentiable(y):
                first = filling.OnesLike(y) if weight is None else convert_to_tensor(weight)
                sent.setdefault(y, []).append(first)
        _play_backward(_downstream(self._ops, xs), sent, set(xs))
        return [_sum(sent[x]) if x in sent else terms.zeros_for(x) if wants_zeros else None for x in xs]

    def jacobian(
        self,
        target: Tensor,
        sources: Any,
        unconnected_gradients: Any = UnconnectedGradients.NONE,
        parallel_iterations: int | None = None,
        experimental_use_pfor: bool = True,
    ) -> Any:
        """The derivative of each element of `target`, shaped `target.shape + source.shape`."""

        def of(source: Any) -> Tensor | None:
            rows = self._rows(target, source, 0, unconnected_gradients)
            return rows if rows is None else _reshaped(rows, shaping.shape(target), shaping.shape(source))

        with self._playing():
            return nest.map_structure(of, sources)

    def batch_jacobian(
        self,
        target: Tensor,
        source: Tensor,
        unconnected_gradients: Any = UnconnectedGradients.NONE,
        parallel_iterations: int | None = None,
        experimental_use_pfor: bool = True,
    ) -> Tensor:
        """The Jacobian of each row of `target` with respect to the same row of `source`."""
        target.shape.with_rank_at_least(2)[:1].assert_is_compatible_with(
            source.shape.with_rank_at_least(2)[:1]
        )
        with self._playing():
            rows: Any = self._rows(target, source, 1, UnconnectedGradients.ZERO)
        by_batch = shaping.transpose(_reshaped(rows, shaping.shape(rows)[:2], [-1]), [1, 0, 2])
        return _reshaped(by_batch, shaping.shape(target), shaping.shape(source)[1:])

    def _rows(self, target: Tensor, source: Any, batch_rank: int, unconnected: Any) -> Tensor | None:
        """One gradient for each position in the axes of `target` after `batch_rank`, stacked."""
        shape = shaping.shape(target)
        count = reductions.reduce_prod(shape[batch_rank:])
        positions = shaping.broadcast_to(shaping.reshape(filling.range(count), shape[batch_rank:]), shape)
        is_connected = True

        def row(index: Tensor) -> Tensor:
            nonlocal is_connected
            weight = casts.cast(logic.equal(positions, index), target.dtype)
            (found,) = self._gradients([target], [source], [weight], unconnected)
            is_connected = found is not None
            return convert_to_tensor(found) if is_connected else filling.zeros_like(source)

        rows = higher_order.map_fn(row, filling.range(count), source.dtype.base_dtype)
        return rows if is_connected else None


def _reshaped(tensor: Tensor, leading: Any, trailing: Any) -> Tensor:
    return shaping.reshape(tensor, joining.concat([leading, trailing], 0))


def _downstream(ops: Sequence[RecordedOp], sources: Sequence[Tensor]) -> list[RecordedOp]:
    influenced, found = set(sources), []
    for op in ops:
        if not influenced.isdisjoint(op.inputs):
            influenced.update(op.outputs)
            found.append(op)
    return found


def _sum(parts: list[Gradient]) -> Gradient:
    return parts[0] if len(parts) == 1 else terms.total(parts)


def _play_backward(ops: list[RecordedOp], sent: dict[Tensor, list[Gradient]], kept: set[Tensor]) -> None:
    """Send gradients from each op's outputs to its inputs. All but those of `kept` are dropped once used."""
    for op in reversed(ops):
        if sent.keys().isdisjoint(op.outputs):
            continue
        sums: list[Gradient | None] = []
        for output in op.outputs:
            if output in sent:
                sums.append(_sum(sent[output] if output in kept else sent.pop(output)))
            else:
                sums.append(terms.zeros_for(output) if terms.is_differentiable(output) else None)
        function = op.attrs.get(OWN_GRADIENT) or get_gradient_function(op)
        for tensor, gradient in zip(op.inputs, terms.as_list(function(op, *sums)) if function else ()):
            if gradient is not None and terms.is_differentiable(tensor):
                sent.setdefault(tensor, []).append(gradient)
