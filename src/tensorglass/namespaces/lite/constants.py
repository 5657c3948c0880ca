"""`tf.lite.constants`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.graph.dtypes import (
        float16 as FLOAT16,
        float32 as FLOAT,
        int8 as INT8,
        int32 as INT32,
        int64 as INT64,
        string as STRING,
        uint8 as QUANTIZED_UINT8,
    )

__getattr__, __dir__ = on_first_use(__name__)
