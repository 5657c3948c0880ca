"""`tf.audio`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.ops.audio import decode_wav as decode_wav, encode_wav as encode_wav

__getattr__, __dir__ = on_first_use(__name__)
