"""Layers that only move memory, on 100 MB tensors, beside a threaded copy of as many bytes as they move."""

import pytest
import torch
from torch.nn import functional

from .layer_calls import EPSILON, FORMATS, ONE, ZERO, Layers, images, per_channel
from .race import assert_agree

DIMS = (32, 64, 112, 112)


def relu(layers, x, y):
    return layers("cudnnActivationForward", layers.activation("RELU"), ONE, [x], ZERO, [y]), y, x.relu()


def add_bias(layers, x, y):
    (bias,) = per_channel(x, 1)
    return layers("cudnnAddTensor", ONE, [bias], ONE, [y.copy_(x)]), y, x + bias


def batch_norm_inference(layers, x, y):
    parameters = per_channel(x, 4)
    scale, bias, mean, variance = (parameter.view(-1) for parameter in parameters)
    expected = functional.batch_norm(x, mean, variance, scale, bias, eps=EPSILON)
    return layers.batch_norm_inference(x, y, parameters), y, expected


def pooling(layers, x, expected, *settings):
    y = torch.empty_like(expected)
    return layers("cudnnPoolingForward", layers.pooling(*settings), ONE, [x], ZERO, [y]), y, expected


def max_pooling(layers, x, _):
    return pooling(layers, x, functional.max_pool2d(x, 3, 2, 1), "max", 3, 1, 2)


def average_pooling(layers, x, _):
    return pooling(layers, x, functional.avg_pool2d(x, 2), "average", 2, 0, 2)


@pytest.mark.parametrize("layout", FORMATS)
@pytest.mark.parametrize("layer", [relu, add_bias, batch_norm_inference, max_pooling, average_pooling])
def test_bandwidth(cudnn, handle, race, layer, layout):
    x = images(DIMS, layout)
    ours, y, expected = layer(Layers(cudnn, handle), x, torch.empty_like(x))
    assert_agree(y[-1], expected[-1])
    source, destination = (torch.ones((x.numel() + y.numel()) // 2) for _ in range(2))
    race("Memory bandwidth", ours, {"a copy": lambda: destination.copy_(source)})
