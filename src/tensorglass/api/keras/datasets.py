"""Keras's data sets, read from its cache. Nothing is downloaded."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np


def load_mnist(path: str = "mnist.npz") -> tuple[tuple[Any, Any], tuple[Any, Any]]:
    """(images, labels) for training and for testing. A relative path starts at ~/.keras/datasets."""
    file = Path.home() / ".keras" / "datasets" / path
    if not file.is_file():
        raise FileNotFoundError(f"tensorglass downloads no data sets: put Keras's mnist.npz at {file}")
    with np.load(file) as arrays:
        return (arrays["x_train"], arrays["y_train"]), (arrays["x_test"], arrays["y_test"])
