"""The softmax kernels, in each of their forms."""

import numpy as np
import pytest

from conformance.harness import DOUBLE, FLOAT, HALF, nchw, nhwc, pitched
from conformance.legacy.softmax import check_backward, check_forward

from .launches import KERNEL_TYPES, ONE_PROFILE, launched, variant

pytestmark = ONE_PROFILE

# The dimensions, of which the second is normalised, the kernel's form, and the number of launches.
SHAPES = {
    "short-rows": ((301, 8, 1, 1), "rows", 1),
    "rows": ((5, 1000, 1, 1), "rows", 1),
    "rows-in-batches": ((2, 17_000, 1, 1), "rows", 1),
    "rows-in-pieces": ((1, 75_016, 1, 1), "rows", 2),
    "shortest-ragged-rows": ((19, 265, 1, 1), "rows", 1),
    "ragged-rows": ((9, 1027, 1, 1), "rows", 1),
    "ragged-rows-in-pieces": ((2, 75_013, 1, 1), "rows", 2),
    "columns": ((2, 21, 5, 24), "columns", 1),
    "columns-in-pieces": ((1, 9001, 1, 8), "columns", 2),
    "odd-rows": ((9, 67, 1, 1), "single", 1),
    "odd-columns-in-pieces": ((1, 5003, 1, 3), "single", 2),
    "one-class": ((2, 1, 3, 1), "single", 1),
}

every_shape = pytest.mark.parametrize("name", SHAPES)
every_type = pytest.mark.parametrize("dtype", KERNEL_TYPES, ids=str)
both_algorithms = pytest.mark.parametrize("algorithm", ["ACCURATE", "LOG"])


@every_shape
@every_type
@both_algorithms
def test_forward(cudnn, algorithm, dtype, name):
    dims, form, launches = SHAPES[name]
    x = cudnn.input(3 * cudnn.random.normal(dims), dtype)
    with launched(cudnn) as kernels:
        check_forward(cudnn, x, cudnn.output(dims, dtype), algorithm)
    assert kernels == [variant("softmax", form, dtype)] * launches


@every_shape
@every_type
@both_algorithms
def test_backward(cudnn, algorithm, dtype, name):
    dims, form, launches = SHAPES[name]
    dy = cudnn.input(cudnn.random.normal(dims), dtype)
    with launched(cudnn) as kernels:
        check_backward(cudnn, algorithm, "CHANNEL", dy, cudnn.output(dims, dtype))
    assert kernels == [variant("softmax_gradient", form, dtype)] * launches


@pytest.mark.parametrize("dims", [(5, 40, 1, 1), (5, 40_000, 1, 1), (5, 1001, 1, 1), (5, 30, 1, 4)], ids=str)
@both_algorithms
def test_special_values_in_place(cudnn, algorithm, dims):
    values = cudnn.random.normal(dims)
    values[0, : dims[1] * 3 // 4], values[1], values[2, 7], values[3, -1] = -np.inf, -np.inf, np.inf, np.nan
    values[4] += 1e4
    x = cudnn.inout(values)
    check_forward(cudnn, x, x, algorithm)


@pytest.mark.parametrize("mode", ["CHANNEL", "INSTANCE"])
@pytest.mark.parametrize("layout", [nchw, nhwc, pitched, (12, 48, 4, 1)])
@pytest.mark.parametrize("dtype", [FLOAT, HALF, DOUBLE], ids=str)
def test_misaligned_blend(cudnn, dtype, layout, mode):
    dims = (4, 8, 3, 4)
    x = cudnn.input(cudnn.random.normal(dims), dtype, layout, offset=1)
    y, dx = (cudnn.output(dims, dtype, layout, beta=0.5, offset=3) for _ in range(2))
    check_forward(cudnn, x, y, mode=mode, alpha=2, beta=0.5)
    check_backward(cudnn, "ACCURATE", mode, x, dx, alpha=2, beta=0.5)
