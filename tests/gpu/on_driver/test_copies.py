"""Copies to and from the host. The driver must be told to make them with the CPU, or they do not run."""

import numpy as np
import pytest

from zdnn import level_zero
from zdnn.level_zero import bind_stream

from ..programs import DIMS, tanh, tanh_of_doubles
from ..spy import spying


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


def test_doubles_are_staged_on_a_gpu_without_them(library, context, monkeypatch):
    commands, values = context.command_list(), np.random.default_rng(0).standard_normal(DIMS)
    bind_stream(library, None, commands)
    address = context.allocate(values.nbytes)
    commands.write(address, values)
    tanh_of_doubles(library, library.create(), address, address)
    staged, on_host = commands.read(address, DIMS, np.float64), np.zeros(DIMS)
    np.testing.assert_allclose(staged, np.tanh(values), rtol=1e-15)
    monkeypatch.setenv("ZDNN_DEVICE", "cpu")
    tanh_of_doubles(library, library.create(), values, on_host)
    assert np.array_equal(staged, on_host)


def test_python_copies_and_refuses(context):
    commands, values = context.command_list(), np.arange(24, dtype=np.int16).reshape(4, 6).T
    first = context.allocate(values.nbytes)
    commands.write(first, values)
    fetched = np.zeros(values.shape, np.int16)
    commands.copy(fetched.ctypes.data, first, values.nbytes)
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
