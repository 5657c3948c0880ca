"""`slim.tfexample_decoder`: handlers that each make one item out of a parsed Example's features."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tensorglass.graph import dtypes
from tensorglass.graph.composite import SparseTensor
from tensorglass.graph.errors import require
from tensorglass.ops.array import joining, shaping
from tensorglass.ops.control import cond, higher_order
from tensorglass.ops.image import codecs
from tensorglass.ops.math import casts, logic
from tensorglass.ops.parsing import features, tensors
from tensorglass.ops.sparse import construction

Features = Mapping[str, Any]


def _dense(value: Any, default: Any = 0) -> Any:
    return construction.sparse_tensor_to_dense(value, default) if isinstance(value, SparseTensor) else value


class ItemHandler:
    """Makes an item from the features called `keys`."""

    def __init__(self, keys: Any) -> None:
        self.keys = list(keys) if isinstance(keys, list | tuple) else [keys]

    def tensors_to_item(self, keys_to_tensors: Features) -> Any:
        raise NotImplementedError("an ItemHandler must define tensors_to_item")


class ItemHandlerCallback(ItemHandler):
    """The item is what `func` makes of the features."""

    def __init__(self, keys: Any, func: Callable[[Features], Any]) -> None:
        super().__init__(keys)
        self._func = func

    def tensors_to_item(self, keys_to_tensors: Features) -> Any:
        return self._func(keys_to_tensors)


class BoundingBox(ItemHandler):
    """Boxes as rows of four, from a feature for each side."""

    def __init__(self, keys: Sequence[str] | None = None, prefix: str = "") -> None:
        keys = ("ymin", "xmin", "ymax", "xmax") if keys is None else keys
        require(len(keys) == 4, f"a box has four sides, not {len(keys)}")
        super().__init__([prefix + key for key in keys])

    def tensors_to_item(self, keys_to_tensors: Features) -> Any:
        return joining.stack(
            [getattr(keys_to_tensors[key], "values", keys_to_tensors[key]) for key in self.keys], 1
        )


class Tensor(ItemHandler):
    """A feature as a dense tensor. Its shape may be given, or be the features called `shape_keys`."""

    def __init__(
        self, tensor_key: str, shape_keys: Any = None, shape: Any = None, default_value: Any = 0
    ) -> None:
        require(not shape_keys or shape is None, "give shape_keys or shape, not both")
        super().__init__([tensor_key, *([shape_keys] if isinstance(shape_keys, str) else shape_keys or ())])
        self._shape, self._default_value = shape, default_value

    def tensors_to_item(self, keys_to_tensors: Features) -> Any:
        value, *sizes = [keys_to_tensors[key] for key in self.keys]
        shape = shaping.reshape(joining.stack(list(map(_dense, sizes))), [-1]) if sizes else self._shape
        value = _dense(value, self._default_value)
        return value if shape is None else shaping.reshape(value, shape)


class Image(ItemHandler):
    """An image, or with `repeated` a list of them, from its encoding or, for the format "raw", its bytes."""

    def __init__(
        self,
        image_key: str | None = None,
        format_key: str | None = None,
        shape: Any = None,
        channels: int = 3,
        dtype: Any = dtypes.uint8,
        repeated: bool = False,
        dct_method: str = "",
    ) -> None:
        super().__init__([image_key or "image/encoded", format_key or "image/format"])
        self._shape, self._channels, self._dtype = shape, channels, dtype
        self._repeated, self._dct_method = repeated, dct_method

    def tensors_to_item(self, keys_to_tensors: Features) -> Any:
        data, kind = [keys_to_tensors[key] for key in self.keys]
        if self._repeated:
            return higher_order.map_fn(lambda one: self._decode(one, kind), data, self._dtype)
        return self._decode(data, kind)

    def _decode(self, data: Any, kind: Any) -> Any:
        def decoded() -> Any:
            pixels = cond.cond(
                codecs.is_jpeg(data),
                lambda: codecs.DecodeJpeg(data, self._channels, dct_method=self._dct_method),
                lambda: codecs.decode_image(data, self._channels),
            )
            return casts.cast(pixels, self._dtype)

        is_raw = logic.equal(kind, "raw") | logic.equal(kind, "RAW")
        image = cond.cond(is_raw, lambda: tensors.decode_raw(data, self._dtype), decoded)
        if self._shape is not None:
            return shaping.reshape(image, self._shape)
        image.set_shape([None, None, self._channels])
        return image


class TFExampleDecoder:
    """Parses a serialized Example, and makes items of its features."""

    def __init__(self, keys_to_features: Features, items_to_handlers: Mapping[str, ItemHandler]) -> None:
        self._keys_to_features, self._items_to_handlers = keys_to_features, items_to_handlers

    def list_items(self) -> list[str]:
        return list(self._items_to_handlers)

    def decode(self, serialized_example: Any, items: Sequence[str] | None = None) -> list[Any]:
        """The named items, by default all."""
        parsed = features.parse_single_example(serialized_example, self._keys_to_features)
        handlers = [self._items_to_handlers[item] for item in items or self.list_items()]
        return [handler.tensors_to_item({key: parsed[key] for key in handler.keys}) for handler in handlers]
