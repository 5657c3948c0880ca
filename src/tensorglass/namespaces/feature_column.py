"""`tf.feature_column`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.feature_column.base import make_parse_example_spec as make_parse_example_spec

__getattr__, __dir__ = on_first_use(__name__)
