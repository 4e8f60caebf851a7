"""What cannot be computed in place is staged, and refused while a stream is being captured."""

import pytest

from conformance.harness import DOUBLE
from conformance.harness.memory import HostMemory, PinnedMemory
from conformance.legacy.convolution import Call
from zdnn import CudnnError

from .work import HOST_ONLY, Convolution, use_stream


def in_memory(cudnn, memory, make):
    device, cudnn.memory = cudnn.memory, memory
    try:
        return make()
    finally:
        cudnn.memory = device


@pytest.mark.parametrize("kind", ["pageable", "pinned"])
def test_host_memory_is_computed_on_the_device(cudnn, kind):
    memory = HostMemory() if kind == "pageable" else PinnedMemory(cudnn.memory)
    work = in_memory(cudnn, memory, lambda: Convolution(cudnn, with_workspace=True, beta=2.0))
    work.run()
    assert cudnn.kernels
    work.check()


def test_a_host_step_is_staged_and_named(cudnn):
    cudnn.may_stage = True
    Call(cudnn, "Forward", HOST_ONLY, DOUBLE).run_and_check()
    assert "convolution f64 host" in cudnn.steps


@pytest.mark.parametrize("cause", ["step 'convolution f64 host'", "outside the device's memory"])
def test_staging_is_refused_under_capture_and_the_capture_goes_on(cudnn, cuda, cause):
    if "step" in cause:
        refused = Call(cudnn, "Forward", HOST_ONLY, DOUBLE).arguments()
    else:
        refused = in_memory(cudnn, HostMemory(), lambda: Convolution(cudnn)).arguments
    work, stream = Convolution(cudnn), cuda.stream()
    use_stream(cudnn, stream)
    with cuda.capture(stream) as replay:
        with pytest.raises(CudnnError, match=f"NOT_SUPPORTED.*captured.*{cause}"):
            cudnn.cudnnConvolutionForward(*refused.values())
        work.run()
    replay()
    work.check()
