"""cudnnGnnMha*, of cuDNN 9.29. Features are [row, head, feature], and scores [head, edge]."""

from dataclasses import dataclass

import numpy as np
import pytest

from ..harness import BFLOAT16, FLOAT, HALF, DataType
from ..harness.faults import check_bad_call, fault_cases, nulls
from ..harness.gradients import measured_gradients
from ..reference.graph_networks import ACTIVATIONS
from .graph_networks import EDGE_COUNT, EDGES, SHUFFLED, SOURCES, TARGETS, describe_graph

pytestmark = pytest.mark.unrecorded

HEADS, WIDTH, ALPHA = 2, 3, 0.25
SCORES = (HEADS, EDGE_COUNT)
# What the dot product's functions call the tensors that all kinds have.
OTHER_NAMES = {
    "keyFeatures": "srcFeatures",
    "queryFeatures": "dstFeatures",
    "gradKeyFeatures": "gradSrcFeatures",
    "gradQueryFeatures": "gradDstFeatures",
    "gradOutput": "gradOut",
}


def gradient_name(name):
    return "gradWeights" if name == "attnWeights" else f"grad{name[0].upper()}{name[1:]}"


@dataclass
class Attention:
    kind: str
    has_extras: bool = True
    """Every optional tensor is given, the edges are shuffled, and the heads are averaged."""
    activation: str = "LINEAR"
    dtype: DataType = FLOAT
    gradient_type: DataType = FLOAT

    def input_dims(self):
        edge_width = 1 if self.kind == "Gat" else WIDTH
        dims = {"srcFeatures": (SOURCES, HEADS, WIDTH), "dstFeatures": (TARGETS, HEADS, WIDTH)}
        if self.has_extras:
            dims["edgeFeatures"] = (EDGE_COUNT, HEADS, edge_width)
        if self.kind == "Simple":
            scores = dict.fromkeys(["scoreBias", "scoreWeight"] if self.has_extras else [], SCORES)
            return dims | scores | {"valueFeatures": dims["srcFeatures"]}
        return dims | {
            "attnWeights": (HEADS * (2 * WIDTH + self.has_extras if self.kind == "Gat" else WIDTH),)
        }

    def prepare(self, cudnn):
        """Every argument of both directions, by name."""
        given = {}
        for name, dims in self.input_dims().items():
            given[name] = cudnn.input(cudnn.random.normal(dims), FLOAT if dims is SCORES else self.dtype)
            given[gradient_name(name)] = cudnn.output(dims, FLOAT if dims is SCORES else self.gradient_type)
        if self.has_extras:
            given["dropoutMask"] = cudnn.input(1.5 * (cudnn.random.uniform(SCORES) > -0.3))
            given["gradAttention"] = cudnn.input(cudnn.random.normal(SCORES))
        result, regions = (TARGETS, 1 if self.has_extras else HEADS, WIDTH), 2 + ("scoreWeight" in given)
        settings = [getattr(cudnn, f"CUDNN_GNN_ACT_{self.activation}"), ALPHA, HEADS, not self.has_extras]
        return given | {
            "graph": describe_graph(cudnn, edge_rows=SHUFFLED if self.has_extras else None),
            "output": cudnn.output(result, self.dtype),
            "gradOut": cudnn.input(cudnn.random.normal(result), self.dtype),
            "smScores": cudnn.output((regions, *SCORES)),
            "gradSmScores": cudnn.output((regions, *SCORES)),
            "actScores": cudnn.output((EDGE_COUNT, HEADS, WIDTH), self.dtype)
            if self.kind == "GatV2"
            else None,
            "dimNode": HEADS * WIDTH,
            "dimEdge": HEADS * self.has_extras,
            "normByDim": int(self.has_extras),
            "params": cudnn.ffi.new("cudnnGnnMhaParams_t*", settings),
            "dataType": self.dtype.enum,
            **dict.fromkeys(["gradType", "gradDataType", "gradWeightType"], self.gradient_type.enum),
        }

    def arguments(self, cudnn, direction, given):
        """The function's name, and its arguments."""
        function = f"cudnnGnnMha{self.kind}{direction}"
        names = [parameter.name for parameter in cudnn.library.api.functions[function].params]
        return function, {name: given.get(OTHER_NAMES.get(name, name)) for name in names}

    def run(self, cudnn, given):
        for direction in ("Forward", "Backward"):
            function, arguments = self.arguments(cudnn, direction, given)
            cudnn.call(function, *arguments.values())

    @property
    def edge_rows(self):
        return SHUFFLED if self.has_extras else np.arange(EDGE_COUNT)

    def logits(self, x):
        """[edge, head] in the graph's order, the edges' values, and what else the forward call saves."""
        source, target = x["srcFeatures"][EDGES.sources], x["dstFeatures"][EDGES.targets]
        edge = x["edgeFeatures"][self.edge_rows] if self.has_extras else np.zeros((EDGE_COUNT, HEADS, 1))
        activation = ACTIVATIONS[self.activation]
        if self.kind == "Gat":
            parts = np.split(x["attnWeights"], [HEADS * WIDTH, 2 * HEADS * WIDTH])
            terms = zip((source, target, edge), parts, strict=True)
            sums = sum((rows * part.reshape(HEADS, -1)).sum(2) for rows, part in terms if part.size)
            return activation(sums, ALPHA), source, None
        if self.kind == "GatV2":
            vectors = activation(source + target + edge, ALPHA)
            return (vectors * x["attnWeights"].reshape(HEADS, WIDTH)).sum(2), source, vectors
        products = (target * (source + edge)).sum(2)
        logits = (
            products * x["scoreWeight"].T / WIDTH**0.5 + x["scoreBias"].T if self.has_extras else products
        )
        return logits, x["valueFeatures"][EDGES.sources] + edge, products

    def result(self, given, logits, values):
        """The output, and the loss whose gradients the backward call gives."""
        softmax = EDGES.softmax(logits)
        kept = softmax * (given["dropoutMask"].values.T[self.edge_rows] if self.has_extras else 1)
        output = EDGES.combined(kept[..., None] * values)
        if not self.has_extras:
            return output, np.sum(output * given["gradOut"].values)
        output, returned = output.mean(1, keepdims=True), softmax if self.kind == "Simple" else kept
        of_attention = np.sum(returned * given["gradAttention"].values.T[self.edge_rows])
        return output, np.sum(output * given["gradOut"].values) + of_attention

    def expected_gradients(self, given):
        inputs = {name: given[name].values for name in self.input_dims()}
        return measured_gradients(lambda **x: self.result(given, *self.logits(x)[:2])[1], inputs)

    def check(self, cudnn):
        given = self.prepare(cudnn)
        self.run(cudnn, given)
        logits, values, saved = self.logits({name: given[name].values for name in self.input_dims()})
        cudnn.check(given["output"], self.result(given, logits, values)[0])
        callers_order = np.argsort(self.edge_rows)
        regions = [logits, EDGES.softmax(logits), saved][: given["smScores"].dims[0]]
        cudnn.check(given["smScores"], [region[callers_order].T for region in regions])
        if self.kind == "GatV2":
            cudnn.check(given["actScores"], saved[callers_order])
        gradients = self.expected_gradients(given)
        # Some gradients are 0 only because their terms cancel.
        scale = max(np.abs(gradient).max() for gradient in gradients.values())
        for name, gradient in gradients.items():
            cudnn.check(given[gradient_name(name)], gradient, scale=scale)
        of_logits = measured_gradients(lambda x: self.result(given, x, values)[1], {"x": logits})["x"]
        np.testing.assert_allclose(
            given["gradSmScores"].read()[0], of_logits[callers_order].T, atol=1e-5 * scale
        )


@pytest.mark.parametrize("has_extras", [False, True], ids=["plain", "extras"])
@pytest.mark.parametrize("kind", ["Gat", "GatV2", "Simple"])
def test_kinds(cudnn, kind, has_extras):
    Attention(kind, has_extras, "LINEAR" if kind == "Simple" else "LEAKY_RELU").check(cudnn)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_activations(cudnn, activation):
    Attention("GatV2", False, activation).check(cudnn)


@pytest.mark.parametrize(
    ("kind", "dtype", "gradient_type"),
    [("Gat", HALF, HALF), ("GatV2", BFLOAT16, FLOAT), ("Simple", HALF, FLOAT)],
    ids=str,
)
def test_types(cudnn, kind, dtype, gradient_type):
    Attention(kind, dtype=dtype, gradient_type=gradient_type).check(cudnn)


@pytest.mark.parametrize("kind", ["Gat", "GatV2"])
def test_one_gradient_for_sources_and_targets(cudnn, kind):
    attention = Attention(kind, False, "TANH")
    given = attention.prepare(cudnn)
    attention.run(cudnn, given | {"gradDstFeatures": given["gradSrcFeatures"]})
    gradients = attention.expected_gradients(given)
    gradients["srcFeatures"][:TARGETS] += gradients["dstFeatures"]
    cudnn.check(given["gradSrcFeatures"], gradients["srcFeatures"])


def params(*fields):
    return lambda cudnn: cudnn.ffi.new("cudnnGnnMhaParams_t*", fields)


BAD_CALLS = {
    "Gat Forward": nulls("params", "attnWeights", "smScores")
    | {
        "dimNode-uneven": 5,
        "dimEdge-zero": 0,
        "params-no-heads": params(0, 0, 0, 1),
        "params-activation": params(9, 0, 2, 1),
    },
    "Gat Backward": nulls("gradEdgeFeatures", "gradSmScores")
    | {"gradWspaceFeat-alone": lambda cudnn: cudnn.workspace(1024), "gradWeightType-other": HALF.enum},
    "GatV2 Forward": nulls("actScores") | {"dataType-double": "CUDNN_DATA_DOUBLE"},
    "GatV2 Backward": nulls("edgeFeatures") | {"gradType-other": BFLOAT16.enum},
    "Simple Forward": nulls("valueFeatures") | {"params-relu": params(1, 0, 2, 1), "normByDim-two": 2},
    "Simple Backward": nulls("scoreWeight", "edgeFeatures", "gradQueryFeatures"),
}


@pytest.mark.zdnn_only
@pytest.mark.parametrize(("call", "fault"), fault_cases(BAD_CALLS))
def test_bad_call(cudnn, call, fault):
    kind, direction = call.split()
    attention = Attention(kind)
    function, good = attention.arguments(cudnn, direction, attention.prepare(cudnn))
    check_bad_call(cudnn, function, good, fault, BAD_CALLS[call][fault])
