"""The ops that every training needs, made on demand and kept in the graph's collections."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

from tensorglass.api.lookup.initializers import tables_initializer
from tensorglass.api.saving.saver import Saver
from tensorglass.api.summary import summaries
from tensorglass.api.training import resources
from tensorglass.api.variables import collections as variables
from tensorglass.graph import defaults
from tensorglass.graph.keys import GraphKeys
from tensorglass.graph.tensor import Tensor
from tensorglass.ops import core
from tensorglass.ops.array import joining


def _initialize_all() -> Any:
    initializer = variables.global_variables_initializer()
    return core.group(initializer, resources.initialize_resources(resources.shared_resources()))


def _uninitialized(var_list: Any = None, resource_list: Any = None) -> Tensor:
    names = variables.report_uninitialized_variables(var_list)
    return joining.concat([names, resources.report_uninitialized_resources(resource_list)], 0)


def _uninitialized_globals() -> Tensor:
    return _uninitialized(variables.global_variables(), resources.shared_resources())


class Scaffold:
    """How a model is initialised, checked, summarised and saved. `finalize` fills in what was not given."""

    def __init__(
        self,
        init_op: Any = None,
        init_feed_dict: Any = None,
        init_fn: Callable[[Scaffold, Any], Any] | None = None,
        ready_op: Any = None,
        ready_for_local_init_op: Any = None,
        local_init_op: Any = None,
        summary_op: Any = None,
        saver: Any = None,
        copy_from_scaffold: Scaffold | None = None,
    ) -> None:
        if not isinstance(copy_from_scaffold, Scaffold | None):
            raise TypeError(f"copy_from_scaffold must be a Scaffold, not {copy_from_scaffold!r}")

        def given_or_copied(value: Any, name: str) -> Any:
            return getattr(copy_from_scaffold, name, None) if value is None else value

        self.init_op = given_or_copied(init_op, "init_op")
        self.init_feed_dict = given_or_copied(init_feed_dict, "init_feed_dict")
        self._user_init_fn = given_or_copied(init_fn, "_user_init_fn")
        self.ready_op = given_or_copied(ready_op, "ready_op")
        self.ready_for_local_init_op = given_or_copied(ready_for_local_init_op, "ready_for_local_init_op")
        self.local_init_op = given_or_copied(local_init_op, "local_init_op")
        self.summary_op = given_or_copied(summary_op, "summary_op")
        self.saver = given_or_copied(saver, "saver")

    @property
    def init_fn(self) -> Callable[[Any], Any] | None:
        """The given `init_fn`, as a function of the session alone."""
        return self._user_init_fn and (lambda session: self._user_init_fn(self, session))

    def finalize(self) -> Self:
        """Build what is missing, and then finalize the default graph."""
        for name, key, build in (
            ("init_op", GraphKeys.INIT_OP, _initialize_all),
            ("ready_op", GraphKeys.READY_OP, _uninitialized),
            ("ready_for_local_init_op", GraphKeys.READY_FOR_LOCAL_INIT_OP, _uninitialized_globals),
            ("local_init_op", GraphKeys.LOCAL_INIT_OP, self.default_local_init_op),
            ("summary_op", GraphKeys.SUMMARY_OP, summaries.merge_all),
            ("saver", GraphKeys.SAVERS, lambda: Saver(sharded=True, allow_empty=True)),
        ):
            if getattr(self, name) is None:
                setattr(self, name, self.get_or_default(name, key, build))
        self.saver.build()
        defaults.get_default_graph().finalize()
        return self

    @staticmethod
    def get_or_default(arg_name: str, collection_key: str, default_constructor: Callable[[], Any]) -> Any:
        """The one item of a collection. An empty collection first gets what the constructor returns."""
        items = defaults.get_collection(collection_key)
        if len(items) > 1:
            raise RuntimeError(
                f"collection '{collection_key}' has several items, so give Scaffold {arg_name}"
            )
        if items:
            return items[0]
        if (item := default_constructor()) is not None:
            defaults.add_to_collection(collection_key, item)
        return item

    @staticmethod
    def default_local_init_op() -> Any:
        """An op that initialises all that checkpoints leave out: local variables, tables and resources."""
        return core.group(
            variables.local_variables_initializer(),
            tables_initializer(),
            resources.initialize_resources(resources.local_resources()),
        )
