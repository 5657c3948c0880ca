"""What the two versions of ResNet share (He et al., 2016)."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from tensorglass.api.contrib import layers, weights
from tensorglass.api.contrib.arg_scopes import add_arg_scope, arg_scope
from tensorglass.api.contrib.layer_scopes import collect_named_outputs, convert_collection_to_dict
from tensorglass.api.contrib.normalizers import batch_norm
from tensorglass.api.variables.scopes import variable_scope
from tensorglass.graph.errors import require
from tensorglass.graph.keys import GraphKeys
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.array.padding import pad
from tensorglass.ops.math.reductions import reduce_mean
from tensorglass.ops.nn.activations import relu

Network = tuple[Tensor, dict[str, Tensor]]  # the output, and each layer's output by its scope


class Block(NamedTuple):
    """A series of units: `unit_fn` is called with each dict of `args`."""

    scope: str
    unit_fn: Callable[..., Tensor]
    args: Sequence[dict[str, Any]]


def subsample(inputs: Tensor, factor: int, scope: str | None = None) -> Tensor:
    """Every `factor`-th row and column."""
    return inputs if factor == 1 else layers.max_pool2d(inputs, [1, 1], stride=factor, scope=scope)


def conv2d_same(
    inputs: Tensor, num_outputs: int, kernel_size: int, stride: int, rate: int = 1, scope: Any = None
) -> Tensor:
    """A strided convolution whose padding does not depend on the image's size, as SAME's does."""
    if stride != 1:
        reach = (kernel_size - 1) * rate
        margins = [reach // 2, reach - reach // 2]
        inputs = pad(inputs, [[0, 0], margins, margins, [0, 0]])
    padding = "SAME" if stride == 1 else "VALID"
    return layers.convolution2d(
        inputs, num_outputs, kernel_size, stride=stride, rate=rate, padding=padding, scope=scope
    )


@add_arg_scope
def stack_blocks_dense(
    net: Tensor, blocks: Sequence[Block], output_stride: float | None = None, outputs_collections: Any = None
) -> Tensor:
    """Apply the blocks. Once the image has shrunk by `output_stride`, strides become dilations."""
    shrunk = rate = 1
    for block in blocks:
        with variable_scope(block.scope, "block", [net]) as scope:
            for number, unit in enumerate(block.args, 1):
                with variable_scope(f"unit_{number}", values=[net]):
                    if shrunk == output_stride:
                        net = block.unit_fn(net, rate=rate, **{**unit, "stride": 1})
                        rate *= unit.get("stride", 1)
                    else:
                        net = block.unit_fn(net, rate=1, **unit)
                        shrunk *= unit.get("stride", 1)
            net = collect_named_outputs(outputs_collections, scope.name, net)
    require(output_stride in (None, shrunk), f"these blocks cannot shrink an image by {output_stride}")
    return net


def resnet_arg_scope(
    weight_decay: float = 0.0001,
    batch_norm_decay: float = 0.997,
    batch_norm_epsilon: float = 1e-5,
    batch_norm_scale: bool = True,
) -> Any:
    """The layers' settings that the published checkpoints were trained with."""
    normalizing = {
        "decay": batch_norm_decay,
        "epsilon": batch_norm_epsilon,
        "scale": batch_norm_scale,
        "updates_collections": GraphKeys.UPDATE_OPS,
    }
    with (
        arg_scope(
            [layers.convolution2d],
            weights_regularizer=weights.l2_regularizer(weight_decay),
            weights_initializer=weights.variance_scaling_initializer(),
            activation_fn=relu,
            normalizer_fn=batch_norm,
            normalizer_params=normalizing,
        ),
        arg_scope([batch_norm], **normalizing),
        arg_scope([layers.max_pool2d], padding="SAME") as scope,
    ):
        return scope


def bottleneck_block(
    unit: Callable[..., Tensor], scope: str, base_depth: int, num_units: int, stride: int
) -> Block:
    """Units that narrow to `base_depth` channels and widen to four times that. The last has the stride."""
    strides = [1] * (num_units - 1) + [stride]
    return Block(
        scope,
        unit,
        [{"depth": 4 * base_depth, "depth_bottleneck": base_depth, "stride": one} for one in strides],
    )


def network(unit: Callable[..., Tensor], preactivated: bool) -> Callable[..., Network]:
    """The function that builds one version of ResNet from any blocks."""
    bare = {"activation_fn": None, "normalizer_fn": None}

    def resnet(
        inputs: Tensor,
        blocks: Sequence[Block],
        num_classes: int | None = None,
        is_training: bool | Tensor = True,
        global_pool: bool = True,
        output_stride: int | None = None,
        include_root_block: bool = True,
        reuse: Any = None,
        scope: Any = None,
    ) -> Network:
        """The logits, or without `num_classes` the features, and the output of each layer."""
        with variable_scope(scope, f"resnet_v{1 + preactivated}", [inputs], reuse=reuse) as opened:
            collection = opened.original_name_scope + "_end_points"
            with (
                arg_scope([layers.convolution2d, unit, stack_blocks_dense], outputs_collections=collection),
                arg_scope([batch_norm], is_training=is_training),
            ):
                net = inputs
                if include_root_block:
                    require((output_stride or 0) % 4 == 0, "output_stride must be a multiple of 4")
                    output_stride = output_stride and output_stride // 4
                    with (
                        arg_scope([layers.convolution2d], **bare)
                        if preactivated
                        else contextlib.nullcontext()
                    ):
                        net = conv2d_same(net, 64, 7, stride=2, scope="conv1")
                    net = layers.max_pool2d(net, [3, 3], stride=2, scope="pool1")
                net = stack_blocks_dense(net, blocks, output_stride)
                if preactivated:
                    net = batch_norm(net, activation_fn=relu, scope="postnorm")
                if global_pool:
                    net = reduce_mean(net, [1, 2], name="pool5", keepdims=True)
                if num_classes is None:
                    return net, convert_collection_to_dict(collection)
                net = layers.convolution2d(net, num_classes, [1, 1], **bare, scope="logits")
                predictions = layers.softmax(net, scope="predictions")
                return net, convert_collection_to_dict(collection) | {"predictions": predictions}

    resnet.default_image_size = 224  # type: ignore[attr-defined]
    return resnet


def of_depth(
    resnet: Callable[..., Network], block: Callable[..., Block], name: str
) -> Callable[..., Network]:
    """The function that builds a published network, such as `resnet_v1_50`."""
    middle = {"50": (4, 6), "101": (4, 23), "152": (8, 36), "200": (24, 36)}[name.rpartition("_")[2]]

    def published(
        inputs: Tensor,
        num_classes: int | None = None,
        is_training: bool | Tensor = True,
        global_pool: bool = True,
        output_stride: int | None = None,
        reuse: Any = None,
        scope: Any = name,
    ) -> Network:
        """The logits, or without `num_classes` the features, and the output of each layer."""
        blocks = [
            block(f"block{index + 1}", 64 << index, units, 2 if index < 3 else 1)
            for index, units in enumerate([3, *middle, 3])
        ]
        return resnet(
            inputs, blocks, num_classes, is_training, global_pool, output_stride, True, reuse, scope
        )

    return published
