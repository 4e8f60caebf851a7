"""Tensor arithmetic, transforms, vectorised int8 and the fused batch-norm operations beside PyTorch."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from .race import PYTORCH, assert_agree, bound, data_type, describe

DIMS = (8, 64, 56, 56)
ARITHMETIC, TRANSFORMS = "Tensor arithmetic", "Tensor transforms"
ONE, ZERO = np.float32(1), np.float32(0)


def test_set(cudnn, handle, race):
    y = torch.empty(DIMS)
    ours = bound(cudnn, "cudnnSetTensor", handle, describe(cudnn, y), y, np.float32(3))
    assert_agree(y, torch.full(DIMS, 3.0))
    race(ARITHMETIC, ours, {PYTORCH: lambda: y.fill_(3)})


def test_scale(cudnn, handle, race):
    x = torch.randn(DIMS)
    y = x.clone()
    ours = bound(cudnn, "cudnnScaleTensor", handle, describe(cudnn, y), y, -ONE)
    assert_agree(y, -x)
    race(ARITHMETIC, ours, {PYTORCH: lambda: y.mul_(-1)})


OPERATIONS = {
    "ADD": (DIMS, torch.add),
    "MUL": ((1, 64, 1, 1), torch.mul),
    "MAX": (DIMS, torch.maximum),
    "SQRT": (DIMS, lambda a, _, out: torch.sqrt(a, out=out)),
}


@pytest.mark.parametrize("op", OPERATIONS)
def test_op_tensor(cudnn, handle, race, op):
    dims, theirs = OPERATIONS[op]
    a, b, c = torch.rand(DIMS), torch.rand(dims), torch.empty(DIMS)
    desc = cudnn.create("OpTensorDescriptor")
    cudnn.cudnnSetOpTensorDescriptor(desc, getattr(cudnn, f"CUDNN_OP_TENSOR_{op}"), cudnn.CUDNN_DATA_FLOAT, 1)
    operands = [
        value for scale, t in ((ONE, a), (ONE, b), (ZERO, c)) for value in (scale, describe(cudnn, t), t)
    ]
    ours = bound(cudnn, "cudnnOpTensor", handle, desc, *operands)
    assert_agree(c, theirs(a, b, out=torch.empty(DIMS)))
    race(ARITHMETIC, ours, {PYTORCH: lambda: theirs(a, b, out=c)})


# Padding, folds, and the same result from PyTorch.
RESHAPES = {
    "to-NHWC": (0, 1, lambda x: x.contiguous(memory_format=torch.channels_last)),
    "to-half": (0, 1, torch.Tensor.half),
    "pad": (1, 1, lambda x: functional.pad(x, [1] * 4)),
    "fold": (0, 2, lambda x: x.view(8, 64, 28, 2, 28, 2).permute(0, 3, 5, 1, 2, 4).reshape(8, 256, 28, 28)),
}


@pytest.mark.parametrize("name", RESHAPES)
def test_transform(cudnn, handle, race, name):
    pad, fold, theirs = RESHAPES[name]
    x, desc = torch.randn(DIMS), cudnn.create("TensorTransformDescriptor")
    y = torch.empty_like(theirs(x))
    cudnn.cudnnSetTensorTransformDescriptor(desc, 4, 0, [0, 0, pad, pad], [0, 0, pad, pad], [fold] * 2, 0)
    ours = bound(
        cudnn, "cudnnTransformTensorEx", handle, desc, ONE, describe(cudnn, x), x, ZERO, describe(cudnn, y), y
    )
    assert_agree(y, theirs(x))
    race(TRANSFORMS, ours, {PYTORCH: lambda: theirs(x)})


def test_quantize_into_vectors(cudnn, handle, race):
    x, desc = 30 * torch.randn(DIMS), cudnn.create("TensorDescriptor")
    cudnn.cudnnSetTensor4dDescriptor(desc, cudnn.CUDNN_TENSOR_NCHW_VECT_C, cudnn.CUDNN_DATA_INT8x4, *DIMS)

    def theirs():
        return x.round().clamp_(-128, 127).to(torch.int8).view(8, 16, 4, -1).transpose(2, 3).contiguous()

    y = torch.empty_like(theirs())
    ours = bound(cudnn, "cudnnTransformTensor", handle, ONE, describe(cudnn, x), x, ZERO, desc, y)
    assert_agree(y, theirs())
    race(TRANSFORMS, ours, {PYTORCH: theirs})


def describe_3x3(cudnn, w):
    """The descriptors of a filter and of its convolution, with a padding of 1."""
    filter_desc, conv = cudnn.create("FilterDescriptor"), cudnn.create("ConvolutionDescriptor")
    cudnn.cudnnSetFilter4dDescriptor(filter_desc, data_type(cudnn, w), cudnn.CUDNN_TENSOR_NCHW, *w.shape)
    cudnn.cudnnSetConvolution2dDescriptor(
        conv, *[1] * 6, cudnn.CUDNN_CROSS_CORRELATION, cudnn.CUDNN_DATA_FLOAT
    )
    return filter_desc, conv


def test_im2col(cudnn, handle, race):
    x, columns = torch.randn(2, *DIMS[1:]), torch.empty(64 * 9, 2, 56 * 56)
    ours = bound(
        cudnn,
        "cudnnIm2Col",
        handle,
        describe(cudnn, x),
        x,
        *describe_3x3(cudnn, torch.empty(1, 64, 3, 3)),
        columns,
    )
    assert_agree(columns.transpose(0, 1), functional.unfold(x, 3, padding=1))
    race(TRANSFORMS, ours, {PYTORCH: lambda: functional.unfold(x, 3, padding=1)})


def test_fused_convolution_with_statistics(cudnn, handle, race):
    x, y, w = torch.randn(DIMS), torch.empty(DIMS), torch.randn(64, 64, 3, 3)
    scale, bias, sums, squares = (torch.randn(1, 64, 1, 1) for _ in range(4))
    made = {
        kind: cudnn.ffi.new(f"cudnnFusedOps{kind}_t*")
        for kind in ("ConstParamPack", "VariantParamPack", "Plan")
    }
    for kind, pointer in made.items():
        getattr(cudnn, f"cudnnCreateFusedOps{kind}")(
            pointer, cudnn.CUDNN_FUSED_SCALE_BIAS_ACTIVATION_CONV_BNSTATS
        )
    constants, variants, plan = (pointer[0] for pointer in made.values())
    relu, image, channels = cudnn.create("ActivationDescriptor"), describe(cudnn, x), describe(cudnn, scale)
    cudnn.cudnnSetActivationDescriptor(relu, cudnn.CUDNN_ACTIVATION_RELU, 0, 0.0)
    settings = dict(zip(["WDESC", "CONV_DESC"], describe_3x3(cudnn, w), strict=True))
    settings |= {
        "XDESC": image,
        "YDESC": image,
        "BN_EQSCALEBIAS_DESC": channels,
        "YSTATS_DESC": channels,
        "ACTIVATION_DESC": relu,
    }
    tensors = {
        "XDATA": x,
        "WDATA": w,
        "YDATA": y,
        "BN_EQSCALE": scale,
        "BN_EQBIAS": bias,
        "YSUM": sums,
        "YSQSUM": squares,
    }
    for label, tensor in tensors.items():
        settings[f"{label}_PLACEHOLDER"] = np.int32(cudnn.CUDNN_PTR_16B_ALIGNED)
        cudnn.cudnnSetFusedOpsVariantParamPackAttribute(
            variants, getattr(cudnn, f"CUDNN_PTR_{label}"), tensor.data_ptr()
        )
    for label, value in settings.items():
        cudnn.cudnnSetFusedOpsConstParamPackAttribute(
            constants, getattr(cudnn, f"CUDNN_PARAM_{label}"), value
        )
    cudnn.cudnnMakeFusedOpsPlan(handle, plan, constants, np.zeros(1, np.uint64))

    def theirs():
        result = functional.conv2d(torch.addcmul(bias, x, scale).relu_(), w, padding=1)
        return result, result.sum((0, 2, 3), keepdim=True), result.square().sum((0, 2, 3), keepdim=True)

    ours = bound(cudnn, "cudnnFusedOpsExecute", handle, plan, variants)
    for result, expected in zip((y, sums, squares), theirs(), strict=True):
        assert_agree(result, expected)
    race("Fused batch-norm operations", ours, {PYTORCH: theirs})
