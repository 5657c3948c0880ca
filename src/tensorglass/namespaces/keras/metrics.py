"""`tf.keras.metrics`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.keras.losses import (
        binary_crossentropy as binary_crossentropy,
        categorical_crossentropy as categorical_crossentropy,
        cosine_similarity as cosine,
        cosine_similarity as cosine_proximity,
        hinge as hinge,
        kullback_leibler_divergence as KLD,
        kullback_leibler_divergence as kld,
        kullback_leibler_divergence as kullback_leibler_divergence,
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
    from tensorglass.api.keras.metrics import deserialize as deserialize, get as get
    from tensorglass.api.keras.metrics.accuracies import (
        Accuracy as Accuracy,
        BinaryAccuracy as BinaryAccuracy,
        CategoricalAccuracy as CategoricalAccuracy,
        SparseCategoricalAccuracy as SparseCategoricalAccuracy,
        SparseTopKCategoricalAccuracy as SparseTopKCategoricalAccuracy,
        TopKCategoricalAccuracy as TopKCategoricalAccuracy,
        binary_accuracy as binary_accuracy,
        categorical_accuracy as categorical_accuracy,
        sparse_categorical_accuracy as sparse_categorical_accuracy,
        sparse_top_k_categorical_accuracy as sparse_top_k_categorical_accuracy,
        top_k_categorical_accuracy as top_k_categorical_accuracy,
    )
    from tensorglass.api.keras.metrics.base import Metric as Metric
    from tensorglass.api.keras.metrics.confusion import (
        AUC as AUC,
        FalseNegatives as FalseNegatives,
        FalsePositives as FalsePositives,
        MeanIoU as MeanIoU,
        Precision as Precision,
        Recall as Recall,
        TrueNegatives as TrueNegatives,
        TruePositives as TruePositives,
    )
    from tensorglass.api.keras.metrics.means import (
        BinaryCrossentropy as BinaryCrossentropy,
        CategoricalCrossentropy as CategoricalCrossentropy,
        CategoricalHinge as CategoricalHinge,
        CosineSimilarity as CosineSimilarity,
        Hinge as Hinge,
        KLDivergence as KLDivergence,
        LogCoshError as LogCoshError,
        Mean as Mean,
        MeanAbsoluteError as MeanAbsoluteError,
        MeanAbsolutePercentageError as MeanAbsolutePercentageError,
        MeanSquaredError as MeanSquaredError,
        MeanSquaredLogarithmicError as MeanSquaredLogarithmicError,
        Poisson as Poisson,
        RootMeanSquaredError as RootMeanSquaredError,
        SparseCategoricalCrossentropy as SparseCategoricalCrossentropy,
        SquaredHinge as SquaredHinge,
        Sum as Sum,
    )
    from tensorglass.api.layers.serialization import serialize_keras_object as serialize

__getattr__, __dir__ = on_first_use(__name__)
