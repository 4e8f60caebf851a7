"""The printed map kernels: each way of walking tensors, of moving their elements, and of converting them."""

import itertools

import numpy as np
import pytest

from conformance.harness import BFLOAT16, DOUBLE, FLOAT, HALF, INT8, INT32, INT64, UINT8, nchw, nhwc, pitched
from conformance.harness.graphs import Graph
from conformance.harness.layouts import mirrored, strides_in_order
from conformance.harness.small_types import BYTE_BOOLEAN, FP8_E4M3, FP8_E5M2

ONE_OF_EACH_SIZE = [INT8, HALF, FLOAT, DOUBLE]
TYPES = [*ONE_OF_EACH_SIZE, BFLOAT16, UINT8, INT32, INT64, FP8_E4M3, FP8_E5M2, BYTE_BOOLEAN]
SHAPES = {
    "one_element": (1, 1, 1, 1),
    "fewer_than_a_vector": (1, 3, 1, 1),
    "small_planes": (3, 5, 3, 3),
    "whole_tiles": (2, 64, 8, 16),
    "ragged_tiles": (2, 80, 9, 8),
    "odd_everything": (2, 67, 5, 15),
    "planes_of_49": (3, 96, 7, 7),
    "planes_of_49_in_ragged_tiles": (2, 200, 7, 7),
    "three_channels": (2, 3, 40, 40),
    "filter": (3, 520, 3, 3),
    "vectors_of_two": (1, 34, 6, 11),
}

# Maps are printed alike in every profile.
pytestmark = pytest.mark.parametrize("profile", ["zluda"])


def pointwise(cudnn, mode, inputs, y):
    graph = Graph(cudnn)
    graph.pointwise(mode, *inputs, out=y)
    graph.run()
    return y


def numbered(dims):
    """Values that every type of ONE_OF_EACH_SIZE holds, with a period that no shape shares."""
    return np.arange(np.prod(dims)).reshape(dims) % 251 - 125


def transform(cudnn, x, y, alpha=1.0, beta=0.0):
    alpha, beta = cudnn.scalar(alpha, y.dtype), cudnn.scalar(beta, y.dtype)
    cudnn.cudnnTransformTensor(cudnn.handle, alpha, x.desc, x, beta, y.desc, y)
    return y


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE, ids=str)
@pytest.mark.parametrize("shape", SHAPES)
def test_copies_between_layouts(cudnn, shape, dtype):
    dims = SHAPES[shape]
    for source, target in [(nchw, nchw), (nchw, nhwc), (nhwc, nchw), (pitched, nhwc), (nhwc, pitched)]:
        x = cudnn.input(numbered(dims), dtype, source)
        cudnn.check(transform(cudnn, x, cudnn.output(dims, dtype, target)), x.values, exact=True)
    is_small = np.prod(dims[1:]) < 1024
    assert cudnn.kernels == ({"map_linear"} if is_small else {"map_linear", "map_tiled"})


@pytest.mark.parametrize(
    "layouts", [(mirrored, nchw), (nchw, mirrored), (mirrored, nhwc)], ids=["from", "to", "turned"]
)
def test_negative_strides(cudnn, layouts):
    x = cudnn.input(numbered((2, 48, 3, 40)), FLOAT, layouts[0])
    cudnn.check(transform(cudnn, x, cudnn.output(x.dims, FLOAT, layouts[1])), x.values, exact=True)


@pytest.mark.parametrize("layout", [nchw, nhwc])
def test_misaligned_tensors(cudnn, layout):
    x = cudnn.input(numbered(SHAPES["ragged_tiles"]), HALF, offset=1)
    cudnn.check(transform(cudnn, x, cudnn.output(x.dims, HALF, layout, offset=3)), x.values, exact=True)


@pytest.mark.parametrize("order", list(itertools.permutations(range(4)))[1::2], ids=str)
def test_any_order_of_axes(cudnn, order):
    x = cudnn.input(numbered((3, 36, 32, 5)), HALF, strides_in_order((3, 36, 32, 5), order))
    cudnn.check(pointwise(cudnn, "NEG", [x], cudnn.output(x.dims)), -x.values, exact=True)


@pytest.mark.parametrize("layout", [nchw, nhwc])
@pytest.mark.parametrize("shape", ["small_planes", "odd_everything", "planes_of_49"])
def test_blending_reads_the_output(cudnn, shape, layout):
    x = cudnn.input(numbered(SHAPES[shape]), HALF)
    y = cudnn.output(x.dims, HALF, layout, beta=1)
    expected = 2 * x.values - 3 * y.values
    cudnn.check(transform(cudnn, x, y, 2.0, -3.0), expected, exact=True)


@pytest.mark.parametrize("layout", [nchw, nhwc])
def test_output_in_the_place_of_an_input(cudnn, layout):
    dims, graph = SHAPES["odd_everything"], Graph(cudnn)
    y, b = cudnn.inout(numbered(dims), HALF), cudnn.input(cudnn.random.integers(dims), HALF, layout)
    x = graph.declare(dims, HALF, y.strides)
    graph.pointers[x.uid] = y.address
    graph.pointwise("MUL", x, b, out=y)
    graph.run()
    cudnn.check(y, y.values * b.values, exact=True)
    assert len(cudnn.steps) == 1


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE, ids=str)
@pytest.mark.parametrize("layout", [nchw, nhwc])
@pytest.mark.parametrize("dims", [(3, 5, 7, 7), (2, 48, 4, 8), (5, 7, 1, 3)], ids=str)
def test_broadcasts(cudnn, dims, layout, dtype):
    x = cudnn.input(numbered(dims) // 2, dtype, layout)
    for kept in [(), (1,), (0,), (0, 1), (2, 3), (0, 3)]:
        b = cudnn.input(
            numbered([n if axis in kept else 1 for axis, n in enumerate(dims)]) // 2, dtype, layout
        )
        y = pointwise(cudnn, "SUB", [x, b], cudnn.output(dims, dtype, layout))
        cudnn.check(y, x.values - b.values, exact=True)


@pytest.mark.parametrize("count", [2, 7, 30])
def test_many_inputs_of_mixed_types_and_layouts(cudnn, count):
    """From 7 on, more inputs run across the output than shared memory takes."""
    dims, graph = SHAPES["ragged_tiles"], Graph(cudnn)
    kinds = itertools.cycle([(HALF, nchw), (INT8, nchw), (FLOAT, nhwc), (DOUBLE, nchw), (DOUBLE, nchw)])
    inputs = [cudnn.input(cudnn.random.integers(dims), *next(kinds)) for _ in range(count)]
    total, y = inputs[0], cudnn.output(dims, FLOAT, nhwc)
    for term in inputs[1:]:
        total = graph.pointwise("ADD", total, term, out=y if term is inputs[-1] else None)
    graph.run()
    cudnn.check(y, sum(term.values for term in inputs), exact=True)
    assert len(cudnn.steps) == 1


@pytest.mark.parametrize("layouts", list(itertools.product([nchw, nhwc], repeat=2)))
def test_several_outputs(cudnn, layouts):
    x, graph = cudnn.input(numbered(SHAPES["ragged_tiles"])), Graph(cudnn)
    negated, squared = cudnn.output(x.dims, HALF, layouts[0]), cudnn.output(x.dims, INT32, layouts[1])
    graph.pointwise("NEG", x, out=negated)
    graph.pointwise("MUL", negated, negated, out=squared)
    graph.run()
    cudnn.check(negated, -x.values, exact=True)
    cudnn.check(squared, x.values**2)


@pytest.mark.parametrize("layout", [nchw, nhwc])
@pytest.mark.parametrize("axis", range(4))
def test_indices(cudnn, axis, layout):
    x, graph = cudnn.input(numbered(SHAPES["odd_everything"]), FLOAT, layout), Graph(cudnn)
    y = cudnn.output(x.dims, FLOAT, nhwc)
    graph.pointwise("ADD", graph.pointwise("GEN_INDEX", x, axis=axis), x, out=y)
    graph.run()
    cudnn.check(y, np.indices(x.dims)[axis] + x.values, exact=True)


@pytest.mark.parametrize("dtype", [*ONE_OF_EACH_SIZE, BFLOAT16, INT32, INT64], ids=str)
def test_scalars_by_value(cudnn, dtype):
    x, graph = cudnn.input(numbered(SHAPES["small_planes"])), Graph(cudnn)
    y = cudnn.output(x.dims)
    graph.pointwise("MUL", x, graph.by_value(-3, dtype), out=y)
    graph.run()
    cudnn.check(y, -3 * x.values, exact=True)


def awkward_numbers():
    """Ties and limits of every type, with their neighbours in f32."""
    powers = 2.0 ** np.array([*range(-26, 18), -149, -134, -133, -127, -126, 31, 32, 63, 64, 127])
    ties = np.outer(
        powers, [1, 1.5, 1.125, 1.375, 1.0625, 1.1875, 1.8125, 1.875, 1 + 2**-8, 1 + 3 * 2**-11, 2 - 2**-11]
    )
    sizes = np.concatenate([ties.ravel(), [0, 2.5, 126.5, 127.5, 128.5, 254.5, 255.5]]).astype(np.float32)
    sizes = np.concatenate([sizes, np.nextafter(sizes, 0), np.nextafter(sizes, np.inf), [np.inf, np.nan]])
    return np.concatenate([sizes, -sizes]).reshape(1, 1, 1, -1)


@pytest.mark.parametrize("source", [FLOAT, DOUBLE], ids=str)
@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_narrowing_rounds_to_even_and_saturates(cudnn, dtype, source):
    x = cudnn.input(awkward_numbers(), source)
    y = pointwise(cudnn, "IDENTITY", [x], cudnn.output(x.dims, dtype))
    if dtype is BYTE_BOOLEAN:
        expected = x.values != 0
    elif dtype.is_float:
        expected = dtype.round(x.values)
        assert np.array_equal(np.signbit(y.read()[expected == 0]), np.signbit(x.values[expected == 0]))
    else:
        limits = np.iinfo(dtype.storage)
        expected = np.clip(np.rint(np.nan_to_num(x.values)), float(limits.min), float(limits.max))
    np.testing.assert_array_equal(y.read(), expected)


@pytest.mark.parametrize("target", [FLOAT, DOUBLE], ids=str)
@pytest.mark.parametrize("dtype", [HALF, BFLOAT16, FP8_E4M3, FP8_E5M2, INT8, UINT8, BYTE_BOOLEAN], ids=str)
def test_every_code_widens_exactly(cudnn, dtype, target):
    codes = np.arange(256**dtype.size).astype(f"u{dtype.size}")
    x = cudnn.input(np.zeros((1, 1, 1, codes.size)), dtype)
    x.write_bytes(codes.view(np.uint8))
    with np.errstate(invalid="ignore"):
        expected = codes != 0 if dtype is BYTE_BOOLEAN else dtype.decode(codes.view(dtype.storage))
    y = pointwise(cudnn, "IDENTITY", [x], cudnn.output(x.dims, target))
    np.testing.assert_array_equal(y.read().ravel(), expected)


@pytest.mark.parametrize("layout", [nchw, nhwc])
@pytest.mark.parametrize("dtype", [FP8_E5M2, HALF, BFLOAT16, FLOAT, INT32, INT64, DOUBLE], ids=str)
def test_copies_keep_every_bit(cudnn, dtype, layout):
    dims = SHAPES["ragged_tiles"]
    # Bytes near 255 make many NaN, each with a payload of its own.
    data = np.minimum(cudnn.random.integers((*dims, dtype.size), 0, 511), 255).astype(np.uint8)
    x = cudnn.input(np.zeros(dims), dtype)
    x.write_bytes(data.ravel())
    y = pointwise(cudnn, "IDENTITY", [x], cudnn.output(dims, dtype, layout))
    assert np.array_equal(y.read_bytes(), (data if layout is nchw else np.moveaxis(data, 1, 3)).ravel())


def test_offsets_beyond_31_bits(cudnn):
    dims, gap = (2, 48, 5, 16), 2**31 + 16
    images, bias = numbered(dims).astype(np.int8), cudnn.input(numbered((1, 48, 1, 1)))
    address = cudnn.memory.allocate(gap + images[1].size)
    cudnn.cleanup.callback(cudnn.memory.free, address)
    for number, image in enumerate(images):
        cudnn.memory.write(address + number * gap, image.view(np.uint8).ravel())
    for layout in (nchw, nhwc):
        graph, y = Graph(cudnn), cudnn.output(dims, HALF, layout)
        x = graph.declare(dims, INT8, (gap, *nchw(dims)[1:]))
        graph.pointers[x.uid] = address
        graph.pointwise("ADD", x, bias, out=y)
        graph.run()
        cudnn.check(y, images + bias.values, exact=True)
