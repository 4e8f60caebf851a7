"""Forking, exiting and unloading."""

import ctypes
import os
import subprocess
import threading
import time

import pytest

from zdnn import include_dir

from .host import Callback, in_forked_child, in_new_process, in_parallel, libc, openmp
from .jobs import WORK, Job
from .small_convolution import convolve


def fork_after_computing(cudnn):
    jobs = [Job(cudnn, name) for name in WORK]
    expected = [job.repeat() for job in jobs]

    def compute():
        assert [job.repeat() for job in jobs] == expected
        assert in_parallel(openmp.omp_get_thread_num) == [0, 1, 2]

    def child():
        compute()
        convolve(cudnn, 9)
        assert in_forked_child(compute) == 0

    assert in_forked_child(child) == 0
    compute()


def fork_after_the_hosts_own_region(cudnn):
    in_parallel(lambda: None)
    assert in_forked_child(lambda: convolve(cudnn, 9)) == 0


def fork_while_others_compile(cudnn):
    """With no plan cache, the other threads spend their time inside oneDNN and its locks."""
    done = threading.Event()

    def compute(job):
        while not done.is_set():
            job.compute()

    jobs = [Job(cudnn, "convolution-3d") for _ in range(2)]
    workers = [threading.Thread(target=compute, args=[job]) for job in jobs]
    for worker in workers:
        worker.start()
    try:
        assert [in_forked_child(lambda: convolve(cudnn, 4)) for _ in range(8)] == [0] * 8
    finally:
        done.set()
        for worker in workers:
            worker.join()


@pytest.mark.parametrize("parent", [fork_after_computing, fork_after_the_hosts_own_region])
def test_a_forked_child_computes(cudnn, parent):
    in_new_process(cudnn, parent)


def test_a_fork_in_the_middle_of_other_threads_calls(cudnn):
    in_new_process(cudnn, fork_while_others_compile, ZDNN_PLAN_CACHE_SIZE="0")


def last_words(cudnn, jobs):
    """What a destructor might do: run old work and new work, then destroy everything."""

    def run(_):
        for job, expected in jobs:
            assert job.repeat() == expected
        convolve(cudnn, 7)
        Job(cudnn, "matmul-graph").repeat()
        cudnn.run(lambda: None)  # Destroys the descriptors and the jobs' handles.
        cudnn.close()
        print("destroyed", flush=True)

    return Callback(run)


def start_work(cudnn, jobs):
    convolve(cudnn, 6)
    jobs.extend((job, job.repeat()) for job in (Job(cudnn, "convolution-graph"), Job(cudnn, "lstm")))


def use_from_an_exit_handler(cudnn):
    """Registered first, the handler runs last: after those of every library that zdnn has loaded."""
    jobs = []
    handler = last_words(cudnn, jobs)
    libc.__cxa_atexit(handler, None, None)
    start_work(cudnn, jobs)
    libc.exit(0)


def use_from_a_thread_local_destructor(cudnn):
    jobs, thread = [], ctypes.c_ulong()
    destructor = last_words(cudnn, jobs)

    @Callback
    def work(_):
        libc.__cxa_thread_atexit_impl(destructor, None, libc.exit)
        start_work(cudnn, jobs)

    libc.pthread_create(ctypes.byref(thread), None, work, None)
    libc.pthread_join(thread, None)


@pytest.mark.parametrize("program", [use_from_an_exit_handler, use_from_a_thread_local_destructor])
def test_destructors_may_compute_and_destroy(cudnn, program):
    # Freed memory is overwritten, so that using it shows.
    assert in_new_process(cudnn, program, MALLOC_PERTURB_="165") == "destroyed\n"


def exit_while_another_thread_computes(cudnn):
    def compute(job):
        while True:
            job.compute()

    def linger(_):
        time.sleep(0.3)
        assert worker.is_alive()
        print("still computing", flush=True)

    handler = Callback(linger)
    libc.__cxa_atexit(handler, None, None)
    job = Job(cudnn, "convolution-3d")
    job.repeat()
    worker = threading.Thread(target=compute, args=[job])
    worker.start()
    libc.exit(0)


def test_exit_does_not_pull_the_library_from_under_a_thread(cudnn):
    settings = {"MALLOC_PERTURB_": "165", "ZDNN_PLAN_CACHE_SIZE": "0"}
    assert in_new_process(cudnn, exit_while_another_thread_computes, **settings) == "still computing\n"


def test_dlclose(library, tmp_path):
    """In C, since Python's bindings would keep the library open."""
    program, source = tmp_path / "unload", os.path.join(os.path.dirname(__file__), "unload.c")
    subprocess.run(
        ["cc", "-Wall", "-Werror", f"-I{include_dir()}", source, "-o", program, "-ldl"], check=True
    )
    environment = {**os.environ, "OMP_NUM_THREADS": "3"}
    assert subprocess.check_output([program, library.path], env=environment, timeout=120) == b"8\n" * 4
