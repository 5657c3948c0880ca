"""Models in files: whole in HDF5, or their weights alone in HDF5 or in a checkpoint."""

from __future__ import annotations

import json
import os
from typing import Any

from tensorglass.api.keras import losses, metrics, optimizers
from tensorglass.api.keras.models import configs, hdf5
from tensorglass.api.layers import environment, serialization
from tensorglass.graph import defaults, nest


def _format(path: Any, given: str | None, default: str) -> str:
    named = {"h5": "h5", "hdf5": "h5", "keras": "h5", "tf": "tf", "tensorflow": "tf"}
    is_hdf5 = not isinstance(path, (str, os.PathLike)) or os.fspath(path).endswith((".h5", ".hdf5", ".keras"))
    chosen = named.get(given.lower().strip()) if given else "h5" if is_hdf5 else default
    if chosen is None or (chosen == "tf" and is_hdf5):
        raise ValueError(f"save_format {given!r} does not suit {path}: it is 'tf', or 'h5' for an HDF5 file")
    return chosen


def _may_write(path: Any, overwrite: bool) -> bool:
    return (
        overwrite or not os.path.exists(path) or input(f"{path} exists. Overwrite it? [y/n] ").strip() == "y"
    )


def _session() -> Any:
    return None if defaults.executing_eagerly() else environment.get_session()


def save_weights(model: Any, filepath: Any, overwrite: bool = True, save_format: str | None = None) -> None:
    """Write the weights: as HDF5 if the name ends in .h5 or .keras, and otherwise as a checkpoint."""
    if _format(filepath, save_format, "tf") == "h5":
        if _may_write(filepath, overwrite):
            with hdf5.writing(filepath) as file:
                hdf5.write_layers(file, model.layers)
    elif _may_write(f"{filepath}.index", overwrite):
        from tensorglass.api.saving import management
        from tensorglass.api.saving.objects import checkpoint, tree

        prefix = checkpoint.Checkpoint(**tree.children(model)).write(filepath, _session())
        management.update_checkpoint_state(os.path.dirname(prefix), prefix, save_relative_paths=True)


def load_weights(model: Any, filepath: Any, by_name: bool = False) -> Any:
    """Read what `save_weights` or `save` wrote. HDF5 layers are matched in order, unless `by_name`."""
    if _format(filepath, None, "h5" if os.path.isfile(str(filepath)) else "tf") == "h5":
        if not model.built:
            raise ValueError("the model has no weights to load into until it is built or called")
        with hdf5.reading(filepath) as file:
            return hdf5.read_layers(file.get("model_weights", file), model.layers, by_name)
    if by_name:
        raise NotImplementedError("only HDF5 weights can be loaded by name")
    from tensorglass.api.saving.objects.restoration import Restoration

    if model.optimizer is not None and model.built and not defaults.executing_eagerly():
        _create_optimizer_weights(model)
    restoration = Restoration(model, filepath)
    if model.built:
        restoration.assert_nontrivial_match().run_restore_ops(_session())
    elif not defaults.executing_eagerly():
        model._pending_restoration = restoration
    return restoration


def _create_optimizer_weights(model: Any) -> None:
    with defaults.name_scope("training"):
        model.optimizer._create_all_weights(model.trainable_weights)


def save_model(
    model: Any,
    filepath: Any,
    overwrite: bool = True,
    include_optimizer: bool = True,
    save_format: str | None = None,
    signatures: Any = None,
) -> None:
    """Write the architecture, the weights and the state of training to one HDF5 file."""
    if _format(filepath, save_format, "h5") == "tf":
        raise NotImplementedError(
            "tensorglass saves Keras models as HDF5; for a SavedModel, use tf.saved_model"
        )
    described = {"model_config": {"class_name": type(model).__name__, "config": model.get_config()}}
    has_optimizer = include_optimizer and isinstance(model.optimizer, optimizers.Optimizer)
    if has_optimizer:
        arguments = {key: one for key, one in model._compilation.arguments.items() if key != "target_tensors"}
        described["training_config"] = arguments | {"optimizer_config": model.optimizer}
    texts = {key: json.dumps(value, default=configs.as_json) for key, value in described.items()}
    if _may_write(filepath, overwrite):
        with hdf5.writing(filepath) as file:
            hdf5.write_texts(file, configs.ORIGIN | texts)
            hdf5.write_layers(file.create_group("model_weights"), model.layers)
            if has_optimizer and model.optimizer.weights:
                hdf5.write_weights(file.create_group("optimizer_weights"), model.optimizer.weights)


def load_model(filepath: Any, custom_objects: Any = None, compile: bool = True) -> Any:
    """The model in an HDF5 file, ready to go on training. `custom_objects` names the user's own parts."""
    with hdf5.reading(filepath) as file, serialization.custom_object_scope(custom_objects):
        if "model_config" not in file.attrs:
            raise ValueError(f"{filepath} has no model in it; if it has weights, use `load_weights`")
        model = model_from_json(file.attrs["model_config"])
        hdf5.read_layers(file["model_weights"], model.layers, by_name=False)
        if compile and "training_config" in file.attrs:
            _compile_from(model, json.loads(file.attrs["training_config"]))
            if "optimizer_weights" in file:
                _create_optimizer_weights(model)
                model.optimizer.set_weights(hdf5.read_weights(file["optimizer_weights"]))
    return model


def _objects_in(value: Any, deserialize: Any) -> Any:
    if isinstance(value, dict) and "class_name" not in value:
        return {key: _objects_in(item, deserialize) for key, item in value.items()}
    if isinstance(value, list):
        return [_objects_in(item, deserialize) for item in value]
    is_custom = isinstance(value, str) and value in serialization.get_custom_objects()
    return deserialize(value) if isinstance(value, dict) or is_custom else value


def _compile_from(model: Any, config: dict[str, Any]) -> None:
    model.compile(
        optimizers.deserialize(config["optimizer_config"]),
        _objects_in(config["loss"], losses.deserialize),
        _objects_in(config["metrics"], metrics.deserialize),
        config.get("loss_weights"),
        config.get("sample_weight_mode"),
        _objects_in(config.get("weighted_metrics"), metrics.deserialize),
    )


def model_from_config(config: dict[str, Any], custom_objects: Any = None) -> Any:
    """A new model, from its class's name and its config."""
    from tensorglass.api.keras.layers.catalog import deserialize  # it lists the models too

    return deserialize(config, custom_objects)


def model_from_json(json_string: str | bytes, custom_objects: Any = None) -> Any:
    """A new model, from what `to_json` gave."""
    return model_from_config(json.loads(json_string), custom_objects)


def clone_model(model: Any, input_tensors: Any = None, clone_function: Any = None) -> Any:
    """A model of the same architecture, with new layers and so new weights."""
    from tensorglass.api.keras.layers.inputs import Input, InputLayer
    from tensorglass.api.keras.models.model import Model
    from tensorglass.api.keras.models.sequential import Sequential

    def clone(layer: Any) -> Any:
        if clone_function:
            return clone_function(layer)
        if isinstance(layer, Model):
            return clone_model(layer)
        functions = {layer.name: layer.function} if hasattr(layer, "function") else {}
        with serialization.custom_object_scope(functions):
            return type(layer).from_config(layer.get_config())

    if input_tensors is not None:
        starts = [
            one if hasattr(one, "_keras_history") else Input(tensor=one)
            for one in nest.flatten(input_tensors)
        ]
    else:
        layers = [tensor._keras_history[0] for tensor in model.inputs] if model._is_graph_network else []
        starts = [InputLayer(**layer.get_config()).output for layer in layers]
    if isinstance(model, Sequential):
        return Sequential([*starts, *map(clone, model._layers)], model.name)
    if not model._is_graph_network:
        raise ValueError("only functional and Sequential models can be cloned")
    copies = {layer: clone(layer) for layer in model.layers if not isinstance(layer, InputLayer)}
    outputs, extras = model._topology.replay(starts, layers=copies)
    copy = Model(nest.pack_sequence_as(model._topology.inputs, starts), outputs, model.name)
    for tensor in extras:
        copy._add_extra(tensor)
    return copy
