"""Choosing a convolution algorithm: the `_v7`, `Find` and count calls."""

import pytest

from ..harness.faults import check_bad_call, described, nulls
from .convolution import ALGORITHM_COUNT, PASSES, PLAIN, SEARCHES, Call, find, search_arguments

every_pass = pytest.mark.parametrize("direction", PASSES)
every_search = pytest.mark.parametrize("search", SEARCHES)


@every_pass
def test_max_count_covers_every_algorithm(cudnn, direction):
    count = cudnn.query(f"cudnnGetConvolution{direction}AlgorithmMaxCount", cudnn.handle)
    assert count >= ALGORITHM_COUNT[direction]


@every_pass
@every_search
@pytest.mark.parametrize("requested", [1, 3, 50])
@pytest.mark.unrecorded
def test_first_result_runs(cudnn, requested, search, direction):
    call = Call(cudnn, direction, PLAIN, exact=False)
    best = find(cudnn, call, search, requested)[0]
    assert best.status == 0
    assert best.memory >= call.workspace(best.algo).size
    call.run_and_check(best.algo, roundings=1024)


@every_pass
@every_search
def test_results_are_ranked(cudnn, search, direction):
    results = find(cudnn, Call(cudnn, direction, PLAIN), search, 50)
    cudnn.check_value(sorted({result.algo for result in results}), list(range(ALGORITHM_COUNT[direction])))
    working = [result for result in results if result.status == 0]
    assert working == results[: len(working)]
    assert any(result.determinism == cudnn.CUDNN_DETERMINISTIC for result in working)
    if search != "v7":
        times = [result.time for result in working]
        assert times == sorted(times)
        assert times[0] > 0


BAD_SEARCHES = {
    **nulls("handle", "convDesc", "returnedAlgoCount", "perfResults"),
    "requestedAlgoCount-zero": 0,
    "requestedAlgoCount-negative": -1,
}


@pytest.mark.parametrize("search", ["Find", "FindEx"])
@pytest.mark.parametrize("fault", BAD_SEARCHES)
def test_bad_search(cudnn, fault, search):
    good = search_arguments(cudnn, Call(cudnn, "Forward", PLAIN), search, 2)
    check_bad_call(cudnn, SEARCHES[search].format("Forward"), good, fault, BAD_SEARCHES[fault])


@every_pass
def test_heuristics_for_a_wrong_shape(cudnn, direction):
    call = Call(cudnn, direction, PLAIN)
    call.tensors["y"].desc = cudnn.tensor_descriptor((2, 7, 7, 6))
    with cudnn.refused(naming="dimensions"):
        find(cudnn, call, "v7", 1)


BAD_SIZE_QUERIES = {
    **nulls("handle", "xDesc", "wDesc", "convDesc", "yDesc", "sizeInBytes"),
    "algo-unknown": 99,
    "yDesc-channels": described((2, 7, 7, 6)),
}


@pytest.mark.parametrize("fault", BAD_SIZE_QUERIES)
def test_bad_size_query(cudnn, fault):
    name = "cudnnGetConvolutionForwardWorkspaceSize"
    good = cudnn.named(name, *Call(cudnn, "Forward", PLAIN).descriptors, 1, cudnn.ffi.new("size_t *"))
    check_bad_call(cudnn, name, good, fault, BAD_SIZE_QUERIES[fault])
