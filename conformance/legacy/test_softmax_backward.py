"""cudnnSoftmaxBackward."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ..harness import DOUBLE, FLOAT, FLOAT_TYPES, HALF, assert_gradient, nhwc, pitched, strategies
from ..harness.faults import check_bad_call, described, nulls
from .softmax import ALGORITHMS, DIMS, MODES, backward_arguments, check_backward, check_forward

every_algorithm = pytest.mark.parametrize("algorithm", ALGORITHMS)
every_mode = pytest.mark.parametrize("mode", MODES)


@every_algorithm
@every_mode
@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
def test_backward(cudnn, dtype, mode, algorithm):
    dy = cudnn.input(cudnn.random.normal(DIMS), dtype)
    check_backward(cudnn, algorithm, mode, dy, cudnn.output(DIMS, dtype))


@every_algorithm
@every_mode
@pytest.mark.parametrize("layout", [nhwc, pitched])
def test_blends(cudnn, layout, mode, algorithm):
    dy, dx = (
        cudnn.input(cudnn.random.normal(DIMS), FLOAT, layout),
        cudnn.output(DIMS, FLOAT, layout, beta=-0.5),
    )
    check_backward(cudnn, algorithm, mode, dy, dx, layout, alpha=2, beta=-0.5)


@every_algorithm
@pytest.mark.parametrize("dims", [(3, 5000, 1, 1), (1, 70, 25, 25)], ids=["long-rows", "wide-columns"])
def test_in_place(cudnn, dims, algorithm):
    dy = cudnn.inout(cudnn.random.normal(dims))
    check_backward(cudnn, algorithm, "CHANNEL", dy, dy)


@every_algorithm
@every_mode
@pytest.mark.unrecorded
def test_finite_differences(cudnn, mode, algorithm):
    def forward(values):
        y = cudnn.output(DIMS, DOUBLE)
        check_forward(cudnn, cudnn.input(values, DOUBLE), y, algorithm, mode)
        return y.read()

    x, dy = cudnn.random.normal(DIMS), cudnn.input(cudnn.random.normal(DIMS), DOUBLE)
    y, dx = cudnn.input(forward(x), DOUBLE), cudnn.output(DIMS, DOUBLE)
    cudnn.cudnnSoftmaxBackward(*backward_arguments(cudnn, algorithm, mode, y, dy, dx).values())
    assert_gradient(forward, x, dy.values, dx.read())


@given(
    dims=strategies.shapes(),
    dtype=strategies.float_types,
    layouts=st.tuples(*[strategies.layouts] * 3),
    algorithm=st.sampled_from(ALGORITHMS),
    mode=st.sampled_from(MODES),
    scales=strategies.blends,
)
def test_any_tensor(cudnn, dims, dtype, layouts, algorithm, mode, scales):
    dy = cudnn.input(cudnn.random.normal(dims), dtype, layouts[0])
    dx = cudnn.output(dims, dtype, layouts[1], scales[1])
    check_backward(cudnn, algorithm, mode, dy, dx, layouts[2], *scales)


BAD_CALLS = {
    **nulls("handle", "alpha", "yDesc", "y", "dyDesc", "dy", "beta", "dxDesc", "dx"),
    "algo-unknown": 99,
    "mode-unknown": 99,
    **{f"{name}-shape": described((2, 4, 3, 4)) for name in ("dyDesc", "dxDesc")},
    **{f"{name}-type": described(DIMS, HALF) for name in ("dyDesc", "dxDesc")},
}


@pytest.mark.parametrize("fault", BAD_CALLS)
def test_bad_call(cudnn, fault):
    y, dy = (cudnn.input(cudnn.random.normal(DIMS)) for _ in range(2))
    good = backward_arguments(cudnn, "ACCURATE", "CHANNEL", y, dy, cudnn.output(DIMS))
    check_bad_call(cudnn, "cudnnSoftmaxBackward", good, fault, BAD_CALLS[fault])
