"""The emulated driver through ctypes, and small kernels made from a few lines of PTX."""

import ctypes
import enum

import numpy as np

from conformance.harness.memory import EMULATED_DRIVER

HEADER = ".version 7.0\n.target sm_80\n.address_size 64\n"
REGISTER_CLASSES = {1: "h", 2: "h", 4: "r", 8: "d"}


class Error(enum.IntEnum):
    INVALID_VALUE = 1
    OUT_OF_MEMORY = 2
    INVALID_DEVICE = 101
    INVALID_CONTEXT = 201
    INVALID_PTX = 218
    INVALID_HANDLE = 400
    ILLEGAL_STATE = 401
    NOT_FOUND = 500
    NOT_READY = 600
    ILLEGAL_ADDRESS = 700
    CONTEXT_IS_DESTROYED = 709
    ILLEGAL_INSTRUCTION = 715
    MISALIGNED_ADDRESS = 716
    LAUNCH_FAILED = 719
    NOT_SUPPORTED = 801
    CAPTURE_UNSUPPORTED = 900
    CAPTURE_INVALIDATED = 901
    CAPTURE_MERGE = 902
    CAPTURE_UNMATCHED = 903
    CAPTURE_UNJOINED = 904
    CAPTURE_ISOLATION = 905
    CAPTURE_IMPLICIT = 906
    CAPTURED_EVENT = 907
    CAPTURE_WRONG_THREAD = 908


def module_text(body, pointers=0, outside="", directives=""):
    """A kernel `k` whose body finds its pointers in %a0 and on, and its thread's number in the grid in %t.

    %p, %h, %r and %d are families of predicates and of 16, 32 and 64-bit registers.
    """
    parameters = ", ".join(f".param .u64 p{i}" for i in range(pointers))
    loads = "".join(f"ld.param.u64 %a{i}, [p{i}];" for i in range(pointers))
    return (
        f"{HEADER}{outside}\n.visible .entry k({parameters}) {directives} {{\n"
        ".reg .pred %p<9>; .reg .b16 %h<9>; .reg .b32 %r<20>, %t; .reg .b64 %d<9>, %a<9>;"
        "mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x; mov.u32 %t, %tid.x; mad.lo.u32 %t, %r0, %r1, %t;"
        f"{loads}\n{body}\n}}\n"
    )


class Driver:
    """A private copy of the driver, with device 0's primary context current.

    The copy has another soname, so that a libcudnn in this process does not take it for the CUDA driver.
    """

    def __init__(self, folder):
        path = folder / "libcopy.so.1"
        path.write_bytes(EMULATED_DRIVER.read_bytes().replace(b"libcuda.so.1\0", b"libcopy.so.1\0"))
        self.library = ctypes.CDLL(str(path))
        self.call("cuInit", 0)
        self.context = self.get("cuDevicePrimaryCtxRetain", 0)
        self.call("cuCtxSetCurrent", self.context)

    def result(self, name, *arguments):
        def word(argument):
            if isinstance(argument, np.ndarray):
                return ctypes.c_void_p(argument.ctypes.data)
            return ctypes.c_uint64(argument) if isinstance(argument, int) else argument

        return getattr(self.library, name)(*map(word, arguments))

    def call(self, name, *arguments):
        assert self.result(name, *arguments) == 0, name

    def get(self, name, *arguments):
        """Calls a function whose first parameter receives an integer or a handle."""
        value = ctypes.c_uint64()
        self.call(name, ctypes.byref(value), *arguments)
        return value.value

    def failure(self, name, *arguments):
        """As `get`, but returns the error code."""
        return self.result(name, ctypes.byref(ctypes.c_uint64()), *arguments)

    def upload(self, array):
        array = np.ascontiguousarray(array)
        address = self.get("cuMemAlloc_v2", array.nbytes)
        self.call("cuMemcpyHtoD_v2", address, array, array.nbytes)
        return address

    def download(self, address, like):
        array = np.empty(like.shape, like.dtype)
        self.call("cuMemcpyDtoH_v2", array, address, array.nbytes)
        return array

    def pinned(self, *words):
        """Host memory that shows what has run so far, without waiting for anything."""
        address = self.get("cuMemHostAlloc", 4 * len(words), 0)
        array = np.ctypeslib.as_array((ctypes.c_uint32 * len(words)).from_address(address))
        array[:] = words
        return array

    def stream(self, blocking=False):
        return self.get("cuStreamCreate", int(not blocking))

    def recorded_event(self, stream):
        event = self.get("cuEventCreate", 0)
        self.call("cuEventRecord", event, stream)
        return event

    def refusal(self, text):
        message = ctypes.create_string_buffer(512)
        result = self.result("testCudaCheckModule", text.encode(), message, len(message))
        assert result == (Error.INVALID_PTX if message.value else 0)
        return message.value.decode()

    def function(self, text):
        return self.get("cuModuleGetFunction", self.get("cuModuleLoadData", text.encode()), b"k")

    def launch(self, function, *arguments, grid=(1, 1, 1), block=(32, 1, 1), shared=0, stream=0):
        """Returns the error code. An integer argument is a pointer, and an array is passed by value."""
        values = [np.array(a, np.uint64) if isinstance(a, int) else a for a in arguments]
        pointers = np.array([value.ctypes.data for value in values], np.uint64)
        return self.result("cuLaunchKernel", function, *grid, *block, shared, stream, pointers, 0)

    def run_function(self, function, *arrays, **geometry):
        """Runs a kernel on copies of the arrays, and returns what the first then holds."""
        addresses = [self.upload(array) for array in arrays]
        assert self.launch(function, *addresses, **geometry) == 0
        self.call("cuCtxSynchronize")
        result = self.download(addresses[0], arrays[0]) if arrays else None
        for address in addresses:
            self.call("cuMemFree_v2", address)
        return result

    def run(self, body, *arrays, outside="", **geometry):
        return self.run_function(self.function(module_text(body, len(arrays), outside)), *arrays, **geometry)

    def apply(self, body, dtype, *inputs, outside="", threads=32):
        """Runs a thread for each element. Input i is in register i of its width; the result is register 0."""
        count = len(inputs[0])
        arrays = [np.zeros(count, dtype), *inputs]
        accesses = []
        for i, array in enumerate(arrays):
            size, register = array.itemsize, f"%{REGISTER_CLASSES[array.itemsize]}{i}"
            access = (
                f"ld.global.b{8 * size} {register}, [%d8];"
                if i
                else f"st.global.b{8 * size} [%d8], {register};"
            )
            accesses.append(f"mad.wide.u32 %d8, %t, {size}, %a{i}; {access}")
        text = f"setp.ge.u32 %p8, %t, {count}; @%p8 ret; {''.join(accesses[1:])}\n{body}\n{accesses[0]}"
        return self.run(
            text, *arrays, outside=outside, grid=(-(-count // threads), 1, 1), block=(threads, 1, 1)
        )
