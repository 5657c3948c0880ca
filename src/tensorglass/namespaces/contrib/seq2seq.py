"""`tf.contrib.seq2seq`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.seq2seq.attention import (
        AttentionMechanism as AttentionMechanism,
        BahdanauAttention as BahdanauAttention,
        LuongAttention as LuongAttention,
        hardmax as hardmax,
    )
    from tensorglass.api.seq2seq.beam_search import (
        BeamSearchDecoder as BeamSearchDecoder,
        BeamSearchDecoderOutput as BeamSearchDecoderOutput,
        BeamSearchDecoderState as BeamSearchDecoderState,
        FinalBeamSearchDecoderOutput as FinalBeamSearchDecoderOutput,
        tile_batch as tile_batch,
    )
    from tensorglass.api.seq2seq.decoding import (
        BasicDecoder as BasicDecoder,
        BasicDecoderOutput as BasicDecoderOutput,
        Decoder as Decoder,
        dynamic_decode as dynamic_decode,
    )
    from tensorglass.api.seq2seq.helpers import (
        CustomHelper as CustomHelper,
        GreedyEmbeddingHelper as GreedyEmbeddingHelper,
        Helper as Helper,
        InferenceHelper as InferenceHelper,
        SampleEmbeddingHelper as SampleEmbeddingHelper,
    )
    from tensorglass.api.seq2seq.losses import sequence_loss as sequence_loss
    from tensorglass.api.seq2seq.monotonic import (
        BahdanauMonotonicAttention as BahdanauMonotonicAttention,
        LuongMonotonicAttention as LuongMonotonicAttention,
        monotonic_attention as monotonic_attention,
        safe_cumprod as safe_cumprod,
    )
    from tensorglass.api.seq2seq.training_helpers import (
        ScheduledEmbeddingTrainingHelper as ScheduledEmbeddingTrainingHelper,
        ScheduledOutputTrainingHelper as ScheduledOutputTrainingHelper,
        TrainingHelper as TrainingHelper,
    )
    from tensorglass.api.seq2seq.wrapper import (
        AttentionWrapper as AttentionWrapper,
        AttentionWrapperState as AttentionWrapperState,
    )
    from tensorglass.ops.recurrent import GatherTree as gather_tree

__getattr__, __dir__ = on_first_use(__name__)
