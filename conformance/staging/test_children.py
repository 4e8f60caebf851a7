"""A driver cannot be unloaded, so everything that needs the test driver runs in a child process."""

import ctypes
import os
import signal
from pathlib import Path

import pytest

from ..harness.child import run_function, run_python
from ..harness.memory import HostMemory, MockCudaMemory
from .relu import check_relu, operands

pytestmark = [pytest.mark.zdnn_only, pytest.mark.memory("host")]


def test_staging_suite(cudnn):
    suite = Path(__file__).parent.parent
    files = [suite / "staging/test_staging.py", suite / "legacy/test_convolution_fused.py"]
    child = run_python("-m", "pytest", "-q", "--memory=test-cuda", f"--library={cudnn.library.path}", *files)
    assert child.returncode == 0, child.stdout


def touch_device_memory(cudnn):
    ctypes.string_at(MockCudaMemory().allocate(1), 1)


def test_device_memory_faults_on_the_host(cudnn):
    assert run_function(cudnn, touch_device_memory).returncode == -signal.SIGSEGV


def load_the_driver_late(cudnn):
    assert isinstance(cudnn.memory, HostMemory)
    check_relu(cudnn, *operands(cudnn))
    with pytest.raises(OSError):
        ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD)
    cudnn.memory = MockCudaMemory()
    check_relu(cudnn, *operands(cudnn))


def test_driver_that_arrives_after_the_handle(cudnn):
    child = run_function(cudnn, load_the_driver_late)
    assert child.returncode == 0, child.stderr
