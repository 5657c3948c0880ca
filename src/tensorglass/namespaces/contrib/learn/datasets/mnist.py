"""`tf.contrib.learn.datasets.mnist`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.datasets.mnist import (
        DataSet as DataSet,
        dense_to_one_hot as dense_to_one_hot,
        extract_images as extract_images,
        extract_labels as extract_labels,
        load_mnist as load_mnist,
        read_data_sets as read_data_sets,
    )

__getattr__, __dir__ = on_first_use(__name__)
