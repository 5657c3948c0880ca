"""ResNet as first published: each unit ends with its activation."""

import functools
from typing import Any

from tensorglass.api.contrib.arg_scopes import add_arg_scope
from tensorglass.api.contrib.layer_scopes import collect_named_outputs, last_dimension
from tensorglass.api.contrib.layers import convolution2d
from tensorglass.api.contrib.nets import resnet_utils
from tensorglass.api.variables.scopes import variable_scope
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.nn.activations import relu


@add_arg_scope
def bottleneck(
    inputs: Tensor,
    depth: int,
    depth_bottleneck: int,
    stride: int,
    rate: int = 1,
    outputs_collections: Any = None,
    scope: Any = None,
) -> Tensor:
    """The input, plus three convolutions of it."""
    with variable_scope(scope, "bottleneck_v1", [inputs]) as opened:
        if depth == last_dimension(inputs.shape, 4):
            shortcut = resnet_utils.subsample(inputs, stride, "shortcut")
        else:
            shortcut = convolution2d(
                inputs, depth, [1, 1], stride=stride, activation_fn=None, scope="shortcut"
            )
        net = convolution2d(inputs, depth_bottleneck, [1, 1], stride=1, scope="conv1")
        net = resnet_utils.conv2d_same(net, depth_bottleneck, 3, stride, rate=rate, scope="conv2")
        net = convolution2d(net, depth, [1, 1], stride=1, activation_fn=None, scope="conv3")
        return collect_named_outputs(outputs_collections, opened.name, relu(shortcut + net))


resnet_arg_scope = resnet_utils.resnet_arg_scope
resnet_v1 = resnet_utils.network(bottleneck, preactivated=False)
resnet_v1_block = functools.partial(resnet_utils.bottleneck_block, bottleneck)
resnet_v1_50 = resnet_utils.of_depth(resnet_v1, resnet_v1_block, "resnet_v1_50")
resnet_v1_101 = resnet_utils.of_depth(resnet_v1, resnet_v1_block, "resnet_v1_101")
resnet_v1_152 = resnet_utils.of_depth(resnet_v1, resnet_v1_block, "resnet_v1_152")
resnet_v1_200 = resnet_utils.of_depth(resnet_v1, resnet_v1_block, "resnet_v1_200")
