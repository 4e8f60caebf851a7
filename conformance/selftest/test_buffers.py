"""Buffers notice every write that the library may not make."""

import ctypes

import numpy as np
import pytest

from ..harness import FLOAT, FLOAT_TYPES, Tensor, nchw, nhwc, pitched
from ..harness.memory import HostMemory

VALUES = np.arange(24.0).reshape(2, 3, 4)


def tensor(writable, dtype=FLOAT, layout=pitched):
    return Tensor(HostMemory(), VALUES, dtype, layout(VALUES.shape), writable, describe=repr)


@pytest.mark.parametrize("layout", [nchw, nhwc, pitched])
@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
def test_elements_lie_at_their_strides(dtype, layout):
    x = tensor(False, dtype, layout)
    stored = np.frombuffer(ctypes.string_at(x.address, x.size), dtype.storage)
    assert dtype.decode(stored)[np.dot([1, 2, 1], x.strides)] == VALUES[1, 2, 1]
    assert np.array_equal(x.read(), VALUES)


@pytest.mark.parametrize(
    ("writable", "byte", "complaint"),
    [(True, -1, "guard band"), (True, 136, "guard band"), (True, 16, "gap"), (False, 5, "input")],
)
def test_stray_write(writable, byte, complaint):
    x = tensor(writable)
    ctypes.memset(x.address + byte, 1, 1)
    with pytest.raises(AssertionError, match=complaint):
        x.verify()


def test_outputs_may_change():
    y = tensor(True)
    ctypes.memset(y.address + y.size - 4, 0, 4)
    y.verify()
    assert y.read()[-1, -1, -1] == 0
