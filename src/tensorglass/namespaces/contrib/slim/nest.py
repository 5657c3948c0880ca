"""`tf.contrib.slim.nest`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.graph.nest import (
        assert_same_structure as assert_same_structure,
        flatten as flatten,
        is_nested as is_nested,
        map_structure as map_structure,
        pack_sequence_as as pack_sequence_as,
    )

__getattr__, __dir__ = on_first_use(__name__)
