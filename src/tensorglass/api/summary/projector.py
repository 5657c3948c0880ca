"""Telling TensorBoard's projector which variables are embeddings."""

import os
from typing import Any

from tensorglass.formats import messages


def visualize_embeddings(summary_writer: Any, config: Any) -> None:
    """Writes a ProjectorConfig into the writer's folder, where TensorBoard looks for it."""
    messages.write(os.path.join(summary_writer.get_logdir(), "projector_config.pbtxt"), config, True)
