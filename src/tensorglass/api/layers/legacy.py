"""The base of tf.layers: a layer whose weights come from `get_variable`, under a scope of its own."""

from __future__ import annotations

from typing import Any

from tensorglass.api.layers import base, constraints, initializers, regularizers, serialization
from tensorglass.api.variables import scopes
from tensorglass.api.variables.partitioned import PartitionedVariable
from tensorglass.graph import defaults, dtypes
from tensorglass.graph.keys import GraphKeys
from tensorglass.ops.state.variables import Variable


class Layer(base.Layer):
    """Shares weights as variable scopes do, and adds its losses and updates to the graph's collections."""

    _records_calls = False

    def __init__(self, trainable: bool = True, name: Any = None, dtype: Any = None, **kwargs: Any) -> None:
        scope, self._reuse = kwargs.pop("_scope", None), kwargs.pop("_reuse", None)
        is_scope = isinstance(name, scopes.VariableScope)
        super().__init__(trainable, None if is_scope else name, dtype, **kwargs)
        self._base_name = name.name if is_scope else name or serialization.snake_case(type(self).__name__)
        self._scope: Any = None
        if scope:
            self._set_scope(scope)

    def _set_scope(self, scope: Any = None) -> None:
        """Settle the layer's variable scope, the first time that it is needed."""
        if self._scope is None:
            by_name = self._base_name if self._reuse and scope is None else scope
            with scopes.variable_scope(by_name, self._base_name) as self._scope:
                pass

    def _in_scope(self) -> scopes.variable_scope:
        return scopes.variable_scope(self._scope, reuse=self.built or self._reuse, auxiliary_name_scope=False)

    @property
    def scope_name(self) -> str:
        if self._scope is None:
            raise ValueError(f"layer {self.name} has no scope until it is called")
        return self._scope.name

    def _name_scope(self) -> str:
        return self._scope.original_name_scope

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        self._set_scope(kwargs.pop("scope", None))
        with self._in_scope() as scope:
            if "scope" in base.parameters_of(type(self).call):
                kwargs["scope"] = scope
            outputs = super().__call__(inputs, *args, **kwargs)
        if not defaults.executing_eagerly() and (updates := self.updates):
            collected = defaults.get_collection_ref(GraphKeys.UPDATE_OPS)
            collected += [update for update in updates if update not in collected]
        return outputs

    def add_weight(  # type: ignore[override]
        self,
        name: str,
        shape: Any,
        dtype: Any = None,
        initializer: Any = None,
        regularizer: Any = None,
        trainable: bool | None = None,
        constraint: Any = None,
        use_resource: bool | None = None,
        **kwargs: Any,
    ) -> Any:
        """Make a variable under the layer's scope, or find it there if that scope reuses."""
        self._set_scope()
        trainable = trainable is None or trainable
        known = defaults.get_collection_ref(GraphKeys.GLOBAL_VARIABLES)
        count = len(known)
        with self._in_scope(), defaults.name_scope(self._name_scope()):
            variable = scopes.get_variable(
                name,
                shape,
                dtype or self.dtype or dtypes.float32,
                initializers.get(initializer),
                trainable=trainable and self.trainable,
                use_resource=use_resource,
                constraint=constraints.get(constraint),
                **kwargs,
            )
            is_shared = isinstance(variable, Variable) and variable.graph is not None and len(known) == count
            for part in variable if isinstance(variable, PartitionedVariable) else [variable]:
                is_trained = trainable and getattr(part, "trainable", False) == self.trainable
                self._own(part, name, is_trained, None if is_shared else regularizers.get(regularizer))
        return variable

    def add_loss(self, losses: Any, inputs: Any = None) -> None:
        count = len(self._losses)
        super().add_loss(losses)
        for loss in [] if defaults.executing_eagerly() else self._losses[count:]:
            if (value := loss() if callable(loss) else loss) is not None:
                defaults.add_to_collection(GraphKeys.REGULARIZATION_LOSSES, value)
