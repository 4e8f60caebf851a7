"""What a host program does around its cuDNN calls, through the C libraries that it would use."""

import ctypes
import os
import re
import resource
import signal
import struct
import traceback
from contextlib import contextmanager, nullcontext
from pathlib import Path

from conformance.harness.child import run_function

libc, libm, openmp = ctypes.CDLL(None), ctypes.CDLL("libm.so.6"), ctypes.CDLL("libgomp.so.1")
Callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
_FENV = struct.Struct("28sI")  # The x87 state, then MXCSR.


def float_mode():
    state = ctypes.create_string_buffer(_FENV.size)
    libm.fegetenv(state)
    return _FENV.unpack(state.raw)[1]


def set_float_mode(mode):
    state = ctypes.create_string_buffer(_FENV.size)
    libm.fegetenv(state)
    libm.fesetenv(_FENV.pack(state.raw, mode))


def in_parallel(body):
    """Calls `body` on each thread of an OpenMP region, and returns the results in the threads' order."""
    results = {}

    def work(_):
        try:
            results[openmp.omp_get_thread_num()] = body()
        except BaseException as failure:
            results[-1] = failure

    openmp.GOMP_parallel(Callback(work), None, 0, 0)
    if -1 in results:
        raise results[-1]
    return [results[thread] for thread in sorted(results)]


@contextmanager
def threads(count):
    before = openmp.omp_get_max_threads()
    openmp.omp_set_num_threads(count)
    try:
        yield
    finally:
        openmp.omp_set_num_threads(before)


def in_forked_child(body, seconds=120):
    """The exit code of a child that runs `body`: 0 for success, and -SIGALRM if it hangs."""
    if (child := os.fork()) == 0:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(seconds)
        try:
            body()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def in_new_process(cudnn, function, **environment):
    """Requires `function(session)` to succeed there, and returns what it printed."""
    child = run_function(
        cudnn, function, **{"OMP_NUM_THREADS": "3", "OMP_WAIT_POLICY": "passive", **environment}
    )
    assert child.returncode == 0, f"exit code {child.returncode}\n{child.stdout}{child.stderr}"
    return child.stdout


def process_bytes(field):
    """A figure from /proc/self/status, such as VmRSS or VmSize."""
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024


@contextmanager
def address_space(spare_bytes):
    """Lets the process map only so much more."""
    limits = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (process_bytes("VmSize") + spare_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)


def cheaply(body, seconds=30):
    """Requires it to succeed in a child, with little processor time and a gigabyte."""

    def limited():
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
        openmp.omp_set_num_threads(2)
        # A sanitizer keeps freed memory mapped.
        with nullcontext() if hasattr(libc, "__sanitizer_print_stack_trace") else address_space(1 << 30):
            body()

    assert in_forked_child(limited, 10 * seconds) == 0
