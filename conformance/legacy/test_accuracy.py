"""What small random tensors do not show: every 16-bit value, tiny results, and work split among threads."""

import numpy as np
import pytest

from ..harness import BFLOAT16, DOUBLE, FLOAT, HALF, nchw, nhwc, pitched
from ..harness.child import run_python
from ..reference import activation, softmax
from ..reference.pooling import Pooling
from . import activation as activation_calls
from . import pooling as pooling_calls
from . import softmax as softmax_calls
from .batch_norm_inference import check_inference, make_parameters
from .convolution import PASSES, Call, shape
from .tensor_arithmetic import check_add

pytestmark = pytest.mark.zdnn_only

LARGE = (3, 19, 37, 41)

wide_types = pytest.mark.parametrize("dtype", [FLOAT, DOUBLE], ids=str)
large_tensors = pytest.mark.parametrize(
    ("dtype", "layout"),
    [(FLOAT, nchw), (FLOAT, nhwc), (HALF, nhwc), (BFLOAT16, pitched), (DOUBLE, nchw)],
    ids=["f32-nchw", "f32-nhwc", "f16-nhwc", "bf16-pitched", "f64-nchw"],
)


@pytest.mark.parametrize("alpha", [1, 1.5, 2**-6])
@pytest.mark.parametrize("dtype", [HALF, BFLOAT16], ids=str)
def test_every_16_bit_value_rounds_to_nearest_even(cudnn, dtype, alpha):
    """Scaling by 1.5 makes ties and overflows; by 2^-6, subnormals."""
    values = dtype.decode(np.arange(2**16, dtype=np.uint16).view(dtype.storage)).reshape(1, 4, 128, 128)
    check_add(cudnn, cudnn.input(values, dtype), cudnn.output(values.shape, dtype), alpha, 0)


@wide_types
@pytest.mark.parametrize("mode", ["SIGMOID", "TANH", "ELU", "SWISH"])
def test_activations_keep_relative_accuracy(cudnn, mode, dtype):
    sizes = np.geomspace(1e-20, 30, 500)
    x = cudnn.input(np.stack([sizes, -sizes]), dtype)
    scale = np.abs(activation.forward(x.values, mode, activation_calls.COEF))
    activation_calls.check_forward(cudnn, x, cudnn.output(x.dims, dtype), mode, scale=scale)


@wide_types
def test_small_probabilities_keep_relative_accuracy(cudnn, dtype):
    x = cudnn.input(cudnn.random.integers((4, 300), -30, 30), dtype)
    scale = softmax.forward(x.values, "ACCURATE", "CHANNEL")
    softmax_calls.check_forward(cudnn, x, cudnn.output(x.dims, dtype), scale=scale)


@pytest.mark.parametrize("layout", [nchw, nhwc])
def test_softmax_over_a_large_vocabulary(cudnn, layout):
    x = cudnn.input(cudnn.random.uniform((1, 250_000, 1, 2), 0, 0.01), FLOAT, layout)
    softmax_calls.check_forward(cudnn, x, cudnn.output(x.dims, FLOAT, layout))


@pytest.mark.parametrize("layout", [nchw, nhwc])
def test_global_average_of_a_large_image(cudnn, layout):
    x = cudnn.input(np.full((1, 2, 300, 300), 2.9), FLOAT, layout)
    pooling_calls.check_forward(
        cudnn, Pooling("AVERAGE_COUNT_EXCLUDE_PADDING", (300, 300), (0, 0), (1, 1)), x, layout
    )


def test_inference_far_from_zero(cudnn):
    x = cudnn.input(1000 + cudnn.random.normal((2, 5, 3, 4)))
    parameters = make_parameters(cudnn, x, "SPATIAL")
    parameters[2].write(1000 + parameters[2].values)
    check_inference(cudnn, "SPATIAL", x, cudnn.output(x.dims), parameters)


@large_tensors
def test_large_layers(cudnn, dtype, layout):
    x = cudnn.input(cudnn.random.normal(LARGE), dtype, layout)

    def y():
        return cudnn.output(LARGE, dtype, layout)

    activation_calls.check_forward(cudnn, x, y(), "SWISH")
    softmax_calls.check_forward(cudnn, x, y(), "LOG", "CHANNEL")
    softmax_calls.check_forward(cudnn, x, y(), "ACCURATE", "INSTANCE")
    pooling_calls.check_forward(cudnn, Pooling("MAX", (3, 3), (1, 1), (2, 2)), x, layout)
    check_inference(cudnn, "SPATIAL", x, y(), make_parameters(cudnn, x, "SPATIAL"))
    check_add(cudnn, x, cudnn.output(LARGE, dtype, nhwc, beta=1), exact=False)


@large_tensors
@pytest.mark.parametrize("direction", PASSES)
def test_large_convolution(cudnn, direction, dtype, layout):
    layouts = layout, nhwc if layout is nhwc else nchw, layout
    Call(
        cudnn, direction, shape(LARGE, (21, 19, 3, 3), padding=1), dtype, layouts, 0.5, 2, exact=False
    ).run_and_check()


@pytest.mark.memory("host")
def test_oldest_instruction_set_with_an_odd_thread_count(cudnn):
    settings = {"ZDNN_MAX_ISA": "baseline", "ONEDNN_MAX_CPU_ISA": "SSE41", "OMP_NUM_THREADS": "3"}
    child = run_python(
        "-m", "pytest", "-q", f"--library={cudnn.library.path}", __file__, "-k", "not oldest", **settings
    )
    assert child.returncode == 0, child.stdout
