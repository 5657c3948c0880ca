"""`tf.contrib.seq2seq`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.seq2seq.decoding import (
        BasicDecoder as BasicDecoder,
        BasicDecoderOutput as BasicDecoderOutput,
        Decoder as Decoder,
        dynamic_decode as dynamic_decode,
    )

__getattr__, __dir__ = on_first_use(__name__)
