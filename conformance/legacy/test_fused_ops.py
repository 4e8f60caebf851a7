"""cudnnFusedOps*: the packs, and each operation that cuDNN defines."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ..harness import DOUBLE, FLOAT, HALF, INT8, INT32, nchw, nhwc, strategies
from ..harness.faults import outcome
from ..harness.gradients import assert_gradient_at
from .convolution import shape, shapes
from .fused_ops import (
    CONV_ADD,
    INFERENCE,
    LAYER,
    TRAINING,
    Fusion,
    NormalizedLayer,
    per_channel,
)

PARTS = {"all": (1, 1, 1), "affine": (1, 1, 0), "bias-relu": (0, 1, 1), "none": (0, 0, 0)}
LAYERS = {"3x3": LAYER, "1x1": shape((8, 64, 8, 8), (64, 64, 1, 1))}


@pytest.mark.parametrize("parts", PARTS)
@pytest.mark.parametrize("layer", LAYERS)
def test_convolution_with_statistics(cudnn, layer, parts):
    NormalizedLayer(cudnn, LAYERS[layer], parts=PARTS[parts]).check_forward()


@pytest.mark.parametrize("parts", PARTS)
@pytest.mark.parametrize(("dtype", "layout"), [(HALF, nhwc), (FLOAT, nchw)], ids=["f16", "f32"])
def test_weight_gradient(cudnn, dtype, layout, parts):
    NormalizedLayer(cudnn, LAYER, dtype, layout, PARTS[parts]).check_weight_gradient()


@pytest.mark.zdnn_only
def test_finite_differences(cudnn):
    layer = NormalizedLayer(cudnn, shape((2, 3, 5, 5), (4, 3, 3, 2), 1, 2), DOUBLE)
    assert_gradient_at(layer.w, layer.check_forward, layer.dy.values, layer.check_weight_gradient())


@given(
    layer=shapes(),
    dtype=strategies.float_types,
    layout=strategies.packed_layouts,
    parts=st.tuples(*[st.booleans()] * 3),
)
def test_any_layer(cudnn, layer, dtype, layout, parts):
    normalized = NormalizedLayer(cudnn, layer, dtype, layout, parts)
    normalized.check_forward()
    normalized.check_weight_gradient()


def check_finalize(cudnn, ops, channels=32, dtype=FLOAT, result_type=HALF, keeps_statistics=True):
    dims, count, factor, epsilon = (1, channels, 1, 1), 10, 0.25, 1e-3
    scale, bias, sums = (cudnn.input(cudnn.random.normal(dims), dtype) for _ in range(3))
    squares = cudnn.input(cudnn.random.uniform(dims, 5, 20), dtype)
    running = [cudnn.inout(cudnn.random.uniform(dims, 0.5, 2), dtype) for _ in range(2)]
    results = [cudnn.output(dims, result_type) for _ in range(2)]
    fusion = Fusion(cudnn, ops)
    fusion.give(BN_SCALE=scale, BN_BIAS=bias, BN_EQSCALE=results[0], BN_EQBIAS=results[1])
    fusion.bind("SCALAR_DOUBLE_BN_EPSILON", np.float64(epsilon))
    mean, variance = (tensor.values for tensor in running)
    expected = {tensor: tensor.values for tensor in running}
    if ops == TRAINING:
        fusion.give(YSUM=sums, YSQSUM=squares)
        fusion.bind("SCALAR_INT64_T_BN_ACCUMULATION_COUNT", np.int64(count))
        fusion.bind("SCALAR_DOUBLE_BN_EXP_AVG_FACTOR", np.float64(factor))
        mean = sums.values / count
        variance = squares.values / count - mean**2
    if ops == INFERENCE or keeps_statistics:
        fusion.give(BN_RUNNING_MEAN=running[0], BN_RUNNING_VAR=running[1])
    inverse = (variance + epsilon) ** -0.5
    if ops == TRAINING and keeps_statistics:
        saved = [cudnn.output(dims, dtype) for _ in range(2)]
        fusion.give(BN_SAVED_MEAN=saved[0], BN_SAVED_INVSTD=saved[1])
        latest = zip(running, (mean, variance * count / (count - 1)), strict=True)
        expected = {tensor: (1 - factor) * tensor.values + factor * value for tensor, value in latest}
        expected |= {saved[0]: mean, saved[1]: inverse}
    fusion.run()
    expected |= {results[0]: scale.values * inverse, results[1]: bias.values - mean * scale.values * inverse}
    for tensor, values in expected.items():
        cudnn.check(tensor, values, scale=4)


@pytest.mark.parametrize("result_type", [HALF, FLOAT], ids=str)
@pytest.mark.parametrize("ops", [TRAINING, INFERENCE], ids=["training", "inference"])
def test_finalize(cudnn, ops, result_type):
    check_finalize(cudnn, ops, result_type=result_type)


def test_finalize_without_saved_or_running_statistics(cudnn):
    check_finalize(cudnn, TRAINING, keeps_statistics=False)


@given(
    ops=st.sampled_from([TRAINING, INFERENCE]),
    channels=strategies.channels,
    dtype=strategies.float_types,
    keeps=st.booleans(),
)
def test_any_finalize(cudnn, ops, channels, dtype, keeps):
    check_finalize(cudnn, ops, channels, dtype.compute, dtype, keeps)


@pytest.mark.parametrize("has_residual", [True, False], ids=["residual", "alone"])
@pytest.mark.parametrize("dtype", [INT8, pytest.param(FLOAT, marks=pytest.mark.zdnn_only)], ids=str)
def test_convolution_scaled_by_channel(cudnn, dtype, has_residual):
    layer = NormalizedLayer(cudnn, dtype=dtype)
    scale, z_scale, bias = (
        cudnn.input(cudnn.random.integers(per_channel(LAYER.y)) / 4, FLOAT, nhwc) for _ in range(3)
    )
    y, z = cudnn.output(LAYER.y, dtype, nhwc), layer.dy
    fusion = Fusion(cudnn, CONV_ADD)
    fusion.convolve(LAYER.conv, INT32 if dtype is INT8 else FLOAT, relu=True)
    fusion.give(XDATA=layer.x, WDATA=layer.w, YDATA=y, BN_EQSCALE=scale, BN_Z_EQBIAS=bias)
    if has_residual:
        fusion.give(ZDATA=z, BN_Z_EQSCALE=z_scale)
    fusion.run()
    result = LAYER.conv.forward(layer.x.values, layer.w.values) * scale.values + bias.values
    cudnn.check(y, np.maximum(result + has_residual * z.values * z_scale.values, 0))


@pytest.mark.parametrize("ops", range(7))
def test_labels_of_each_operation(cudnn, ops):
    fusion, enums = Fusion(cudnn, ops), cudnn.library.api.enums
    placeholders = [name for name in enums["cudnnFusedOpsConstParamLabel_t"] if name.endswith("PLACEHOLDER")]
    cudnn.check_value(
        [
            outcome(lambda n=name: fusion.set(n.removeprefix("CUDNN_PARAM_"), np.int32(1)))
            for name in placeholders
        ]
    )
    variants = enums["cudnnFusedOpsVariantParamLabel_t"]
    cudnn.check_value(
        [outcome(lambda n=name: fusion.bind(n.removeprefix("CUDNN_"), np.ones(1))) for name in variants]
    )


def test_packs_give_back_what_was_set(cudnn):
    fusion, is_null, number = Fusion(cudnn, TRAINING), np.zeros(1, np.int32), np.zeros(1, np.int32)
    sums, copy = cudnn.input(np.ones((1, 8, 1, 1))), cudnn.create("TensorDescriptor")

    def get(label, destination):
        cudnn.cudnnGetFusedOpsConstParamPackAttribute(
            fusion.constants, f"CUDNN_PARAM_{label}", destination, is_null
        )
        return is_null[0]

    cudnn.check_value(get("YSTATS_DESC", copy), 1)
    fusion.give(YSUM=sums)
    cudnn.cudnnSetTensor4dDescriptor(sums.desc, 0, 0, 1, 2, 3, 4)
    cudnn.check_value(
        [get("YSTATS_DESC", copy), *cudnn.query("cudnnGetTensor4dDescriptor", copy)[:5]], [0, 0, 1, 8, 1, 1]
    )
    cudnn.check_value([get("YSUM_PLACEHOLDER", number), number[0]], [0, 2])
    fusion.bind("SCALAR_DOUBLE_BN_EPSILON", np.float64(0.5))
    epsilon, address = np.zeros(1), np.zeros(1, np.uint64)
    cudnn.cudnnGetFusedOpsVariantParamPackAttribute(
        fusion.variants, "CUDNN_SCALAR_DOUBLE_BN_EPSILON", epsilon
    )
    cudnn.cudnnGetFusedOpsVariantParamPackAttribute(fusion.variants, "CUDNN_PTR_YSUM", address)
    cudnn.check_value([epsilon[0], address[0] == sums.address], [0.5, True])


BAD_PLANS = {
    "XDESC": lambda cudnn: None,
    "CONV_DESC": lambda cudnn: None,
    "DYDESC": lambda cudnn: cudnn.tensor_descriptor((2, 32, 5, 6), HALF, nhwc),
    "BN_EQSCALEBIAS_DESC": lambda cudnn: cudnn.tensor_descriptor((1, 16, 1, 1), HALF, nhwc),
}


@pytest.mark.parametrize("label", BAD_PLANS)
def test_bad_plan(cudnn, label):
    fusion, _ = NormalizedLayer(cudnn).weight_fusion()
    fusion.set(label, BAD_PLANS[label](cudnn))
    with cudnn.refused(None, naming=f"CUDNN_PARAM_{label}"):
        fusion.make()


def test_plan_must_be_made(cudnn):
    fusion, _ = NormalizedLayer(cudnn).weight_fusion()
    with cudnn.refused("NOT_INITIALIZED", naming="cudnnMakeFusedOpsPlan"):
        fusion.execute()


def test_promised_pointer_must_be_given(cudnn):
    fusion, _ = NormalizedLayer(cudnn).weight_fusion()
    fusion.make()
    fusion.bind("PTR_BN_EQBIAS", None)
    with cudnn.refused(None, naming="CUDNN_PTR_BN_EQBIAS"):
        fusion.execute()


def test_pack_of_another_operation(cudnn):
    fusion, _ = NormalizedLayer(cudnn).weight_fusion()
    fusion.plan = Fusion(cudnn, TRAINING).plan
    with cudnn.refused(None, naming="constPack"):
        fusion.make()


@pytest.mark.zdnn_only
@pytest.mark.parametrize("ops", [5, 6])
def test_reserved_operations_are_refused(cudnn, ops):
    with cudnn.refused("NOT_SUPPORTED", naming="reserves"):
        Fusion(cudnn, ops).make()
