"""cudnnSetTensor, cudnnScaleTensor and cudnnOpTensor."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ..harness import BFLOAT16, DOUBLE, FLOAT, FLOAT_TYPES, HALF, INT8, nchw, nhwc, pitched, strategies
from ..harness.faults import check_bad_call, described, fault_cases, nulls
from .tensor_arithmetic import DIMS, OPERATORS, check_op, op_arguments, operands

every_type = pytest.mark.parametrize("dtype", [*FLOAT_TYPES, INT8], ids=str)


def check_set_and_scale(cudnn, dims, dtype, layout):
    y = cudnn.output(dims, dtype, layout)
    cudnn.cudnnSetTensor(cudnn.handle, y.desc, y, cudnn.scalar(-2.7, dtype))
    cudnn.check(y, np.full(dims, -2.7), exact=True)
    y.write(cudnn.random.integers(dims, -100, 100))
    cudnn.cudnnScaleTensor(cudnn.handle, y.desc, y, cudnn.scalar(1.5, dtype))
    cudnn.check(y, 1.5 * y.values, exact=True)


@every_type
@pytest.mark.parametrize("layout", [nchw, pitched])
def test_set_and_scale(cudnn, dtype, layout):
    check_set_and_scale(cudnn, DIMS, dtype, layout)


@given(dims=strategies.shapes(2, 6), dtype=strategies.float_types, layout=strategies.layouts)
def test_set_and_scale_any_tensor(cudnn, dims, dtype, layout):
    check_set_and_scale(cudnn, dims, dtype, layout)


def test_scaling_nan_by_zero(cudnn):
    y = cudnn.output(DIMS)
    cudnn.cudnnScaleTensor(cudnn.handle, y.desc, y, cudnn.scalar(0))
    cudnn.check(y, np.zeros(DIMS))


@every_type
@pytest.mark.parametrize("op", OPERATORS)
def test_operators(cudnn, op, dtype):
    check_op(cudnn, op, *operands(cudnn, dtype, (DIMS, (1, 3, 1, 5), DIMS), (nchw, pitched, nhwc)))


@pytest.mark.parametrize(
    ("source", "result"), [(FLOAT, HALF), (HALF, FLOAT), (INT8, FLOAT), (BFLOAT16, FLOAT)], ids=str
)
def test_mixed_types(cudnn, source, result):
    check_op(cudnn, "MUL", *operands(cudnn, source, output_type=result))


def test_five_dimensions(cudnn):
    check_op(cudnn, "ADD", *operands(cudnn, dims=[(2, 3, 2, 2, 3)] * 3))


@pytest.mark.zdnn_only
def test_first_operand_broadcasts(cudnn):
    check_op(cudnn, "ADD", *operands(cudnn, dims=((2, 1, 4, 1), DIMS, DIMS)))


@pytest.mark.parametrize("shared", ["A", pytest.param("B", marks=pytest.mark.zdnn_only), "both"])
def test_in_place(cudnn, shared):
    a, b, c = operands(cudnn)
    check_op(cudnn, "MUL", a if shared == "B" else c, b if shared == "A" else c, c)


@pytest.mark.parametrize("propagate", [False, True], ids=["dropped", "propagated"])
@pytest.mark.parametrize("op", ["MIN", "MAX"])
def test_nan(cudnn, op, propagate):
    a, b = (
        cudnn.input(np.reshape(v, (1, 1, 1, 4))) for v in ([np.nan, 1, np.nan, 4], [2, np.nan, np.nan, 3])
    )
    c = cudnn.output(a.dims)
    cudnn.cudnnOpTensor(*op_arguments(cudnn, op, a, b, c, propagate_nan=propagate))
    expected = OPERATORS[op](a.values, b.values)
    cudnn.check(c, np.where(propagate & np.isnan(a.values + b.values), np.nan, expected))


@pytest.mark.parametrize("op", ["ADD", "MUL", "MAX"])
@pytest.mark.parametrize("operand", [0, 1], ids=["A", "B"])
def test_nan_scaled_by_zero(cudnn, op, operand):
    tensors = operands(cudnn)
    tensors[operand].write(np.full(DIMS, np.nan))
    cudnn.cudnnOpTensor(*op_arguments(cudnn, op, *tensors, (operand, 1 - operand, 0)))
    cudnn.check(tensors[2], OPERATORS[op](tensors[1 - operand].values, 0))


@given(
    op=st.sampled_from(list(OPERATORS)),
    dims=strategies.shapes(2, 5),
    kept=st.lists(st.booleans(), min_size=5, max_size=5),
    dtype=strategies.float_types,
    layouts=st.tuples(*[strategies.layouts] * 3),
    scales=strategies.blends,
)
def test_any_operation(cudnn, op, dims, kept, dtype, layouts, scales):
    small = [size if keep else 1 for size, keep in zip(dims, kept, strict=False)]
    check_op(cudnn, op, *operands(cudnn, dtype, (dims, small, dims), layouts, beta=scales[1]), (0.5, *scales))


def test_descriptor(cudnn):
    desc = cudnn.create("OpTensorDescriptor")
    cudnn.cudnnSetOpTensorDescriptor(desc, 3, DOUBLE.enum, 1)
    cudnn.check_value(cudnn.query("cudnnGetOpTensorDescriptor", desc), [3, 1, 1])


BAD_CALLS = {
    "cudnnSetTensor": nulls("handle", "yDesc", "y", "valuePtr"),
    "cudnnScaleTensor": nulls("handle", "yDesc", "y", "alpha"),
    "cudnnSetOpTensorDescriptor": {"opTensorOp-unknown": 9, "opTensorNanOpt-unknown": 9},
    "cudnnOpTensor": nulls("handle", "opTensorDesc", "alpha1", "A", "bDesc", "B", "C")
    | {
        "aDesc-shape": described((2, 2, 4, 5)),
        "bDesc-shape": described((2, 2, 4, 5)),
        "bDesc-type": described(DIMS, HALF),
        "cDesc-shape": described((2, 1, 4, 5)),
    },
}


@pytest.mark.parametrize(("function", "fault"), fault_cases(BAD_CALLS, ["opTensorDesc-null"]))
def test_bad_call(cudnn, function, fault):
    a, b, c = operands(cudnn)
    arguments = op_arguments(cudnn, "ADD", a, b, c)
    good = {"cudnnOpTensor": arguments, "cudnnSetOpTensorDescriptor": (arguments[1], 0, 0, 0)}.get(
        function, (cudnn.handle, c.desc, c, cudnn.scalar(2))
    )
    check_bad_call(cudnn, function, cudnn.named(function, *good), fault, BAD_CALLS[function][fault])
