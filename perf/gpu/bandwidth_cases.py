"""The work that `perf.gpu.bandwidth` times, and the bytes that each piece has to move.

Every large tensor counts once. The exception is the inputs of a batch or group normalisation that finds its
own sums: those span more than a block can hold, so they count twice.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from conformance.harness import DataType, Layout, nchw, nhwc
from conformance.harness.graphs import Graph

from .bandwidth_device import TYPES, Device, Region, Run, port

ONE, ZERO, EPSILON = np.float32(1), np.float32(0), 1e-5


@dataclass(frozen=True)
class Shape:
    dims: tuple[int, ...]
    dtype: DataType
    layout: Layout

    def input(self, device: Device) -> Region:
        return device.input(self.dims, self.dtype, self.layout)

    def output(self, device: Device) -> Region:
        return device.output(self.dims, self.dtype, self.layout)

    @property
    def channels(self) -> tuple[int, ...]:
        return 1, self.dims[1], 1, 1


Work = tuple[Run, Sequence[Region]]
"""A call, and the tensors whose bytes it has to move."""
Prepare = Callable[[Device, Shape], Work]


@dataclass(frozen=True)
class Case:
    family: str
    operation: str
    prepare: Prepare
    shape: Shape

    @property
    def name(self) -> str:
        shape = self.shape
        layout = "" if shape.dims[2:] == (1, 1) else " NHWC" if shape.layout is nhwc else " NCHW"
        return f"{self.operation}, {shape.dtype}{layout} {'x'.join(map(str, shape.dims))}"


def pointwise(steps: Sequence[str], device: Device, shape: Shape) -> Work:
    """A step is a pointwise mode, then "channels" or "tensor" if it has a second operand."""
    graph, moved = Graph(device.cudnn), [shape.input(device), shape.output(device)]
    value, result = (port(graph, region) for region in moved)
    for number, step in enumerate(steps, 1):
        mode, _, operand = step.partition(" ")
        operands = [value]
        if operand == "channels":
            operands.append(port(graph, device.input(shape.channels, shape.dtype)))
        elif operand == "tensor":
            moved.append(shape.input(device))
            operands.append(port(graph, moved[-1]))
        value = graph.pointwise(mode, *operands, out=result if number == len(steps) else None)
    return device.execution(graph), moved


def transpose(device: Device, shape: Shape) -> Work:
    cudnn, other = device.cudnn, replace(shape, layout=nchw if shape.layout is nhwc else nhwc)
    x, y = shape.input(device), other.output(device)
    return partial(cudnn.cudnnTransformTensor, cudnn.handle, ONE, *x.arguments, ZERO, *y.arguments), [x, y]


def softmax(is_backward: bool, device: Device, shape: Shape) -> Work:
    cudnn, result = device.cudnn, shape.output(device)
    inputs = [shape.input(device) for _ in range(1 + is_backward)]
    function = cudnn.cudnnSoftmaxBackward if is_backward else cudnn.cudnnSoftmaxForward
    head = cudnn.handle, "CUDNN_SOFTMAX_ACCURATE", "CUDNN_SOFTMAX_MODE_CHANNEL", ONE
    read = [argument for region in inputs for argument in region.arguments]
    return partial(function, *head, *read, ZERO, *result.arguments), [*inputs, result]


def channel_sums(device: Device, shape: Shape) -> Work:
    graph, x = Graph(device.cudnn), shape.input(device)
    graph.reduce("ADD", port(graph, x), port(graph, device.output(shape.channels)))
    return device.execution(graph), [x]


def pooling(mode: str, window: tuple[int, int, int], is_backward: bool, device: Device, shape: Shape) -> Work:
    """`window` is its size, padding and stride."""
    cudnn, (size, padding, stride) = device.cudnn, window
    desc = cudnn.create("PoolingDescriptor")
    geometry = 2, [size] * 2, [padding] * 2, [stride] * 2
    cudnn.cudnnSetPoolingNdDescriptor(desc, f"CUDNN_POOLING_{mode}", "CUDNN_PROPAGATE_NAN", *geometry)
    plane = [(side + 2 * padding - size) // stride + 1 for side in shape.dims[2:]]
    pooled = replace(shape, dims=(*shape.dims[:2], *plane))
    x, y = shape.input(device), pooled.output(device)
    forward = partial(cudnn.cudnnPoolingForward, cudnn.handle, desc, ONE, *x.arguments, ZERO, *y.arguments)
    if not is_backward:
        return forward, [x, y]
    forward()
    dy, dx = pooled.input(device), shape.output(device)
    read = *y.arguments, *dy.arguments, *x.arguments
    backward = partial(cudnn.cudnnPoolingBackward, cudnn.handle, desc, ONE, *read, ZERO, *dx.arguments)
    return backward, [x, dy, dx] if mode == "MAX" else [dy, dx]


def normalization(mode: str, is_backward: bool, device: Device, shape: Shape) -> Work:
    graph, x, result = Graph(device.cudnn), shape.input(device), shape.output(device)
    statistics = shape.dims[0], 32 if mode == "GROUP" else 1, 1, 1
    inputs = [x, shape.input(device)] if is_backward else [x]
    tensors = {"xdesc": x, "scale_desc": device.input(shape.channels)}
    tensors["inv_variance_desc"] = device.positive(statistics)
    if is_backward:
        tensors |= {"dydesc": inputs[1], "dxdesc": result, "dscale_desc": device.output(shape.channels)}
    else:
        tensors["ydesc"] = result
    if mode != "RMS":
        tensors["mean_desc"] = device.output(statistics) if not is_backward else device.input(statistics)
        tensors["dbias_desc" if is_backward else "bias_desc"] = device.positive(shape.channels)
    attributes = {"mode": f"CUDNN_{mode}_NORM"} | {name: port(graph, each) for name, each in tensors.items()}
    if is_backward:
        graph.add("NORM_BACKWARD", **attributes)
    else:
        epsilon = graph.by_value(EPSILON)
        graph.add("NORM_FORWARD", phase="CUDNN_NORM_FWD_TRAINING", epsilon_desc=epsilon, **attributes)
    return device.execution(graph), [*inputs * (2 if mode == "GROUP" else 1), result]


def batch_norm(direction: str, device: Device, shape: Shape) -> Work:
    cudnn, x, dy, y = device.cudnn, shape.input(device), shape.input(device), shape.output(device)
    scale = device.input(shape.channels)
    shift, mean, variance, *saved = (device.positive(shape.channels).address for _ in range(5))
    head = cudnn.handle, "CUDNN_BATCHNORM_SPATIAL", ONE, ZERO
    forward = *head, *x.arguments, *y.arguments, *scale.arguments, shift
    arguments: tuple[object, ...]
    if direction == "inference":
        function, moved = "ForwardInference", [x, y]
        arguments = *forward, mean, variance, EPSILON
    elif direction == "training":
        function, moved = "ForwardTraining", [x, x, y]
        arguments = *forward, 0.1, mean, variance, EPSILON, *saved
    else:
        function, moved = "Backward", [x, x, dy, dy, y]
        tensors = *x.arguments, *dy.arguments, *y.arguments, *scale.arguments
        arguments = *head, ONE, ZERO, *tensors, *saved, EPSILON, mean, variance
    return partial(cudnn.call, f"cudnnBatchNormalization{function}", *arguments), moved


def all_cases(shrink: int) -> list[Case]:
    """Each has about 100 million elements, in a batch that `shrink` divides."""
    cases: list[Case] = []

    def add(family: str, operation: str, prepare: Prepare, *shapes: tuple[tuple[int, ...], Layout]) -> None:
        for (batch, *rest), layout in shapes:
            dims = max(batch // shrink, 2), *rest
            cases.extend(Case(family, operation, prepare, Shape(dims, dtype, layout)) for dtype in TYPES)

    def both_layouts(*dims: int) -> list[tuple[tuple[int, ...], Layout]]:
        return [(dims, nchw), (dims, nhwc)]

    def rows(length: int) -> tuple[tuple[int, ...], Layout]:
        return (100_000_000 // length, length, 1, 1), nchw

    early, late = both_layouts(128, 256, 56, 56), both_layouts(1024, 2048, 7, 7)
    chain = ["MUL channels", "ADD channels", "ADD tensor", "RELU_FWD", "TANH_FWD"]
    add("pointwise", "ReLU", partial(pointwise, ["RELU_FWD"]), early[0])
    add("pointwise", "channel bias", partial(pointwise, ["ADD channels"]), *early, late[0])
    add("pointwise", "GELU", partial(pointwise, ["GELU_FWD"]), early[0])
    add("pointwise", "chain of five", partial(pointwise, chain), *early)
    add("transpose", "to the other layout", transpose, *early, *late)
    add("reduction", "channel sums", channel_sums, *early, late[0])
    for direction in "inference", "training", "backward":
        add("batch norm", direction, partial(batch_norm, direction), *early, late[0])

    stem, middle = both_layouts(128, 64, 112, 112), both_layouts(256, 512, 28, 28)
    average = "AVERAGE_COUNT_INCLUDE_PADDING"
    for is_backward, direction in (False, "forward"), (True, "backward"):
        pools = f"pooling {direction}"
        add("softmax", direction, partial(softmax, is_backward), rows(1024), rows(32000), rows(50257))
        add(pools, "max 3x3, stride 2", partial(pooling, "MAX", (3, 1, 2), is_backward), *stem)
        add(pools, "max 3x3, stride 1", partial(pooling, "MAX", (3, 1, 1), is_backward), *middle)
        add(pools, "average 2x2, stride 2", partial(pooling, average, (2, 0, 2), is_backward), *stem)
        add(pools, "average of the plane", partial(pooling, average, (7, 0, 1), is_backward), *late)
        for mode, name, lengths in ("LAYER", "layer", (768, 4096)), ("RMS", "RMS", (4096, 8192)):
            prepare = partial(normalization, mode, is_backward)
            add("layer and RMS norm", f"{name} {direction}", prepare, *map(rows, lengths))
        prepare = partial(normalization, "GROUP", is_backward)
        add("group norm", direction, prepare, *both_layouts(48, 512, 64, 64))
    return cases
