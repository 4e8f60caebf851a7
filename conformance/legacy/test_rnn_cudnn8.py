"""The recurrent calls that cuDNN 9 dropped, in the ways that MXNet, TensorFlow 1 and PyTorch 1 made them."""

from dataclasses import replace

import numpy as np
import pytest

from ..harness import DOUBLE, FLOAT, HALF, pitched
from ..harness.faults import check_bad_call, described, fault_cases, nulls, unset
from ..reference.rnn import Network
from .dropout import no_dropout, seeded_dropout
from .rnn import BIASES, CELLS, LAYOUTS, PACKED, STATES, Batch, Run, expected_places

pytestmark = pytest.mark.cudnn8

UNEVEN = Batch((5, 3, 3, 1), PACKED)
STACKED = Network(layers=2, directions=2)
PROJECTED = replace(STACKED, projection=4, clip=(-0.25, 0.5))
PASSES = ["ForwardInference", "ForwardTraining", "BackwardData", "BackwardWeights"]


def describe(cudnn, net, dtype=FLOAT, dropout=None):
    desc, modes = cudnn.create("RNNDescriptor"), (net.skip_input, net.directions - 1, f"CUDNN_{net.cell}")
    sizes = net.hidden, net.layers, dropout or no_dropout(cudnn)
    cudnn.cudnnSetRNNDescriptor_v6(cudnn.handle, desc, *sizes, *modes, 0, dtype.compute.enum)
    cudnn.cudnnSetRNNMatrixMathType(desc, "CUDNN_TENSOR_OP_MATH")
    cudnn.cudnnSetRNNPaddingMode(desc, "CUDNN_RNN_PADDED_IO_ENABLED")
    cudnn.cudnnSetRNNBiasMode(desc, f"CUDNN_RNN_{net.bias}")
    if net.projection:
        cudnn.cudnnSetRNNProjectionLayers(cudnn.handle, desc, net.projection, 0)
    if net.clip:
        cudnn.cudnnRNNSetClip(cudnn.handle, desc, "CUDNN_RNN_CLIP_MINMAX", "CUDNN_PROPAGATE_NAN", *net.clip)
    return desc


def steps(cudnn, counts, vector, dtype=FLOAT):
    return [cudnn.tensor_descriptor((int(count), vector, 1), dtype) for count in counts]


def weights_filter(cudnn, count, dtype=FLOAT):
    desc = cudnn.create("FilterDescriptor")
    cudnn.cudnnSetFilterNdDescriptor(desc, dtype.enum, "CUDNN_TENSOR_NCHW", 3, [count, 1, 1])
    return desc


class OldRun(Run):
    """`pattern` turns a pass's name into a function's."""

    def __init__(self, cudnn, net, batch, dtype=FLOAT, absent=(), pattern="cudnnRNN{}", dropout=None):
        super().__init__(cudnn, net, batch, dtype, absent)
        self.pattern, self.desc = pattern, describe(cudnn, net, dtype, dropout)
        extended = pattern == "cudnnRNN{}Ex"
        counts = [len(batch.lengths)] * batch.steps if extended else batch.present.sum(1)
        x, y = (steps(cudnn, counts, self.dims(name)[2], dtype) for name in "xy")
        self.workspace, self.reserve = (
            cudnn.workspace(cudnn.query(f"cudnnGetRNN{space}Size", cudnn.handle, self.desc, batch.steps, x))
            for space in ("Workspace", "TrainingReserve")
        )
        size = np.zeros(1, np.uint64)
        cudnn.cudnnGetRNNParamsSize(cudnn.handle, self.desc, x[0], size, dtype.enum)
        assert size[0] == self["w"].size
        x, y = (self.x_desc, self.y_desc) if extended else (x, y)
        self.descs = {"x": x, "y": y, "h": self.h_desc, "c": self.c_desc}
        self.descs["w"] = weights_filter(cudnn, net.weight_count, dtype)
        self.search = {}

    def old_arguments(self, name):
        known = {
            "handle": self.cudnn.handle,
            "rnnDesc": self.desc,
            "seqLength": self.batch.steps,
            **dict.fromkeys(["workSpace", "workspace"], self.workspace),
            "workSpaceSizeInBytes": self.workspace.size,
            "reserveSpace": self.reserve,
            "reserveSpaceSizeInBytes": self.reserve.size,
            **self.search,
        }
        parameters = [p.name for p in self.cudnn.library.api.functions[self.pattern.format(name)].params]
        for tensor in {"x", "y", "w", "dx", "dy", "dw", *STATES} & {*parameters}:
            known[tensor] = self[tensor]
            known[f"{tensor}Desc"] = self[tensor] and self.descs[tensor.removeprefix("d")[0]]
        return {parameter: known.get(parameter) for parameter in parameters}

    def run_pass(self, name):
        self.cudnn.call(self.pattern.format(name), *self.old_arguments(name).values())

    def forward(self, training=True):
        self.run_pass(PASSES[training])

    def backward(self, add=True):
        for name in PASSES[2:]:
            self.run_pass(name)


def check_all_passes(run):
    run.check_forward()
    run.buffers["y"].write(np.nan)
    run.check_training()


@pytest.mark.parametrize("dtype", [FLOAT, HALF, DOUBLE], ids=str)
@pytest.mark.parametrize("cell", CELLS)
def test_a_descriptor_for_each_step(cudnn, cell, dtype):
    check_all_passes(OldRun(cudnn, replace(STACKED, cell=cell), UNEVEN, dtype))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_extended_calls(cudnn, layout):
    batch = replace(UNEVEN, layout=layout, fill=3.0)
    check_all_passes(OldRun(cudnn, PROJECTED, batch, pattern="cudnnRNN{}Ex"))


@pytest.mark.parametrize("bias", BIASES)
def test_bias_modes_and_skipped_input(cudnn, bias):
    OldRun(cudnn, Network("GRU", 6, 6, 2, bias=bias, skip_input=True), UNEVEN).check_training()


def test_null_states_need_no_descriptors(cudnn):
    check_all_passes(OldRun(cudnn, PROJECTED, UNEVEN, absent=STATES))


def test_dropout(cudnn):
    OldRun(cudnn, STACKED, UNEVEN, dropout=seeded_dropout(cudnn, 1.0)[0]).check_training(masks=[np.zeros(1)])


def test_searches_run_their_pass_and_report_one_algorithm(cudnn):
    run = OldRun(cudnn, STACKED, UNEVEN, pattern="cudnnFindRNN{}AlgorithmEx")
    results, count = cudnn.ffi.new("cudnnAlgorithmPerformance_t[2]"), np.zeros(1, np.int32)
    cudnn.cudnnCreateAlgorithmPerformance(results, 2)
    cudnn.cleanup.callback(cudnn.cudnnDestroyAlgorithmPerformance, results, 2)
    run.search = {
        "findIntensity": 1.0,
        "requestedAlgoCount": 2,
        "returnedAlgoCount": count,
        "perfResults": results,
    }
    check_all_passes(run)
    algorithm, status, time, memory = cudnn.query("cudnnGetAlgorithmPerformance", results[0])
    assert (count[0], status, memory) == (1, 0, 0)
    assert time > 0
    cudnn.cudnnSetRNNAlgorithmDescriptor(cudnn.handle, run.desc, algorithm)
    assert [
        cudnn.query(f"cudnnGetRNN{name}AlgorithmMaxCount", cudnn.handle, run.desc) for name in PASSES
    ] == [1] * 4


def test_persistent_plan(cudnn):
    run, algorithm = OldRun(cudnn, STACKED, UNEVEN), cudnn.create("AlgorithmDescriptor")
    cudnn.cudnnSetAlgorithmDescriptor(algorithm, [cudnn.CUDNN_RNN_ALGO_PERSIST_DYNAMIC])
    cudnn.cudnnSetRNNAlgorithmDescriptor(cudnn.handle, run.desc, algorithm)
    assert (
        cudnn.query("cudnnGetRNNDescriptor_v6", cudnn.handle, run.desc)[6]
        == cudnn.CUDNN_RNN_ALGO_PERSIST_DYNAMIC
    )
    plan = cudnn.query("cudnnCreatePersistentRNNPlan", run.desc, 4, FLOAT.enum)
    cudnn.cudnnSetPersistentRNNPlan(run.desc, plan)
    run.check_training()
    cudnn.cudnnDestroyPersistentRNNPlan(plan)


def test_getters(cudnn):
    dropout = no_dropout(cudnn)
    desc = describe(cudnn, replace(PROJECTED, bias="SINGLE_REC_BIAS"), DOUBLE, dropout)
    assert cudnn.query("cudnnGetRNNDescriptor_v6", cudnn.handle, desc) == (6, 2, dropout, 0, 1, 2, 0, 1)
    assert [
        cudnn.query(f"cudnnGetRNN{name}", desc) for name in ("MatrixMathType", "BiasMode", "PaddingMode")
    ] == [1, 3, 1]
    assert cudnn.query("cudnnGetRNNProjectionLayers", cudnn.handle, desc) == (4, 0)
    assert cudnn.query("cudnnRNNGetClip", cudnn.handle, desc) == (1, 1, -0.25, 0.5)


@pytest.mark.parametrize(
    "net", [PROJECTED, Network("GRU", 6, bias="NO_BIAS", skip_input=True)], ids=["LSTM", "GRU"]
)
def test_weight_layout(cudnn, net):
    run, part = OldRun(cudnn, net, UNEVEN), cudnn.create("FilterDescriptor")

    def located(kind, layer, linear):
        arguments = cudnn.handle, run.desc, layer, run.descs["x"][0], run.descs["w"], run["w"], linear, part
        address = int(
            cudnn.ffi.cast("uintptr_t", cudnn.query(f"cudnnGetRNNLinLayer{kind}Params", *arguments))
        )
        numbers, dims = np.zeros((3, 1), np.int32), np.zeros(3, np.int32)
        cudnn.cudnnGetFilterNdDescriptor(part, 3, *numbers, dims)
        assert numbers.ravel().tolist() == [0, 0, 3 if address else 0]
        return [(address - run["w"].address) // 4, dims.tolist()] if address else None

    for layer in range(net.pseudo_layers):
        for linear in range(2 * net.gates + (net.cell == "LSTM")):
            expected = [place and place[:2] for place in expected_places(net, layer, linear)]
            assert [located(kind, layer, linear) for kind in ("Matrix", "Bias")] == expected


def some_steps(counts, vector=5, last=lambda cudnn: []):
    return lambda cudnn: steps(cudnn, counts, vector) + last(cudnn)


COUNTS = [4, 3, 3, 1, 1]
COMMON_FAULTS = {
    **nulls("handle", "rnnDesc", "hxDesc"),
    "rnnDesc-unset": unset("RNNDescriptor"),
    "seqLength-zero": 0,
    "yDesc-vector": some_steps(COUNTS, 11),
    "yDesc-counts": some_steps([4, 3, 2, 1, 1], 12),
    "hxDesc-shape": described((4, 3, 6)),
}
BAD_CALLS = {
    "ForwardInference": {
        **COMMON_FAULTS,
        **nulls("xDesc", "x", "wDesc", "w", "y", "cyDesc"),
        "xDesc-growing": some_steps([4, 3, 3, 1, 2]),
        "xDesc-hole": some_steps(COUNTS[:4], last=lambda cudnn: [cudnn.ffi.NULL]),
        "xDesc-mixed": some_steps(COUNTS[:4], last=lambda cudnn: steps(cudnn, [1], 5, HALF)),
        "xDesc-pitched": lambda cudnn: [described((4, 5, 1), FLOAT, pitched)(cudnn)] * 5,
        "wDesc-small": lambda cudnn: weights_filter(cudnn, 10),
        "wDesc-type": lambda cudnn: weights_filter(cudnn, STACKED.weight_count, DOUBLE),
    },
    "ForwardTraining": {"reserveSpace-null": None, "reserveSpaceSizeInBytes-small": 16},
    "BackwardData": {**COMMON_FAULTS, **nulls("dy", "dx", "dhxDesc"), "dyDesc-vector": some_steps(COUNTS)},
    "BackwardWeights": {**COMMON_FAULTS, **nulls("x", "dw", "dwDesc", "reserveSpace")},
}


@pytest.mark.parametrize(("name", "fault"), fault_cases(BAD_CALLS))
def test_bad_call(cudnn, name, fault):
    arguments = OldRun(cudnn, STACKED, UNEVEN).old_arguments(name)
    check_bad_call(cudnn, f"cudnnRNN{name}", arguments, fault, BAD_CALLS[name][fault])


@pytest.mark.parametrize(("size", "status"), [(7, "NOT_SUPPORTED"), (0, "BAD_PARAM")])
def test_bad_projection(cudnn, size, status):
    with cudnn.refused(status, naming="recProjSize"):
        cudnn.cudnnSetRNNProjectionLayers(cudnn.handle, describe(cudnn, STACKED), size, 0)


def test_sizes_as_cudnn_8_9_7_answers(cudnn):
    desc, size = describe(cudnn, STACKED), np.zeros(1, np.uint64)
    for dims, expected in [((3, 1, 5), 5568), ((3, 5, 2), 6336), ((3, 5, 1, 1), 6336)]:
        x = cudnn.tensor_descriptor(dims)
        cudnn.cudnnGetRNNParamsSize(cudnn.handle, desc, x, size, FLOAT.enum)
        assert size[0] == expected
    with cudnn.refused(naming="dataType"):
        cudnn.cudnnGetRNNParamsSize(cudnn.handle, desc, x, size, HALF.enum)
    part = cudnn.create("FilterDescriptor")
    with cudnn.refused("INVALID_VALUE", naming="wDesc"):
        cudnn.query(
            "cudnnGetRNNLinLayerMatrixParams",
            cudnn.handle,
            desc,
            2,
            x,
            weights_filter(cudnn, 10),
            None,
            5,
            part,
        )
