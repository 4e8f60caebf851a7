"""onnxruntime-gpu's CUDA provider, against its CPU provider."""

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

from ..evidence import relative_error, served_by

INPUT_SHAPE = (2, 3, 24, 20)


def network():
    random = np.random.default_rng(0)
    weights = {
        "w1": random.normal(size=(16, 3, 3, 3)),
        "b1": random.normal(size=16),
        "scale": random.normal(size=16),
        "shift": random.normal(size=16),
        "mean": random.normal(size=16),
        "variance": random.uniform(0.5, 2, size=16),
        "w2": random.normal(size=(16, 4, 3, 3)),
        "w3": random.normal(size=(16, 8, 2, 2)),
        "b3": random.normal(size=8),
    }
    layers = [
        ("Conv", ["w1", "b1"], {"pads": [1, 1, 1, 1]}),
        ("BatchNormalization", ["scale", "shift", "mean", "variance"], {}),
        ("MaxPool", [], {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1, 1, 1, 1]}),
        ("LRN", [], {"size": 5, "alpha": 0.01, "beta": 0.75, "bias": 2.0}),
        ("Conv", ["w2"], {"group": 4, "dilations": [2, 2], "pads": [2, 2, 2, 2]}),
        ("ConvTranspose", ["w3", "b3"], {"strides": [2, 2]}),
        ("AveragePool", [], {"kernel_shape": [2, 2], "strides": [2, 2]}),
        ("ReduceMax", [], {"axes": [3]}),
    ]
    nodes = [
        helper.make_node(kind, [f"x{index}", *parameters], [f"x{index + 1}"], **attributes)
        for index, (kind, parameters, attributes) in enumerate(layers)
    ]
    graph = helper.make_graph(
        nodes,
        "network",
        [helper.make_tensor_value_info("x0", TensorProto.FLOAT, INPUT_SHAPE)],
        [helper.make_tensor_value_info(f"x{len(layers)}", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(values.astype(np.float32), name) for name, values in weights.items()],
    )
    return helper.make_model(
        graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)]
    ).SerializeToString()


def cuda_session(search):
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    # Optimising would fold the batch norm into the convolution.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    provider = ("CUDAExecutionProvider", {"cudnn_conv_algo_search": search})
    session = onnxruntime.InferenceSession(network(), options, providers=[provider])
    session.disable_fallback()
    return session


@pytest.mark.parametrize("search", ["EXHAUSTIVE", "HEURISTIC", "DEFAULT"])
def test_network(search):
    inputs = {"x0": np.random.default_rng(1).normal(size=INPUT_SHAPE).astype(np.float32)}
    session = cuda_session(search)
    assert session.get_providers()[0] == "CUDAExecutionProvider"
    with served_by(
        "cudnnBackendExecute",
        "cudnnBatchNormalizationForwardInference",
        "cudnnPoolingForward",
        "cudnnLRNCrossChannelForward",
        "cudnnReduceTensor",
    ):
        [actual] = session.run(None, inputs)
    [expected] = onnxruntime.InferenceSession(network(), providers=["CPUExecutionProvider"]).run(None, inputs)
    assert relative_error(actual, expected) <= 1e-5
