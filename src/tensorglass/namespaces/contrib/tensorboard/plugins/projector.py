"""`tf.contrib.tensorboard.plugins.projector`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.summary.projector import visualize_embeddings as visualize_embeddings
    from tensorglass.proto import (
        EmbeddingInfo as EmbeddingInfo,
        ProjectorConfig as ProjectorConfig,
        SpriteMetadata as SpriteMetadata,
    )

__getattr__, __dir__ = on_first_use(__name__)
