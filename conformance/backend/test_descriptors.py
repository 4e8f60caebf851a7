"""Setting, finalizing and reading backend descriptors."""

from fractions import Fraction

import numpy as np
import pytest

from zdnn.codegen import attributes, spec

from ..harness import FLOAT, INT8
from ..harness.descriptors import Descriptor, describe
from ..legacy.convolution import PLAIN
from .cases import cases
from .convolution import settings, simple_graph

TENSOR = {
    "unique_id": 7,
    "data_type": FLOAT,
    "byte_alignment": 16,
    "dimensions": [2, 3, 4, 5],
    "strides": [60, 20, 5, 1],
}
CONVOLUTION = settings(PLAIN.conv)
RESAMPLE = {
    "spatial_dims": 2,
    **{name: [2, 2] for name in ("window_dims", "strides")},
    **{name: [0, 1] for name in ("pre_paddings", "post_paddings")},
}
EXAMPLES = {
    "TENSOR": TENSOR,
    "CONVOLUTION": CONVOLUTION,
    "MATMUL": {"comp_type": FLOAT},
    "REDUCTION": {"operator": "CUDNN_REDUCE_TENSOR_MAX", "comp_type": FLOAT},
    "RESAMPLE": RESAMPLE,
    "RNG": {"probability": 0.25},
    "KNOB_CHOICE": {"knob_type": "CUDNN_KNOB_TYPE_TILE_SIZE", "knob_value": 5},
}
# Those that NVIDIA's library lets a caller read too.
VALUES = {
    "TENSOR": {
        "unique_id": [7],
        "dimensions": [2, 3, 4, 5],
        "vector_count": [1],
        "vectorized_dimension": [-1],
        "is_virtual": [False],
    },
    "CONVOLUTION": {"spatial_dims": [2], "dilations": [1, 1], "post_paddings": [1, 1]},
    "MATMUL": {"comp_type": [0], "padding_value": [0.0]},
    "REDUCTION": {"operator": [3], "is_deterministic": [False]},
    "RESAMPLE": {"mode": [0], "padding_mode": [0], "nan_propagation": [0]},
    "RNG": {"distribution": [0], "probability": [0.25], "mean": [-1.0], "maximum": [-1.0]},
    "KNOB_CHOICE": {"knob_type": [2], "knob_value": [5]},
}


def test_the_tables_cover_the_interface():
    enums, tables = spec.load().enums, attributes.descriptors()
    listed = [f"CUDNN_ATTR_{attribute.name}" for table in tables.values() for attribute in table]
    numbers = enums["cudnnBackendAttributeName_t"]
    assert sorted(numbers[name] for name in listed) == sorted(set(numbers.values()))
    assert {f"CUDNN_BACKEND_{kind}_DESCRIPTOR" for kind in tables} == set(
        enums["cudnnBackendDescriptorType_t"]
    )
    assert {f"CUDNN_TYPE_{name}" for name in attributes.element_types()} == set(
        enums["cudnnBackendAttributeType_t"]
    )


@pytest.mark.parametrize("kind", VALUES)
def test_values_and_defaults(cudnn, kind):
    descriptor = describe(cudnn, kind, **EXAMPLES[kind])
    for name, expected in VALUES[kind].items():
        cudnn.check_value(descriptor.get(name), expected)


@pytest.mark.zdnn_only
@pytest.mark.parametrize("kind", attributes.descriptors())
def test_every_plain_attribute_can_be_set(cudnn, kind):
    descriptor = Descriptor(cudnn, kind)
    for attribute in attributes.descriptors()[kind]:
        if attribute.type in ("BACKEND_DESCRIPTOR", "HANDLE", "VOID_PTR", "CHAR"):
            continue
        if not hasattr(cudnn, f"CUDNN_ATTR_{attribute.name}"):  # Newer than cuDNN 8.
            continue
        value = Fraction(1, 2) if attribute.type == "FRACTION" else 0
        if attribute.read_only:
            with cudnn.refused("NOT_SUPPORTED", naming=attribute.name):
                descriptor.set(attribute.name, value)
            continue
        descriptor.set(attribute.name, value)
        with cudnn.refused(naming=attribute.name):
            descriptor.set(attribute.name, [0], "HEUR_MODE" if attribute.type == "BOOLEAN" else "BOOLEAN")


@pytest.mark.unrecorded
def test_numbers_convert(cudnn):
    relu = describe(
        cudnn, "POINTWISE", mode="CUDNN_POINTWISE_RELU_FWD", math_prec=FLOAT, upper_clip=np.float32(6)
    )
    assert relu.get("upper_clip") == relu.get("upper_clip", "FLOAT") == [6]
    resample = Descriptor(cudnn, "RESAMPLE", **{**RESAMPLE, "strides": [Fraction(1, 2), Fraction(3)]})
    resample.set("window_dims", [2, 2], "INT64")
    resample.finalize()
    assert resample.get("strides") == [Fraction(1, 2), 3]
    assert resample.get("window_dims") == resample.get("window_dims", "INT64") == [2, 2]


def test_counts(cudnn):
    tensor = describe(cudnn, "TENSOR", **TENSOR)
    array = cudnn.ffi.new("int64_t[]", [-1] * 4)
    cudnn.check_value([tensor.read_into("dimensions", "INT64", n, None) for n in (0, 1)], [4, 4])
    cudnn.check_value([tensor.read_into("dimensions", "INT64", 2, array), *array], [2, 2, 3, -1, -1])
    cudnn.cudnnBackendGetAttribute(
        tensor.pointer, "CUDNN_ATTR_TENSOR_STRIDES", "CUDNN_TYPE_INT64", 4, None, array
    )
    cudnn.check_value(list(array), TENSOR["strides"])


@pytest.mark.unrecorded  # NVIDIA's library gives the tensor back with a group axis.
def test_operation_gives_back_its_descriptors(cudnn):
    graph, y, _ = simple_graph(cudnn)
    graph.port(y).descriptor.destroy()
    (copy,) = graph.operations[0].children("y")
    cudnn.check_value(copy.get("dimensions"), PLAIN.y)


@pytest.mark.unrecorded
def test_initialize_starts_afresh_and_spares_those_that_refer(cudnn):
    graph, y, expected = simple_graph(cudnn)
    descriptor = graph.port(y).descriptor
    cudnn.cudnnBackendInitialize(descriptor.pointer)
    descriptor.set("dimensions", [1])
    graph.run()
    cudnn.check(y, expected, exact=True)


LET_PASS_BY_NVIDIA = {"empty", "lanes-without-axis", "child-of-wrong-kind"}
BAD_TENSORS = {
    "no-alignment": ({"byte_alignment": None}, "BAD_PARAM", "ALIGNMENT"),
    "no-strides": ({"strides": None}, "BAD_PARAM", "STRIDES"),
    "few-strides": ({"strides": [20, 5, 1]}, "BAD_PARAM", "tensor 7"),
    "empty": ({"dimensions": [2, 0, 4, 5]}, "BAD_PARAM", "tensor 7"),
    "negative-stride": ({"strides": [-60, 20, 5, 1]}, "BAD_PARAM", "tensor 7"),
    "misaligned": ({"byte_alignment": 2}, "BAD_PARAM", "tensor 7"),
    "large-by-value": ({"is_by_value": True}, "BAD_PARAM", "tensor 7"),
    "vector-type": ({"data_type": "CUDNN_DATA_INT8x4"}, "NOT_SUPPORTED", "tensor 7"),
    "three-lanes": (
        {"data_type": INT8, "vector_count": 3, "vectorized_dimension": 1},
        "NOT_SUPPORTED",
        "tensor 7",
    ),
    "lanes-without-axis": ({"data_type": INT8, "vector_count": 4}, "BAD_PARAM", "tensor 7"),
}


@pytest.mark.parametrize("fault", cases(BAD_TENSORS, LET_PASS_BY_NVIDIA))
def test_bad_tensor(cudnn, fault):
    change, status, naming = BAD_TENSORS[fault]
    with cudnn.refused(status, naming):
        describe(cudnn, "TENSOR", **{**TENSOR, **change})


@pytest.mark.zdnn_only
@pytest.mark.parametrize("name", ["dimensions", "strides"])
def test_tensor_too_large_to_address(cudnn, name):
    with cudnn.refused("NOT_SUPPORTED", "tensor 7"):
        describe(cudnn, "TENSOR", **{**TENSOR, name: [2**62] * 4})


@pytest.mark.parametrize(
    ("name", "value"),
    [("spatial_dims", 3), ("dilations", [0, 1]), ("filter_strides", [1, 0]), ("pre_paddings", [-1, 0])],
    ids=str,
)
def test_bad_convolution(cudnn, name, value):
    with cudnn.refused(naming=name.upper()):
        describe(cudnn, "CONVOLUTION", **{**CONVOLUTION, name: value})


def set_id(cudnn, pointer, count=1, array=True, name="TENSOR_UNIQUE_ID"):
    elements = np.ones(2, np.int64) if array else None
    cudnn.cudnnBackendSetAttribute(pointer, f"CUDNN_ATTR_{name}", "CUDNN_TYPE_INT64", count, elements)


def blank(cudnn):
    return Descriptor(cudnn, "TENSOR")


def done(cudnn):
    return describe(cudnn, "TENSOR", **TENSOR)


MISUSES = {
    "foreign-attribute": lambda c: set_id(c, blank(c).pointer, name="POINTWISE_AXIS"),
    "wrong-type": lambda c: blank(c).set("unique_id", 1.0, "DOUBLE"),
    "two-elements": lambda c: set_id(c, blank(c).pointer, count=2),
    "negative-count": lambda c: set_id(c, blank(c).pointer, count=-1),
    "null-array": lambda c: set_id(c, blank(c).pointer, array=False),
    "null-descriptor": lambda c: set_id(c, None),
    "finalize-null": lambda c: c.cudnnBackendFinalize(None),
    "set-after-finalize": lambda c: done(c).set("unique_id", 1),
    "finalize-twice": lambda c: done(c).finalize(),
    "read-wrong-type": lambda c: done(c).get("unique_id", "FLOAT"),
    "child-not-finalized": lambda c: describe(c, "OPERATION_RESHAPE", xdesc=blank(c), ydesc=done(c)),
    "child-of-wrong-kind": lambda c: Descriptor(c, "OPERATION_CONVOLUTION_FORWARD", conv_desc=done(c)),
}


@pytest.mark.parametrize("fault", cases(MISUSES, LET_PASS_BY_NVIDIA))
def test_misuse(cudnn, fault):
    with cudnn.refused():
        MISUSES[fault](cudnn)


def test_reading_before_finalizing(cudnn):
    with cudnn.refused("NOT_INITIALIZED", "UNIQUE_ID"):
        Descriptor(cudnn, "TENSOR", **TENSOR).get("unique_id")


@pytest.mark.zdnn_only
def test_unknown_enumerator(cudnn):
    with cudnn.refused(naming="POINTWISE_MODE"):
        Descriptor(cudnn, "POINTWISE", mode=999)


@pytest.mark.zdnn_only
def test_failed_finalize_can_be_repaired(cudnn):
    tensor = Descriptor(cudnn, "TENSOR", **{**TENSOR, "strides": [1]})
    with cudnn.refused():
        tensor.finalize()
    tensor.set("strides", TENSOR["strides"])
    assert tensor.finalize().get("strides") == TENSOR["strides"]
