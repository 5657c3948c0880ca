"""Keras's layout of weights in HDF5: a group for each layer, and attributes that list the names in order."""

from __future__ import annotations

import contextlib
import itertools
import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tensorglass.api.keras.models.configs import ORIGIN
from tensorglass.api.layers import environment

_ATTRIBUTE_BYTES = 64512  # an attribute must fit in its object's header, so a long list is split


def _h5py() -> Any:
    try:
        import h5py
    except ImportError:
        raise ImportError("HDF5 files need h5py: pip install 'tensorglass[hdf5]'") from None
    return h5py


def reading(path: Any) -> Any:
    return contextlib.nullcontext(path) if isinstance(path, _h5py().Group) else _h5py().File(path, "r")


@contextlib.contextmanager
def writing(path: Any) -> Iterator[Any]:
    """A file at a path replaces the old one only once it is whole."""
    if isinstance(path, _h5py().Group):
        yield path
        return
    partial = f"{os.fspath(path)}.{os.getpid()}.partial"
    try:
        with _h5py().File(partial, "w") as file:
            yield file
        os.replace(partial, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.remove(partial)


def write_texts(group: Any, texts: dict[str, str]) -> None:
    for key, text in texts.items():
        group.attrs[key] = text.encode()


def _write_names(group: Any, key: str, names: Sequence[str]) -> None:
    array = np.array([name.encode() for name in names], "S")
    count = _ATTRIBUTE_BYTES // array.itemsize
    if len(array) <= count:
        group.attrs[key] = array
        return
    for number, start in enumerate(range(0, len(array), count)):
        group.attrs[f"{key}{number}"] = array[start : start + count]


def _read_names(group: Any, key: str) -> list[str]:
    numbered = itertools.takewhile(
        group.attrs.__contains__, (f"{key}{number}" for number in itertools.count())
    )
    if not (keys := [key] if key in group.attrs else list(numbered)):
        raise ValueError(f"{group.file.filename} is not a file of Keras weights: {group.name} has no {key}")
    return [name.decode() if isinstance(name, bytes) else name for one in keys for name in group.attrs[one]]


def write_weights(group: Any, weights: Sequence[Any]) -> None:
    names = [weight.name for weight in weights]  # in eager execution, they may repeat
    names = [f"{name}_{index}" if name in names[:index] else name for index, name in enumerate(names)]
    _write_names(group, "weight_names", names)
    for name, value in zip(names, environment.batch_get_value(weights)):
        group[name] = value


def read_weights(group: Any) -> list[np.ndarray]:
    return [np.asarray(group[name]) for name in _read_names(group, "weight_names")]


def _weights_of(layer: Any) -> list[Any]:
    return layer.trainable_weights + layer.non_trainable_weights


def write_layers(group: Any, layers: Sequence[Any]) -> None:
    _write_names(group, "layer_names", [layer.name for layer in layers])
    write_texts(group, ORIGIN)
    for layer in layers:
        write_weights(group.require_group(layer.name), _weights_of(layer))


def read_layers(group: Any, layers: Sequence[Any], by_name: bool) -> None:
    """Nothing is assigned unless everything fits."""
    saved = {
        name: values for name in _read_names(group, "layer_names") if (values := read_weights(group[name]))
    }
    layers = [layer for layer in layers if layer.weights and (layer.name in saved or not by_name)]
    if not by_name and len(layers) != len(saved):
        raise ValueError(f"the file has {len(saved)} layers with weights, but the model has {len(layers)}")
    pairs: list[tuple[Any, Any]] = []
    for layer, values in zip(layers, [saved[layer.name] for layer in layers] if by_name else saved.values()):
        wanted, found = [weight.dims for weight in _weights_of(layer)], [value.shape for value in values]
        if wanted != found:
            raise ValueError(f"layer {layer.name} has weights of shapes {wanted}, but the file has {found}")
        pairs += zip(_weights_of(layer), values)
    environment.batch_set_value(pairs)
