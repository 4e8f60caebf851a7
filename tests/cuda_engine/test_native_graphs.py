"""cudnnBackendPopulateCudaGraph and cudnnBackendUpdateCudaGraph."""

import ctypes

import numpy as np
import pytest

from conformance.backend.convolution import simple_graph
from conformance.harness import DOUBLE
from conformance.harness.descriptors import describe

from .work import HOST_ONLY, ProductSums


def records_graphs(cudnn, plan):
    engine = plan.children("engine_config")[0].children("engine")[0]
    return cudnn.CUDNN_BEHAVIOR_NOTE_SUPPORTS_CUDA_GRAPH_NATIVE_API in engine.get("behavior_note")


def record(cudnn, verb, plan, pack, graph):
    cudnn.call(
        f"cudnnBackend{verb}CudaGraph",
        cudnn.handle,
        plan.pointer,
        pack.pointer,
        cudnn.ffi.cast("void*", graph),
    )


def launch(cuda, graph):
    cuda.call("cuGraphLaunch", cuda.get("cuGraphInstantiateWithFlags", graph, 0), cuda.stream())
    cuda.call("cuCtxSynchronize")


def node_count(cuda, graph):
    count = ctypes.c_size_t()
    cuda.call("cuGraphGetNodes", graph, 0, ctypes.byref(count))
    return count.value


def pack_of(work, workspace=None):
    pointers = work.graph.pointers
    return describe(
        work.cudnn,
        "VARIANT_PACK",
        unique_ids=list(pointers),
        data_pointers=list(pointers.values()),
        workspace=workspace,
    )


def check(work):
    work.cudnn.check(work.sums, (work.a.values @ work.b.values).sum(1, keepdims=True), exact=True)


@pytest.mark.parametrize("with_workspace", [True, False])
def test_a_graph_is_populated_and_updated(cudnn, cuda, with_workspace):
    first, second, graph = ProductSums(cudnn), ProductSums(cudnn), cuda.get("cuGraphCreate", 0)
    plan = first.plan
    assert records_graphs(cudnn, plan)
    workspace = cudnn.workspace(plan.get("workspace_size")[0]) if with_workspace else None
    record(cudnn, "Populate", plan, pack_of(first, workspace), graph)
    assert np.isnan(first.sums.read()).all()
    launch(cuda, graph)
    check(first)

    first.sums.write(np.nan)
    record(cudnn, "Update", plan, pack_of(second, workspace), graph)
    launch(cuda, graph)
    check(second)
    assert np.isnan(first.sums.read()).all()


def test_the_handle_keeps_its_stream(cudnn, cuda):
    work, stream = ProductSums(cudnn), cudnn.ffi.cast("void*", cuda.stream())
    cudnn.cudnnSetStream(cudnn.handle, stream)
    record(cudnn, "Populate", work.plan, pack_of(work), cuda.get("cuGraphCreate", 0))
    assert cudnn.query("cudnnGetStream", cudnn.handle) == stream


def test_bad_graphs_are_refused_and_left_as_they_were(cudnn, cuda):
    work, graph = ProductSums(cudnn), cuda.get("cuGraphCreate", 0)
    good = pack_of(work)
    with cudnn.refused(naming="graph must not be NULL"):
        record(cudnn, "Populate", work.plan, good, 0)
    with cudnn.refused(naming="cudnnBackendPopulateCudaGraph left it"):
        record(cudnn, "Update", work.plan, good, graph)
    record(cudnn, "Populate", work.plan, good, graph)
    with cudnn.refused(naming="must be empty"):
        record(cudnn, "Populate", work.plan, good, graph)
    work.graph.pointers.popitem()
    with cudnn.refused(naming="lacks"):
        record(cudnn, "Update", work.plan, pack_of(work), graph)
    assert node_count(cuda, graph) == 1
    launch(cuda, graph)
    check(work)


def test_host_memory_is_refused(cudnn, cuda):
    work, graph, host = ProductSums(cudnn), cuda.get("cuGraphCreate", 0), np.zeros(4096, np.float32)
    for uid in list(work.graph.pointers):
        work.graph.pointers[uid] = host.ctypes.data
        with cudnn.refused("NOT_SUPPORTED", "memory"):
            record(cudnn, "Populate", work.plan, pack_of(work), graph)
    assert node_count(cuda, graph) == 0


def test_a_plan_with_a_host_step_has_no_note(cudnn, cuda):
    graph = simple_graph(cudnn, HOST_ONLY, DOUBLE)[0]
    plan = graph.plan()
    assert not records_graphs(cudnn, plan)
    with cudnn.refused("NOT_SUPPORTED", "runs on the host"):
        record(cudnn, "Populate", plan, graph.pack(plan), cuda.get("cuGraphCreate", 0))
