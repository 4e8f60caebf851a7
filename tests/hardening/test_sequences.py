"""Random sequences of calls through both APIs, on descriptors that are set, set again and destroyed.

Each buffer has exactly the size that its descriptor gives. No call may write outside it, change anything when
it fails, or fail without a reason.
"""

import os
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from conformance.backend.convolution import convolve
from conformance.harness import DOUBLE, FLOAT, HALF, INT8, INT32, Session, nchw, nhwc, pitched
from conformance.harness.calls import category
from conformance.harness.descriptors import Descriptor
from conformance.harness.graphs import Graph
from conformance.harness.memory import HostMemory
from conformance.legacy.convolution import FORMATS
from conformance.reference.convolution import Convolution
from zdnn import CudnnError
from zdnn.codegen import attributes

# The usual values come first and often, so that most calls get past their checks.
types = st.sampled_from([FLOAT] * 9 + [HALF, DOUBLE, INT8, INT32])
dims = st.sampled_from(
    [(2, 2, 3, 3)] * 9 + [(1, 2, 1, 1), (2, 2, 1, 1), (2, 2, 3), (2, 2, 3, 3, 1), (2, 4, 5, 2)]
)
layouts = st.sampled_from([nchw, nchw, nhwc, pitched])
small = st.sampled_from([1, 1, 1, 0, 0, 2, 3, -1])
picks = st.integers(0, 1000)
randoms = st.randoms(use_true_random=False)

SETTERS = {
    "ConvolutionDescriptor": lambda a, b, c: ("cudnnSetConvolution2dDescriptor", a, a, b, b, c, c, a & 1, 0),
    "PoolingDescriptor": lambda a, b, c: ("cudnnSetPooling2dDescriptor", a, 0, b, b, a // 2, a // 2, c, c),
    "ActivationDescriptor": lambda a, b, c: ("cudnnSetActivationDescriptor", a, b, float(c)),
    "LRNDescriptor": lambda a, b, c: ("cudnnSetLRNDescriptor", abs(a), float(b), 0.75, float(c)),
    "OpTensorDescriptor": lambda a, b, c: ("cudnnSetOpTensorDescriptor", a, 0, b),
    "ReduceTensorDescriptor": lambda a, b, c: ("cudnnSetReduceTensorDescriptor", a, 0, b, 0, 0),
}
# In these, a data pointer belongs to the last tensor or filter descriptor before it.
FUNCTIONS = [
    *(
        "ConvolutionForward",
        "ConvolutionBackwardData",
        "ConvolutionBackwardFilter",
        "ConvolutionBackwardBias",
    ),
    *("ConvolutionBiasActivationForward", "PoolingForward", "PoolingBackward", "ActivationForward"),
    *("ActivationBackward", "SoftmaxForward", "SoftmaxBackward", "LRNCrossChannelForward", "AddTensor"),
    *("LRNCrossChannelBackward", "BatchNormalizationForwardInference", "BatchNormalizationForwardTraining"),
    *("BatchNormalizationBackward", "ReduceTensor", "OpTensor", "TransformTensor"),
]


@dataclass
class Described:
    desc: object
    dims: tuple = (1, 1)
    dtype: object = FLOAT
    layout: object = nchw


class Strict(Session):
    """Holds every failure to the rules, and counts the calls that computed."""

    computed = 0

    def call(self, name, *arguments):
        self._expects_refusal = "Destroy" not in name  # At the end, those run after buffers are freed.
        try:
            result = super().call(name, *arguments)
        except CudnnError as refusal:
            assert category(refusal.status_name) in ("BAD_PARAM", "NOT_SUPPORTED", "NOT_INITIALIZED"), refusal
            assert refusal.reason
            raise
        Strict.computed += name.removeprefix("cudnn") in (*FUNCTIONS, "BackendExecute")
        return result


class Calls(RuleBasedStateMachine):
    def __init__(self, library):
        super().__init__()
        self.cudnn = Strict(library, HostMemory(), "sequences")
        self.objects = {kind: [] for kind in ("TensorDescriptor", "FilterDescriptor", *SETTERS)}
        self.graph, self.ports, self.plans, self.backend = Graph(self.cudnn), [], [], []

    def teardown(self):
        self.cudnn.run(lambda: None)
        self.cudnn.close()

    @initialize()
    def begin_with_good_descriptors(self):
        for kind, found in self.objects.items():
            found.append(Described(self.cudnn.create(kind)))
        self.set_tensor("TensorDescriptor", 0, (2, 2, 3, 3), FLOAT, nchw)
        self.set_tensor("FilterDescriptor", 0, (2, 2, 3, 3), FLOAT, nchw)
        for kind in SETTERS:
            self.set_options(kind, 0, (1, 1, 1))
        self.add_input((2, 2, 3, 3), FLOAT, nchw)

    def pick(self, kind, number):
        return self.objects[kind][number % len(self.objects[kind])]

    @rule(kind=st.sampled_from(["TensorDescriptor"] * 6 + ["FilterDescriptor", *SETTERS]))
    def create(self, kind):
        self.objects[kind].append(Described(self.cudnn.create(kind)))

    @rule(
        kind=st.sampled_from(["TensorDescriptor", "FilterDescriptor"]),
        which=picks,
        dims=dims,
        dtype=types,
        layout=layouts,
    )
    def set_tensor(self, kind, which, dims, dtype, layout):
        """A setter that fails must leave the descriptor as it was, or later buffers would be too small."""
        target = self.pick(kind, which)
        with suppress(CudnnError):
            if kind == "TensorDescriptor":
                self.cudnn.cudnnSetTensorNdDescriptor(target.desc, dtype.enum, len(dims), dims, layout(dims))
            else:
                layout = layout if layout in FORMATS else nchw
                self.cudnn.cudnnSetFilterNdDescriptor(
                    target.desc, dtype.enum, FORMATS[layout], len(dims), dims
                )
            target.dims, target.dtype, target.layout = dims, dtype, layout

    @rule(kind=st.sampled_from(list(SETTERS)), which=picks, numbers=st.tuples(small, small, small))
    def set_options(self, kind, which, numbers):
        setter, *values = SETTERS[kind](*numbers)
        with suppress(CudnnError):
            self.cudnn.call(setter, self.pick(kind, which).desc, *values)

    @rule()
    def renew_the_handle(self):
        self.cudnn.cudnnDestroy(self.cudnn.handle)
        del self.cudnn.handle

    @rule(names=st.lists(st.sampled_from(FUNCTIONS), min_size=3, max_size=3), rng=randoms)
    def compute(self, names, rng):
        for name in names:
            with suppress(CudnnError):
                self.cudnn.call(f"cudnn{name}", *self.arguments(f"cudnn{name}", rng))

    def arguments(self, function, rng):
        cudnn, last, usual = self.cudnn, None, rng.randrange(6)
        for parameter in cudnn.library.api.functions[function].params:
            kind = parameter.type.removeprefix("const ").removeprefix("cudnn").removesuffix("_t")
            if kind in self.objects:
                chosen = self.pick(kind, rng.choice([usual, usual, rng.randrange(6)]))
                last = last if kind in SETTERS else chosen
                yield chosen.desc
            elif kind == "Handle":
                yield cudnn.handle
            elif parameter.name.startswith(("alpha", "beta")):
                yield np.array(rng.choice([1.0, 0.0, 2.0]))
            elif parameter.name.lower() in ("workspace", "indices"):
                yield None
            elif kind == "void*":
                make = cudnn.input if parameter.type.startswith("const") else cudnn.inout
                yield make(cudnn.random.integers(last.dims), last.dtype, last.layout)
            else:
                yield {"double": 1e-3, "size": 0}.get(kind, rng.randrange(2))

    @rule(dims=dims, dtype=types, layout=layouts)
    def add_input(self, dims, dtype, layout):
        self.ports.append(self.graph.port(self.cudnn.input(self.cudnn.random.integers(dims), dtype, layout)))

    @rule(dims=dims, dtype=types, layout=layouts, rng=randoms)
    def add_operation(self, dims, dtype, layout, rng):
        graph, (a, b) = self.graph, (rng.choice(self.ports) for _ in range(2))
        real = graph.port(self.cudnn.output(dims, dtype, layout))
        out = rng.choice([real] * 5 + [graph.virtual(dims, dtype, layout)] * 3 + [a])
        operations = [
            lambda: graph.pointwise("RELU_FWD", a, out=out),
            lambda: graph.pointwise("ADD", a, b, out=out),
            lambda: graph.matmul(a, b, out),
            lambda: graph.reduce("MAX", a, out),
            lambda: graph.add("RESHAPE", xdesc=a, ydesc=out),
            lambda: convolve(graph, Convolution((1, 1), (1, 1), (1, 1)), a, b, out),
        ]
        with suppress(CudnnError):
            rng.choice(operations)()
            self.ports.append(out)

    @rule(rng=randoms)
    def plan(self, rng):
        try:
            plan = self.graph.plan()
        except CudnnError:
            self.graph.operations = self.graph.operations[:-1]
        else:
            self.plans.append(plan)
            self.execute(rng)

    @rule(rng=randoms)
    def execute(self, rng):
        """Any plan so far, sometimes with a pointer missing."""
        pointers = dict(self.graph.pointers)
        if rng.randrange(4) == 3:
            del self.graph.pointers[rng.choice(sorted(pointers))]
        with suppress(CudnnError):
            if self.plans and (plan := rng.choice(self.plans)).pointer:
                self.graph.run(plan)
        self.graph.pointers = pointers

    @rule(kind=st.sampled_from(sorted(attributes.descriptors())))
    def create_backend_descriptor(self, kind):
        with suppress(CudnnError):
            self.backend.append(Descriptor(self.cudnn, kind))

    @rule(rng=randoms, value=small)
    def meddle(self, rng, value):
        """Does anything to any backend descriptor, even one that a plan was made from."""
        everything = [
            *self.backend,
            *self.plans,
            *self.graph.operations,
            *(port.descriptor for port in self.ports),
        ]
        living = [descriptor for descriptor in everything if descriptor.pointer]
        if not living or not (known := attributes.descriptors()[(target := rng.choice(living)).kind]):
            return
        attribute = rng.choice(known)
        values = {"BACKEND_DESCRIPTOR": rng.choice(living), "CHAR": b"{}", "HANDLE": self.cudnn.handle}
        values |= {"VOID_PTR": 0, "BOOLEAN": value & 1}
        room = np.zeros(64, np.int64)
        actions = [
            lambda: target.set(attribute.name, values.get(attribute.type, abs(value))),
            target.finalize,
            lambda: target.read_into(attribute.name, attribute.type, value, room),
            lambda: self.cudnn.cudnnBackendInitialize(target.pointer),
            lambda: self.destroy(target),
        ]
        with suppress(CudnnError):
            rng.choice(actions)()

    def destroy(self, descriptor):
        """Whatever still refers to it passes NULL from now on."""
        descriptor.destroy()
        descriptor.pointer = self.cudnn.ffi.NULL


def test_random_sequences(library):
    options = settings(
        max_examples=int(os.environ.get("FUZZ_ROUNDS", "150")) // 3,
        stateful_step_count=40,
        derandomize="FUZZ_SEED" not in os.environ,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: Calls(library), settings=options)
    assert Strict.computed > options.max_examples
