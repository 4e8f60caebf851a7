"""What a CUDA program does around its cuDNN calls."""

import ctypes
from contextlib import contextmanager

NON_BLOCKING = 1


class Driver:
    def __init__(self, memory):
        self.call, self.library = memory.call, memory.driver
        self.is_emulated = hasattr(self.library, "testCudaCount")
        self.first_context = self.get("cuCtxGetCurrent")

    def close(self):
        self.call("cuCtxSetCurrent", self.first_context)
        self.call("cuCtxSynchronize")

    def get(self, name, *arguments):
        """Calls a function whose first parameter receives an integer or a handle."""
        value = ctypes.c_uint64()
        self.call(name, ctypes.byref(value), *arguments)
        return value.value

    def stream(self):
        return self.get("cuStreamCreate", NON_BLOCKING)

    @contextmanager
    def capture(self, stream):
        """Gives a function that launches the captured graph, once the block has ended."""
        graph, executable = ctypes.c_uint64(), ctypes.c_uint64()
        global_mode = 0
        self.call("cuStreamBeginCapture_v2", stream, global_mode)
        try:
            yield lambda: self.call("cuGraphLaunch", executable, stream)
        finally:
            self.call("cuStreamEndCapture", stream, ctypes.byref(graph))
        self.call("cuGraphInstantiateWithFlags", ctypes.byref(executable), graph, 0)

    def counts(self, *names):
        self.library.testCudaCount.restype = ctypes.c_long
        return {name: self.library.testCudaCount(name.encode()) for name in names}

    def limit_memory(self, size):
        self.library.testCudaLimitMemory(ctypes.c_size_t(size))

    def leave_free(self, size):
        """Shrinks the emulated device until only `size` bytes are free."""
        free, total = ctypes.c_size_t(), ctypes.c_size_t()
        self.call("cuMemGetInfo_v2", ctypes.byref(free), ctypes.byref(total))
        self.limit_memory(total.value - free.value + size)
