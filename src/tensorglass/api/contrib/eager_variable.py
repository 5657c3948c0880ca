"""`tf.contrib.eager.Variable`."""

from __future__ import annotations

from typing import Any

from tensorglass.ops.state.resource import ResourceVariable
from tensorglass.ops.state.variables import VariableAggregation, VariableSynchronization


class EagerVariable(ResourceVariable):
    """A resource variable, whose parameters come in another order than `tf.Variable`'s."""

    def __init__(
        self,
        initial_value: Any = None,
        trainable: bool | None = None,
        collections: Any = None,
        validate_shape: bool = True,
        caching_device: Any = None,
        name: str | None = None,
        dtype: Any = None,
        variable_def: Any = None,
        import_scope: str | None = None,
        constraint: Any = None,
        distribute_strategy: Any = None,
        synchronization: VariableSynchronization | None = None,
        aggregation: VariableAggregation | None = None,
        shape: Any = None,
    ) -> None:
        if distribute_strategy is not None:
            raise NotImplementedError("tensorglass has no tf.distribute")
        super().__init__(
            initial_value,
            trainable,
            collections,
            validate_shape,
            caching_device,
            name,
            variable_def,
            dtype,
            import_scope=import_scope,
            constraint=constraint,
            synchronization=synchronization or VariableSynchronization.AUTO,
            aggregation=aggregation or VariableAggregation.NONE,
            shape=shape,
        )
