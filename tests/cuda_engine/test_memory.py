"""Scratch memory comes from the workspace, or else from the device."""

import numpy as np
import pytest

from conformance.harness import BFLOAT16, FLOAT, HALF, nchw, nhwc
from conformance.legacy.convolution import PASSES, Call, shape
from zdnn import CudnnError

from .work import Convolution, ProductSums, use_stream


def is_untouched(workspace):
    return len(np.unique(workspace.read_bytes())) == 1


def test_a_workspace_serves_on_a_full_device(cudnn, cuda, emulator):
    work, sums = Convolution(cudnn, with_workspace=True), ProductSums(cudnn)
    workspace = cudnn.workspace(sums.plan.get("workspace_size")[0])
    cuda.leave_free(0)
    work.run()
    sums.run(workspace)
    work.check()
    sums.check()
    assert not is_untouched(work.workspace)
    assert not is_untouched(workspace)


def test_a_workspace_may_lie_at_any_address(cudnn):
    work = Convolution(cudnn, with_workspace=True)
    larger = cudnn.workspace(work.workspace.size + 1)
    work.arguments["workSpace"] = larger.address + 1
    work.run()
    work.check()
    assert not is_untouched(larger)


def test_a_workspace_that_is_too_small_is_left_alone(cudnn):
    work = Convolution(cudnn, with_workspace=True)
    work.arguments["workSpaceSizeInBytes"] = 64
    work.run()
    work.check()
    assert is_untouched(work.workspace)


def test_a_graphs_workspace_is_not_trusted_unless_its_size_was_asked(cudnn):
    sums, token = ProductSums(cudnn), cudnn.workspace(16)
    sums.run(token)
    sums.check()
    assert is_untouched(token)


def test_a_graph_runs_without_the_workspace_that_it_asked_for(cudnn):
    sums = ProductSums(cudnn)
    assert sums.plan.get("workspace_size")[0] > 0
    sums.run(0)
    sums.check()


def test_algorithm_0_asks_for_no_workspace(cudnn):
    call = Convolution(cudnn).call
    assert call.workspace(1).size > 0
    assert call.workspace(0).size == 0
    call.run_and_check(0)


def test_a_full_device_is_a_status_and_the_handle_survives(cudnn, cuda, emulator):
    work = Convolution(cudnn)
    cuda.leave_free(0)
    with pytest.raises(CudnnError, match=r"DEVICE_ALLOCATION_FAILED.*out of memory"):
        work.run()
    assert not work.has_run()
    cuda.limit_memory(0)
    work.run()
    work.check()


def test_a_full_device_makes_streams_share_and_outgrown_blocks_go(cudnn, cuda, emulator):
    first, second, larger = (Convolution(cudnn, size) for size in (100, 100, 110))
    cuda.leave_free(larger.workspace.size)
    emulator.testCudaInterleave(1)
    for work in (first, second, larger):
        use_stream(cudnn, cuda.stream())
        work.run()
    for work in (first, second, larger):
        work.check()


def test_destroying_the_handle_frees_its_memory(cudnn, cuda, emulator):
    work = Convolution(cudnn)
    before = cuda.counts("cuMemAlloc", "cuMemFree")
    work.run()
    cudnn.cudnnDestroy(vars(cudnn).pop("handle"))
    after = cuda.counts("cuMemAlloc", "cuMemFree")
    assert after["cuMemAlloc"] - before["cuMemAlloc"] == after["cuMemFree"] - before["cuMemFree"] > 0
    work.check()


@pytest.mark.parametrize(
    "name", ["cuLaunchKernel", "cuMemAlloc", "cuEventCreate", "cuEventRecord", "cuPointerGetAttributes"]
)
def test_a_failure_of_the_driver_is_named_and_the_handle_survives(cudnn, emulator, name):
    work, unknown_error = Convolution(cudnn), 999
    emulator.testCudaFailCall(name.encode(), 0, unknown_error)
    with pytest.raises(CudnnError, match=f"EXECUTION_FAILED.*{name}.* 999"):
        work.run()
    work.run()
    work.check()


@pytest.mark.parametrize("layout", [nchw, nhwc])
@pytest.mark.parametrize("dtype", [FLOAT, HALF, BFLOAT16], ids=str)
@pytest.mark.parametrize("direction", PASSES)
def test_addresses_aligned_only_to_their_element(cudnn, direction, dtype, layout):
    layer = shape((2, 16, 6, 8), (16, 16, 3, 3), padding=1)
    Call(cudnn, direction, layer, dtype, (layout,) * 3, beta=1.0, offset=1).run_and_check()


@pytest.mark.parametrize("direction", PASSES)
def test_results_repeat_wherever_the_scratch_memory_is(cudnn, direction):
    call = Call(cudnn, direction, shape((4, 24, 14, 14), (40, 24, 3, 3), padding=1), exact=False)
    results = set()
    for algorithm in (1, 1, 0):
        call.run(algorithm)
        results.add(call.output.read_bytes().tobytes())
    assert len(results) == 1
    call.check()
