"""`tf.keras.layers`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.feature_column.layers import DenseFeatures as DenseFeatures
    from tensorglass.api.keras.layers.attention import (
        AdditiveAttention as AdditiveAttention,
        Attention as Attention,
    )
    from tensorglass.api.keras.layers.catalog import deserialize as deserialize
    from tensorglass.api.keras.layers.cells import (
        AbstractRNNCell as AbstractRNNCell,
        GRUCell as GRUCell,
        LSTMCell as LSTMCell,
        SimpleRNNCell as SimpleRNNCell,
        StackedRNNCells as StackedRNNCells,
    )
    from tensorglass.api.keras.layers.core import (
        ELU as ELU,
        Activation as Activation,
        ActivityRegularization as ActivityRegularization,
        Embedding as Embedding,
        Lambda as Lambda,
        LeakyReLU as LeakyReLU,
        Masking as Masking,
        PReLU as PReLU,
        ReLU as ReLU,
        Softmax as Softmax,
        ThresholdedReLU as ThresholdedReLU,
    )
    from tensorglass.api.keras.layers.inputs import Input as Input, InputLayer as InputLayer
    from tensorglass.api.keras.layers.merging import (
        Add as Add,
        Average as Average,
        Concatenate as Concatenate,
        Dot as Dot,
        Maximum as Maximum,
        Minimum as Minimum,
        Multiply as Multiply,
        Subtract as Subtract,
        add as add,
        average as average,
        concatenate as concatenate,
        dot as dot,
        maximum as maximum,
        minimum as minimum,
        multiply as multiply,
        subtract as subtract,
    )
    from tensorglass.api.keras.layers.noise import (
        AlphaDropout as AlphaDropout,
        GaussianDropout as GaussianDropout,
        GaussianNoise as GaussianNoise,
        SpatialDropout1D as SpatialDropout1D,
        SpatialDropout2D as SpatialDropout2D,
        SpatialDropout3D as SpatialDropout3D,
    )
    from tensorglass.api.keras.layers.recurrent import (
        GRU as GRU,
        LSTM as LSTM,
        RNN as RNN,
        SimpleRNN as SimpleRNN,
    )
    from tensorglass.api.keras.layers.shaping import (
        Cropping1D as Cropping1D,
        Cropping2D as Cropping2D,
        Cropping3D as Cropping3D,
        Permute as Permute,
        RepeatVector as RepeatVector,
        Reshape as Reshape,
        UpSampling1D as UpSampling1D,
        UpSampling2D as UpSampling2D,
        UpSampling3D as UpSampling3D,
        ZeroPadding1D as ZeroPadding1D,
        ZeroPadding2D as ZeroPadding2D,
        ZeroPadding3D as ZeroPadding3D,
    )
    from tensorglass.api.keras.layers.wrappers import (
        Bidirectional as Bidirectional,
        TimeDistributed as TimeDistributed,
        Wrapper as Wrapper,
    )
    from tensorglass.api.layers.base import Layer as Layer
    from tensorglass.api.layers.convolutional import (
        Conv1D as Conv1D,
        Conv1D as Convolution1D,
        Conv2D as Conv2D,
        Conv2D as Convolution2D,
        Conv2DTranspose as Conv2DTranspose,
        Conv2DTranspose as Convolution2DTranspose,
        Conv3D as Conv3D,
        Conv3D as Convolution3D,
        Conv3DTranspose as Conv3DTranspose,
        Conv3DTranspose as Convolution3DTranspose,
        DepthwiseConv2D as DepthwiseConv2D,
        SeparableConv1D as SeparableConv1D,
        SeparableConv1D as SeparableConvolution1D,
        SeparableConv2D as SeparableConv2D,
        SeparableConv2D as SeparableConvolution2D,
    )
    from tensorglass.api.layers.core import Dense as Dense, Dropout as Dropout, Flatten as Flatten
    from tensorglass.api.layers.normalization import (
        BatchNormalization as BatchNormalization,
        LayerNormalization as LayerNormalization,
    )
    from tensorglass.api.layers.pooling import (
        AveragePooling1D as AveragePooling1D,
        AveragePooling1D as AvgPool1D,
        AveragePooling2D as AveragePooling2D,
        AveragePooling2D as AvgPool2D,
        AveragePooling3D as AveragePooling3D,
        AveragePooling3D as AvgPool3D,
        GlobalAveragePooling1D as GlobalAveragePooling1D,
        GlobalAveragePooling1D as GlobalAvgPool1D,
        GlobalAveragePooling2D as GlobalAveragePooling2D,
        GlobalAveragePooling2D as GlobalAvgPool2D,
        GlobalAveragePooling3D as GlobalAveragePooling3D,
        GlobalAveragePooling3D as GlobalAvgPool3D,
        GlobalMaxPooling1D as GlobalMaxPool1D,
        GlobalMaxPooling1D as GlobalMaxPooling1D,
        GlobalMaxPooling2D as GlobalMaxPool2D,
        GlobalMaxPooling2D as GlobalMaxPooling2D,
        GlobalMaxPooling3D as GlobalMaxPool3D,
        GlobalMaxPooling3D as GlobalMaxPooling3D,
        MaxPooling1D as MaxPool1D,
        MaxPooling1D as MaxPooling1D,
        MaxPooling2D as MaxPool2D,
        MaxPooling2D as MaxPooling2D,
        MaxPooling3D as MaxPool3D,
        MaxPooling3D as MaxPooling3D,
    )
    from tensorglass.api.layers.serialization import serialize_keras_object as serialize
    from tensorglass.api.layers.specs import InputSpec as InputSpec

__getattr__, __dir__ = on_first_use(__name__)
