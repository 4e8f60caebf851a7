"""cudnnConvolutionBiasActivationForward."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ..harness import FLOAT, FLOAT_TYPES, HALF, INT8, nchw, nhwc, strategies
from ..harness.faults import check_bad_call, described, nulls, unset
from .convolution import PLAIN, Call, shape, shapes
from .convolution_fused import FUNCTION, check_fused, fused_arguments, make_bias, residual


@pytest.mark.parametrize("mode", ["RELU", "IDENTITY"])
@pytest.mark.parametrize("layout", [nchw, nhwc])
@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
def test_alpha1_does_not_scale_the_bias(cudnn, dtype, layout, mode):
    call = Call(cudnn, "Forward", PLAIN, dtype, (layout,) * 3, alpha=0.5, beta=-2)
    check_fused(cudnn, call, residual(cudnn, call), mode)


@pytest.mark.parametrize("mode", ["SIGMOID", "TANH", "CLIPPED_RELU", "ELU", "SWISH"])
def test_other_activations(cudnn, mode):
    call = Call(cudnn, "Forward", PLAIN, alpha=0.25, beta=1, exact=False)
    check_fused(cudnn, call, residual(cudnn, call), mode)


@pytest.mark.parametrize("layout", [nchw, nhwc])
@pytest.mark.parametrize("dtype", [FLOAT, HALF], ids=str)
@pytest.mark.parametrize("alpha2", [0, 1, -0.5])
def test_z_is_y(cudnn, alpha2, dtype, layout):
    call = Call(cudnn, "Forward", PLAIN, dtype, (layout,) * 3, beta=alpha2)
    check_fused(cudnn, call, call.output)


def test_z_broadcasts(cudnn):
    z = cudnn.input(cudnn.random.integers((1, 8, 7, 1)))
    check_fused(cudnn, Call(cudnn, "Forward", PLAIN, beta=1), z)


@pytest.mark.parametrize("mode", ["RELU", "IDENTITY"])
def test_alpha2_of_zero_ignores_z(cudnn, mode):
    check_fused(cudnn, Call(cudnn, "Forward", PLAIN), cudnn.input(np.full(PLAIN.y, np.nan)), mode)


# In NCHW, NVIDIA's kernel keeps NaN under either option.
@pytest.mark.parametrize(
    ("propagate_nan", "layout"),
    [(True, nchw), (True, nhwc), (False, nhwc)],
    ids=["propagate-nchw", "propagate-nhwc", "drop-nhwc"],
)
def test_relu_of_nan(cudnn, propagate_nan, layout):
    call = Call(cudnn, "Forward", PLAIN, layouts=(layout,) * 3, beta=1)
    z = residual(cudnn, call)
    z.write(np.where(z.values == 0, np.nan, z.values))
    check_fused(cudnn, call, z, "RELU", propagate_nan)


@pytest.mark.parametrize(
    "case",
    [shape((2, 8, 6, 6), (8, 1, 3, 3), padding=1), shape((1, 4, 3, 4, 5), (4, 4, 2, 2, 2), flip=True)],
    ids=["depthwise", "3d"],
)
def test_shapes(cudnn, case):
    call = Call(cudnn, "Forward", case, beta=1)
    check_fused(cudnn, call, residual(cudnn, call))


@pytest.mark.parametrize("mode", ["RELU", "IDENTITY"])
@pytest.mark.parametrize("output_type", [INT8, FLOAT], ids=str)
def test_int8(cudnn, output_type, mode):
    call = Call(cudnn, "Forward", PLAIN, INT8, (nhwc,) * 3, 0.25, 0.5, output_type=output_type)
    call.first.write(cudnn.random.integers(PLAIN.x, -128, 127))
    check_fused(cudnn, call, residual(cudnn, call), mode)


@given(
    shape=shapes(),
    dtype=strategies.float_types,
    layouts=st.tuples(strategies.layouts, strategies.packed_layouts, strategies.layouts),
    z_layout=st.none() | strategies.layouts,
    scales=strategies.blends,
    mode=st.sampled_from(["RELU", "IDENTITY"]),
)
def test_any_fusion(cudnn, shape, dtype, layouts, z_layout, scales, mode):
    call = Call(cudnn, "Forward", shape, dtype, layouts, *scales)
    check_fused(cudnn, call, residual(cudnn, call, z_layout) if z_layout else call.output, mode)


BAD_CALLS = {
    **nulls("handle", "alpha1", "xDesc", "x", "wDesc", "w", "convDesc", "alpha2"),
    **nulls("zDesc", "z", "biasDesc", "bias", "activationDesc", "yDesc", "y"),
    "algo-unknown": 99,
    "zDesc-unset": unset("TensorDescriptor"),
    "zDesc-shape": described((2, 8, 7, 5)),
    "zDesc-type": described(PLAIN.y, HALF),
    "biasDesc-channels": described((1, 7, 1, 1)),
    "biasDesc-type": described((1, 8, 1, 1), HALF),
    "yDesc-shape": described((1, 8, 7, 6)),
}


@pytest.mark.parametrize("fault", BAD_CALLS)
def test_bad_call(cudnn, fault):
    call = Call(cudnn, "Forward", PLAIN, beta=1)
    good = fused_arguments(cudnn, call, residual(cudnn, call), make_bias(cudnn, call))
    check_bad_call(cudnn, FUNCTION, good, fault, BAD_CALLS[fault])
