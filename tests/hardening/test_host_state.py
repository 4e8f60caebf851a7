"""Results do not depend on the host's OpenMP settings or floating-point mode, and both stay as they were."""

import os

import numpy as np
import pytest

from conformance.harness import DOUBLE
from conformance.harness.graphs import Graph

from .host import float_mode, in_new_process, in_parallel, openmp, set_float_mode, threads
from .jobs import IMAGES, WORK, Job

DEFAULT, FLAGS = 0x1F80, 0x3F
MODES = {"flush-to-zero": DEFAULT | 0x8040, "round-up": DEFAULT | 0x4000, "traps": DEFAULT & ~0x0E80}


def alone(job):
    with threads(1):
        job.repeat()
    return job.results()


@pytest.mark.parametrize("name", WORK)
def test_the_thread_count_may_change_between_calls(cudnn, name):
    with threads(2):
        job = Job(cudnn, name)
    expected = alone(job)
    for count in (2, 7, 3):
        with threads(count):
            job.repeat()
            assert openmp.omp_get_max_threads() == count
        job.assert_near(expected)


@pytest.mark.parametrize("name", WORK)
def test_calls_from_inside_a_parallel_region(cudnn, name):
    def compute():
        jobs[openmp.omp_get_thread_num()].compute()
        return openmp.omp_get_max_threads()

    with threads(3):
        jobs = [Job(cudnn, name) for _ in range(3)]
        assert in_parallel(compute) == [3] * 3
    expected = alone(Job(cudnn, name))
    for job in jobs:
        job.assert_near(expected)


def compute_with_fewer_threads_than_asked_for(cudnn):
    for name in ("convolution-3d", "convolution-graph", "matmul-graph"):
        job = Job(cudnn, name)
        job.repeat()
        job.assert_near(alone(Job(cudnn, name)))
    assert openmp.omp_get_max_threads() == 12
    assert openmp.omp_get_dynamic() == ("OMP_DYNAMIC" in os.environ)


@pytest.mark.parametrize("setting", ["OMP_DYNAMIC=true", "OMP_THREAD_LIMIT=2", "OMP_MAX_ACTIVE_LEVELS=0"])
def test_settings_that_shrink_a_team(cudnn, setting):
    environment = dict([setting.split("=")], OMP_NUM_THREADS="12")
    in_new_process(cudnn, compute_with_fewer_threads_than_asked_for, **environment)


def edge_arithmetic(cudnn):
    """Subnormal results, overflow, division by zero and 0/0, on every thread."""
    values = np.resize([0.0, 1e-30, 1e-40, 3e38, 1 / 3], IMAGES)
    x, y = cudnn.input(values), cudnn.input(np.resize([0.0, 1e10, 7.0, 1e-3], IMAGES), DOUBLE)
    graph = Graph(cudnn)
    graph.pointwise("DIV", x, y, out=cudnn.output(IMAGES))
    graph.run()


@pytest.mark.parametrize("only_workers", [False, True], ids=["all", "workers"])
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", ["edges", "convolution-3d", "layers"])
def test_the_floating_point_mode(cudnn, mode, name, only_workers):
    expected_modes = [DEFAULT if only_workers else MODES[mode], MODES[mode], MODES[mode]]
    with threads(3):
        job = Job(cudnn, name, WORK.get(name, edge_arithmetic))
        expected = job.repeat()
        job.reset()
        try:
            in_parallel(lambda: set_float_mode(expected_modes[openmp.omp_get_thread_num()]))
            job.compute()
            modes = in_parallel(float_mode)
        finally:
            in_parallel(lambda: set_float_mode(DEFAULT))
    assert [found & ~FLAGS for found in modes] == expected_modes
    assert job.bits() == expected


def test_no_exception_flag_is_left_raised(cudnn):
    job, inexact = Job(cudnn, "edges", edge_arithmetic), 0x20
    set_float_mode(DEFAULT)
    job.compute()
    assert float_mode() & ~inexact == DEFAULT
