"""`tf.keras.losses`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.keras.losses import (
        BinaryCrossentropy as BinaryCrossentropy,
        CategoricalCrossentropy as CategoricalCrossentropy,
        CategoricalHinge as CategoricalHinge,
        CosineSimilarity as CosineSimilarity,
        Hinge as Hinge,
        Huber as Huber,
        KLDivergence as KLDivergence,
        LogCosh as LogCosh,
        Loss as Loss,
        MeanAbsoluteError as MeanAbsoluteError,
        MeanAbsolutePercentageError as MeanAbsolutePercentageError,
        MeanSquaredError as MeanSquaredError,
        MeanSquaredLogarithmicError as MeanSquaredLogarithmicError,
        Poisson as Poisson,
        SparseCategoricalCrossentropy as SparseCategoricalCrossentropy,
        SquaredHinge as SquaredHinge,
        binary_crossentropy as binary_crossentropy,
        categorical_crossentropy as categorical_crossentropy,
        categorical_hinge as categorical_hinge,
        cosine_similarity as cosine,
        cosine_similarity as cosine_proximity,
        cosine_similarity as cosine_similarity,
        deserialize as deserialize,
        get as get,
        hinge as hinge,
        kullback_leibler_divergence as KLD,
        kullback_leibler_divergence as kld,
        kullback_leibler_divergence as kullback_leibler_divergence,
        logcosh as logcosh,
        mean_absolute_error as MAE,
        mean_absolute_error as mae,
        mean_absolute_error as mean_absolute_error,
        mean_absolute_percentage_error as MAPE,
        mean_absolute_percentage_error as mape,
        mean_absolute_percentage_error as mean_absolute_percentage_error,
        mean_squared_error as MSE,
        mean_squared_error as mean_squared_error,
        mean_squared_error as mse,
        mean_squared_logarithmic_error as MSLE,
        mean_squared_logarithmic_error as mean_squared_logarithmic_error,
        mean_squared_logarithmic_error as msle,
        poisson as poisson,
        sparse_categorical_crossentropy as sparse_categorical_crossentropy,
        squared_hinge as squared_hinge,
    )
    from tensorglass.api.layers.serialization import serialize_keras_object as serialize

__getattr__, __dir__ = on_first_use(__name__)
