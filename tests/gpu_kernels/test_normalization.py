"""Layer, RMS, instance and group normalisation, through the graph API."""

import pytest

from conformance.backend.normalization import Norm, Shape
from conformance.harness import BFLOAT16, FLOAT, HALF, nhwc, pitched
from conformance.harness.graphs import Graph

from .launches import KERNEL_TYPES, ONE_PROFILE, launched, variant

pytestmark = ONE_PROFILE


def rows(mode, count, length):
    return Shape(mode, (count, length, 1, 1), (count, 1, 1, 1), (1, length, 1, 1))


# The shape, the forward kernel's form, and whether the first backward kernel finds all the gradients.
SHAPES = {
    "layer": (rows("LAYER", 70, 776), "rows", True),
    "rms": (rows("RMS", 301, 24), "rows", True),
    "rows-of-a-block": (rows("LAYER", 5, 4096), "rows", True),
    "rows-of-a-long-share": (rows("LAYER", 7, 5000), "rows", True),
    "longest-rows-of-a-block": (rows("RMS", 3, 8192), "rows", True),
    "long-rows": (rows("LAYER", 3, 9000), "rows", False),
    "odd-rows": (rows("RMS", 9, 77), "single", False),
    "no-parameters": (Shape("LAYER", (9, 40, 1, 1), (9, 1, 1, 1), None), "rows", True),
    "adaptive": (Shape("ADA_LAYER", (3, 11, 32), (3, 11, 1), (3, 1, 32)), "rows", False),
    "across-planes": (Shape("LAYER", (2, 13, 3, 8), (2, 1, 3, 8), (1, 13, 1, 1)), "columns", False),
    "instance": (Shape("INSTANCE", (3, 5, 8, 9), (3, 5, 1, 1), (1, 5, 1, 1)), "rows", False),
    "instance-nhwc": (Shape("INSTANCE", (3, 16, 5, 9), (3, 16, 1, 1), (1, 16, 1, 1), nhwc), "columns", False),
    "group": (Shape("GROUP", (2, 12, 3, 8), (2, 3, 1, 1), (1, 12, 1, 1)), "rows", False),
    "group-nhwc": (Shape("GROUP", (2, 32, 24, 24), (2, 8, 1, 1), (1, 32, 1, 1), nhwc), "columns", False),
    "three-passes": (Shape("LAYER", (2, 3, 4, 5, 2, 8), (1, 3, 1, 5, 1, 8), None), "columns", False),
    "rms-in-pieces": (rows("RMS", 1, 75_016), "rows", False),
}

every_shape = pytest.mark.parametrize("name", SHAPES)
every_type = pytest.mark.parametrize("dtype", KERNEL_TYPES, ids=str)


@every_shape
@every_type
def test_forward(cudnn, dtype, name):
    shape, form, _ = SHAPES[name]
    with launched(cudnn) as kernels:
        Norm(cudnn, shape, dtype, has_bias=shape.mode != "RMS").check_forward()
    assert kernels[0] == variant("normalize", form, dtype)


@every_shape
@every_type
def test_backward(cudnn, dtype, name):
    shape, _, is_fused = SHAPES[name]
    with launched(cudnn) as kernels:
        Norm(cudnn, shape, dtype, has_bias=shape.mode != "RMS").check_backward()
    family = "row_gradients_long" if shape.x[1] > 4096 else "row_gradients"
    assert (kernels[0] == variant(family, "rows", dtype)) == is_fused


@pytest.mark.parametrize("length", [320, 77])
def test_rows_enough_for_smaller_teams(cudnn, length):
    """So it is on the emulated device, which has few multiprocessors."""
    Norm(cudnn, rows("LAYER", 801, length), HALF).check_forward()


@pytest.mark.parametrize(
    "name", ["layer", "rms", "long-rows", "odd-rows", "adaptive", "instance", "instance-nhwc"]
)
@pytest.mark.parametrize(
    ("dtype", "parameter_type"), [(HALF, HALF), (FLOAT, BFLOAT16), (BFLOAT16, FLOAT)], ids=str
)
def test_inference_is_one_launch(cudnn, dtype, parameter_type, name):
    norm = Norm(cudnn, SHAPES[name][0], dtype)
    norm.scale, norm.bias = (cudnn.input(given.values, parameter_type) for given in (norm.scale, norm.bias))
    with launched(cudnn) as kernels:
        norm.check_forward(phase="INFERENCE")
    assert len(kernels) == 1


@pytest.mark.parametrize("name", ["layer", "instance-nhwc"])
def test_misaligned_operands_and_strided_results(cudnn, name):
    norm = Norm(cudnn, SHAPES[name][0], HALF)
    norm.x, norm.scale = (
        cudnn.input(given.values, given.dtype, given.strides, offset=1) for given in (norm.x, norm.scale)
    )
    norm.check_forward()
    norm.check_forward(pitched)
    norm.check_backward(pitched, saved=False)


@pytest.mark.parametrize("name", ["layer", "rms-in-pieces"])
@pytest.mark.parametrize("dtype", [FLOAT, HALF], ids=str)
def test_epsilon_in_device_memory(cudnn, dtype, name):
    norm, graph = Norm(cudnn, SHAPES[name][0]), Graph(cudnn)
    y, epsilon = cudnn.output(norm.x.dims), cudnn.input([[[[2**-10]]]], dtype)
    norm.add_forward(graph, y, "INFERENCE", epsilon_desc=epsilon)
    graph.run()
    cudnn.check(y, norm.expected_y())
