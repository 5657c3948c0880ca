"""AttentionWrapper: a cell that consults attention mechanisms after each step."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from tensorglass.api.layers.functional import Dense
from tensorglass.api.rnn.base import RNNCell, check_cell, zeros_of_size
from tensorglass.api.seq2seq.attention import AttentionMechanism, size_of
from tensorglass.graph import defaults, dtypes, nest
from tensorglass.graph.shapes import TensorShape
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops import checks, core
from tensorglass.ops.array import filling, joining, shaping
from tensorglass.ops.control.tensor_array import TensorArray
from tensorglass.ops.math import logic, matmul, reductions


class AttentionWrapperState(NamedTuple):
    """The last three fields are tuples if the wrapper was given a list of mechanisms."""

    cell_state: Any
    attention: Any
    time: Any
    alignments: Any
    alignment_history: Any
    attention_state: Any

    def clone(self, **kwargs: Any) -> AttentionWrapperState:
        """This state with some fields replaced by values of the same shapes."""
        return nest.map_structure(_shaped_like, self, self._replace(**kwargs))


def _shaped_like(old: Any, new: Any) -> Any:
    if not (isinstance(old, Tensor) and isinstance(new, Tensor)):
        return new
    if defaults.executing_eagerly() or (old.shape.is_fully_defined() and new.shape.is_fully_defined()):
        new.shape.assert_is_compatible_with(old.shape)
        return new
    with defaults.name_scope(f"{new.op.name}/", values=[old, new]):
        if old.dims == ():
            return shaping.reshape(new, [])
        is_known = old.shape.is_fully_defined()
        wanted = old.shape.as_list() if is_known else shaping.shape(old, name="expected_shape")
        with defaults.control_dependencies([_assert_shape(new, wanted)]):
            checked = core.identity(new)
        checked.set_shape(wanted if is_known else None)
        return checked


def _assert_shape(tensor: Tensor, wanted: TensorLike) -> Any:
    with defaults.name_scope("assert_shape") as scope:
        actual = shaping.shape(tensor, name="actual")
        with defaults.name_scope("is_shape") as both:
            rank = shaping.size(wanted)
            with defaults.name_scope("is_rank") as name:
                same_rank = logic.equal(rank, shaping.rank(tensor, name="actual"), name)
            with defaults.name_scope("shape_tensor_equal") as name:
                fits = logic.logical_or(
                    logic.equal(wanted, -1), logic.equal(wanted, actual, "equal"), "exclude_partial_shape"
                )
                same_sizes = reductions.reduce_all(fits, name=name)
            same = logic.logical_and(same_rank, same_sizes, both)
        return checks.assert_that(
            same, [f"{tensor.name} needs the first of these shapes", wanted, actual], name=scope
        )


def _compute_attention(
    attention_mechanism: Any, cell_output: Tensor, attention_state: Any, attention_layer: Any
) -> tuple[Tensor, Tensor, Any]:
    """(attention, alignments, the mechanism's next state). The attention is a mean of the memory."""
    alignments, state = attention_mechanism(cell_output, state=attention_state)
    context = matmul.matmul(shaping.expand_dims(alignments, 1), attention_mechanism.values)
    context = shaping.squeeze(context, [1])
    if attention_layer is not None:
        context = attention_layer(joining.concat([cell_output, context], 1))
    return context, alignments, state


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, (list, tuple)) else (value,)


class AttentionWrapper(RNNCell):
    """The cell sees its input joined to the last attention, and its output is the query for the next."""

    def __init__(
        self,
        cell: Any,
        attention_mechanism: Any,
        attention_layer_size: int | Sequence[int] | None = None,
        alignment_history: bool = False,
        cell_input_fn: Callable[[Tensor, Tensor], Tensor] | None = None,
        output_attention: bool = True,
        initial_cell_state: Any = None,
        name: str | None = None,
        attention_layer: Any = None,
        attention_fn: Callable[..., Any] | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(name=name, dtype=dtype)
        check_cell(cell)
        self._is_multi = isinstance(attention_mechanism, (list, tuple))
        self._cell, self._attention_mechanisms = cell, _as_tuple(attention_mechanism)
        if not all(isinstance(one, AttentionMechanism) for one in self._attention_mechanisms):
            raise TypeError(
                f"one AttentionMechanism or a list of them is needed, not {attention_mechanism!r}"
            )
        if cell_input_fn is not None and not callable(cell_input_fn):
            raise TypeError(f"cell_input_fn must be a function, not {cell_input_fn!r}")
        self._cell_input_fn = cell_input_fn or (lambda inputs, last: joining.concat([inputs, last], -1))
        self._attention_fn = attention_fn or _compute_attention
        self._output_attention, self._alignment_history = output_attention, alignment_history
        self._attention_layers = self._layers_for(attention_layer_size, attention_layer)
        self._attention_layer_size = self._attention_size()
        self._initial_cell_state = None
        with defaults.name_scope(name, "AttentionWrapperInit"):
            if initial_cell_state is not None:
                batch_size = size_of(nest.flatten(initial_cell_state)[-1], 0)
                self._initial_cell_state = self._checked(
                    initial_cell_state, batch_size, "check_initial_cell_state"
                )

    def _layers_for(self, sizes: Any, layers: Any) -> tuple[Any, ...] | None:
        if sizes is not None and layers is not None:
            raise ValueError("attention_layer_size and attention_layer cannot both be given")
        if sizes is not None:
            options = {
                "name": "attention_layer",
                "use_bias": False,
                "dtype": self._attention_mechanisms[0].dtype,
            }
            layers = [Dense(size, **options) for size in _as_tuple(sizes)]
        if layers is not None and len(_as_tuple(layers)) != len(self._attention_mechanisms):
            raise ValueError("there must be one attention layer, or size, for each mechanism")
        return None if layers is None else _as_tuple(layers)

    def _attention_size(self) -> int:
        depths = [mechanism.values.shape.as_list()[-1] for mechanism in self._attention_mechanisms]
        if self._attention_layers is None:
            return sum(depths)
        return sum(
            getattr(layer, "units", None)
            or layer.compute_output_shape([None, self._cell.output_size + depth]).as_list()[-1]
            for layer, depth in zip(self._attention_layers, depths)
        )

    def _checked(self, values: Any, batch_size: TensorLike, name: str) -> Any:
        """`values`, once it is sure that every memory has `batch_size` rows."""
        message = "the memory has another batch size; for beam search, repeat it with tile_batch"
        same = [
            checks.assert_equal(batch_size, mechanism.batch_size, message=message)
            for mechanism in self._attention_mechanisms
        ]
        with defaults.control_dependencies(same):
            return nest.map_structure(lambda value: core.identity(value, name), values)

    def _item_or_tuple(self, seq: Any) -> Any:
        items = tuple(seq)
        return items if self._is_multi else items[0]

    def _for_each(self, function: Callable[[Any], Any]) -> Any:
        return self._item_or_tuple(map(function, self._attention_mechanisms))

    @property
    def output_size(self) -> Any:
        return self._attention_layer_size if self._output_attention else self._cell.output_size

    @property
    def state_size(self) -> AttentionWrapperState:
        return AttentionWrapperState(
            self._cell.state_size,
            self._attention_layer_size,
            TensorShape([]),
            self._for_each(lambda one: one.alignments_size),
            self._for_each(lambda one: one.alignments_size if self._alignment_history else ()),
            self._for_each(lambda one: one.state_size),
        )

    def _zero_state(self, batch_size: TensorLike, dtype: Any) -> AttentionWrapperState:
        def history(alignments: Tensor) -> Any:
            if not self._alignment_history:
                return ()
            return TensorArray(dtype, 0, dynamic_size=True, element_shape=alignments.shape)

        state = self._initial_cell_state
        state = self._cell.zero_state(batch_size, dtype) if state is None else state
        state = self._checked(state, batch_size, "checked_cell_state")
        alignments = [one.initial_alignments(batch_size, dtype) for one in self._attention_mechanisms]
        return AttentionWrapperState(
            cell_state=state,
            time=filling.zeros([], dtypes.int32),
            attention=zeros_of_size(self._attention_layer_size, batch_size, dtype),
            alignments=self._item_or_tuple(alignments),
            attention_state=self._for_each(lambda one: one.initial_state(batch_size, dtype)),
            alignment_history=self._item_or_tuple(map(history, alignments)),
        )

    def call(self, inputs: Tensor, state: AttentionWrapperState) -> tuple[Tensor, AttentionWrapperState]:
        if not isinstance(state, AttentionWrapperState):
            raise TypeError(f"the state must be an AttentionWrapperState, from zero_state, not {state!r}")
        output, cell_state = self._cell(self._cell_input_fn(inputs, state.attention), state.cell_state)
        output = self._checked(output, size_of(output, 0), "checked_cell_output")
        before = state.attention_state, state.alignment_history
        results = []
        for index, mechanism in enumerate(self._attention_mechanisms):
            own, history = (part[index] if self._is_multi else part for part in before)
            layer = self._attention_layers[index] if self._attention_layers else None
            attention, alignments, own = self._attention_fn(mechanism, output, own, layer)
            history = history.write(state.time, alignments) if self._alignment_history else ()
            results.append((attention, alignments, history, own))
        attentions, *others = zip(*results)
        attention = joining.concat(attentions, 1)
        state = AttentionWrapperState(
            cell_state, attention, state.time + 1, *map(self._item_or_tuple, others)
        )
        return attention if self._output_attention else output, state
