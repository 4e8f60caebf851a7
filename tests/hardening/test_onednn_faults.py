"""Where oneDNN's CPU kernels are wrong, crash or leak, zdnn is not. Some faults need AVX-512 or AMX."""

import zlib

import numpy as np
import pytest

from conformance.backend.matmul import check_matmul, transposed
from conformance.harness import BFLOAT16, FLOAT, INT8, Session, nchw, nhwc
from conformance.harness.memory import HostMemory
from conformance.harness.values import Values
from conformance.legacy.convolution import Call, shape
from tests.differential.ageing import convolve_many_shapes, fill_new_memory_with_nan
from tests.differential.fenced_memory import FencedMemory
from zdnn import Library, library_path

from .host import in_new_process, process_bytes, threads
from .many_shapes import MEGABYTE

CHANNELS_LAST = (nhwc,) * 3


@pytest.mark.parametrize("count", [3, 4, 16])
@pytest.mark.parametrize("batches", [((2,), (2,), (2,)), ((1,), (3,), (3,)), ((1,), (1,), (1,))], ids=str)
def test_long_products_of_a_transposed_factor(cudnn, batches, count):
    with threads(count):
        check_matmul(cudnn, batches, (64, 64, 2048), layouts=(transposed, nchw, nchw))


def run_layers(cudnn):
    """oneDNN's second-best kernels are wrong for the first two, and round the third differently."""
    cudnn.random = Values("layers")
    Call(cudnn, "Forward", shape((2, 33, 8, 15), (256, 33, 1, 1)), BFLOAT16, CHANNELS_LAST).run_and_check()
    Call(
        cudnn, "Forward", shape((2, 20, 9, 9), (12, 5, 3, 3)), INT8, CHANNELS_LAST, output_type=FLOAT
    ).run_and_check()
    call = Call(
        cudnn, "Forward", shape((1, 64, 36, 36), (64, 64, 5, 5), 2), FLOAT, CHANNELS_LAST, exact=False
    )
    call.run_and_check()
    print(zlib.crc32(call.output.read_bytes()))


def run_layers_after_many_shapes(cudnn):
    convolve_many_shapes(cudnn, 1100)
    run_layers(cudnn)


@pytest.mark.parametrize("isa", ["ALL", "AVX512_CORE_BF16"])
def test_results_do_not_depend_on_earlier_shapes(cudnn, isa):
    fresh, aged = (
        in_new_process(cudnn, layers, OMP_NUM_THREADS="1", ONEDNN_MAX_CPU_ISA=isa)
        for layers in (run_layers, run_layers_after_many_shapes)
    )
    assert fresh == aged


def compile_equal_layers_as_kernels_are_freed(cudnn):
    """Each layer has new kernels, so every few of them zdnn empties oneDNN's cache. Its twin differs only in
    what the plan cache sees, and oneDNN describes that one from its cache."""
    for channels in range(1, 40):
        layer = shape((1, channels, 2, 3, 5), (8, channels, 1, 2, 2))
        for flip in (False, True):
            twin = shape(layer.x, layer.w, flip=flip)
            Call(cudnn, "Forward", twin, FLOAT, CHANNELS_LAST, alpha=-0.5).run_and_check()


def test_a_primitive_does_not_read_the_freed_descriptor_of_its_twin(cudnn):
    in_new_process(cudnn, compile_equal_layers_as_kernels_are_freed, MALLOC_PERTURB_="165")


def keep_one_plan_while_both_libraries_free_kernels(cudnn):
    """The two libraries share one oneDNN."""
    old = Session(Library(library_path(8)), HostMemory(), "old")
    kept = Call(old, "Forward", shape((1, 16, 2, 4, 4), (16, 16, 1, 1, 2)), layouts=CHANNELS_LAST)
    kept.run_and_check()
    convolve_many_shapes(cudnn, 300)
    before = process_bytes("VmSize")
    convolve_many_shapes(cudnn, 900)
    assert process_bytes("VmSize") - before < 16 * MEGABYTE
    kept.output.write(np.full(kept.output.dims, np.nan))
    kept.run_and_check()


def test_generated_code_is_freed_with_its_last_plan(cudnn):
    in_new_process(
        cudnn, keep_one_plan_while_both_libraries_free_kernels, ZDNN_PLAN_CACHE_SIZE="8", OMP_NUM_THREADS="1"
    )


def write_gradients_that_end_at_a_page(cudnn):
    fenced = Session(cudnn.library, FencedMemory(share_fenced_in_front=0), "fenced")
    for channels in (1, 3):
        layer = shape((1, channels, 33, 8), (1024, channels, 8, 8), padding=4, stride=2)
        Call(fenced, "BackwardData", layer, layouts=CHANNELS_LAST).run_and_check()


def test_backward_data_stays_inside_its_tensor(cudnn):
    in_new_process(cudnn, write_gradients_that_end_at_a_page, OMP_NUM_THREADS="1")


def add_to_pixels_that_are_not_aligned(cudnn):
    layer = shape((2, 9, 82, 270), (9, 1, 3, 3), padding=1)
    Call(cudnn, "Forward", layer, FLOAT, CHANNELS_LAST, beta=1.0).run_and_check()


def test_a_processor_without_avx_adds_to_unaligned_pixels(cudnn):
    settings = {"ONEDNN_MAX_CPU_ISA": "SSE41", "ZDNN_MAX_ISA": "baseline"}
    in_new_process(cudnn, add_to_pixels_that_are_not_aligned, **settings)


def convolve_odd_channels_beside_a_nan(cudnn):
    call = Call(cudnn, "Forward", shape((2, 1025, 194), (16, 1025, 4), padding=2), BFLOAT16, CHANNELS_LAST)
    values = call.first.values.copy()
    values[:, 0, ::9] = np.nan
    call.first.write(values)
    call.run_and_check()


def test_an_odd_last_channel_is_not_paired_with_the_next_pixel(cudnn):
    in_new_process(cudnn, convolve_odd_channels_beside_a_nan, ONEDNN_MAX_CPU_ISA="AVX512_CORE_BF16")


AWKWARD_LAYERS = [
    ("Forward", INT8, shape((1, 64, 9, 5, 41), (64, 64, 1, 1, 1), stride=2)),
    ("Forward", INT8, shape((1, 64, 12, 3, 61), (64, 64, 1, 1, 1), stride=2)),
    ("Forward", INT8, shape((1, 64, 70, 40), (64, 64, 1, 3), (0, 1), (3, 1))),
    ("Forward", FLOAT, shape((1, 16, 3, 3, 8), (16, 16, 1, 2, 3), (3, 4, 1))),
    ("BackwardData", FLOAT, shape((4, 3, 7, 7), (1100, 3, 7, 7))),
]


def convolve_awkward_layers(cudnn):
    for direction, dtype, layer in AWKWARD_LAYERS:
        Call(cudnn, direction, layer, dtype, CHANNELS_LAST, output_type=FLOAT).run_and_check()


@pytest.mark.parametrize("count", ["4", "48"])
def test_shapes_for_which_the_first_kernel_is_skipped(cudnn, count):
    in_new_process(cudnn, convolve_awkward_layers, OMP_NUM_THREADS=count)


def repeat_a_strided_pointwise_gradient(cudnn):
    """Threads that overwrite each other's buffers do so in about one run of thirty."""
    call = Call(cudnn, "BackwardFilter", shape((1, 4, 6504), (123, 4, 1), stride=2), FLOAT, CHANNELS_LAST)
    call.run_and_check()
    first = call.output.read_bytes()
    for _ in range(200):
        call.run()
        assert np.array_equal(call.output.read_bytes(), first)


def test_threads_do_not_share_the_buffer_for_strided_pixels(cudnn):
    settings = {"OMP_NUM_THREADS": "24", "ONEDNN_MAX_CPU_ISA": "AVX2", "ZDNN_MAX_ISA": "avx2"}
    in_new_process(cudnn, repeat_a_strided_pointwise_gradient, **settings)


def take_gradients_in_memory_full_of_nan(cudnn):
    fill_new_memory_with_nan()
    for width, taps in [(455, 7), (61, 3), (90, 5)]:
        layer = shape((1, 32, 7, width), (40, 32, taps, taps), taps // 2)
        Call(cudnn, "BackwardFilter", layer, BFLOAT16, CHANNELS_LAST).run_and_check()


def test_stale_scratch_memory_does_not_reach_a_gradient(cudnn):
    in_new_process(cudnn, take_gradients_in_memory_full_of_nan, OMP_NUM_THREADS="16")


def keep_bf16_subnormals(cudnn, side):
    call = Call(cudnn, "Forward", shape((1, 32, side, side), (32, 32, 1, 1)), BFLOAT16, CHANNELS_LAST)
    call.first.write(call.first.values * 2.0**-130)
    call.second.write(call.second.values * 2.0**100)
    call.run_and_check()


def keep_bf16_subnormals_in_a_large_layer(cudnn):
    keep_bf16_subnormals(cudnn, 64)


def test_small_bf16_layers_keep_subnormals(cudnn):
    keep_bf16_subnormals(cudnn, 8)


def test_large_bf16_layers_keep_subnormals_without_the_bf16_instructions(cudnn):
    in_new_process(cudnn, keep_bf16_subnormals_in_a_large_layer, ONEDNN_MAX_CPU_ISA="AVX512_CORE_VNNI")
