"""zdnn beside the program's own oneDNN and another OpenMP runtime, loaded before or after it."""

import ctypes
import importlib.metadata
import os

import pytest

from .host import Callback, in_forked_child, in_new_process
from .jobs import Job
from .small_convolution import convolve

NEIGHBOURS = {
    "oneDNN": ("onednn-cpu-gomp", "libdnnl.so.3"),
    "Intel's OpenMP": ("intel-openmp", "libiomp5.so"),
}


def path_of(neighbour):
    package, name = NEIGHBOURS[neighbour]
    return os.path.realpath(
        next(file for file in importlib.metadata.files(package) if file.name == name).locate()
    )


def use_onednn(path):
    """By its name, as the program's own DT_NEEDED would ask for it."""
    theirs = ctypes.CDLL("libdnnl.so.3", os.RTLD_GLOBAL)
    assert theirs._handle == ctypes.CDLL(path)._handle
    capacity, engine = ctypes.c_int(), ctypes.c_void_p()
    assert theirs.dnnl_engine_create(ctypes.byref(engine), 1, ctypes.c_size_t(0)) == 0
    theirs.dnnl_get_primitive_cache_capacity(ctypes.byref(capacity))
    assert capacity.value == 1024  # zdnn lowers that of its own copy.


def use_openmp(path):
    theirs, seen = ctypes.CDLL(path, os.RTLD_GLOBAL), set()
    theirs.GOMP_parallel(Callback(lambda _: seen.add(theirs.omp_get_thread_num())), None, 0, 0)
    assert seen == {0, 1, 2}


def live_together(cudnn):
    def use_neighbours():
        for path in os.environ["NEIGHBOURS"].split(":"):
            (use_onednn if "dnnl" in path else use_openmp)(path)

    def use_both(size):
        convolve(cudnn, size)
        use_neighbours()
        return Job(cudnn, "convolution-graph").repeat()

    if os.environ["ORDER"] != "after":
        use_neighbours()
    assert use_both(8) == use_both(9)
    assert in_forked_child(lambda: use_both(10)) == 0


@pytest.mark.parametrize("order", ["preloaded", "before", "after"])
@pytest.mark.parametrize("names", [*NEIGHBOURS, " and ".join(NEIGHBOURS)])
def test_neighbours(cudnn, names, order):
    paths = ":".join(map(path_of, names.split(" and ")))
    environment = {"NEIGHBOURS": paths, "ORDER": order, "LD_LIBRARY_PATH": os.path.dirname(path_of("oneDNN"))}
    in_new_process(cudnn, live_together, **environment, LD_PRELOAD=paths if order == "preloaded" else "")
