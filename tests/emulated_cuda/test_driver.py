"""Devices, contexts, memory, launches, and the controls that tests use."""

import ctypes
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from conformance.harness.memory import EMULATED_DRIVER

from .driver import Error, module_text

CONTEXT, MEMORY_TYPE, BUFFER_ID, IS_MANAGED, ORDINAL, RANGE_START, RANGE_SIZE = 1, 2, 7, 8, 9, 11, 12
MAX_DYNAMIC_SHARED = 8


def attributes(cuda, address, *names):
    values = np.zeros(len(names), "u8")
    places = np.uint64([values.ctypes.data + 8 * i for i in range(len(names))])
    cuda.call("cuPointerGetAttributes", len(names), np.int32(names), places, address)
    return values.tolist()


@pytest.mark.parametrize(
    ("environment", "name", "figures"),
    [
        ({}, b"Emulated GPU 1", [8, 0, 163 << 10, 4]),
        (
            {"EMULATED_CUDA_DEVICE": "zluda", "EMULATED_CUDA_MULTIPROCESSORS": "7"},
            b"Emulated GPU 1 [ZLUDA]",
            [8, 5, 64 << 10, 7],
        ),
    ],
)
def test_devices(load_driver, environment, name, figures):
    cuda, text = load_driver(**environment), ctypes.create_string_buffer(64)
    cuda.call("cuDeviceGetName", text, len(text), 1)
    assert text.value == name
    major, minor, shared_with_opt_in, multiprocessors = 75, 76, 97, 16
    assert [
        cuda.get("cuDeviceGetAttribute", a, 1) for a in (major, minor, shared_with_opt_in, multiprocessors)
    ] == figures
    assert cuda.failure("cuDeviceGet", cuda.get("cuDeviceGetCount")) == Error.INVALID_DEVICE


def test_errors_have_names(cuda):
    text = ctypes.c_char_p()
    cuda.call("cuGetErrorString", Error.OUT_OF_MEMORY, ctypes.byref(text))
    assert text.value == b"CUDA_ERROR_OUT_OF_MEMORY"
    assert cuda.result("cuGetErrorName", 0, ctypes.byref(text)) == Error.NOT_SUPPORTED


def test_a_program_loads_it_by_name_and_cannot_touch_device_memory():
    program = """if True:
        import ctypes
        from conformance.harness.memory import CudaMemory
        address = CudaMemory("libcuda.so.1").allocate(4)
        print("allocated", flush=True)
        ctypes.string_at(address, 4)"""
    environment = os.environ | {"LD_LIBRARY_PATH": str(EMULATED_DRIVER.parent)}
    checkout = EMULATED_DRIVER.parents[2]
    child = subprocess.run(
        [sys.executable, "-c", program], env=environment, cwd=checkout, capture_output=True
    )
    assert (child.stdout, child.returncode) == (b"allocated\n", -11)


def test_each_thread_has_a_stack_of_contexts(cuda):
    created = cuda.get("cuCtxCreate_v4", 0, 0, 1)
    assert cuda.get("cuCtxGetDevice") == 1
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(cuda.failure, "cuMemAlloc_v2", 4).result() == Error.INVALID_CONTEXT
    cuda.call("cuCtxPushCurrent_v2", created)
    cuda.call("cuCtxSetCurrent", cuda.context)
    assert [cuda.get("cuCtxPopCurrent_v2") for _ in range(3)] == [cuda.context, created, cuda.context]
    assert cuda.failure("cuCtxPopCurrent_v2") == Error.INVALID_CONTEXT


@pytest.mark.parametrize("ending", ["destroy", "reset", "release"])
def test_a_context_takes_its_objects_with_it(cuda, ending):
    context = cuda.get("cuCtxCreate_v2", 0, 0) if ending == "destroy" else cuda.context
    address, stream, function = cuda.get("cuMemAlloc_v2", 4), cuda.stream(), cuda.function(module_text(""))
    event = cuda.recorded_event(stream)
    if ending == "destroy":
        cuda.call("cuCtxDestroy_v2", context)
        assert cuda.result("cuCtxSetCurrent", context) == Error.INVALID_CONTEXT
    else:
        cuda.call("cuDevicePrimaryCtxReset_v2" if ending == "reset" else "cuDevicePrimaryCtxRelease_v2", 0)
        assert cuda.failure("cuMemAlloc_v2", 4) == Error.CONTEXT_IS_DESTROYED
        assert cuda.get("cuDevicePrimaryCtxRetain", 0) == context
    assert cuda.result("cuMemFree_v2", address) == Error.INVALID_VALUE
    assert cuda.result("cuStreamSynchronize", stream) == Error.INVALID_HANDLE
    assert cuda.result("cuEventQuery", event) == Error.INVALID_HANDLE
    assert cuda.launch(function) == Error.INVALID_HANDLE
    assert cuda.launch(cuda.function(module_text(""))) == 0


def test_pointer_attributes(cuda):
    context = cuda.get("cuCtxCreate_v2", 0, 1)
    address, pinned, pageable = cuda.get("cuMemAlloc_v2", 100), cuda.pinned(0), np.zeros(1)
    names = CONTEXT, MEMORY_TYPE, IS_MANAGED, ORDINAL, RANGE_START, RANGE_SIZE
    assert attributes(cuda, address + 99, *names) == [context, 2, 0, 1, address, 100]
    assert cuda.get("cuMemGetAddressRange_v2", 0, address + 99) == address
    assert cuda.get("cuPointerGetAttribute", MEMORY_TYPE, pinned) == 1
    assert cuda.failure("cuPointerGetAttribute", MEMORY_TYPE, address + 100) == Error.INVALID_VALUE
    assert attributes(cuda, pageable, CONTEXT, MEMORY_TYPE) == [0, 0]


def test_buffer_ids_are_never_used_again(cuda):
    identities = set()
    for _ in range(5):
        address = cuda.get("cuMemAlloc_v2", 4)
        module = cuda.get("cuModuleLoadData", module_text("", outside=".global .u32 g;").encode())
        for each in (address, cuda.get("cuModuleGetGlobal_v2", 0, module, b"g")):
            identities.add(cuda.get("cuPointerGetAttribute", BUFFER_ID, each))
        cuda.call("cuMemFree_v2", address)
        cuda.call("cuModuleUnload", module)
    assert len(identities) == 10


def test_fills_and_copies(cuda):
    address = cuda.get("cuMemAlloc_v2", 24)
    cuda.call("cuMemsetD8_v2", address, 1, 3)
    cuda.call("cuMemsetD16Async", address + 4, 0x0302, 2, 0)
    cuda.call("cuMemsetD32_v2", address + 8, 0x07060504, 1)
    cuda.call("cuMemcpyDtoD_v2", address + 12, address, 12)
    assert cuda.download(address, np.zeros(24, "u1")).tolist() == [1, 1, 1, 255, 2, 3, 2, 3, 4, 5, 6, 7] * 2
    assert cuda.result("cuMemsetD32_v2", address + 2, 0, 1) == Error.INVALID_VALUE
    assert cuda.result("cuMemsetD32_v2", address, 0, 7) == Error.INVALID_VALUE
    assert cuda.result("cuMemcpyHtoD_v2", address + 1, np.zeros(24, "u1"), 24) == Error.INVALID_VALUE


def test_launch_limits(cuda):
    any_size = cuda.function(module_text(""))
    at_most, exactly = (
        cuda.function(module_text("", directives=f".{d} 64, 2")) for d in ("maxntid", "reqntid")
    )
    for function, fits, too_much in [
        (any_size, {"block": (32, 32, 1)}, {"block": (32, 33, 1)}),
        (any_size, {"block": (1, 1, 64)}, {"block": (1, 1, 65)}),
        (any_size, {"grid": (1, 65535, 1)}, {"grid": (1, 65536, 1)}),
        (any_size, {"grid": (1, 1, 1)}, {"grid": (0, 1, 1)}),
        (at_most, {"block": (128, 1, 1)}, {"block": (129, 1, 1)}),
        (exactly, {"block": (64, 2, 1)}, {"block": (128, 1, 1)}),
    ]:
        assert (cuda.launch(function, **fits), cuda.launch(function, **too_much)) == (0, Error.INVALID_VALUE)
    cuda.get("cuCtxCreate_v2", 0, 0)
    assert cuda.launch(any_size) == Error.INVALID_HANDLE


def test_shared_memory_above_48_kib_needs_an_opt_in(load_driver):
    cuda = load_driver(EMULATED_CUDA_DEVICE="zluda")
    function = cuda.function(module_text(".shared .b8 tile[1024];"))
    assert cuda.get("cuFuncGetAttribute", MAX_DYNAMIC_SHARED, function) == 47 << 10
    assert cuda.launch(function, shared=47 << 10) == 0
    assert cuda.launch(function, shared=48 << 10) == Error.INVALID_VALUE
    assert cuda.result("cuFuncSetAttribute", function, MAX_DYNAMIC_SHARED, 64 << 10) == Error.INVALID_VALUE
    cuda.call("cuFuncSetAttribute", function, MAX_DYNAMIC_SHARED, 63 << 10)
    assert cuda.launch(function, shared=63 << 10) == 0


def test_a_call_can_be_counted_and_made_to_fail(cuda):
    cuda.result("testCudaFailCall", b"cuMemAlloc", 2, 999)
    assert [cuda.failure("cuMemAlloc_v2", 4) for _ in range(4)] == [0, 0, 999, 0]
    assert cuda.result("testCudaCount", b"cuMemAlloc_v2") == 4
    assert cuda.result("testCudaCount", b"cuLaunchKernel") == 0


def test_memory_can_be_limited(cuda):
    cuda.result("testCudaLimitMemory", 1000)
    address = cuda.get("cuMemAlloc_v2", 600)
    assert cuda.get("cuMemGetInfo_v2", 0) == 400
    assert cuda.failure("cuMemAlloc_v2", 401) == Error.OUT_OF_MEMORY
    cuda.call("cuMemFree_v2", address)
    assert cuda.failure("cuMemAlloc_v2", 1000) == 0
    cuda.result("testCudaLimitMemory", 0)
    assert cuda.failure("cuMemAlloc_v2", 1000) == 0


def test_modules_can_be_refused(cuda):
    text = module_text("").encode()
    cuda.result("testCudaRefuseModules", 1)
    assert cuda.failure("cuModuleLoadDataEx", text, 0, 0, 0) == Error.NOT_SUPPORTED
    cuda.result("testCudaRefuseModules", 0)
    assert (
        cuda.failure("cuModuleGetFunction", cuda.get("cuModuleLoadData", text), b"other") == Error.NOT_FOUND
    )


def test_the_launch_log_names_each_kernel_once(load_driver, tmp_path):
    log = tmp_path / "log"
    log.write_text("earlier\n")
    cuda = load_driver(EMULATED_CUDA_LAUNCH_LOG=str(log))
    function = cuda.function(module_text(""))
    assert [cuda.launch(function), cuda.launch(function)] == [0, 0]
    assert log.read_text() == "earlier\nk\n"
