"""`tf.nn.rnn_cell`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.rnn.base import LSTMStateTuple as LSTMStateTuple, RNNCell as RNNCell
    from tensorglass.api.rnn.cells import (
        BasicLSTMCell as BasicLSTMCell,
        BasicRNNCell as BasicRNNCell,
        GRUCell as GRUCell,
        LSTMCell as LSTMCell,
    )
    from tensorglass.api.rnn.wrappers import (
        DeviceWrapper as DeviceWrapper,
        DropoutWrapper as DropoutWrapper,
        MultiRNNCell as MultiRNNCell,
        ResidualWrapper as ResidualWrapper,
    )

__getattr__, __dir__ = on_first_use(__name__)
