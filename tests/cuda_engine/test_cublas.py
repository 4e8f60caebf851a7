"""Large products go to the program's cuBLAS. zdnn looks once, so each test is a process."""

import ctypes
import itertools
import os
import subprocess
from importlib import metadata
from pathlib import Path

import pytest

from conformance.backend.matmul import check_matmul, transposed
from conformance.harness import BFLOAT16, DOUBLE, FLOAT, nchw
from conformance.harness.child import run_function
from conformance.harness.graphs import Graph
from conformance.harness.memory import EMULATED_DRIVER, CudaMemory

from .driver import Driver
from .work import use_stream

ONE = [(1,)] * 3
LARGE = (384, 360, 1024)


@pytest.fixture
def in_process(cudnn, cuda, tmp_path):
    """Runs a function in a process that has a cuBLAS: NVIDIA's on a GPU, and else cublas.c."""
    if cuda.is_emulated:
        library, source = tmp_path / "libcublas.so.13", Path(__file__).with_name("cublas.c")
        flags = ["-O2", "-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", f"-Wl,-soname,{library.name}"]
        subprocess.run(
            [os.environ.get("CC", "cc"), *flags, source, EMULATED_DRIVER, "-o", library], check=True
        )
        environment = {"LD_LIBRARY_PATH": str(EMULATED_DRIVER.parent)}
    else:
        packages = [each for each in metadata.distributions() if each.name.startswith("nvidia-cublas")]
        library, environment = next(f for f in packages[0].files if f.match("libcublas.so.*")).locate(), {}

    def run(function, **settings):
        child = run_function(cudnn, function, CUBLAS_PATH=str(library), **environment, **settings)
        assert child.returncode == 0, child.stderr

    return run


def load(cudnn):
    cudnn.memory = CudaMemory()
    ctypes.CDLL(os.environ["CUBLAS_PATH"])


def uses_cublas(cudnn, *arguments, **options):
    with cudnn.trace() as lines:
        check_matmul(cudnn, *arguments, **options)
    return "I! zdnn: step matmul cuBLAS" in lines


def multiply_in_every_layout(cudnn):
    load(cudnn)
    batches = [ONE, [(3,), (1,), (3,)], [(1, 1), (2, 3), (2, 3)]]
    for layouts, batch, sizes in itertools.product(
        itertools.product([nchw, transposed], repeat=3), batches, [(5, 7, 9), (1, 4, 3), (4, 1, 3), (3, 4, 1)]
    ):
        assert uses_cublas(cudnn, batch, sizes, (DOUBLE,) * 3, layouts)


def test_layouts_and_batches(in_process):
    in_process(multiply_in_every_layout)


def multiply_large_and_small(cudnn):
    load(cudnn)
    for types in [(FLOAT,) * 3, (BFLOAT16,) * 3, (BFLOAT16, BFLOAT16, FLOAT), (FLOAT, FLOAT, BFLOAT16)]:
        assert uses_cublas(cudnn, ONE, LARGE, types, exact=False)
    assert not uses_cublas(cudnn, ONE)


def test_only_large_products_go_there(in_process):
    in_process(multiply_large_and_small)


def multiply_without_it(cudnn):
    load(cudnn)
    assert not uses_cublas(cudnn, ONE, types=(DOUBLE,) * 3)


def test_the_switch(in_process):
    in_process(multiply_without_it, ZDNN_CUBLAS="off")


def capture_a_first_product(cudnn):
    load(cudnn)
    cuda = Driver(cudnn.memory)
    a, b = (cudnn.input(cudnn.random.integers((1, 64, 64)), DOUBLE) for _ in range(2))
    c, graph, stream = cudnn.output((1, 64, 64), DOUBLE), Graph(cudnn), cuda.stream()
    graph.matmul(a, b, c, compute=DOUBLE)
    plan = graph.plan()
    pack = graph.pack(plan)
    use_stream(cudnn, stream)
    with cuda.capture(stream) as replay:
        cudnn.cudnnBackendExecute(cudnn.handle, plan.pointer, pack.pointer)
    replay()
    cudnn.check(c, a.values @ b.values, exact=True)


def test_a_first_product_is_captured(in_process, cuda):
    if cuda.is_emulated:
        pytest.skip("cublas.c computes on the host, which cannot be captured")
    in_process(capture_a_first_product)
