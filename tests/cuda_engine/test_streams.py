"""Calls are enqueued on the handle's stream, and can be captured there."""

import pytest

from .work import Convolution, use_stream

SLOW_CALLS = [
    *("cuMemAlloc", "cuMemFree", "cuMemHostAlloc", "cuModuleLoadData", "cuEventCreate"),
    *("cuStreamSynchronize", "cuEventSynchronize", "cuCtxSynchronize"),
    *("cuMemcpyAsync", "cuMemcpyDtoHAsync", "cuMemcpyHtoDAsync"),
]


@pytest.mark.parametrize("with_workspace", [False, True])
def test_a_warm_call_only_enqueues(cudnn, cuda, emulator, with_workspace):
    work = Convolution(cudnn, with_workspace=with_workspace, alpha=2.0)
    use_stream(cudnn, cuda.stream())
    work.run()
    before, launches = cuda.counts(*SLOW_CALLS), cuda.counts("cuLaunchKernel")
    work.run()
    assert cuda.counts(*SLOW_CALLS) == before
    assert cuda.counts("cuLaunchKernel") != launches
    work.check()


def test_work_follows_the_streams_earlier_work(cudnn, cuda):
    work, stream = Convolution(cudnn), cuda.stream()
    x = work.call.first
    late_input = cudnn.input(cudnn.random.integers(x.dims), x.dtype)
    use_stream(cudnn, stream)
    work.run()  # A first call may wait, which would hide a wrong stream.
    x.write(late_input.values)
    cuda.call("cuMemsetD8Async", x.address, 0, x.size, stream)
    cuda.call("cuMemcpyAsync", x.address, late_input.address, x.size, stream)
    work.run()
    cuda.call("cuStreamSynchronize", stream)
    work.check()


def test_one_handle_on_streams_whose_work_overlaps(cudnn, cuda):
    works, streams = (
        [Convolution(cudnn, size) for size in (20, 12, 16, 20, 24)],
        [cuda.stream() for _ in range(3)],
    )
    if cuda.is_emulated:
        cuda.library.testCudaInterleave(1)
    try:
        for turn in range(4):
            for number, work in enumerate(works):
                use_stream(cudnn, streams[(number + turn) % len(streams)])
                work.run()
            for work in works:
                work.check()
                work.reset()
    finally:
        if cuda.is_emulated:
            cuda.library.testCudaInterleave(0)


@pytest.mark.parametrize("with_workspace", [False, True])
def test_a_first_call_is_captured_and_replayed_after_larger_ones(cudnn, cuda, with_workspace):
    small, large = (Convolution(cudnn, size, with_workspace=with_workspace) for size in (12, 72))
    stream = cuda.stream()
    use_stream(cudnn, stream)
    with cuda.capture(stream) as replay:
        small.run()
    assert not small.has_run()
    for _ in range(2):
        large.run()
        replay()
        small.check()
        large.check()
        small.reset()


def test_a_graph_outlives_its_handle_and_keeps_its_scalars(cudnn, cuda):
    work, stream = Convolution(cudnn, alpha=3.0), cuda.stream()
    use_stream(cudnn, stream)
    with cuda.capture(stream) as replay:
        work.run()
    work.arguments["alpha"][...] = 7
    cudnn.cudnnDestroy(vars(cudnn).pop("handle"))
    Convolution(cudnn, 20).run()
    replay()
    work.check()


def test_two_graphs_do_not_share_scratch_memory(cudnn, cuda, emulator):
    works, replays = [Convolution(cudnn) for _ in range(2)], []
    for work in works:
        use_stream(cudnn, stream := cuda.stream())
        with cuda.capture(stream) as replay:
            work.run()
        replays.append(replay)
    emulator.testCudaInterleave(1)
    for replay in replays:
        replay()
    for work in works:
        work.check()


def test_another_streams_capture_survives_a_first_call(cudnn, cuda):
    captured, outside = Convolution(cudnn), Convolution(cudnn, 20)
    stream, other = cuda.stream(), cuda.stream()
    with cuda.capture(stream) as replay:
        use_stream(cudnn, other)
        outside.run()
        use_stream(cudnn, stream)
        captured.run()
    replay()
    captured.check()
    outside.check()
