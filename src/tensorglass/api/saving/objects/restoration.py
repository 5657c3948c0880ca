"""Matching the objects of a program with those of a checkpoint, edge by edge."""

import collections
from collections.abc import Iterator
from typing import Any, Self

from tensorglass.api.saving import reading
from tensorglass.api.saving.objects import tree
from tensorglass.formats import checkpoint, files
from tensorglass.graph import defaults
from tensorglass.ops.state.variables import Variable


def session_or_default(session: Any) -> Any:
    if (session := session or defaults.get_default_session()) is None:
        raise ValueError("there is no default session: pass `session=`")
    return session


class Restoration:
    """What `Checkpoint.restore` returns.

    Under eager execution, variables are set at once; those that a layer or an optimizer has yet to make are
    set as it makes them. In a graph, nothing is set until `run_restore_ops` or `initialize_or_restore`.
    """

    def __init__(self, root: Any, prefix: files.Path | None) -> None:
        self._root = root
        self._checkpoint: Any = None if prefix is None else checkpoint.load(prefix)
        self._nodes = reading.object_graph(self._checkpoint).nodes if self._checkpoint else []
        self._restored: dict[int, Variable] = {}
        self._early_values: dict[str, Any] = {}  # for variables yet to be made, in case the files go first
        if defaults.executing_eagerly() and self._checkpoint:
            self._restore_new_variables()
            self._early_values = {key: self._checkpoint.read(key) for key in self._unused_keys()}

    def _matches(self) -> dict[str, Variable]:
        """The variables that exist now, by their keys. In a Saver's checkpoint, those are their names."""
        if self._checkpoint is None:
            raise AssertionError("there is no checkpoint: the path given to restore was None")
        if not self._nodes:
            named = {variable.name.removesuffix(":0"): variable for variable in self._variables()}
            return {name: variable for name, variable in named.items() if name in self._checkpoint.tensors}
        return {
            value.checkpoint_key: item
            for number, item in self._paired_objects()
            for value in self._nodes[number].attributes
            if value.name == tree.VALUE and isinstance(item, Variable)
        }

    def _paired_objects(self) -> Iterator[tuple[int, Any]]:
        paired, queue = {0: self._root}, collections.deque([0])
        while queue:
            ours = tree.children(paired[number := queue.popleft()])
            for edge in self._nodes[number].children:
                if edge.node_id not in paired and edge.local_name in ours:
                    paired[edge.node_id] = ours[edge.local_name]
                    queue.append(edge.node_id)
        yield from paired.items()
        for number, item in paired.items():
            for slot in self._nodes[number].slot_variables if tree.is_optimizer(item) else ():
                if (original := paired.get(slot.original_variable_node_id)) is not None:
                    yield slot.slot_variable_node_id, tree.slot_of(item, original, slot.slot_name)

    def _variables(self) -> list[Variable]:
        return list(tree.describe(self._root)[1].values())

    def _value(self, key: str, variable: Variable) -> Any:
        value = self._early_values.pop(key) if key in self._early_values else self._checkpoint.read(key)
        if not variable.shape.is_compatible_with(value.shape):
            raise ValueError(f"{variable.name} has shape {variable.shape}, but {key} has shape {value.shape}")
        return value

    def _restore_new_variables(self, just_called: Any = None) -> None:
        for key, variable in self._matches().items():
            if id(variable) not in self._restored:
                variable.assign(self._value(key, variable))
                self._restored[id(variable)] = variable
        if self._nodes and not self._unused_keys():
            return
        for item, _ in tree.walk(self._root).values():
            if tree.is_optimizer(item) and item is not just_called:
                self._restore_after(item, "_create_slots")
            elif tree.is_layer(item) and not item.built and item is not just_called:
                self._restore_after(item, "build")

    def _restore_after(self, item: Any, method: str) -> None:
        """Steps in once, after the next call of a method that makes variables."""

        def once(*args: Any, **kwargs: Any) -> None:
            delattr(item, method)
            getattr(item, method)(*args, **kwargs)
            with defaults.init_scope():
                self._restore_new_variables(item)

        setattr(item, method, once)

    def run_restore_ops(self, session: Any = None) -> None:
        """Sets the matched variables in a session."""
        matches = self._matches()
        if not defaults.executing_eagerly():
            for key, variable in matches.items():
                variable.load(self._value(key, variable), session_or_default(session))

    def initialize_or_restore(self, session: Any = None) -> None:
        """Restores what the checkpoint has, if there is one, and initialises the other variables."""
        if defaults.executing_eagerly():
            return
        if self._checkpoint:
            self.run_restore_ops(session)
        session_or_default(session).run([variable.initializer for variable in self._unmatched_variables()])

    def _unused_keys(self) -> set[str]:
        values = [value for node in self._nodes for value in node.attributes if value.name == tree.VALUE]
        return {value.checkpoint_key for value in values} - self._matches().keys()

    def _unmatched_variables(self) -> list[Variable]:
        matched = set(map(id, self._matches().values())) if self._checkpoint else set()
        return [variable for variable in self._variables() if id(variable) not in matched]

    def assert_existing_objects_matched(self) -> Self:
        """Raises AssertionError unless the checkpoint has a value for every variable."""
        self._matches()
        if names := [variable.name for variable in self._unmatched_variables()]:
            raise AssertionError(f"the checkpoint has no value for {', '.join(names)}")
        return self

    def assert_consumed(self) -> Self:
        """Raises AssertionError unless, in addition, every value has a variable."""
        if unused := sorted(self._unused_keys()):
            raise AssertionError(f"no variable takes the checkpoint's {', '.join(unused)}")
        return self.assert_existing_objects_matched()

    def assert_nontrivial_match(self) -> Self:
        """Raises AssertionError if nothing but the root matches."""
        if not self._matches() and (not self._nodes or len(list(self._paired_objects())) == 1):
            raise AssertionError("nothing in the checkpoint matches these objects")
        return self

    def expect_partial(self) -> Self:
        """Says that some values may go unused. No warning is ever given about those."""
        return self
