"""`contrib.legacy_seq2seq`: models that are unrolled into the graph, over lists with one tensor per step."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from tensorglass.api.rnn.base import input_depth
from tensorglass.api.rnn.loops import static_rnn
from tensorglass.api.rnn.variants import linear
from tensorglass.api.rnn.wrappers import EmbeddingWrapper, OutputProjectionWrapper
from tensorglass.api.seq2seq.attention import size_of
from tensorglass.api.variables.scopes import get_variable, get_variable_scope, variable_scope
from tensorglass.graph import dtypes, nest
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.defaults import name_scope
from tensorglass.graph.tensor import Tensor
from tensorglass.ops import core
from tensorglass.ops.array import filling, joining, shaping
from tensorglass.ops.control.cond import cond
from tensorglass.ops.math import arithmetic, casts, reductions
from tensorglass.ops.math.transcendental import tanh
from tensorglass.ops.nn import bias, filtering, softmax
from tensorglass.ops.nn.embeddings import embedding_lookup

Steps = Sequence[Any]
Decoded = tuple[list[Any], Any]  # each step's output, and the last state
LoopFunction = Callable[[Tensor, int], Tensor]  # from the last output and the step's number to its input


def _step_input(given: Any, index: int, outputs: Steps, loop_function: LoopFunction | None) -> Any:
    if index and loop_function is not None:
        with variable_scope("loop_function", reuse=True):
            given = loop_function(outputs[-1], index)
    if index:
        get_variable_scope().reuse_variables()
    return given


def rnn_decoder(
    decoder_inputs: Iterable[Any],
    initial_state: Any,
    cell: Any,
    loop_function: LoopFunction | None = None,
    scope: Any = None,
) -> Decoded:
    """Run a cell from a state. With a `loop_function`, only the first of the inputs is used."""
    with variable_scope(scope or "rnn_decoder"):
        outputs: list[Any] = []
        state = initial_state
        for index, given in enumerate(decoder_inputs):
            output, state = cell(_step_input(given, index, outputs, loop_function), state)
            outputs.append(output)
    return outputs, state


def basic_rnn_seq2seq(
    encoder_inputs: Steps, decoder_inputs: Steps, cell: Any, dtype: Any = dtypes.float32, scope: Any = None
) -> Decoded:
    """An encoder and a decoder, each with weights of its own."""
    with variable_scope(scope or "basic_rnn_seq2seq"):
        _, state = static_rnn(copy.deepcopy(cell), encoder_inputs, dtype=dtype)
        return rnn_decoder(decoder_inputs, state, cell)


def tied_rnn_seq2seq(
    encoder_inputs: Steps,
    decoder_inputs: Steps,
    cell: Any,
    loop_function: LoopFunction | None = None,
    dtype: Any = dtypes.float32,
    scope: Any = None,
) -> Decoded:
    """An encoder and a decoder that share their weights."""
    with variable_scope("combined_tied_rnn_seq2seq"):
        scope = scope or "tied_rnn_seq2seq"
        _, state = static_rnn(cell, encoder_inputs, dtype=dtype, scope=scope)
        get_variable_scope().reuse_variables()
        return rnn_decoder(decoder_inputs, state, cell, loop_function, scope)


# With embeddings


def _extract_argmax_and_embed(
    embedding: Any, output_projection: Any = None, update_embedding: bool = True
) -> LoopFunction:
    """The loop function that feeds the likeliest symbol."""

    def loop_function(previous: Tensor, _: int) -> Tensor:
        if output_projection is not None:
            previous = bias.xw_plus_b(previous, *output_projection)
        embedded = embedding_lookup(embedding, reductions.argmax(previous, 1))
        return embedded if update_embedding else core.stop_gradient(embedded)

    return loop_function


def _check_projection(projection: Any, symbols: int) -> None:
    for part, shape in zip(projection or (), ([None, symbols], [symbols])):
        convert_to_tensor(part).shape.assert_is_compatible_with(shape)


def _fed_either_way(feed_previous: Any, decode: Callable[[bool], Decoded], like: Any) -> Decoded:
    """`decode(feed_previous)`. If that is a tensor, both decoders are built, with the same weights."""
    if isinstance(feed_previous, bool):
        return decode(feed_previous)

    def branch(feeds: bool) -> list[Any]:
        with variable_scope(get_variable_scope(), reuse=None if feeds else True):
            return nest.flatten(decode(feeds))

    flat = cond(feed_previous, lambda: branch(True), lambda: branch(False))
    count = len(flat) - len(nest.flatten(like))
    return flat[:count], nest.pack_sequence_as(like, flat[count:])


def embedding_rnn_decoder(
    decoder_inputs: Steps,
    initial_state: Any,
    cell: Any,
    num_symbols: int,
    embedding_size: int,
    output_projection: Any = None,
    feed_previous: bool = False,
    update_embedding_for_previous: bool = True,
    scope: Any = None,
) -> Decoded:
    """`rnn_decoder` on symbols. `output_projection` is the (weights, biases) from outputs to logits."""
    with variable_scope(scope or "embedding_rnn_decoder"):
        _check_projection(output_projection, num_symbols)
        table = get_variable("embedding", [num_symbols, embedding_size])
        feeder = _extract_argmax_and_embed(table, output_projection, update_embedding_for_previous)
        inputs = (embedding_lookup(table, ids) for ids in decoder_inputs)
        return rnn_decoder(inputs, initial_state, cell, feeder if feed_previous else None)


def _encode(cell: Any, inputs: Steps, symbols: int, embedding_size: int, dtype: Any) -> Decoded:
    return static_rnn(EmbeddingWrapper(cell, symbols, embedding_size), inputs, dtype=dtype)


def _decode_symbols(
    inputs: Steps,
    state: Any,
    cell: Any,
    symbols: int,
    embedding_size: int,
    projection: Any,
    feed_previous: Any,
) -> Decoded:
    cell = OutputProjectionWrapper(cell, symbols) if projection is None else cell
    updates = isinstance(feed_previous, bool)
    return _fed_either_way(
        feed_previous,
        lambda feeds: embedding_rnn_decoder(
            inputs, state, cell, symbols, embedding_size, projection, feeds, updates
        ),
        state,
    )


def embedding_rnn_seq2seq(
    encoder_inputs: Steps,
    decoder_inputs: Steps,
    cell: Any,
    num_encoder_symbols: int,
    num_decoder_symbols: int,
    embedding_size: int,
    output_projection: Any = None,
    feed_previous: Any = False,
    dtype: Any = None,
    scope: Any = None,
) -> Decoded:
    """`basic_rnn_seq2seq` on symbols. The outputs are logits, unless there is an `output_projection`."""
    with variable_scope(scope or "embedding_rnn_seq2seq", dtype=dtype) as opened:
        _, state = _encode(
            copy.deepcopy(cell), encoder_inputs, num_encoder_symbols, embedding_size, opened.dtype
        )
        return _decode_symbols(
            decoder_inputs, state, cell, num_decoder_symbols, embedding_size, output_projection, feed_previous
        )


def embedding_tied_rnn_seq2seq(
    encoder_inputs: Steps,
    decoder_inputs: Steps,
    cell: Any,
    num_symbols: int,
    embedding_size: int,
    num_decoder_symbols: int | None = None,
    output_projection: Any = None,
    feed_previous: Any = False,
    dtype: Any = None,
    scope: Any = None,
) -> Decoded:
    """`tied_rnn_seq2seq` on symbols, with one embedding for both sides."""
    with variable_scope(scope or "embedding_tied_rnn_seq2seq", dtype=dtype) as opened:
        _check_projection(output_projection, num_symbols)
        table = get_variable("embedding", [num_symbols, embedding_size])
        sources, targets = (
            [embedding_lookup(table, ids) for ids in one] for one in (encoder_inputs, decoder_inputs)
        )
        if output_projection is None:
            cell = OutputProjectionWrapper(cell, num_decoder_symbols or num_symbols)
        feeder = _extract_argmax_and_embed(table, output_projection, isinstance(feed_previous, bool))
        return _fed_either_way(
            feed_previous,
            lambda feeds: tied_rnn_seq2seq(sources, targets, cell, feeder if feeds else None, opened.dtype),
            cell.state_size,
        )


def one2many_rnn_seq2seq(
    encoder_inputs: Steps,
    decoder_inputs_dict: Mapping[Any, Steps],
    enc_cell: Any,
    dec_cells_dict: Mapping[Any, Any],
    num_encoder_symbols: int,
    num_decoder_symbols_dict: Mapping[Any, int],
    embedding_size: int,
    feed_previous: Any = False,
    dtype: Any = None,
    scope: Any = None,
) -> tuple[dict, dict]:
    """One encoder and several decoders. The outputs and the states are dicts with the decoders' keys."""
    if set(dec_cells_dict) != set(decoder_inputs_dict):
        raise ValueError("the decoders' cells and their inputs must have the same keys")
    outputs, states = {}, {}
    with variable_scope(scope or "one2many_rnn_seq2seq", dtype=dtype) as opened:
        _, state = _encode(enc_cell, encoder_inputs, num_encoder_symbols, embedding_size, opened.dtype)
        for key, inputs in decoder_inputs_dict.items():
            cell, symbols = dec_cells_dict[key], num_decoder_symbols_dict[key]
            with variable_scope(f"one2many_decoder_{key}"):
                outputs[key], states[key] = _decode_symbols(
                    inputs, state, cell, symbols, embedding_size, None, feed_previous
                )
    return outputs, states


# With attention


def _reader(memory: Tensor, heads: int) -> Callable[[Any], list[Tensor]]:
    """A function from a decoder's state to what each head reads from the memory (Vinyals et al., 2015)."""
    length, depth = size_of(memory, 1), memory.shape.as_list()[2]
    image = shaping.reshape(memory, [-1, length, 1, depth])  # a 1 by 1 convolution projects every step
    keys, vectors = [], []
    for head in range(heads):
        kernel = get_variable(f"AttnW_{head}", [1, 1, depth, depth])
        keys.append(filtering.conv2d(image, kernel, [1, 1, 1, 1], "SAME"))
        vectors.append(get_variable(f"AttnV_{head}", [depth]))

    def read(state: Any) -> list[Tensor]:
        query = joining.concat(nest.flatten(state), 1) if nest.is_nested(state) else state
        results = []
        for head, (key, vector) in enumerate(zip(keys, vectors)):
            with variable_scope(f"Attention_{head}"):
                projected = shaping.reshape(linear([query], depth, True), [-1, 1, 1, depth])
                weights = softmax.softmax(reductions.reduce_sum(vector * tanh(key + projected), [2, 3]))
                mean = reductions.reduce_sum(shaping.reshape(weights, [-1, length, 1, 1]) * image, [1, 2])
                results.append(shaping.reshape(mean, [-1, depth]))
        return results

    return read


def attention_decoder(
    decoder_inputs: Steps,
    initial_state: Any,
    attention_states: Tensor,
    cell: Any,
    output_size: int | None = None,
    num_heads: int = 1,
    loop_function: LoopFunction | None = None,
    dtype: Any = None,
    scope: Any = None,
    initial_state_attention: bool = False,
) -> Decoded:
    """`rnn_decoder` in which each input and output is mixed with what was read from `attention_states`."""
    depth = attention_states.shape.with_rank(3).as_list()[2]
    if not decoder_inputs or num_heads < 1 or depth is None:
        raise ValueError("attention needs at least one input and one head, and states of a known depth")
    with variable_scope(scope or "attention_decoder", dtype=dtype) as opened:
        batch_size = shaping.shape(decoder_inputs[0])[0]
        read, state = _reader(attention_states, num_heads), initial_state
        shape = joining.stack([batch_size, depth])
        contexts = [filling.zeros(shape, opened.dtype) for _ in range(num_heads)]
        for context in contexts:
            context.set_shape([None, depth])
        contexts = read(state) if initial_state_attention else contexts
        outputs: list[Any] = []
        for index, given in enumerate(decoder_inputs):
            given = _step_input(given, index, outputs, loop_function)
            output, state = cell(linear([given, *contexts], input_depth(given.shape), True), state)
            with variable_scope(opened, reuse=initial_state_attention or None, auxiliary_name_scope=False):
                contexts = read(state)
            with variable_scope("AttnOutputProjection"):
                outputs.append(linear([output, *contexts], output_size or cell.output_size, True))
    return outputs, state


def embedding_attention_decoder(
    decoder_inputs: Steps,
    initial_state: Any,
    attention_states: Tensor,
    cell: Any,
    num_symbols: int,
    embedding_size: int,
    num_heads: int = 1,
    output_size: int | None = None,
    output_projection: Any = None,
    feed_previous: bool = False,
    update_embedding_for_previous: bool = True,
    dtype: Any = None,
    scope: Any = None,
    initial_state_attention: bool = False,
) -> Decoded:
    """`attention_decoder` on symbols."""
    if output_projection is not None:
        convert_to_tensor(output_projection[1], dtype).shape.assert_is_compatible_with([num_symbols])
    with variable_scope(scope or "embedding_attention_decoder", dtype=dtype):
        table = get_variable("embedding", [num_symbols, embedding_size])
        feeder = _extract_argmax_and_embed(table, output_projection, update_embedding_for_previous)
        return attention_decoder(
            [embedding_lookup(table, ids) for ids in decoder_inputs],
            initial_state,
            attention_states,
            cell,
            output_size,
            num_heads,
            feeder if feed_previous else None,
            initial_state_attention=initial_state_attention,
        )


def embedding_attention_seq2seq(
    encoder_inputs: Steps,
    decoder_inputs: Steps,
    cell: Any,
    num_encoder_symbols: int,
    num_decoder_symbols: int,
    embedding_size: int,
    num_heads: int = 1,
    output_projection: Any = None,
    feed_previous: Any = False,
    dtype: Any = None,
    scope: Any = None,
    initial_state_attention: bool = False,
) -> Decoded:
    """`embedding_rnn_seq2seq` with attention over the encoder's outputs."""
    with variable_scope(scope or "embedding_attention_seq2seq", dtype=dtype) as opened:
        encoded, state = _encode(
            copy.deepcopy(cell), encoder_inputs, num_encoder_symbols, embedding_size, opened.dtype
        )
        memory = joining.concat([shaping.reshape(one, [-1, 1, cell.output_size]) for one in encoded], 1)
        if output_projection is None:
            cell = OutputProjectionWrapper(cell, num_decoder_symbols)

        def decode(feeds: bool) -> Decoded:
            return embedding_attention_decoder(
                decoder_inputs,
                state,
                memory,
                cell,
                num_decoder_symbols,
                embedding_size,
                num_heads,
                output_projection=output_projection,
                feed_previous=feeds,
                update_embedding_for_previous=isinstance(feed_previous, bool),
                initial_state_attention=initial_state_attention,
            )

        return _fed_either_way(feed_previous, decode, state)


# Losses


def sequence_loss_by_example(
    logits: Steps,
    targets: Steps,
    weights: Steps,
    average_across_timesteps: bool = True,
    softmax_loss_function: Callable[..., Tensor] | None = None,
    name: str | None = None,
) -> Tensor:
    """Each row's weighted cross-entropy, which is its log-perplexity."""
    if not len(logits) == len(targets) == len(weights):
        raise ValueError(f"there are {len(logits)} logits, {len(targets)} targets and {len(weights)} weights")

    def loss(logit: Tensor, target: Tensor) -> Tensor:
        if softmax_loss_function is not None:
            return softmax_loss_function(labels=target, logits=logit)
        return softmax.sparse_softmax_cross_entropy_with_logits(
            labels=shaping.reshape(target, [-1]), logits=logit
        )

    with name_scope(name, "sequence_loss_by_example", [*logits, *targets, *weights]):
        total = arithmetic.add_n([loss(*step) * weight for *step, weight in zip(logits, targets, weights)])
        return total / (arithmetic.add_n(weights) + 1e-12) if average_across_timesteps else total


def sequence_loss(
    logits: Steps,
    targets: Steps,
    weights: Steps,
    average_across_timesteps: bool = True,
    average_across_batch: bool = True,
    softmax_loss_function: Callable[..., Tensor] | None = None,
    name: str | None = None,
) -> Tensor:
    """The sum, or mean, of `sequence_loss_by_example`."""
    with name_scope(name, "sequence_loss", [*logits, *targets, *weights]):
        total = reductions.reduce_sum(
            sequence_loss_by_example(
                logits, targets, weights, average_across_timesteps, softmax_loss_function
            )
        )
        return (
            total / casts.cast(shaping.shape(targets[0])[0], total.dtype) if average_across_batch else total
        )


def model_with_buckets(
    encoder_inputs: Steps,
    decoder_inputs: Steps,
    targets: Steps,
    weights: Steps,
    buckets: Sequence[tuple[int, int]],
    seq2seq: Callable[[Steps, Steps], Decoded],
    softmax_loss_function: Callable[..., Tensor] | None = None,
    per_example_loss: bool = False,
    name: str | None = None,
) -> tuple[list[Any], list[Tensor]]:
    """The outputs and the loss of one model, unrolled for each bucket's (encoder, decoder) lengths."""
    if len(encoder_inputs) < buckets[-1][0] or min(len(targets), len(weights)) < buckets[-1][1]:
        raise ValueError(f"the inputs, targets and weights are too few for the last bucket, {buckets[-1]}")
    loss = sequence_loss_by_example if per_example_loss else sequence_loss
    outputs, losses = [], []
    with name_scope(name, "model_with_buckets", [*encoder_inputs, *decoder_inputs, *targets, *weights]):
        for index, (read, written) in enumerate(buckets):
            with variable_scope(get_variable_scope(), reuse=True if index else None):
                outputs.append(seq2seq(encoder_inputs[:read], decoder_inputs[:written])[0])
                steps = outputs[-1], targets[:written], weights[:written]
                losses.append(loss(*steps, softmax_loss_function=softmax_loss_function))
    return outputs, losses
