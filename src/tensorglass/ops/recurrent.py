"""Recurrent cells as single ops, and the op that reads a beam search's results backward.

In an LSTM, `i`, `f` and `o` are the input, forget and output gates, `cs` is the memory, `ci` what is offered
to it, and `co` what it offers. The columns of `w` are in the order i, ci, f, o.
"""

from typing import Any

import numpy as np

from tensorglass.expr.functions import sigmoid
from tensorglass.graph import dims
from tensorglass.graph.dims import Dims
from tensorglass.graph.errors import require
from tensorglass.graph.notation import FLOATS, INDICES, Array, Scalar, T, int32, int64
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import not_differentiable, op, same_shape
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.array import joining, shaping
from tensorglass.ops.math import matmul, reductions

_Four = tuple[Array[T], Array[T], Array[T], Array[T]]
_Five = tuple[Array[T], Array[T], Array[T], Array[T], Array[T]]
_Seven = tuple[Array[T], Array[T], Array[T], Array[T], Array[T], Array[T], Array[T]]
_Eight = tuple[Array[T], Array[T], Array[T], Array[T], Array[T], Array[T], Array[T], Array[T]]


def _step_shapes(x: Tensor, state: Tensor, *weights: Tensor, op: Operation) -> list[Dims]:
    shape = dims.merge((dims.with_rank(x.dims, 2)[0], None), state.dims)
    return [shape] * len(op.outputs)


@op(T=FLOATS, outputs="i cs f o ci co h", shape=_step_shapes)
def LSTMBlockCell(
    x: Array[T], cs_prev: Array[T], h_prev: Array[T],
    w: Array[T], wci: Array[T], wcf: Array[T], wco: Array[T], b: Array[T],
    *, forget_bias: float = 1.0, cell_clip: float = 3.0, use_peephole: bool = False,
) -> _Seven:  # fmt: skip
    """One step of an LSTM, with all that its gradient needs. A `cell_clip` of 0 or less means none."""
    dims.merge(cs_prev.shape, h_prev.shape)
    i, ci, f, o = np.split(np.concatenate([x, h_prev], 1) @ w + b, 4, 1)
    if use_peephole:
        i, f = i + cs_prev * wci, f + cs_prev * wcf
    i, ci, f = sigmoid(i), np.tanh(ci), sigmoid(f + forget_bias)
    cs = i * ci + f * cs_prev
    if cell_clip > 0:
        cs = np.clip(cs, -cell_clip, cell_clip)
    o, co = sigmoid(o + cs * wco if use_peephole else o), np.tanh(cs)
    return i, cs, f, o, ci, co, o * co


@op(T=FLOATS, outputs="cs_prev_grad dicfo wci_grad wcf_grad wco_grad")
def LSTMBlockCellGrad(
    x: Array[T], cs_prev: Array[T], h_prev: Array[T],
    w: Array[T], wci: Array[T], wcf: Array[T], wco: Array[T], b: Array[T],
    i: Array[T], cs: Array[T], f: Array[T], o: Array[T], ci: Array[T], co: Array[T],
    cs_grad: Array[T], h_grad: Array[T],
    *, use_peephole: bool,
) -> _Five:  # fmt: skip
    """The gradients of the earlier memory, the four logits and the peepholes. It ignores clipping."""
    do = h_grad * co * o * (1 - o)
    dcs = cs_grad + h_grad * o * (1 - co * co) + (do * wco if use_peephole else 0)
    di, dci, df = dcs * ci * i * (1 - i), dcs * i * (1 - ci * ci), dcs * cs_prev * f * (1 - f)
    earlier = dcs * f + (di * wci + df * wcf if use_peephole else 0)
    dwci, dwcf, dwco = (use_peephole * one.sum(0) for one in (di * cs_prev, df * cs_prev, do * cs))
    return earlier, np.concatenate([di, dci, df, do], 1), dwci, dwcf, dwco


@LSTMBlockCell.gradient
def _lstm_step_gradient(op: Operation, *grads: Tensor) -> list[Tensor]:
    x, _, h_prev, w, *_ = op.inputs
    earlier, logits, *peepholes = LSTMBlockCellGrad(
        *op.inputs, *op.outputs[:6], grads[1], grads[6], op.attrs["use_peephole"]
    )
    both = matmul.matmul(logits, w, transpose_b=True)
    depth = x.shape[1].value or shaping.shape(x)[1]
    dw = matmul.matmul(joining.concat([x, h_prev], 1), logits, transpose_a=True)
    return [both[:, :depth], earlier, both[:, depth:], dw, *peepholes, reductions.reduce_sum(logits, 0)]


def _sequence_shapes(seq_len_max: Tensor, x: Tensor, cs_prev: Tensor, *others: Tensor) -> list[Dims]:
    return [(*dims.with_rank(x.dims, 3)[:2], dims.with_rank(cs_prev.dims, 2)[1])] * 7


@op(T=FLOATS, outputs="i cs f o ci co h", shape=_sequence_shapes, variant_of=LSTMBlockCell)
def BlockLSTM(
    seq_len_max: Scalar[int64], x: Array[T], cs_prev: Array[T], h_prev: Array[T],

    w: Array[T], wci: Array[T], wcf: Array[T], wco: Array[T], b: Array[T],
    *, forget_bias: float = 1.0, cell_clip: float = 3.0, use_peephole: bool = False,
) -> _Seven:  # fmt: skip
    """LSTMBlockCell at each of the first `seq_len_max` steps of `x`. Later steps are zero."""
    require(x.ndim == 3 and 0 <= seq_len_max <= len(x), "x must be [time, batch, depth], with enough steps")
    options = {"forget_bias": forget_bias, "cell_clip": cell_clip, "use_peephole": use_peephole}
    history: Any = np.zeros((7, len(x), *cs_prev.shape), x.dtype)
    for time in range(seq_len_max):
        history[:, time] = LSTMBlockCell.kernel(x[time], cs_prev, h_prev, w, wci, wcf, wco, b, **options)
        cs_prev, h_prev = history[1, time], history[6, time]
    return tuple(history)


@op(T=FLOATS, outputs="x_grad cs_prev_grad h_prev_grad w_grad wci_grad wcf_grad wco_grad b_grad")
def BlockLSTMGrad(
    seq_len_max: Scalar[int64], x: Array[T], cs_prev: Array[T], h_prev: Array[T],

    w: Array[T], wci: Array[T], wcf: Array[T], wco: Array[T], b: Array[T],
    i: Array[T], cs: Array[T], f: Array[T], o: Array[T], ci: Array[T], co: Array[T], h: Array[T],
    cs_grad: Array[T], h_grad: Array[T], *, use_peephole: bool,
) -> _Eight:  # fmt: skip
    """Backpropagation through time."""
    dx, dcs, dh, dw, dwci, dwcf, dwco, db = map(np.zeros_like, (x, cs_prev, h_prev, w, wci, wcf, wco, b))
    for t in reversed(range(seq_len_max)):
        before = (cs[t - 1], h[t - 1]) if t else (cs_prev, h_prev)
        saved = [one[t] for one in (i, cs, f, o, ci, co)]
        dcs, logits, *peepholes = LSTMBlockCellGrad.kernel(
            x[t],
            *before,
            w,
            wci,
            wcf,
            wco,
            b,
            *saved,
            cs_grad[t] + dcs,
            h_grad[t] + dh,
            use_peephole=use_peephole,
        )
        dx[t], dh = np.split(logits @ w.T, [x.shape[2]], 1)
        terms = np.concatenate([x[t], before[1]], 1).T @ logits, *peepholes, logits.sum(0)
        for total, term in zip((dw, dwci, dwcf, dwco, db), terms):
            total += term
    return dx, dcs, dh, dw, dwci, dwcf, dwco, db


@BlockLSTMGrad.shape_rule
def _input_shapes(*inputs: Tensor) -> list[Dims]:
    return [tensor.dims for tensor in inputs[1:9]]


@BlockLSTM.gradient
def _lstm_gradient(op: Operation, *grads: Tensor) -> list[Tensor | None]:
    return [None, *BlockLSTMGrad(*op.inputs, *op.outputs, grads[1], grads[6], op.attrs["use_peephole"])]


@op(T=FLOATS, outputs="r u c h", shape=_step_shapes)
def GRUBlockCell(
    x: Array[T], h_prev: Array[T], w_ru: Array[T], w_c: Array[T], b_ru: Array[T], b_c: Array[T]
) -> _Four:
    """One step of a GRU: its reset and update gates, its candidate, and its output."""
    r, u = np.split(sigmoid(np.concatenate([x, h_prev], 1) @ w_ru + b_ru), 2, 1)
    c = np.tanh(np.concatenate([x, r * h_prev], 1) @ w_c + b_c)
    return r, u, c, u * h_prev + (1 - u) * c


@op(T=FLOATS, outputs="d_x d_h_prev d_c_bar d_r_bar_u_bar")
def GRUBlockCellGrad(
    x: Array[T], h_prev: Array[T], w_ru: Array[T], w_c: Array[T], b_ru: Array[T], b_c: Array[T],
    r: Array[T], u: Array[T], c: Array[T], d_h: Array[T],
) -> _Four:  # fmt: skip
    """The gradients of the two inputs, and of the logits of the candidate and of the gates."""
    dc = d_h * (1 - u) * (1 - c * c)
    x_through_c, reset_h = np.split(dc @ w_c.T, [x.shape[1]], 1)
    gates = np.concatenate([reset_h * h_prev * r * (1 - r), d_h * (h_prev - c) * u * (1 - u)], 1)
    x_through_gates, h_through_gates = np.split(gates @ w_ru.T, [x.shape[1]], 1)
    return x_through_c + x_through_gates, h_through_gates + reset_h * r + d_h * u, dc, gates


@GRUBlockCell.gradient
def _gru_step_gradient(op: Operation, *grads: Tensor) -> list[Tensor]:
    x, h_prev = op.inputs[:2]
    dx, dh, candidate, gates = GRUBlockCellGrad(*op.inputs, *op.outputs[:3], grads[3])
    dw_ru = matmul.matmul(joining.concat([x, h_prev], 1), gates, transpose_a=True)
    dw_c = matmul.matmul(joining.concat([x, op.outputs[0] * h_prev], 1), candidate, transpose_a=True)
    return [dx, dh, dw_ru, dw_c, reductions.reduce_sum(gates, 0), reductions.reduce_sum(candidate, 0)]


@op(T=INDICES, outputs="beams", shape=same_shape)
def GatherTree(
    step_ids: Array[T], parent_ids: Array[T], max_sequence_lengths: Array[int32], end_token: Scalar[T]
) -> Array[T]:
    """Whole beams, found by following each last token back through its parents. All are [time, batch, beam].

    After a beam's first `end_token`, and beyond its batch's length, all tokens are `end_token`.
    """
    steps, batch, width = dims.merge(dims.with_rank(step_ids.shape, 3), parent_ids.shape) or ()
    dims.merge(max_sequence_lengths.shape, (batch,))
    beams = np.full_like(step_ids, end_token)
    beam = np.tile(np.arange(width), (batch, 1))
    for time in reversed(range(steps)):
        require(((beam >= 0) & (beam < width)).all(), f"a parent id is outside [0, {width})")
        is_running = time < max_sequence_lengths[:, None]
        np.copyto(beams[time], np.take_along_axis(step_ids[time], beam, 1), where=is_running)
        beam = np.where(is_running, np.take_along_axis(parent_ids[time], beam, 1), beam)
    return np.where(np.logical_or.accumulate(beams == end_token), end_token, beams)


gather_tree = GatherTree.function
not_differentiable(GatherTree)
