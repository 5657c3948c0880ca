"""From a loss to a training op in one call, as contrib.training, slim and contrib.layers each do it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from tensorglass.api.summary import summaries as summary_ops
from tensorglass.api.train import global_step as steps, optimizers
from tensorglass.api.train.optimizer import Optimizer
from tensorglass.api.variables import initializers, scopes
from tensorglass.graph import defaults
from tensorglass.graph.composite import IndexedSlices
from tensorglass.graph.conversion import convert
from tensorglass.graph.errors import require
from tensorglass.graph.keys import GraphKeys
from tensorglass.graph.tensor import Tensor
from tensorglass.ops import checks, core
from tensorglass.ops.math import casts, clipping
from tensorglass.ops.random import sampling

Pairs = list[tuple[Any, Any]]  # gradients, each with its variable

_USE_GLOBAL_STEP = 0

OPTIMIZER_CLS_NAMES: dict[str, Callable[..., Optimizer]] = {
    "Adagrad": optimizers.AdagradOptimizer,
    "Adam": optimizers.AdamOptimizer,
    "Ftrl": optimizers.FtrlOptimizer,
    "Momentum": lambda learning_rate: optimizers.MomentumOptimizer(learning_rate, 0.9),
    "RMSProp": optimizers.RMSPropOptimizer,
    "SGD": optimizers.GradientDescentOptimizer,
}
OPTIMIZER_SUMMARIES = ["learning_rate", "loss", "gradients", "gradient_norm", "global_gradient_norm"]


def _values(grad: Any) -> Any:
    return grad.values if isinstance(grad, IndexedSlices) else grad


def _with_values(grad: Any, values: Tensor) -> Any:
    return (
        IndexedSlices(values, grad.indices, grad.dense_shape) if isinstance(grad, IndexedSlices) else values
    )


def clip_gradient_norms(gradients_to_variables: Pairs, max_norm: Any) -> Pairs:
    """Each gradient, clipped by its own norm."""
    return [
        (
            None if grad is None else _with_values(grad, clipping.clip_by_norm(_values(grad), max_norm)),
            variable,
        )
        for grad, variable in gradients_to_variables
    ]


def clip_gradient_norms_fn(max_norm: Any) -> Callable[[Pairs], Pairs]:
    """`clip_gradient_norms` as a `transform_grads_fn`."""
    return lambda pairs: clip_gradient_norms(pairs, max_norm)


def multiply_gradients(grads_and_vars: Pairs, gradient_multipliers: Mapping[Any, Any]) -> Pairs:
    """The gradients, some of them scaled. The keys are variables, or the names of their ops."""
    require(gradient_multipliers and isinstance(gradient_multipliers, dict), "the multipliers must be a dict")

    def scaled(grad: Any, variable: Any) -> Any:
        factor = gradient_multipliers.get(variable, gradient_multipliers.get(variable.op.name))
        if factor is None:
            return grad
        require(grad is not None, f"'{variable.op.name}' has a multiplier, but no gradient")
        return _with_values(grad, _values(grad) * convert(factor, grad.dtype))

    return [(scaled(grad, variable), variable) for grad, variable in grads_and_vars]


def _gradient_summaries(pairs: Pairs, separator: str) -> list[Tensor]:
    made = []
    for grad, variable in pairs:
        if grad is not None:
            tag = f"{variable.op.name}{separator}gradient"
            made.append(summary_ops.histogram(tag, _values(grad)))
            made.append(summary_ops.scalar(f"{tag}_norm", clipping.global_norm([_values(grad)])))
    return made


def add_gradients_summaries(grads_and_vars: Pairs) -> list[Tensor]:
    """A histogram and the norm of each gradient, tagged NAME_gradient and NAME_gradient_norm."""
    return _gradient_summaries(grads_and_vars, "_")


def slim_add_gradients_summaries(grads_and_vars: Pairs) -> list[Tensor]:
    """A histogram and the norm of each gradient, tagged NAME/gradient and NAME/gradient_norm."""
    return _gradient_summaries(grads_and_vars, "/")


def _updates(update_ops: Iterable[Any] | None) -> list[Any]:
    return list(defaults.get_collection(GraphKeys.UPDATE_OPS) if update_ops is None else update_ops)


def create_train_op(
    total_loss: Tensor,
    optimizer: Optimizer,
    global_step: Any = _USE_GLOBAL_STEP,
    update_ops: Iterable[Any] | None = None,
    variables_to_train: Any = None,
    transform_grads_fn: Callable[[Pairs], Pairs] | None = None,
    summarize_gradients: bool = False,
    gate_gradients: int = Optimizer.GATE_OP,
    aggregation_method: Any = None,
    colocate_gradients_with_ops: bool = False,
    check_numerics: bool = True,
) -> Tensor:
    """The loss, as a tensor whose run also takes a training step and runs the update ops."""
    step = steps.get_or_create_global_step() if global_step is _USE_GLOBAL_STEP else global_step
    if updates := _updates(update_ops):
        with defaults.control_dependencies(updates):
            barrier = core.NoOp("update_barrier")
        total_loss = core.with_dependencies([barrier], total_loss)
    pairs = optimizer.compute_gradients(
        total_loss,
        variables_to_train,
        gate_gradients=gate_gradients,
        aggregation_method=aggregation_method,
        colocate_gradients_with_ops=colocate_gradients_with_ops,
    )
    if transform_grads_fn:
        pairs = transform_grads_fn(pairs)
    if summarize_gradients:
        with defaults.name_scope("summarize_grads"):
            add_gradients_summaries(pairs)
    applied = optimizer.apply_gradients(pairs, global_step=step)
    with defaults.name_scope("train_op"):
        if check_numerics:
            total_loss = checks.CheckNumerics(total_loss, "the loss is infinite or NaN")
        train_op = core.with_dependencies([applied], total_loss)
    defaults.add_to_collection(GraphKeys.TRAIN_OP, train_op)
    return train_op


def slim_create_train_op(
    total_loss: Tensor,
    optimizer: Optimizer,
    global_step: Any = _USE_GLOBAL_STEP,
    update_ops: Iterable[Any] | None = None,
    variables_to_train: Any = None,
    clip_gradient_norm: float = 0,
    summarize_gradients: bool = False,
    gate_gradients: int = Optimizer.GATE_OP,
    aggregation_method: Any = None,
    colocate_gradients_with_ops: bool = False,
    gradient_multipliers: Mapping[Any, Any] | None = None,
    check_numerics: bool = True,
) -> Tensor:
    """`create_train_op`, with gradients that are scaled and then clipped."""

    def transformed(pairs: Pairs) -> Pairs:
        if gradient_multipliers:
            with defaults.name_scope("multiply_grads"):
                pairs = multiply_gradients(pairs, gradient_multipliers)
        if clip_gradient_norm > 0:
            with defaults.name_scope("clip_grads"):
                pairs = clip_gradient_norms(pairs, clip_gradient_norm)
        return pairs

    return create_train_op(
        total_loss,
        optimizer,
        global_step,
        update_ops,
        variables_to_train,
        transformed,
        summarize_gradients,
        gate_gradients,
        aggregation_method,
        colocate_gradients_with_ops,
        check_numerics,
    )


def optimize_loss(
    loss: Any,
    global_step: Any,
    learning_rate: Any,
    optimizer: Any,
    gradient_noise_scale: float | None = None,
    gradient_multipliers: Mapping[Any, Any] | None = None,
    clip_gradients: Any = None,
    learning_rate_decay_fn: Callable[[Any, Any], Any] | None = None,
    update_ops: Iterable[Any] | None = None,
    variables: Any = None,
    name: str | None = None,
    summaries: Iterable[str] | None = None,
    colocate_gradients_with_ops: bool = False,
    increment_global_step: bool = True,
) -> Tensor:
    """Like `create_train_op`. `optimizer` is an Optimizer, its name, or a function of the learning rate."""
    loss, step = convert(loss), steps.get_global_step() if global_step is None else global_step
    require(not loss.dims, f"the loss must be a scalar, but has shape {loss.shape}")
    wanted = {"loss", "learning_rate", "global_gradient_norm"} if summaries is None else set(summaries)
    require(wanted <= set(OPTIMIZER_SUMMARIES), f"summaries must be among {OPTIMIZER_SUMMARIES}")
    wants_norm = wanted & {"global_gradient_norm", "gradient_norm"}
    with scopes.variable_scope(name, "OptimizeLoss", [loss, step]):
        if updates := _updates(update_ops):
            loss = core.with_dependencies(updates, loss)
        rate = _learning_rate(learning_rate)
        if rate is not None and learning_rate_decay_fn is not None:
            require(step is not None, "learning_rate_decay_fn needs a global step")
            rate = learning_rate_decay_fn(rate, step)
            if "learning_rate" in wanted:
                summary_ops.scalar("learning_rate", rate)
        optimizer = _optimizer(optimizer, rate)
        pairs = optimizer.compute_gradients(
            loss, variables, colocate_gradients_with_ops=colocate_gradients_with_ops
        )
        if gradient_noise_scale is not None:
            pairs = [(_noisy(grad, gradient_noise_scale), variable) for grad, variable in pairs]
        if gradient_multipliers is not None:
            pairs = [(_multiplied(grad, one, gradient_multipliers), one) for grad, one in pairs]
        if wants_norm:
            summary_ops.scalar("global_norm/gradient_norm", clipping.global_norm([grad for grad, _ in pairs]))
        pairs = _clipped(pairs, clip_gradients)
        _summarize(loss, pairs, wanted)
        if wants_norm and clip_gradients is not None:
            summary_ops.scalar(
                "global_norm/clipped_gradient_norm", clipping.global_norm([grad for grad, _ in pairs])
            )
        applied = optimizer.apply_gradients(pairs, step if increment_global_step else None, "train")
        return core.with_dependencies([applied], loss)


def _learning_rate(rate: Any) -> Any:
    """A number becomes a variable."""
    if not isinstance(rate, float):
        require(
            rate is None or getattr(rate, "dims", None) == (),
            "learning_rate must be a float or a scalar tensor",
        )
        return rate
    require(rate >= 0, f"learning_rate cannot be {rate}")
    return scopes.get_variable("learning_rate", [], initializer=initializers.Constant(rate), trainable=False)


def _optimizer(given: Any, rate: Any) -> Optimizer:
    if isinstance(given, str):
        require(
            given in OPTIMIZER_CLS_NAMES, f"the optimizer's name must be among {list(OPTIMIZER_CLS_NAMES)}"
        )
    if isinstance(given, str | type):
        require(rate is not None, f"optimizer {given} needs a learning_rate")
        given = (OPTIMIZER_CLS_NAMES[given] if isinstance(given, str) else given)(learning_rate=rate)
    elif callable(given):
        given = given() if rate is None else given(rate)
    require(isinstance(given, Optimizer), f"{given!r} is not an Optimizer")
    return given


def _noisy(grad: Any, scale: float) -> Any:
    if grad is None:
        return None
    shape = grad.dense_shape if isinstance(grad, IndexedSlices) else grad.shape
    return grad + sampling.truncated_normal(shape) * scale


def _multiplied(grad: Any, variable: Any, multipliers: Mapping[Any, Any]) -> Any:
    factor = multipliers.get(variable, multipliers.get(variable.name))
    if grad is None or factor is None:
        return grad
    return _with_values(grad, _values(grad) * casts.cast(factor, grad.dtype))


def _clipped(pairs: Pairs, how: Any) -> Pairs:
    if how is None or callable(how):
        return how(pairs) if how else pairs
    require(isinstance(how, float), f"clip_gradients must be a float or a function, not {how!r}")
    grads, variables = zip(*pairs)
    return list(zip(clipping.clip_by_global_norm(grads, how)[0], variables))


def _summarize(loss: Tensor, pairs: Pairs, wanted: set[str]) -> None:
    if "loss" in wanted:
        summary_ops.scalar("loss", loss)
    for grad, variable in pairs:
        tag = variable.name.replace(":", "_")
        if grad is not None and "gradients" in wanted:
            summary_ops.histogram(f"gradients/{tag}", _values(grad))
        if grad is not None and "gradient_norm" in wanted:
            summary_ops.scalar(f"gradient_norm/{tag}", clipping.global_norm([_values(grad)]))
