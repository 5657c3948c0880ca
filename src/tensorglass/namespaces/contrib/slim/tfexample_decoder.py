"""`tf.contrib.slim.tfexample_decoder`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.contrib.data.decoding import (
        BoundingBox as BoundingBox,
        Image as Image,
        ItemHandler as ItemHandler,
        ItemHandlerCallback as ItemHandlerCallback,
        Tensor as Tensor,
        TFExampleDecoder as TFExampleDecoder,
    )

__getattr__, __dir__ = on_first_use(__name__)
