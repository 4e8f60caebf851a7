"""Intel's compiler takes every kernel that ships, with the options that the engine gives it."""

import ctypes
import re

import pytest

from zdnn import Library, library_dir, opencl
from zdnn.diagnosis import _trace

_BUILD_LOG = 0x1183
# The files of functions are no kernels, but the starts of printed ones.
SOURCES = sorted(path for path in (library_dir() / "opencl").glob("*.cl") if "functions" not in path.stem)


@pytest.fixture(scope="module")
def compiler():
    library = Library()
    with _trace(library) as lines:
        library.create()
    (options,) = re.findall(r"OpenCL builds with (.*)", "\n".join(lines))
    (device,) = opencl.devices()
    return opencl.Queue(device).context, device.handle, options


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: path.stem)
def test_shipped_kernel(compiler, path):
    context, device, options = compiler
    source = path.read_bytes()
    if source.startswith(b"// Needs f64.") and "-DHAS_F64=0" in options:
        pytest.skip("the engine never builds it for a GPU without f64")
    program = opencl.create(
        "clCreateProgramWithSource", context, 1, ctypes.byref(ctypes.c_char_p(source)), None
    )
    try:
        opencl.call("clBuildProgram", program, 0, None, options.encode(), None, None)
    except opencl.OpenclError:
        log = ctypes.create_string_buffer(1 << 20)
        opencl.call("clGetProgramBuildInfo", program, device, _BUILD_LOG, len(log), log, None)
        pytest.fail(log.value.decode(), pytrace=False)
    assert opencl.create("clCreateKernel", program, path.stem.encode())
