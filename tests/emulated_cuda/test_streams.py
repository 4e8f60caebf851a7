"""Work runs only when the driver's rules say that it must have, and capture keeps CUDA's rules."""

import ctypes
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from .driver import Error, module_text

LEGACY, PER_THREAD = 0, 2
GLOBAL, THREAD_LOCAL, RELAXED = range(3)


class Journal:
    """Enqueues kernels that each append a digit to a number in pinned memory."""

    def __init__(self, cuda):
        self.cuda, self.memory = cuda, cuda.pinned(0)
        body = "ld.b32 %r0, [%a0]; cvt.u32.u64 %r1, %a1; mad.lo.u32 %r0, %r0, 10, %r1; st.b32 [%a0], %r0;"
        self.function = cuda.function(module_text(body, 2))

    def write(self, digit, stream, result=0):
        assert self.cuda.launch(self.function, self.memory.ctypes.data, digit, stream=stream) == result

    def after(self, *call):
        self.cuda.call(*call)
        return self.memory[0]


@pytest.fixture
def journal(cuda):
    return Journal(cuda)


def on_another_thread(cuda, function):
    with ThreadPoolExecutor(1, initializer=lambda: cuda.call("cuCtxSetCurrent", cuda.context)) as pool:
        return pool.submit(function).result()


def begin_capture(cuda, mode=GLOBAL, blocking=False):
    stream = cuda.stream(blocking)
    cuda.call("cuStreamBeginCapture_v2", stream, mode)
    return stream


def end_capture(cuda, stream):
    graph = ctypes.c_uint64()
    return cuda.result("cuStreamEndCapture", stream, ctypes.byref(graph)), graph.value


def instantiate(cuda, stream):
    result, graph = end_capture(cuda, stream)
    assert result == 0
    executable = cuda.get("cuGraphInstantiateWithFlags", graph, 0)
    cuda.call("cuGraphDestroy", graph)
    return executable


def capture_info(cuda, stream):
    status, identity = ctypes.c_int(), ctypes.c_uint64()
    cuda.call("cuStreamGetCaptureInfo_v2", stream, ctypes.byref(status), ctypes.byref(identity), 0, 0, 0)
    return status.value, identity.value


def test_a_wait_runs_only_what_it_must(cuda, journal):
    first, second = cuda.stream(), cuda.stream()
    journal.write(1, first)
    event = cuda.recorded_event(first)
    journal.write(2, first)
    journal.write(3, second)
    assert journal.after("cuStreamSynchronize", LEGACY) == 0
    assert journal.after("cuStreamSynchronize", second) == 3
    cuda.call("cuStreamWaitEvent", second, event, 0)
    cuda.call("cuEventRecord", event, first)  # The wait keeps the earlier record.
    journal.write(4, second)
    assert journal.after("cuStreamSynchronize", second) == 314
    assert journal.after("cuEventSynchronize", event) == 3142


def test_the_legacy_stream_orders_blocking_streams(cuda, journal):
    blocking, apart = cuda.stream(blocking=True), cuda.stream()
    for digit, stream in enumerate([apart, blocking, LEGACY, PER_THREAD, blocking], 1):
        journal.write(digit, stream)
    assert on_another_thread(cuda, lambda: journal.after("cuStreamSynchronize", PER_THREAD)) == 0
    assert journal.after("cuStreamSynchronize", PER_THREAD) == 234
    assert journal.after("cuStreamSynchronize", LEGACY) == 2345


@pytest.mark.parametrize(("interleave", "orders"), [(0, [3412]), (1, [1324, 3142])])
def test_independent_streams_do_not_run_in_the_order_given(cuda, journal, interleave, orders):
    cuda.result("testCudaInterleave", interleave)
    first, second = cuda.stream(), cuda.stream()
    for digit, stream in enumerate([first, first, second, second], 1):
        journal.write(digit, stream)
    assert journal.after("cuCtxSynchronize") in orders


def test_a_destroyed_stream_finishes_its_work(cuda, journal):
    stream = cuda.stream()
    journal.write(1, stream)
    assert journal.after("cuStreamDestroy_v2", stream) == 0
    journal.write(2, stream, Error.INVALID_HANDLE)
    assert journal.after("cuMemFree_v2", cuda.get("cuMemAlloc_v2", 4)) == 1


def test_polling_ends(cuda, journal):
    stream = cuda.stream()
    start = cuda.recorded_event(stream)
    journal.write(1, stream)
    end = cuda.recorded_event(stream)
    journal.write(2, stream)
    assert cuda.result("cuEventQuery", end) == Error.NOT_READY
    assert journal.after("cuEventQuery", end) == 1
    assert cuda.result("cuStreamQuery", stream) == Error.NOT_READY
    assert journal.after("cuStreamQuery", stream) == 12
    milliseconds = ctypes.c_float(-1)
    cuda.call("cuEventElapsedTime_v2", ctypes.byref(milliseconds), start, end)
    assert milliseconds.value >= 0


def test_pinned_copies_are_late_and_pageable_ones_are_not(cuda):
    stream, device = cuda.stream(), cuda.get("cuMemAlloc_v2", 8)
    pinned, pageable, back = cuda.pinned(1), np.uint32([1]), np.zeros(2, "u4")
    cuda.call("cuMemcpyHtoDAsync_v2", device, pinned, 4, stream)
    cuda.call("cuMemcpyAsync", device + 4, pageable, 4, stream)
    pinned[0] = pageable[0] = 2
    cuda.call("cuMemcpyDtoHAsync_v2", back, device, 8, stream)
    assert back.tolist() == [2, 1]


def test_a_long_backlog(cuda):
    stream, word = cuda.stream(), cuda.pinned(0)
    for value in range(30000):
        cuda.call("cuMemsetD32Async", word, value, 1, stream)
    cuda.call("cuStreamSynchronize", stream)
    assert word[0] == 29999


def test_threads_share_the_driver(cuda):
    def work(_):
        cuda.call("cuCtxSetCurrent", cuda.context)
        journal = Journal(cuda)
        for digit in range(1, 9):
            journal.write(digit, PER_THREAD)
        return journal.after("cuStreamSynchronize", PER_THREAD)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(64))) == [12345678] * 64


def test_a_graph_keeps_its_forks_and_replays(cuda, journal):
    side, origin = cuda.stream(), begin_capture(cuda)
    journal.write(1, origin)
    cuda.call("cuStreamWaitEvent", side, cuda.recorded_event(origin), 0)
    assert capture_info(cuda, side) == capture_info(cuda, origin)
    journal.write(2, origin)
    journal.write(3, side)
    cuda.call("cuStreamWaitEvent", origin, cuda.recorded_event(side), 0)
    journal.write(4, origin)
    graph = instantiate(cuda, origin)
    assert capture_info(cuda, side) == (0, 0)
    assert journal.after("cuCtxSynchronize") == 0
    cuda.call("cuGraphLaunch", graph, origin)
    cuda.call("cuGraphLaunch", graph, side)
    assert journal.after("cuStreamSynchronize", side) == 13241324


def test_a_graph_has_a_node_for_each_piece_of_work(cuda, journal):
    stream, status, count = begin_capture(cuda), ctypes.c_int(), ctypes.c_size_t()
    journal.write(1, stream)
    cuda.recorded_event(stream)
    cuda.call("cuMemsetD8Async", journal.memory, 0, 4, stream)
    cuda.call("cuStreamGetCaptureInfo_v3", stream, ctypes.byref(status), 0, 0, 0, 0, 0)
    cuda.call("cuGraphGetNodes", end_capture(cuda, stream)[1], 0, ctypes.byref(count))
    assert (status.value, count.value) == (1, 2)


def test_each_capture_has_its_own_id(cuda):
    stream = begin_capture(cuda)
    status, first = capture_info(cuda, stream)
    assert cuda.result("cuStreamBeginCapture_v2", stream, GLOBAL) == Error.ILLEGAL_STATE
    assert end_capture(cuda, stream)[0] == 0
    assert end_capture(cuda, stream)[0] == Error.ILLEGAL_STATE
    cuda.call("cuStreamBeginCapture_v2", stream, GLOBAL)
    assert status == 1
    assert capture_info(cuda, stream)[1] not in (0, first)


def test_a_graph_that_uses_freed_memory_faults(cuda):
    address, stream = cuda.get("cuMemAlloc_v2", 4), begin_capture(cuda)
    cuda.call("cuMemsetD8Async", address, 0, 4, stream)
    graph = instantiate(cuda, stream)
    cuda.call("cuMemFree_v2", address)
    cuda.call("cuGraphLaunch", graph, stream)
    assert cuda.result("cuStreamSynchronize", stream) == Error.ILLEGAL_ADDRESS


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda cuda, stream: ("cuStreamSynchronize", stream), Error.CAPTURE_UNSUPPORTED),
        (lambda cuda, stream: ("cuStreamQuery", stream), Error.CAPTURE_UNSUPPORTED),
        (lambda cuda, stream: ("cuCtxSynchronize",), Error.CAPTURE_UNSUPPORTED),
        (lambda cuda, stream: ("cuEventSynchronize", cuda.recorded_event(stream)), Error.CAPTURED_EVENT),
        (lambda cuda, stream: ("cuStreamSynchronize", LEGACY), Error.CAPTURE_IMPLICIT),
        (lambda cuda, stream: ("cuMemsetD8_v2", cuda.pinned(0), 0, 4), Error.CAPTURE_IMPLICIT),
        (
            lambda cuda, stream: ("cuStreamWaitEvent", stream, cuda.recorded_event(cuda.stream()), 0),
            Error.CAPTURE_ISOLATION,
        ),
        (
            lambda cuda, stream: (
                "cuStreamWaitEvent",
                stream,
                cuda.recorded_event(begin_capture(cuda, RELAXED)),
                0,
            ),
            Error.CAPTURE_MERGE,
        ),
    ],
)
def test_what_invalidates_even_a_relaxed_capture(cuda, journal, call, error):
    stream = begin_capture(cuda, RELAXED, blocking=True)
    assert cuda.result(*call(cuda, stream)) == error
    assert capture_info(cuda, stream)[0] == 2
    journal.write(1, stream, Error.CAPTURE_INVALIDATED)
    assert end_capture(cuda, stream) == (Error.CAPTURE_INVALIDATED, 0)
    journal.write(2, stream)
    assert journal.after("cuStreamSynchronize", stream) == 2


@pytest.mark.parametrize(
    ("capture_mode", "same_thread", "thread_mode", "allowed"),
    [
        (GLOBAL, True, GLOBAL, False),
        (GLOBAL, True, THREAD_LOCAL, False),
        (GLOBAL, True, RELAXED, True),
        (GLOBAL, False, GLOBAL, False),
        (GLOBAL, False, THREAD_LOCAL, True),
        (THREAD_LOCAL, True, GLOBAL, False),
        (THREAD_LOCAL, False, GLOBAL, True),
        (RELAXED, True, GLOBAL, True),
    ],
)
def test_allocating_during_a_capture(cuda, capture_mode, same_thread, thread_mode, allowed):
    def allocate():
        mode = ctypes.c_int(thread_mode)
        cuda.call("cuThreadExchangeStreamCaptureMode", ctypes.byref(mode))
        assert mode.value == GLOBAL
        return cuda.failure("cuMemAlloc_v2", 4)

    stream = begin_capture(cuda, capture_mode)
    result = allocate() if same_thread else on_another_thread(cuda, allocate)
    want = (0, 0) if allowed else (Error.CAPTURE_UNSUPPORTED, Error.CAPTURE_INVALIDATED)
    assert (result, end_capture(cuda, stream)[0]) == want


def test_the_legacy_stream_is_free_beside_a_non_blocking_capture(cuda, journal):
    assert cuda.result("cuStreamBeginCapture_v2", LEGACY, GLOBAL) == Error.CAPTURE_UNSUPPORTED
    stream = begin_capture(cuda)
    journal.write(1, LEGACY)
    assert end_capture(cuda, stream)[0] == 0


def test_a_capture_must_end_where_it_began_with_all_joined(cuda, journal):
    side, origin = cuda.stream(), begin_capture(cuda)
    cuda.call("cuStreamWaitEvent", side, cuda.recorded_event(origin), 0)
    journal.write(1, side)
    assert end_capture(cuda, origin)[0] == Error.CAPTURE_UNJOINED
    origin = begin_capture(cuda)
    assert on_another_thread(cuda, lambda: end_capture(cuda, origin))[0] == Error.CAPTURE_WRONG_THREAD
    cuda.call("cuStreamWaitEvent", side, cuda.recorded_event(begin_capture(cuda)), 0)
    assert end_capture(cuda, side)[0] == Error.CAPTURE_UNMATCHED
