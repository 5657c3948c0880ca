"""ResNet with identity mappings: each unit begins with its normalization and activation."""

import functools
from typing import Any

from tensorglass.api.contrib.arg_scopes import add_arg_scope
from tensorglass.api.contrib.layer_scopes import collect_named_outputs, last_dimension
from tensorglass.api.contrib.layers import convolution2d
from tensorglass.api.contrib.nets import resnet_utils
from tensorglass.api.contrib.normalizers import batch_norm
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
    with variable_scope(scope, "bottleneck_v2", [inputs]) as opened:
        bare = {"activation_fn": None, "normalizer_fn": None}
        net = batch_norm(inputs, activation_fn=relu, scope="preact")
        if depth == last_dimension(inputs.shape, 4):
            shortcut = resnet_utils.subsample(inputs, stride, "shortcut")
        else:
            shortcut = convolution2d(net, depth, [1, 1], stride=stride, **bare, scope="shortcut")
        net = convolution2d(net, depth_bottleneck, [1, 1], stride=1, scope="conv1")
        net = resnet_utils.conv2d_same(net, depth_bottleneck, 3, stride, rate=rate, scope="conv2")
        net = convolution2d(net, depth, [1, 1], stride=1, **bare, scope="conv3")
        return collect_named_outputs(outputs_collections, opened.name, shortcut + net)


resnet_arg_scope = resnet_utils.resnet_arg_scope
resnet_v2 = resnet_utils.network(bottleneck, preactivated=True)
resnet_v2_block = functools.partial(resnet_utils.bottleneck_block, bottleneck)
resnet_v2_50 = resnet_utils.of_depth(resnet_v2, resnet_v2_block, "resnet_v2_50")
resnet_v2_101 = resnet_utils.of_depth(resnet_v2, resnet_v2_block, "resnet_v2_101")
resnet_v2_152 = resnet_utils.of_depth(resnet_v2, resnet_v2_block, "resnet_v2_152")
resnet_v2_200 = resnet_utils.of_depth(resnet_v2, resnet_v2_block, "resnet_v2_200")
