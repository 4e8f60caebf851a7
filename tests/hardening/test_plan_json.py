"""A fuzzer for the reader of stored plans. It mends the checksum, so that its damage gets past that check."""

import json
import os
import random
from functools import partial

import pytest

from conformance.backend.attention.forms import Forward
from conformance.backend.attention.problem import Case, Problem
from conformance.backend.convolution import DIRECTIONS, convolve
from conformance.backend.resample import CASES, settings
from conformance.backend.stored_plans import checksum, edited, restored
from conformance.harness.calls import category
from conformance.harness.descriptors import Descriptor
from conformance.harness.graphs import Graph
from zdnn import CudnnError
from zdnn.codegen import attributes

from .host import cheaply
from .jobs import IMAGES, LAYER, WORK, Job

# Another FUZZ_SEED tries other cases.
SEED, ROUNDS = os.environ.get("FUZZ_SEED", "0"), int(os.environ.get("FUZZ_ROUNDS", "150"))
NUMBERS = [-(2**63), -1, 0, 1, 2, 3, 5, 64, 2**16, 2**31 - 1, 2**31, 2**32, 2**40, 2**63 - 1]
ODDITIES = [None, True, "nan", "", 0.5, 1e308, 2**64, [], {}, [1] * 13, {"descriptors": []}]


def planar_convolution(direction, cudnn):
    graph = Graph(cudnn)
    convolve(graph, LAYER.conv, *(cudnn.output(dims) for dims in (LAYER.x, LAYER.w, LAYER.y)), direction)
    graph.run()


def views(cudnn):
    graph, x = Graph(cudnn), cudnn.input(cudnn.random.normal(IMAGES))
    part, turned, flat = (graph.virtual(dims) for dims in [(4, 8, 24, 24), (4, 24, 8, 24), (4, 24, 192, 1)])
    graph.add("SLICE", xdesc=x, ydesc=part, start_indices=[0] * 4, limit_indices=IMAGES, strides=[1, 2, 1, 1])
    graph.add("TRANSPOSE", xdesc=part, ydesc=turned, permutation=[0, 2, 1, 3])
    graph.add("RESHAPE", xdesc=turned, ydesc=flat, mode="CUDNN_RESHAPE_LOGICAL")
    graph.add("CONCAT", axis=3, input_descs=[flat, flat], output_desc=cudnn.output((4, 24, 192, 2)))
    graph.run()


def pooling_and_norm(cudnn):
    graph, x = Graph(cudnn), cudnn.input(cudnn.random.normal(IMAGES))
    case = CASES["max"]
    pooled = graph.virtual(case.forward(x.values).shape)
    graph.add("RESAMPLE_FWD", desc=settings(cudnn, case), xdesc=x, ydesc=pooled)
    scale = cudnn.input(cudnn.random.normal((1, *pooled.dims[1:])))
    operands = {"xdesc": pooled, "scale_desc": scale, "bias_desc": scale, "ydesc": cudnn.output(pooled.dims)}
    modes = {"mode": "CUDNN_LAYER_NORM", "phase": "CUDNN_NORM_FWD_INFERENCE"}
    graph.add("NORM_FORWARD", epsilon_desc=graph.by_value(1.0), **modes, **operands)
    graph.run()


def ragged_attention(cudnn):
    problem = Problem(cudnn, Case(lengths=((64, 9), (5, 128)), ragged=True, right=0))
    Forward(problem, "single").build()
    problem.graph.run()


GRAPHS = {
    name: WORK[name] for name in ("convolution-graph", "matmul-graph", "attention", "attention-backward")
}
GRAPHS |= {name.lower(): partial(planar_convolution, name) for name in DIRECTIONS}
GRAPHS |= {"views": views, "pooling-and-norm": pooling_and_norm, "ragged-attention": ragged_attention}


def stored_plan(cudnn, name):
    ((_, (pointer, _)),) = Job(cudnn, name, GRAPHS[name]).calls
    plan = Descriptor(cudnn, "EXECUTION_PLAN")
    own, plan.pointer = plan.pointer, pointer
    try:
        return plan.json()
    finally:
        plan.pointer = own


def lists_of_numbers(records):
    values = [value for record in records for value in record["attributes"].values()]
    return [value for value in values if isinstance(value, list) and value]


def change_a_number(rng, records):
    numbers = rng.choice(lists_of_numbers(records))
    numbers[rng.randrange(len(numbers))] = rng.choice(NUMBERS)


def change_a_size_everywhere(rng, records):
    """The shapes still agree, so the damage reaches the lowerings."""
    shapes = [
        dims for record in records if (dims := record["attributes"].get("CUDNN_ATTR_TENSOR_DIMENSIONS"))
    ]
    old, new = rng.choice(rng.choice(shapes)), rng.choice(NUMBERS[3:-1])
    for dims in shapes:
        dims[:] = [new if size == old else size for size in dims]


def change_a_length(rng, records):
    numbers = rng.choice(lists_of_numbers(records))
    numbers[:] = (numbers * 3)[: max(1, len(numbers) + rng.choice([-2, -1, 1, 2]))]


def change_a_rank_everywhere(rng, records):
    change = rng.choice([lambda v: v[1:] or v, lambda v: v[-1:], lambda v: [1, *v], lambda v: [*v, 1, 1, 1]])
    for values in (record["attributes"] for record in records):
        for name in {"CUDNN_ATTR_TENSOR_DIMENSIONS", "CUDNN_ATTR_TENSOR_STRIDES"} & set(values):
            values[name] = change(values[name])


def set_an_attribute(rng, records):
    position = rng.randrange(1, len(records))
    kind = records[position]["type"].removeprefix("CUDNN_BACKEND_").removesuffix("_DESCRIPTOR")
    attribute = rng.choice(attributes.descriptors()[kind])
    fitting = [i for i in range(position) if f"_{attribute.of}_" in records[i]["type"]] or [position]
    value = {"descriptors": [rng.choice(fitting)]} if attribute.of else [rng.randrange(13)]
    records[position]["attributes"][f"CUDNN_ATTR_{attribute.name}"] = value


def break_the_form(rng, records):
    record = rng.choice(records)
    holder = rng.choice([record, record["attributes"] or record, record["attributes"] or record])
    key = rng.choice(sorted(holder))
    holder[key] = rng.choice([*ODDITIES, [rng.choice(ODDITIES)], rng.choice(records)["type"]])
    if rng.random() < 0.4:
        del holder[key]


CHANGES = [change_a_number, change_a_size_everywhere, change_a_length, change_a_rank_everywhere]
CHANGES += [change_a_number, set_an_attribute, set_an_attribute]


def mutant(rng, text):
    if rng.random() < 0.1:
        at = rng.randrange(len(text))
        return (
            text[:at] + rng.randbytes(rng.randrange(3)) + text[at + rng.choice([0, 1, 9, len(text)]) :] + b" "
        )
    content = json.loads(text)["content"]
    for change in [*rng.choices(CHANGES, k=rng.choice([1, 1, 2])), *[break_the_form] * (rng.random() < 0.15)]:
        change(rng, content["descriptors"])
    return edited(text, content=content, checksum=checksum(content))


@pytest.mark.parametrize("name", GRAPHS)
def test_a_damaged_plan_is_read_or_refused(cudnn, name, tmp_path):
    text, rng, accepted = stored_plan(cudnn, name), random.Random(f"{name} {SEED}"), []

    def read_mutants():
        for _ in range(ROUNDS):
            damaged = mutant(rng, text)
            (tmp_path / "last.json").write_bytes(damaged)  # For whoever looks into a crash.
            try:
                again = restored(cudnn, damaged).json()
            except CudnnError as refusal:
                assert category(refusal.status_name) in ("BAD_PARAM", "NOT_SUPPORTED", "VERSION_MISMATCH"), (
                    refusal
                )
                assert refusal.reason
            else:
                accepted.append(again)
                assert restored(cudnn, again).json() == again
        assert 0 < len(accepted) < ROUNDS

    cheaply(read_mutants, seconds=ROUNDS)
