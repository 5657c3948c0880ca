"""`tf.compat`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    import tensorglass as v1
    from tensorglass.api.platform.compat import (
        as_bytes as as_bytes,
        as_str_any as as_str_any,
        as_text as as_str,
        as_text as as_text,
        bytes_or_text_types as bytes_or_text_types,
        complex_types as complex_types,
        forward_compatibility_horizon as forward_compatibility_horizon,
        forward_compatible as forward_compatible,
        integral_types as integral_types,
        path_to_str as path_to_str,
        real_types as real_types,
    )
    from tensorglass.graph.shapes import (
        dimension_at_index as dimension_at_index,
        dimension_value as dimension_value,
    )

__getattr__, __dir__ = on_first_use(__name__)
