"""A device without f64, such as an Arc A770, does plain arithmetic on doubles in software."""

import pytest

from conformance.backend.experts import add_grouped_reduction
from conformance.harness import DOUBLE, FLOAT, INT32, INT64
from conformance.harness.graphs import Graph
from conformance.legacy.ctc import TARGETS, Batch
from conformance.legacy.dropout import seeded_dropout
from conformance.legacy.multi_head_attention import Run, Sequences
from conformance.legacy.softmax import check_forward
from conformance.reference.multi_head_attention import Layer
from tests.gpu.steps import is_staged
from tests.gpu_kernels import test_elementwise, test_elementwise_operators

from .work import Relu, steps_of


def operators(cudnn):
    for mode in [*test_elementwise_operators.EXACT, *test_elementwise_operators.EXACT_BINARY]:
        test_elementwise_operators.test_correctly_rounded_operators(cudnn, mode, DOUBLE)


def conversions(cudnn):
    for dtype in (FLOAT, INT32, INT64):
        test_elementwise.test_narrowing_rounds_to_even_and_saturates(cudnn, dtype, DOUBLE)


def ctc(cudnn):
    """The long sequence would lose digits in f32. The others are short, empty and infeasible."""
    Batch(cudnn, [cudnn.random.integers([300], 1, 5).astype(int).tolist()], [1100], symbols=6).check()
    Batch(cudnn, [TARGETS[0], [], [1] * 40], (7, 3, 6), logits=False).check()


def attention_layer(cudnn):
    lengths = Sequences([[4], [2]]), Sequences([[1], [5]])
    Run(cudnn, Layer(), *lengths, attnDropoutDesc=seeded_dropout(cudnn, 0)[0]).check_training()


def sum_of_rows(cudnn):
    """In f32, the ones would vanish beside the first row."""
    x = cudnn.input([[[2.0**25], *[[1.0]] * 300, [-(2.0**25)]]])
    y, graph = cudnn.output((1, 1, 1)), Graph(cudnn)
    add_grouped_reduction(graph, "ADD", x, [0], y)
    graph.run()
    cudnn.check(y, [[[300.0]]], exact=True)


@pytest.mark.parametrize("work", [operators, conversions, ctc, attention_layer, sum_of_rows])
def test_stays_on_the_device(in_child, work):
    steps = steps_of(in_child(work, "no-f64"))
    assert steps
    assert not list(filter(is_staged, steps))


def softmax_in_f64(cudnn):
    x = cudnn.input(cudnn.random.normal((3, 5, 1, 1)), DOUBLE)
    check_forward(cudnn, x, cudnn.output(x.dims, DOUBLE), "ACCURATE")
    Relu(cudnn, dtype=DOUBLE).run().check()


def test_other_work_in_doubles_goes_to_the_host(in_child):
    trace = in_child(softmax_in_f64, "no-f64")
    assert any("declined" in line and "no f64" in line for line in trace)
    assert not any("_64" in step for step in steps_of(trace))
