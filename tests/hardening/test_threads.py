"""Many threads at once get the bits that one gets alone. `make test-sanitizers` also looks for races."""

import ctypes
import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from conformance.backend.convolution import simple_graph
from conformance.harness import Buffer
from conformance.harness.descriptors import Descriptor, describe

from .host import in_new_process, threads
from .jobs import VOLUME, WORK, Job

THREADS = 16


class Call(ctypes.Structure):
    _fields_ = [
        ("function", ctypes.c_void_p),
        ("words", ctypes.c_uint64 * 32),
        ("reals", ctypes.c_double * 2),
    ]


class Worker(ctypes.Structure):
    _fields_ = [
        ("calls", ctypes.POINTER(Call)),
        *((name, ctypes.c_int64) for name in ("count", "failures", "id")),
    ]


@cache
def runner():
    with tempfile.TemporaryDirectory() as folder:
        source, built = Path(__file__).with_name("threads.c"), f"{folder}/threads.so"
        command = [
            "cc",
            "-std=gnu17",
            "-shared",
            "-fPIC",
            "-pthread",
            "-Wall",
            "-Werror",
            source,
            "-o",
            built,
        ]
        subprocess.run(command, env={**os.environ, "LD_PRELOAD": ""}, check=True)
        return ctypes.CDLL(built)


def word(cudnn, argument):
    if isinstance(argument, Buffer):
        return argument.address
    if isinstance(argument, np.ndarray):
        return argument.ctypes.data
    plain = getattr(cudnn, argument) if isinstance(argument, str) else argument or 0
    return int(cudnn.ffi.cast("uintptr_t", plain))


def encoded(cudnn, name, arguments):
    words = tuple(word(cudnn, argument) for argument in arguments if not isinstance(argument, float))
    reals = tuple(argument for argument in arguments if isinstance(argument, float))
    return Call(word(cudnn, getattr(cudnn.library.raw, name)), words, reals)


def at_once(cudnn, programs):
    """Gives each list of (function, arguments) a thread, and returns how many calls failed on each."""
    lists = [(Call * len(calls))(*(encoded(cudnn, *call) for call in calls)) for calls in programs]
    workers = (Worker * len(lists))(*(Worker(calls, len(calls)) for calls in lists))
    runner().run_workers(workers, len(workers))
    return [worker.failures for worker in workers]


def calls_of(job):
    return [(name, (job.handle, *arguments)) for name, arguments in job.calls]


def compute_at_once(cudnn):
    """Nothing has run yet, so the threads also compile at once, two or three of them the same plan."""
    names = [*WORK, "convolution-nchw", "convolution-3d", "convolution-3d", "lstm", "layers"]
    jobs = [Job(cudnn, name) for name in names]
    assert at_once(cudnn, [calls_of(job) for job in jobs]) == [0] * THREADS
    together = [job.bits() for job in jobs]
    assert together == [job.repeat() for job in jobs]


@pytest.mark.parametrize("cache_size", ["", "2"])
def test_threads_with_their_own_handles(cudnn, cache_size):
    in_new_process(cudnn, compute_at_once, OMP_NUM_THREADS="2", ZDNN_PLAN_CACHE_SIZE=cache_size)


@pytest.mark.parametrize("name", [name for name in WORK if "graph" in name or "attention" in name])
def test_one_plan_on_many_threads(cudnn, name):
    """It was compiled for another thread count than theirs, so they also compile it again at once."""
    with threads(5):
        jobs = [Job(cudnn, name) for _ in range(4)]
    ((_, (plan, _)),) = jobs[0].calls
    programs = [
        [(function, (job.handle, plan, pack))] * 3 for job in jobs for function, (_, pack) in job.calls
    ]
    assert at_once(cudnn, programs) == [0] * len(jobs)
    together = [job.bits() for job in jobs]
    assert together == [jobs[-1].repeat()] * len(jobs)


def test_plans_are_made_at_once_from_one_graph_and_kernel_cache(cudnn):
    graph, y, expected = simple_graph(cudnn, VOLUME)
    operations = graph.finalize()
    engine = describe(cudnn, "ENGINE", operation_graph=operations, global_index=0)
    shared = {
        "engine_config": describe(cudnn, "ENGINECFG", engine=engine),
        "kernel_cache": describe(cudnn, "KERNEL_CACHE", operation_graph=operations),
    }
    plans = [Descriptor(cudnn, "EXECUTION_PLAN", **shared) for _ in range(THREADS)]
    assert at_once(cudnn, [[("cudnnBackendFinalize", [plan.pointer])] for plan in plans]) == [0] * THREADS
    graph.run(plans[-1])
    cudnn.check(y, expected, exact=True)


def test_failures_and_log_settings_at_once(cudnn):
    failing = [("cudnnSetStream", [None, None]), ("cudnnSetCallback", [0, None, None])] * 50
    assert at_once(cudnn, [failing] * THREADS) == [50] * THREADS


@pytest.mark.parametrize("name", ["convolution-3d", "convolution-graph", "lstm"])
def test_a_handle_and_its_plans_move_between_threads(cudnn, name):
    def on_a_new_thread(function, *arguments):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(function, *arguments).result()

    job = on_a_new_thread(Job, cudnn, name)
    results = {on_a_new_thread(job.repeat) for _ in range(3)}
    on_a_new_thread(job.close)
    assert results == {Job(cudnn, name).repeat()}
