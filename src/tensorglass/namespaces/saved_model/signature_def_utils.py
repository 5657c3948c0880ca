"""`tf.saved_model.signature_def_utils`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.saving.saved_model.signatures import (
        build_signature_def as build_signature_def,
        classification_signature_def as classification_signature_def,
        is_valid_signature as is_valid_signature,
        predict_signature_def as predict_signature_def,
        regression_signature_def as regression_signature_def,
    )

__getattr__, __dir__ = on_first_use(__name__)
