"""Threads, devices and contexts."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from conformance.harness import DOUBLE, Session
from conformance.legacy.convolution import Call

from .work import HOST_ONLY, Convolution, use_stream


def session_with_handle_of(cudnn):
    """Its buffers can be released before their context goes."""
    session = Session(cudnn.library, cudnn.memory, cudnn.name)
    vars(session)["handle"] = cudnn.handle
    return session


def compute_and_stage(cudnn):
    """Leaves the handle with modules, scratch memory and pinned memory in the current context."""
    session = session_with_handle_of(cudnn)

    def body():
        work = Convolution(session)
        work.run()
        work.check()
        Call(session, "Forward", HOST_ONLY, DOUBLE).run_and_check()

    session.run(body)


@pytest.mark.parametrize("device", ["cuda", "auto"])
def test_a_thread_that_has_no_context(cudnn, monkeypatch, device):
    monkeypatch.setenv("ZDNN_DEVICE", device)
    work = Convolution(cudnn)
    with ThreadPoolExecutor(1) as thread:
        thread.submit(work.run).result()
    assert cudnn.kernels
    work.check()


def test_threads_with_their_own_handles_and_streams(cudnn, cuda):
    sessions = [Session(cudnn.library, cudnn.memory, f"thread {number}") for number in range(6)]
    works = [Convolution(session, 10 + number % 3) for number, session in enumerate(sessions)]
    for session in sessions:
        use_stream(session, cuda.stream())
    with ThreadPoolExecutor(len(works)) as threads:
        list(threads.map(lambda work: [work.run() for _ in range(10)], works))
    for work, session in zip(works, sessions, strict=True):
        work.check()
        session.close()


def test_a_handle_moves_between_contexts_and_outlives_them(cudnn, cuda):
    for _ in range(3):
        compute_and_stage(cudnn)
        context = cuda.get("cuCtxCreate_v2", 0, 0)
        compute_and_stage(cudnn)
        cuda.call("cuCtxDestroy_v2", context)
        cuda.call("cuCtxSetCurrent", cuda.first_context)


def test_a_handle_outlives_a_reset_of_its_device(cudnn, cuda):
    for _ in range(3):
        compute_and_stage(cudnn)
        cuda.call("cuDevicePrimaryCtxReset_v2", 0)
        assert cuda.get("cuDevicePrimaryCtxRetain", 0) == cuda.first_context
        cuda.call("cuCtxSetCurrent", cuda.first_context)


def test_a_handle_is_destroyed_in_another_context(cudnn, cuda):
    compute_and_stage(cudnn)
    context = cuda.get("cuCtxCreate_v2", 0, 0)
    cudnn.cudnnDestroy(vars(cudnn).pop("handle"))
    assert cuda.get("cuCtxGetCurrent") == context
    cuda.call("cuCtxDestroy_v2", context)


def test_each_device_computes_in_its_own_memory(cudnn, cuda, emulator):
    for device in (0, 1, 0):
        cuda.call("cuCtxSetCurrent", cuda.get("cuDevicePrimaryCtxRetain", device))
        session = session_with_handle_of(cudnn)
        with session.cleanup, session.trace() as lines:
            work = Convolution(session)
            work.run()
            work.check()
        assert not [line for line in lines if "staged" in line]


def test_memory_of_another_context_is_copied(cudnn, cuda):
    work = Convolution(cudnn)
    context = cuda.get("cuCtxCreate_v2", 0, 0)
    with cudnn.trace() as lines:
        work.run()
    cuda.call("cuCtxDestroy_v2", context)
    cuda.call("cuCtxSetCurrent", cuda.first_context)
    assert any("bytes to the device" in line for line in lines)
    work.check()
