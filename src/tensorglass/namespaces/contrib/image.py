"""`tf.contrib.image`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.ops.image.projections import (
        angles_to_projective_transforms as angles_to_projective_transforms,
        compose_transforms as compose_transforms,
        flat_transforms_to_matrices as flat_transforms_to_matrices,
        matrices_to_flat_transforms as matrices_to_flat_transforms,
        rotate as rotate,
        transform as transform,
        translate as translate,
        translations_to_projective_transforms as translations_to_projective_transforms,
    )

__getattr__, __dir__ = on_first_use(__name__)
