"""VGG (Simonyan and Zisserman, 2015), with convolutions for its dense layers so that any image size works."""

from collections.abc import Callable
from typing import Any

from tensorglass.api.contrib import layers, weights
from tensorglass.api.contrib.arg_scopes import arg_scope
from tensorglass.api.contrib.layer_scopes import convert_collection_to_dict
from tensorglass.api.contrib.nets.resnet_utils import Network
from tensorglass.api.variables import initializers
from tensorglass.api.variables.scopes import variable_scope
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.array.shaping import squeeze
from tensorglass.ops.nn.activations import relu


def vgg_arg_scope(weight_decay: float = 0.0005) -> Any:
    """The layers' settings that the published checkpoints were trained with."""
    with (
        arg_scope(
            [layers.convolution2d, layers.fully_connected],
            activation_fn=relu,
            weights_regularizer=weights.l2_regularizer(weight_decay),
            biases_initializer=initializers.Zeros(),
        ),
        arg_scope([layers.convolution2d], padding="SAME") as scope,
    ):
        return scope


def _vgg(name: str, *repeats: int) -> Callable[..., Network]:
    def vgg(
        inputs: Tensor,
        num_classes: int = 1000,
        is_training: bool | Tensor = True,
        dropout_keep_prob: Any = 0.5,
        spatial_squeeze: bool = True,
        scope: Any = name,
    ) -> Network:
        """The logits, and the output of each layer."""
        with variable_scope(scope, name, [inputs]) as opened:
            collection, conv2d, net = opened.original_name_scope + "_end_points", layers.convolution2d, inputs
            with arg_scope([conv2d, layers.max_pool2d], outputs_collections=collection):
                for stage, (count, depth) in enumerate(zip(repeats, [64, 128, 256, 512, 512]), 1):
                    net = layers.repeat(net, count, conv2d, depth, [3, 3], scope=f"conv{stage}")
                    net = layers.max_pool2d(net, [2, 2], scope=f"pool{stage}")
                net = conv2d(net, 4096, [7, 7], padding="VALID", scope="fc6")
                net = layers.dropout(net, dropout_keep_prob, is_training=is_training, scope="dropout6")
                net = conv2d(net, 4096, [1, 1], scope="fc7")
                net = layers.dropout(net, dropout_keep_prob, is_training=is_training, scope="dropout7")
                net = conv2d(net, num_classes, [1, 1], activation_fn=None, normalizer_fn=None, scope="fc8")
            end_points = convert_collection_to_dict(collection)
            if spatial_squeeze:
                net = end_points[opened.name + "/fc8"] = squeeze(net, [1, 2], name="fc8/squeezed")
            return net, end_points

    vgg.default_image_size = 224  # type: ignore[attr-defined]
    return vgg


vgg_a = _vgg("vgg_a", 1, 1, 2, 2, 2)
vgg_16 = vgg_d = _vgg("vgg_16", 2, 2, 3, 3, 3)
vgg_19 = vgg_e = _vgg("vgg_19", 2, 2, 4, 4, 4)
