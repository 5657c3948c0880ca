"""Optimizer: from a loss to an op that updates variables. A subclass supplies the update itself."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from tensorglass.api.train import slots
from tensorglass.api.variables import collections
from tensorglass.graph import defaults, dtypes, nest
from tensorglass.graph.composite import IndexedSlices, convert_to_tensor_or_indexed_slices
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.dtypes import DType
from tensorglass.graph.keys import GraphKeys
from tensorglass.graph.tensor import Tensor
from tensorglass.ops import core
from tensorglass.ops.array import searching, shaping
from tensorglass.ops.math import segments
from tensorglass.ops.state import assignment
from tensorglass.ops.state.resource import is_resource_variable
from tensorglass.ops.state.variables import Variable

GradientPairs = list[tuple[Any, Any]]


def summed_by_row(values: Tensor, indices: Tensor) -> tuple[Tensor, Tensor]:
    """A sparse gradient with each row once, which an update that is not linear needs."""
    rows, positions = searching.unique(indices)
    return segments.unsorted_segment_sum(values, positions, shaping.shape(rows)[0]), rows


def _key(variable: Any) -> Any:
    """A variable and its reference tensor have the same slots."""
    return variable if variable.graph is None else variable.op


class Optimizer:
    """The base class.

    A subclass defines `_apply_dense` and `_apply_sparse` for reference variables, `_resource_apply_dense`
    and `_resource_apply_sparse` for resource variables, and if it needs them `_create_slots`, `_prepare`
    and `_finish`.
    """

    GATE_NONE, GATE_OP, GATE_GRAPH = range(3)

    def __init__(self, use_locking: bool, name: str) -> None:
        if not name:
            raise ValueError("an optimizer needs a name")
        self._use_locking, self._name = use_locking, name
        self._slots: dict[str, dict[Any, Variable]] = {}
        self._non_slot_dict: dict[tuple[str, Any], Variable] = {}

    def get_name(self) -> str:
        return self._name

    def minimize(
        self,
        loss: Any,
        global_step: Any = None,
        var_list: Any = None,
        gate_gradients: int = GATE_OP,
        aggregation_method: Any = None,
        colocate_gradients_with_ops: bool = False,
        name: str | None = None,
        grad_loss: Tensor | None = None,
    ) -> Any:
        """`compute_gradients`, then `apply_gradients`."""
        pairs = self.compute_gradients(
            loss,
            var_list=var_list,
            gate_gradients=gate_gradients,
            aggregation_method=aggregation_method,
            colocate_gradients_with_ops=colocate_gradients_with_ops,
            grad_loss=grad_loss,
        )
        return self.apply_gradients(pairs, global_step=global_step, name=name)

    def compute_gradients(
        self,
        loss: Any,
        var_list: Any = None,
        gate_gradients: int = GATE_OP,
        aggregation_method: Any = None,
        colocate_gradients_with_ops: bool = False,
        grad_loss: Tensor | None = None,
    ) -> GradientPairs:
        """(gradient, variable) for each variable. In eager execution, `loss` is a function."""
        from tensorglass.autodiff import gradients

        if callable(loss):
            return taped_gradients(loss, var_list, grad_loss)
        if defaults.executing_eagerly():
            raise RuntimeError("in eager execution, the loss must be a function that computes it")
        if gate_gradients not in (self.GATE_NONE, self.GATE_OP, self.GATE_GRAPH):
            raise ValueError(f"gate_gradients must be GATE_NONE, GATE_OP or GATE_GRAPH, not {gate_gradients}")
        self._assert_valid_dtypes([loss] if grad_loss is None else [loss, grad_loss])
        if var_list is None:
            var_list = collections.trainable_variables() + defaults.get_collection(
                GraphKeys.TRAINABLE_RESOURCE_VARIABLES
            )
        if not (variables := nest.flatten(var_list)):
            raise ValueError("No variables to optimize.")
        grads = gradients.gradients(
            loss,
            [variable._ref() if hasattr(variable, "_ref") else variable for variable in variables],
            grad_ys=grad_loss,
            gate_gradients=gate_gradients == self.GATE_OP,
            aggregation_method=aggregation_method,
            colocate_gradients_with_ops=colocate_gradients_with_ops,
        )
        pairs = list(zip(core.gated_tuple(grads) if gate_gradients == self.GATE_GRAPH else grads, variables))
        self._assert_valid_dtypes([variable for grad, variable in pairs if grad is not None])
        return pairs

    def apply_gradients(
        self, grads_and_vars: Iterable[Any], global_step: Any = None, name: str | None = None
    ) -> Any:
        """An op that updates each variable that has a gradient, and then counts the step."""
        given = list(grads_and_vars)
        pairs = [(convert_to_tensor_or_indexed_slices(grad), var) for grad, var in given if grad is not None]
        if not pairs:
            raise ValueError(f"No gradients provided for any variable: {[var.name for _, var in given]}")
        with defaults.init_scope():
            self._create_slots([var for _, var in pairs])
        with defaults.name_scope(name, self._name) as scope:
            self._prepare()
            updates = [self._update(grad, var) for grad, var in pairs]
            if global_step is None:
                step = self._finish(updates, scope)
            else:
                with defaults.control_dependencies([self._finish(updates, "update")]):
                    step = _increment(global_step, scope)
        if defaults.executing_eagerly():
            return step
        step = step.op if isinstance(step, Tensor) else step
        if step not in defaults.get_collection(GraphKeys.TRAIN_OP):
            defaults.add_to_collection(GraphKeys.TRAIN_OP, step)
        return step

    def _update(self, grad: Any, var: Any) -> Any:
        is_resource, constraint = is_resource_variable(var), getattr(var, "constraint", None)
        if not is_resource and not var.dtype.is_ref:
            raise NotImplementedError(f"{var} is not a variable, so it cannot be updated")
        with (
            defaults.name_scope("update_" + ("" if var.graph is None else var.op.name)),
            defaults.colocate_with(var),
        ):
            if isinstance(grad, IndexedSlices):
                if constraint is not None:
                    raise RuntimeError(f"{var.name} has a constraint, which a sparse update cannot keep")
                if is_resource:
                    return self._resource_apply_sparse_duplicate_indices(grad.values, var, grad.indices)
                return self._apply_sparse_duplicate_indices(grad, var)
            update = self._resource_apply_dense(grad, var) if is_resource else self._apply_dense(grad, var)
            if constraint is None:
                return update
            with defaults.control_dependencies([update]):
                return var.assign(constraint(var))

    # For subclasses to define

    def _create_slots(self, var_list: Sequence[Variable]) -> None:
        """Make the variables that the updates need."""

    def _prepare(self) -> None:
        """Build the tensors that all the updates share."""

    def _apply_dense(self, grad: Tensor, var: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} cannot update reference variables")

    def _resource_apply_dense(self, grad: Tensor, handle: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} cannot update resource variables")

    def _apply_sparse(self, grad: IndexedSlices, var: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} cannot apply sparse gradients")

    def _resource_apply_sparse(self, grad: Tensor, handle: Any, indices: Tensor) -> Any:
        raise NotImplementedError(
            f"{type(self).__name__} cannot apply sparse gradients to resource variables"
        )

    def _apply_sparse_duplicate_indices(self, grad: IndexedSlices, var: Any) -> Any:
        return self._apply_sparse(
            IndexedSlices(*summed_by_row(grad.values, grad.indices), grad.dense_shape), var
        )

    def _resource_apply_sparse_duplicate_indices(self, grad: Tensor, handle: Any, indices: Tensor) -> Any:
        values, rows = summed_by_row(grad, indices)
        return self._resource_apply_sparse(values, handle, rows)

    def _finish(self, update_ops: list[Any], name_scope: str) -> Any:
        return core.group(*update_ops, name=name_scope)

    def _valid_dtypes(self) -> set[DType]:
        return {dtypes.float16, dtypes.bfloat16, dtypes.float32, dtypes.float64}

    def _assert_valid_dtypes(self, tensors: Iterable[Any]) -> None:
        for tensor in tensors:
            if tensor.dtype.base_dtype not in self._valid_dtypes():
                raise ValueError(f"{tensor.name} has dtype {tensor.dtype.name}, which cannot be optimized")

    def _call_if_callable(self, param: Any) -> Any:
        return param() if callable(param) else param

    # The optimizer's own variables

    def get_slot(self, var: Any, name: str) -> Any:
        """One of the variables that are kept for `var`, such as its "momentum", or None."""
        return self._slots.get(name, {}).get(_key(var))

    def get_slot_names(self) -> list[str]:
        return sorted(self._slots)

    def variables(self) -> list[Variable]:
        """All the optimizer's state in the default graph, by name."""
        graph = None if defaults.executing_eagerly() else defaults.get_default_graph()
        kept = [
            *self._non_slot_variables(),
            *(slot for group in self._slots.values() for slot in group.values()),
        ]
        return sorted((variable for variable in kept if variable.graph is graph), key=lambda one: one.name)

    def _slot_dict(self, slot_name: str) -> dict[Any, Variable]:
        return self._slots.setdefault(slot_name, {})

    def _slot(self, var: Any, slot_name: str, create: Callable[[], Variable]) -> Variable:
        if self.get_slot(var, slot_name) is None:
            self._slot_dict(slot_name)[_key(var)] = create()
        return self._slot_dict(slot_name)[_key(var)]

    def _zeros_slot(self, var: Any, slot_name: str, op_name: str) -> Variable:
        return self._slot(var, slot_name, lambda: slots.create_zeros_slot(var, op_name))

    def _get_or_make_slot(self, var: Any, val: Tensor, slot_name: str, op_name: str) -> Variable:
        return self._slot(var, slot_name, lambda: slots.create_slot(var, val, op_name))

    def _get_or_make_slot_with_initializer(
        self, var: Any, initializer: Any, shape: Any, dtype: DType, slot_name: str, op_name: str
    ) -> Variable:
        return self._slot(
            var,
            slot_name,
            lambda: slots.create_slot_with_initializer(var, initializer, shape, dtype, op_name),
        )

    def _create_non_slot_variable(self, initial_value: Any, name: str, colocate_with: Any) -> Variable:
        key = (name, colocate_with.graph)
        if key not in self._non_slot_dict:
            with defaults.colocate_with(colocate_with):
                use_resource = is_resource_variable(colocate_with)
                self._non_slot_dict[key] = Variable(
                    initial_value, False, name=name, use_resource=use_resource
                )
        return self._non_slot_dict[key]

    def _get_non_slot_variable(self, name: str, graph: Any = None) -> Any:
        return self._non_slot_dict.get((name, graph))

    def _non_slot_variables(self) -> list[Variable]:
        return list(self._non_slot_dict.values())


class WrappingOptimizer(Optimizer):
    """Leaves everything to another optimizer. A subclass changes one part."""

    def __init__(self, opt: Optimizer, name: str) -> None:
        super().__init__(False, name)
        self._opt = opt

    def compute_gradients(self, loss: Any, var_list: Any = None, *args: Any, **kwargs: Any) -> Any:
        return self._opt.compute_gradients(loss, var_list, *args, **kwargs)

    def apply_gradients(self, grads_and_vars: Any, global_step: Any = None, name: str | None = None) -> Any:
        return self._opt.apply_gradients(grads_and_vars, global_step, name)

    def get_slot(self, var: Any, name: str) -> Any:
        return self._opt.get_slot(var, name)

    def get_slot_names(self) -> list[str]:
        return self._opt.get_slot_names()

    def variables(self) -> list[Any]:
        return self._opt.variables()


def _increment(step: Any, name: str) -> Any:
    with defaults.colocate_with(step):
        if is_resource_variable(step):
            return assignment.AssignAddVariableOp(step.handle, convert_to_tensor(1, step.dtype), name)
        return assignment.assign_add(step, 1, name=name)


def taped_gradients(loss: Callable[[], Tensor], var_list: Any, grad_loss: Tensor | None) -> GradientPairs:
    """The gradients of what `loss()` computes, by default for each trainable variable that it reads."""
    from tensorglass.autodiff.tape import GradientTape

    with GradientTape() as tape:
        if var_list is not None and not callable(var_list):
            tape.watch(var_list)
        value = loss()
    variables = (
        tape.watched_variables() if var_list is None else var_list() if callable(var_list) else var_list
    )
    variables = nest.flatten(variables)
    return list(zip(tape.gradient(value, variables, grad_loss), variables))
