"""Which engine a call gets, and what the user is told. Most of it is decided once for each process."""

import pytest

from conformance.harness.child import run_function
from conformance.harness.memory import EMULATED_DRIVER, EmulatedCudaMemory, HostMemory, MockCudaMemory
from zdnn import CudnnError

from .work import Convolution

TRACE = {"CUDNN_LOGLEVEL_DBG": "3", "CUDNN_LOGDEST_DBG": "stdout"}


def test_auto_follows_each_calls_memory(cudnn, monkeypatch):
    monkeypatch.setenv("ZDNN_DEVICE", "auto")
    on_device = Convolution(cudnn)
    cudnn.memory, cudnn.may_stage = HostMemory(), True
    on_host = Convolution(cudnn, with_workspace=True)
    for work in (on_device, on_host, on_device):
        cudnn.steps.clear()
        work.run()
        work.check()
        assert bool(cudnn.kernels) == (work is on_device)


def test_the_cpu_engine_still_stages(cudnn, monkeypatch):
    monkeypatch.setenv("ZDNN_DEVICE", "cpu")
    work, cudnn.may_stage = Convolution(cudnn), True
    assert work.workspace.size == 0
    work.run()
    work.check()
    assert cudnn.steps
    assert not cudnn.kernels


def convolve_twice(cudnn):
    for _ in range(2):
        work = Convolution(cudnn)
        work.run()
        work.check()


def on_the_emulator(cudnn):
    cudnn.memory = EmulatedCudaMemory()
    convolve_twice(cudnn)


def on_a_driver_that_refuses_modules(cudnn):
    cudnn.memory = EmulatedCudaMemory()
    cudnn.memory.driver.testCudaRefuseModules(1)
    convolve_twice(cudnn)


def on_a_driver_that_only_copies(cudnn):
    cudnn.memory = MockCudaMemory()
    convolve_twice(cudnn)


@pytest.mark.parametrize(
    ("device", "setting", "chosen"),
    [
        ("nvidia", "auto", "nvidia"),
        ("zluda", "auto", "zluda"),
        ("nvidia", "zluda", "zluda"),
        ("zluda", "nvidia", "nvidia"),
    ],
)
def test_the_profile(cudnn, emulator, device, setting, chosen):
    settings = {"ZDNN_DEVICE": "auto", "ZDNN_CUDA_PROFILE": setting, "EMULATED_CUDA_DEVICE": device}
    child = run_function(cudnn, on_the_emulator, **settings, **TRACE)
    assert child.returncode == 0, child.stderr
    assert f", profile {chosen}\n" in child.stdout
    assert "provider gpu took convolution" in child.stdout


OBSTACLES = [
    (on_a_driver_that_refuses_modules, "cuModuleLoadData failed"),
    (on_a_driver_that_only_copies, "lacks cu"),
]


@pytest.mark.parametrize(("program", "reason"), OBSTACLES)
def test_auto_stages_and_says_why_once(cudnn, emulator, program, reason):
    child = run_function(cudnn, program, ZDNN_DEVICE="auto")
    assert child.returncode == 0, child.stderr
    assert child.stderr.count("zdnn: computing on copies in host memory") == 1
    assert reason in child.stderr


@pytest.mark.parametrize(("program", "reason"), OBSTACLES)
def test_asking_for_it_fails_with_the_reason(cudnn, emulator, program, reason):
    child = run_function(cudnn, program, ZDNN_DEVICE="cuda")
    assert "cudnnCreate" in child.stderr
    assert "NOT_INITIALIZED" in child.stderr
    assert reason in child.stderr


def create_a_handle(cudnn):
    with pytest.raises(CudnnError, match=r"NOT_INITIALIZED.*'cuda', but there is no CUDA driver"):
        cudnn.library.create()


def test_asking_for_it_where_the_driver_cannot_be_opened(cudnn, tmp_path):
    (tmp_path / "libcuda.so.1").write_text("not a library")
    child = run_function(cudnn, create_a_handle, LD_LIBRARY_PATH=str(tmp_path))
    assert child.returncode == 0, child.stderr


def test_asking_for_it_opens_the_driver(cudnn, emulator):
    child = run_function(cudnn, convolve_twice, LD_LIBRARY_PATH=str(EMULATED_DRIVER.parent), **TRACE)
    assert child.returncode == 0, child.stderr
    assert "bytes to the device" in child.stdout
