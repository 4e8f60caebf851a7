"""The legacy layers beside PyTorch, in f32. Its outputs are small enough to come from recycled memory."""

from functools import partial

import pytest
import torch
from torch.nn import functional

from .layer_calls import EPSILON, FORMATS, ONE, ZERO, Layers, images, per_channel
from .race import PYTORCH, assert_agree

aten = torch.ops.aten
SIZES = {"56x56": (16, 64, 56, 56), "14x14": (32, 256, 14, 14)}

layouts = pytest.mark.parametrize("layout", FORMATS)
sizes = pytest.mark.parametrize("size", SIZES)
directions = pytest.mark.parametrize("direction", ["forward", "backward"])


@pytest.fixture
def layers(cudnn, handle):
    return Layers(cudnn, handle)


@pytest.fixture
def compare(race):
    def run(group, ours, result, theirs):
        expected = theirs()
        assert_agree(result, expected[0] if isinstance(expected, tuple) else expected)
        race(group, ours, {PYTORCH: theirs})

    return run


ACTIVATIONS = {
    "RELU": (torch.relu, lambda dy, y: aten.threshold_backward(dy, y, 0)),
    "SIGMOID": (torch.sigmoid, aten.sigmoid_backward),
    "TANH": (torch.tanh, aten.tanh_backward),
    "ELU": (functional.elu, lambda dy, y: aten.elu_backward(dy, 1, 1, 1, True, y)),
}


@directions
@pytest.mark.parametrize("mode", ACTIVATIONS)
def test_activation(layers, compare, mode, direction):
    x, y, dy, dx = (images(SIZES["56x56"], "NCHW") for _ in range(4))
    desc, (forward, backward) = layers.activation(mode), ACTIVATIONS[mode]
    ours = layers("cudnnActivationForward", desc, ONE, [x], ZERO, [y])
    if direction == "forward":
        return compare("Activation", ours, y, partial(forward, x))
    ours = layers("cudnnActivationBackward", desc, ONE, [y], [dy], [x], ZERO, [dx])
    return compare("Activation", ours, dx, partial(backward, dy, y))


@directions
@pytest.mark.parametrize("algorithm", ["ACCURATE", "LOG"])
@pytest.mark.parametrize(
    ("dims", "layout"),
    [
        ((2048, 1000, 1, 1), "NCHW"),
        ((16384, 128, 1, 1), "NCHW"),
        ((8, 21, 128, 128), "NCHW"),
        ((8, 21, 128, 128), "NHWC"),
    ],
    ids=["1000-classes", "128-classes", "pixels-NCHW", "pixels-NHWC"],
)
def test_softmax(layers, compare, dims, layout, algorithm, direction):
    x, y, dy, dx = (images(dims, layout) for _ in range(4))
    kind = getattr(layers.cudnn, f"CUDNN_SOFTMAX_{algorithm}"), layers.cudnn.CUDNN_SOFTMAX_MODE_CHANNEL
    ours = layers("cudnnSoftmaxForward", *kind, ONE, [x], ZERO, [y])
    if direction == "backward":
        ours = layers("cudnnSoftmaxBackward", *kind, ONE, [y], [dy], ZERO, [dx])
    x, y, dy, dx = (tensor.squeeze() for tensor in (x, y, dy, dx))  # PyTorch is fastest on a last axis.
    if direction == "forward":
        return compare(
            "Softmax", ours, y, partial(torch.log_softmax if algorithm == "LOG" else torch.softmax, x, 1)
        )
    backward = aten._log_softmax_backward_data if algorithm == "LOG" else aten._softmax_backward_data
    return compare("Softmax", ours, dx, partial(backward, dy, y, 1, torch.float32))


@directions
@layouts
@pytest.mark.parametrize(
    ("mode", "size", "window", "padding", "stride"),
    [
        ("max", "56x56", 3, 1, 2),
        ("max", "14x14", 2, 0, 2),
        ("average", "56x56", 3, 1, 1),
        ("average", "56x56", 2, 0, 2),
        ("average", "14x14", 14, 0, 1),
    ],
)
def test_pooling(layers, compare, mode, size, window, padding, stride, layout, direction):
    """Backward, PyTorch has the maxima's indices from its forward pass, and cuDNN's call has not."""
    x, dx = (images(SIZES[size], layout) for _ in range(2))
    geometry = [window] * 2, [stride] * 2, [padding] * 2
    forward = partial(functional.max_pool2d if mode == "max" else functional.avg_pool2d, x, *geometry)
    y, dy = (images(forward().shape, layout) for _ in range(2))
    desc = layers.pooling(mode, window, padding, stride)
    ours = layers("cudnnPoolingForward", desc, ONE, [x], ZERO, [y])
    if direction == "forward":
        return compare("Pooling forward", ours, y, forward)
    ours = layers("cudnnPoolingBackward", desc, ONE, [y], [dy], [x], ZERO, [dx])
    if mode == "max":
        indices = forward(return_indices=True)[1]
        theirs = partial(aten.max_pool2d_with_indices_backward, dy, x, *geometry, [1, 1], False, indices)
    else:
        theirs = partial(aten.avg_pool2d_backward, dy, x, *geometry, False, True, None)
    return compare("Pooling backward", ours, dx, theirs)


@pytest.mark.parametrize("direction", ["inference", "training", "backward"])
@layouts
@sizes
def test_batch_norm(layers, compare, size, layout, direction):
    x, y, dy, dx = (images(SIZES[size], layout) for _ in range(4))
    scale, bias, mean, variance, *saved, dscale, dbias = per_channel(x, 8)
    spatial, flat = layers.cudnn.CUDNN_BATCHNORM_SPATIAL, [t.view(-1) for t in (scale, bias, mean, variance)]
    forward = partial(aten.native_batch_norm, x, *flat, direction != "inference", 0.1, EPSILON)
    if direction == "inference":
        ours = layers.batch_norm_inference(x, y, [scale, bias, mean, variance])
        return compare("Batch-norm inference", ours, y, forward)
    function = "cudnnBatchNormalizationForwardTraining"
    ours = layers(function, spatial, ONE, ZERO, [x], [y], [scale, bias], 0.1, mean, variance, EPSILON, *saved)
    if direction == "training":
        return compare("Batch-norm training", ours, y, forward)
    tensors = [x], [dy], [dx], [scale, dscale, dbias]
    ours = layers("cudnnBatchNormalizationBackward", spatial, ONE, ZERO, ONE, ZERO, *tensors, EPSILON, *saved)
    known = flat[0], *flat[2:], *forward()[1:], True, EPSILON, [True] * 3
    return compare("Batch-norm training", ours, dx, partial(aten.native_batch_norm_backward, dy, x, *known))


@directions
@layouts
def test_lrn(layers, compare, layout, direction):
    x, y, dy, dx = (images((8, 96, 55, 55), layout) for _ in range(4))
    settings = 5, 0.1, 0.75, 2.0
    desc = layers.descriptor("LRN", "cudnnSetLRNDescriptor", *settings)
    ours = layers("cudnnLRNCrossChannelForward", desc, 0, ONE, [x], ZERO, [y])
    if direction == "forward":
        return compare("LRN", ours, y, partial(functional.local_response_norm, x, *settings))
    ours = layers("cudnnLRNCrossChannelBackward", desc, 0, ONE, [y], [dy], [x], ZERO, [dx])
    result = functional.local_response_norm(x.requires_grad_(), *settings)
    return compare("LRN", ours, dx, partial(torch.autograd.grad, result, x, dy, retain_graph=True))


REDUCTIONS = {"ADD": torch.sum, "MAX": torch.amax, "NORM2": torch.linalg.vector_norm}


@layouts
@pytest.mark.parametrize("axes", [(0, 1, 2, 3), (0, 2, 3), (1,), (3,)], ids=["all", "NHW", "C", "W"])
@pytest.mark.parametrize("op", REDUCTIONS)
def test_reduction(layers, race, op, axes, layout):
    x = images(SIZES["56x56"], layout)
    theirs = partial(REDUCTIONS[op], dim=axes, keepdim=True)
    y = images(theirs(x).shape, layout)
    settings = f"CUDNN_REDUCE_TENSOR_{op}", "CUDNN_DATA_FLOAT", "CUDNN_PROPAGATE_NAN", 0, 0
    desc = layers.descriptor("ReduceTensor", "cudnnSetReduceTensorDescriptor", *settings)
    ours = layers("cudnnReduceTensor", desc, None, 0, None, 0, ONE, [x], ZERO, [y])
    assert_agree(y, theirs(x.double()))
    race("Reduction", ours, {PYTORCH: partial(theirs, x)})
