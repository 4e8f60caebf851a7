"""The same call with the same thread count gives the same bits."""

import hashlib

import pytest

from .host import in_new_process, threads
from .jobs import WORK, Job


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize("name", WORK)
def test_again_and_with_other_buffers_and_another_handle(cudnn, name, count):
    with threads(count):
        job, twin = Job(cudnn, name), Job(cudnn, name)
        Job(cudnn, "batch-norm").repeat(twin.handle)  # Leaves other values in its scratch memory.
        assert len({each.repeat() for each in (job, twin) * 4}) == 1


def print_digests(cudnn):
    for name in WORK:
        print(name, hashlib.sha256(Job(cudnn, name).repeat()).hexdigest())


def test_in_another_process_with_other_garbage_and_no_plan_cache(cudnn):
    first = in_new_process(cudnn, print_digests, MALLOC_PERTURB_="128")
    assert len(first.splitlines()) == len(WORK)
    assert in_new_process(cudnn, print_digests, MALLOC_PERTURB_="255", ZDNN_PLAN_CACHE_SIZE="0") == first
