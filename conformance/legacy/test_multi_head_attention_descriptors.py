"""The legacy attention layer's descriptors, and its bad calls."""

import numpy as np
import pytest

from ..harness import DOUBLE, FLOAT, HALF
from ..harness.faults import check_bad_call, fault_cases, nulls, unset
from ..reference.multi_head_attention import Layer
from .dropout import seeded_dropout
from .multi_head_attention import QUERIES, Run, Sequences, descriptor_arguments

PLAIN = Layer(biases=False)


def test_descriptor_round_trip(cudnn):
    dropout = seeded_dropout(cudnn, 0.5)[0]
    arguments = descriptor_arguments(cudnn, Layer(), HALF) | {"postDropoutDesc": dropout}
    cudnn.cudnnSetAttnDescriptor(*arguments.values())
    values = cudnn.query("cudnnGetAttnDescriptor", arguments["attnDesc"])
    cudnn.check_value(values[:6] + values[8:], [2, 3, 0.75, 2, 0, 0, 5, 4, 6, 2, 2, 3, 5, 4, 5, 2, 1])
    assert values[6:8] == (cudnn.ffi.NULL, dropout)
    cudnn.cudnnGetAttnDescriptor(arguments["attnDesc"], *[None] * 19)


@pytest.mark.parametrize(("axes_room", "lengths_room"), [(4, 4), (2, 3), (5, 5), (0, 0)])
def test_sequence_descriptor_round_trip(cudnn, axes_room, lengths_room):
    desc = Sequences([[3, 1], [2, 5]], (2, 0, 1)).describe(cudnn, 7, DOUBLE, fill=2.5)
    (data_type, rank), (dims, axes, lengths) = np.zeros((2, 1), np.int32), np.full((3, 5), -1, np.int32)
    count, fill = np.zeros(1, np.uint64), np.full(1, 9.0)
    arguments = desc, data_type, rank, axes_room, dims, axes, count, lengths_room, lengths, fill
    cudnn.cudnnGetSeqDataDescriptor(*arguments)
    cudnn.check_value([data_type, rank, dims, axes, count, lengths, fill])
    assert axes_room < 4 or [*dims[:4], *axes[:4], *lengths[:4]] == [5, 2, 2, 7, 0, 1, 2, 3, 3, 1, 2, 5]


def test_inference_asks_for_no_reserve_space(cudnn):
    run, (weights, workspace) = Run(cudnn, PLAIN), np.zeros((2, 1), np.uint64)
    cudnn.cudnnGetMultiHeadAttnBuffers(cudnn.handle, run.desc, weights, workspace, None)
    cudnn.check_value(int(weights[0]), run.buffers["weights"].size)


def data(lengths, vector, dtype=FLOAT, order=(0, 1, 2)):
    return lambda cudnn: Sequences(lengths, order).describe(cudnn, vector, dtype)


def pass_arguments(function):
    def arguments(cudnn):
        run = Run(cudnn, PLAIN)
        if "Backward" in function:
            run.forward()
            run.backward()
        return run.arguments(function)

    return arguments


def weight_arguments(cudnn):
    run, place = Run(cudnn, PLAIN), (cudnn.create("TensorDescriptor"), cudnn.ffi.new("void**"))
    space = run.buffers["weights"]
    return cudnn.named("cudnnGetMultiHeadAttnWeights", cudnn.handle, run.desc, 0, space.size, space, *place)


def pass_faults(q, k, v, o):
    return {
        **nulls("handle", "attnDesc", q, k, v, o, "queries", "keys", "values", "weights"),
        "attnDesc-unset": unset("AttnDescriptor"),
        f"{q}-unset": unset("SeqDataDescriptor"),
        f"{q}-vector": data([[4], [4]], 4),
        f"{q}-type": data([[4], [4]], 5, HALF),
        f"{k}-batch": data([[5]], 4),
        f"{k}-order": data([[5], [5]], 4, order=(2, 0, 1)),
        f"{v}-steps": data([[4], [4]], 6),
        f"{v}-lengths": data([[5], [4]], 6),
        f"{q}-long": data([[5], [5]], 5),
        f"{o}-lengths": data([[4], [3]], 5),
        f"{o}-vector": data([[4], [4]], 4),
        f"{o}-steps": data([[3], [3]], 5),
        "weightSizeInBytes-small": 16,
        "reserveSpaceSizeInBytes-small": 16,
    }


SIZES = [
    "nHeads",
    "qSize",
    "kSize",
    "vSize",
    "qoMaxSeqLength",
    "kvMaxSeqLength",
    "maxBatchSize",
    "maxBeamSize",
]
BAD_CALLS = {
    "cudnnSetAttnDescriptor": (
        lambda cudnn: descriptor_arguments(cudnn, PLAIN),
        {
            "attnDesc-null": None,
            **{f"{name}-zero": 0 for name in SIZES},
            "attnMode-unknown": 4,
            "smScaler-negative": -1.0,
            "dataType-int8": "CUDNN_DATA_INT8",
            "computePrec-double": DOUBLE.enum,
            "mathType-unknown": 9,
            "kProjSize-other": 3,
            "oProjSize-negative": -1,
        },
    ),
    "cudnnSetSeqDataDescriptor": (
        lambda cudnn: QUERIES.arguments(cudnn, 5),
        {
            **nulls("seqDataDesc", "dimA", "axes", "seqLengthArray"),
            "dataType-integer": "CUDNN_DATA_INT8",
            "nbDims-three": 3,
            "nbDims-zero": 0,
            "dimA-zero": [4, 2, 1, 0],
            "axes-repeated": [0, 0, 2, 3],
            "axes-unknown": [0, 9, 2, 3],
            "axes-vector-outside": [3, 0, 1, 2],
            "seqLengthArraySize-small": 1,
            "seqLengthArray-long": [4, 5],
            "seqLengthArray-empty": [4, 0],
        },
    ),
    "cudnnGetMultiHeadAttnWeights": (
        weight_arguments,
        {
            **nulls("handle", "attnDesc", "weights", "wDesc", "wAddr"),
            "wKind-unknown": 8,
            "weightSizeInBytes-small": 16,
        },
    ),
    "cudnnMultiHeadAttnForward": (
        pass_arguments("cudnnMultiHeadAttnForward"),
        {
            **pass_faults("qDesc", "kDesc", "vDesc", "oDesc"),
            **nulls("loWinIdx", "hiWinIdx", "devSeqLengthsQO", "devSeqLengthsKV", "out", "reserveSpace"),
            "currIdx-large": 4,
            "currIdx-in-training": 1,
        },
    ),
    "cudnnMultiHeadAttnBackwardData": (
        pass_arguments("cudnnMultiHeadAttnBackwardData"),
        {
            **pass_faults("dqDesc", "dkDesc", "dvDesc", "doDesc"),
            **nulls("loWinIdx", "devSeqLengthsDKDV", "dout", "dqueries", "reserveSpace"),
        },
    ),
    "cudnnMultiHeadAttnBackwardWeights": (
        pass_arguments("cudnnMultiHeadAttnBackwardWeights"),
        {
            **pass_faults("qDesc", "kDesc", "vDesc", "doDesc"),
            **nulls("dout", "dweights", "reserveSpace"),
            "addGrad-unknown": 9,
        },
    ),
}
UNCHECKED = {*nulls("dimA", "axes", "seqLengthArray"), "qDesc-type", "dqDesc-type", "dataType-integer"}


@pytest.mark.parametrize(
    ("function", "fault"), fault_cases({name: faults for name, (_, faults) in BAD_CALLS.items()}, UNCHECKED)
)
def test_bad_call(cudnn, function, fault):
    arguments, faults = BAD_CALLS[function]
    check_bad_call(cudnn, function, arguments(cudnn), fault, faults[fault])
