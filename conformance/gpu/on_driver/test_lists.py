"""Which command list the work lands on. test_rigs.py gives the rig two devices, and copies that run."""

import numpy as np
import pytest

from zdnn import CudnnError, Library, level_zero
from zdnn.level_zero import _api, _binding, bind_handle, bind_stream

from ..programs import BYTES, DIMS, tanh
from ..spy import assert_only_appended, spying
from ..translation_layer import translation_layer

STREAM = 0x5EA


@pytest.fixture(scope="module")
def library():
    return Library()


@pytest.fixture
def context(library):
    with level_zero.Context(level_zero.devices()[0]) as context:
        yield context
        for stream in (None, STREAM):
            bind_stream(library, stream, None)


@pytest.fixture
def handle(library, context):
    handle = library.create()
    yield handle
    bind_handle(library, handle, None)


@pytest.fixture
def operands(context):
    return context.allocate(BYTES + 64), context.allocate(BYTES + 64)


def warm_events(library, handle, x, y):
    tanh(library, handle, x, y)
    with spying() as events:
        tanh(library, handle, x, y)
    return events


def kinds(events):
    return [event.kind for event in events]


def test_stream_chooses_the_list(library, context, handle, operands):
    lists = {None: context.command_list(), STREAM: context.command_list()}
    for stream, commands in lists.items():
        bind_stream(library, stream, commands)
        library.cudnnSetStream(handle, stream)
        tanh(library, handle, *operands)
    for stream, commands in lists.items():
        with spying() as events:
            library.cudnnSetStream(handle, stream)
            tanh(library, handle, *operands)
        assert_only_appended(events, commands.handle)


def test_handle_binding_outranks_the_streams(library, context, handle, operands):
    of_stream, of_handle = context.command_list(), context.command_list()
    bind_stream(library, None, of_stream)
    bind_handle(library, handle, of_handle)
    assert_only_appended(warm_events(library, handle, *operands), of_handle.handle)
    bind_handle(library, handle, None)
    assert_only_appended(warm_events(library, handle, *operands), of_stream.handle)


def test_misaligned_pointers_stay_on_the_device(library, context, handle, operands):
    commands = context.command_list()
    bind_stream(library, None, commands)
    events = warm_events(library, handle, operands[0] + 4, operands[1] + 16)
    assert_only_appended(events, commands.handle)
    assert "copy" in kinds(events)


@pytest.mark.parametrize("kind", ["host", "shared"])
def test_every_kind_of_usm_is_used_in_place(library, context, handle, kind):
    commands = context.command_list()
    bind_stream(library, None, commands)
    events = warm_events(library, handle, context.allocate(BYTES, kind), context.allocate(BYTES, kind))
    assert_only_appended(events, commands.handle)


def test_host_memory_is_staged_on_the_callers_list(library, context, handle):
    commands = context.command_list()
    bind_stream(library, None, commands)
    events = warm_events(library, handle, np.zeros(DIMS, np.float32), np.zeros(DIMS, np.float32))
    assert {event.list for event in events if event.kind != "wait"} == {commands.handle}
    assert kinds(events).count("host copy") == 3
    assert events[-1].kind == "wait"


def test_zluda_2_gets_our_own_list_and_a_wait(library, handle, operands):
    with translation_layer():
        events = warm_events(library, handle, *operands)
    assert set(kinds(events)) == {"fill", "launch", "wait"}
    assert events[-1].kind == "wait"


def test_chipstar_lends_its_list_for_one_call(library):
    context = level_zero.Context(level_zero.devices()[0])  # Like chipStar's, it lasts as long as the process.
    handle, operands = library.create(), (context.allocate(BYTES), context.allocate(BYTES))
    for _ in range(2):
        commands = context.command_list()
        with translation_layer(lent_list=commands.handle):
            events = warm_events(library, handle, *operands)
        assert_only_appended([event for event in events if event.kind != "wait"], commands.handle)
        assert events[-1].kind == "wait"
        commands.close()


def test_handles_on_two_gpus_coexist(library, monkeypatch):
    with level_zero.Context(level_zero.devices()[1]) as second:
        operands, handles = (second.allocate(BYTES), second.allocate(BYTES)), []
        for name in ("GPU:0", "gpu:1"):
            monkeypatch.setenv("ZDNN_DEVICE", name)
            handles.append(library.create())
        monkeypatch.setenv("ZDNN_DEVICE", "gpu")
        with translation_layer(current_device=1):
            handles.append(library.create())
        # Only the handle that is not on the memory's own GPU copies it.
        assert ["copy" in kinds(warm_events(library, handle, *operands)) for handle in handles] == [
            True,
            False,
            False,
        ]


def test_missing_gpu_is_named(library, monkeypatch):
    monkeypatch.setenv("ZDNN_DEVICE", "gpu:2")
    with pytest.raises(CudnnError, match=r"NOT_INITIALIZED.*'gpu:2'.*numbered 0 to 1"):
        library.create()


@pytest.mark.parametrize("is_bound", [True, False])
def test_cpu_engine_stages_device_memory(library, context, operands, monkeypatch, is_bound):
    monkeypatch.setenv("ZDNN_DEVICE", "cpu")
    commands = context.command_list()
    bind_stream(library, None, commands if is_bound else None)
    values = np.random.default_rng(0).standard_normal((2, *DIMS), np.float32)
    for address, array in zip(operands, values, strict=True):
        commands.write(address, array)
    with spying() as events:
        tanh(library, library.create(), *operands)
    result = commands.read(operands[1], DIMS, np.float32)
    np.testing.assert_allclose(result, 2 * np.tanh(values[0]) + values[1] / 2, atol=1e-6)
    assert {event.list == commands.handle for event in events if event.kind == "host copy"} == {is_bound}


def test_out_of_order_list_is_refused(library, context):
    mode = _api.QueueDescriptor(mode=_api.QUEUE_ASYNCHRONOUS)
    commands = _api.create("zeCommandListCreateImmediate", context.handle, context.device.handle, mode)
    with pytest.raises(CudnnError, match=r"BAD_PARAM.*IN_ORDER"):
        _binding.bind(library, "zdnnBindStream", None, _binding.QUEUE_LEVEL_ZERO, commands)
    _api.call("zeCommandListDestroy", commands)


def test_python_copies_and_refuses(context):
    commands, values = context.command_list(), np.arange(24, dtype=np.int16).reshape(4, 6).T
    first, second = context.allocate(values.nbytes), context.allocate(values.nbytes, "shared")
    commands.write(first, values)
    commands.copy(second, first, values.nbytes)
    fetched = np.zeros(values.shape, np.int16)
    commands.copy(fetched.ctypes.data, second, values.nbytes)
    assert np.array_equal(commands.read(first, values.shape, np.int16), values)
    assert np.array_equal(fetched, values)
    context.free(first)
    commands.close()
    with pytest.raises(ValueError, match="not an allocation"):
        context.free(first)
    with pytest.raises(ValueError, match="closed"):
        commands.synchronize()
    with pytest.raises(ValueError, match="device, host, shared"):
        context.allocate(8, "managed")
    with pytest.raises(level_zero.LevelZeroError, match="zeMemAllocDevice"):
        context.allocate(2**60)
