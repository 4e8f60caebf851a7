"""cudnnBatchNormalizationForwardInference and cudnnDeriveBNTensorDescriptor."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ..harness import BFLOAT16, DOUBLE, FLOAT, FLOAT_TYPES, HALF, INT8, nchw, nhwc, pitched, strategies
from ..harness.faults import check_bad_call, described, nulls, outcome, unset
from .batch_norm import every_mode
from .batch_norm_inference import FUNCTION, MODES, check_inference, inference_arguments, make_parameters
from .descriptors import read_tensor

DIMS = (2, 5, 3, 4)


@every_mode
@pytest.mark.parametrize("layout", [nchw, nhwc])
@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
def test_inference(cudnn, dtype, layout, mode):
    x, y = cudnn.input(cudnn.random.normal(DIMS), dtype, layout), cudnn.output(DIMS, dtype, layout)
    check_inference(cudnn, mode, x, y, make_parameters(cudnn, x, mode))


@every_mode
@pytest.mark.parametrize("layout", [nchw, nhwc, pitched])
def test_blends_in_3d(cudnn, layout, mode):
    x = cudnn.input(cudnn.random.normal((2, 3, 2, 3, 4)), FLOAT, layout)
    y = cudnn.output(x.dims, FLOAT, layout, beta=2)
    check_inference(cudnn, mode, x, y, make_parameters(cudnn, x, mode), alpha=-0.5, beta=2)


@pytest.mark.parametrize("epsilon", [0, 1e-5])
def test_in_place(cudnn, epsilon):
    x = cudnn.inout(cudnn.random.normal(DIMS))
    check_inference(cudnn, "SPATIAL", x, x, make_parameters(cudnn, x, "SPATIAL"), epsilon=epsilon)


def test_int8(cudnn):
    x = cudnn.input(cudnn.random.integers((2, 4, 3, 3), -128, 127), INT8, nhwc)
    check_inference(
        cudnn, "SPATIAL", x, cudnn.output(x.dims, INT8, nhwc), make_parameters(cudnn, x, "SPATIAL")
    )


@given(
    dims=strategies.shapes(),
    dtype=strategies.float_types,
    layouts=st.tuples(strategies.layouts, strategies.layouts),
    mode=st.sampled_from(MODES),
    scales=strategies.blends,
)
def test_any_tensor(cudnn, dims, dtype, layouts, mode, scales):
    x = cudnn.input(cudnn.random.normal(dims), dtype, layouts[0])
    y = cudnn.output(dims, dtype, layouts[1], beta=scales[1])
    check_inference(cudnn, mode, x, y, make_parameters(cudnn, x, mode), *scales)


@every_mode
@pytest.mark.parametrize(
    ("dims", "dtype", "layout"),
    [
        (DIMS, FLOAT, nchw),
        (DIMS, HALF, nhwc),
        (DIMS, BFLOAT16, pitched),
        (DIMS, INT8, nhwc),
        ((*DIMS, 2), DOUBLE, nchw),
        (DIMS[:3], FLOAT, nchw),
    ],
    ids=["f32", "f16-nhwc", "bf16-pitched", "s8-nhwc", "f64-3d", "1d"],
)
def test_derived_descriptor(cudnn, dims, dtype, layout, mode):
    def derive():
        derived, x_desc = cudnn.create("TensorDescriptor"), cudnn.tensor_descriptor(dims, dtype, layout)
        cudnn.cudnnDeriveBNTensorDescriptor(derived, x_desc, f"CUDNN_BATCHNORM_{mode}")
        return read_tensor(cudnn, derived)

    cudnn.check_value(outcome(derive))


BAD_CALLS = {
    **nulls("handle", "alpha", "beta", "xDesc", "x", "yDesc", "y", "bnScaleBiasMeanVarDesc"),
    **nulls("bnScale", "bnBias", "estimatedMean", "estimatedVariance"),
    "mode-unknown": 99,
    "epsilon-negative": -1e-5,
    "xDesc-unset": unset("TensorDescriptor"),
    "yDesc-shape": described((2, 5, 3, 3)),
    "yDesc-type": described(DIMS, HALF),
    "bnScaleBiasMeanVarDesc-channels": described((1, 4, 1, 1)),
    "bnScaleBiasMeanVarDesc-rank": described((1, 5, 1, 1, 1)),
    "bnScaleBiasMeanVarDesc-type": described((1, 5, 1, 1), HALF),
}


@pytest.mark.parametrize("fault", BAD_CALLS)
def test_bad_call(cudnn, fault):
    x, y = cudnn.input(cudnn.random.normal(DIMS)), cudnn.output(DIMS)
    good = inference_arguments(cudnn, "SPATIAL", x, y, make_parameters(cudnn, x, "SPATIAL"))
    check_bad_call(cudnn, FUNCTION, good, fault, BAD_CALLS[fault])
