"""`tf.contrib.rnn`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.rnn.attention import AttentionCellWrapper as AttentionCellWrapper
    from tensorglass.api.rnn.base import (
        LayerRNNCell as LayerRNNCell,
        LSTMStateTuple as LSTMStateTuple,
        RNNCell as RNNCell,
    )
    from tensorglass.api.rnn.bidirectional import (
        stack_bidirectional_dynamic_rnn as stack_bidirectional_dynamic_rnn,
        stack_bidirectional_rnn as stack_bidirectional_rnn,
        static_bidirectional_rnn as static_bidirectional_rnn,
    )
    from tensorglass.api.rnn.blocks import (
        FusedRNNCell as FusedRNNCell,
        FusedRNNCellAdaptor as FusedRNNCellAdaptor,
        GRUBlockCell as GRUBlockCell,
        GRUBlockCellV2 as GRUBlockCellV2,
        LSTMBlockCell as LSTMBlockCell,
        LSTMBlockFusedCell as LSTMBlockFusedCell,
        TimeReversedFusedRNN as TimeReversedFusedRNN,
    )
    from tensorglass.api.rnn.cells import (
        BasicLSTMCell as BasicLSTMCell,
        BasicRNNCell as BasicRNNCell,
        GRUCell as GRUCell,
        LSTMCell as LSTMCell,
    )
    from tensorglass.api.rnn.loops import (
        best_effort_input_batch_size as best_effort_input_batch_size,
        static_rnn as static_rnn,
        static_state_saving_rnn as static_state_saving_rnn,
        transpose_batch_time as transpose_batch_time,
    )
    from tensorglass.api.rnn.variants import (
        Conv1DLSTMCell as Conv1DLSTMCell,
        Conv2DLSTMCell as Conv2DLSTMCell,
        Conv3DLSTMCell as Conv3DLSTMCell,
        ConvLSTMCell as ConvLSTMCell,
        CoupledInputForgetGateLSTMCell as CoupledInputForgetGateLSTMCell,
        GLSTMCell as GLSTMCell,
        IndRNNCell as IndRNNCell,
        IndyGRUCell as IndyGRUCell,
        IndyLSTMCell as IndyLSTMCell,
        IntersectionRNNCell as IntersectionRNNCell,
        LayerNormBasicLSTMCell as LayerNormBasicLSTMCell,
        NASCell as NASCell,
        PhasedLSTMCell as PhasedLSTMCell,
        SRUCell as SRUCell,
        UGRNNCell as UGRNNCell,
    )
    from tensorglass.api.rnn.wrappers import (
        CompiledWrapper as CompiledWrapper,
        DeviceWrapper as DeviceWrapper,
        DropoutWrapper as DropoutWrapper,
        EmbeddingWrapper as EmbeddingWrapper,
        HighwayWrapper as HighwayWrapper,
        InputProjectionWrapper as InputProjectionWrapper,
        MultiRNNCell as MultiRNNCell,
        OutputProjectionWrapper as OutputProjectionWrapper,
        ResidualWrapper as ResidualWrapper,
    )

__getattr__, __dir__ = on_first_use(__name__)
