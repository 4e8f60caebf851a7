"""Calls that take arrays on the host, or keep state on the device, neither wait nor spoil a CUDA graph."""

import numpy as np

from conformance.harness import FLOAT, INT32, nchw
from conformance.legacy import ctc, dropout, rnn
from conformance.reference.rnn import Network

from .work import use_stream


def uneven_network(cudnn, **changes):
    return rnn.Run(cudnn, Network(layers=2), rnn.Batch((1, 3, 2) * 14), **changes)


def test_warm_calls_do_not_wait(cudnn, cuda, emulator):
    run, batch = uneven_network(cudnn, dropoutDesc=dropout.seeded_dropout(cudnn, 0.5)[0]), ctc.Batch(cudnn)
    loss_arguments = batch.arguments(ctc.HOST, *batch.outputs())
    use_stream(cudnn, cuda.stream())
    counts = []
    for _ in range(2):
        run.forward()
        run.backward()
        cudnn.call(ctc.HOST, *loss_arguments)
        counts.append(cuda.counts("cuStreamSynchronize", "cuEventSynchronize", "cuMemcpyAsync"))
    assert counts[0] == counts[1]


def test_a_graph_keeps_a_networks_lengths(cudnn, cuda):
    run, stream = uneven_network(cudnn), cuda.stream()
    arguments = run.arguments("cudnnRNNForward").values()
    use_stream(cudnn, stream)
    with cuda.capture(stream) as replay:
        cudnn.cudnnRNNForward(*arguments)
    cudnn.cudnnSetRNNDataDescriptor(run.x_desc, FLOAT.enum, 0, 3, 42, 5, [3] * 42, None)
    replay()
    run.check(y=run.reference().y)


def test_each_replay_draws_a_new_mask(cudnn, cuda):
    x, y, _, _ = dropout.tensors(cudnn, (1, 1, 10, 10), FLOAT, [nchw] * 4)
    captured, direct = (dropout.seeded_dropout(cudnn, 0.5)[0] for _ in range(2))
    mask, stream = cudnn.workspace(16), cuda.stream()
    use_stream(cudnn, stream)
    with cuda.capture(stream) as replay:
        cudnn.cudnnDropoutForward(cudnn.handle, captured, x.desc, x, y.desc, y, mask, mask.size)
    for _ in range(2):
        expected = dropout.forward(cudnn, direct, x, y).read_bytes()
        replay()
        assert np.array_equal(mask.read_bytes(), expected)


def test_a_graph_reads_ctc_labels_when_it_is_replayed(cudnn, cuda):
    batch, stream = ctc.Batch(cudnn), cuda.stream()
    costs, gradients = batch.outputs()
    arguments = cudnn.named(ctc.DEVICE, *batch.arguments(ctc.DEVICE, costs, gradients))
    arguments["labels"] = labels = cudnn.inout([1] * 8, INT32)
    use_stream(cudnn, stream)
    with cuda.capture(stream) as replay:
        cudnn.call(ctc.DEVICE, *arguments.values())
    labels.write(batch.labels)
    replay()
    expected_costs, expected_gradients = batch.expected(gradients.values)
    cudnn.check(costs, expected_costs)
    cudnn.check(gradients, expected_gradients, scale=3)

    labels.write([*batch.labels[:-1], batch.x.dims[2]])
    replay()
    cudnn.check(costs, [*expected_costs[:-1], np.nan])
