"""Convolutions. Most inputs are small whole numbers, so that every method but Winograd's must be exact."""

from math import prod

from conformance.backend.convolution import convolve
from conformance.harness import BFLOAT16, FLOAT, HALF, INT8, UINT8, nhwc
from conformance.harness.graphs import Graph
from conformance.legacy import uneven_images
from conformance.legacy.convolution import PASSES, Call, shape
from conformance.legacy.convolution_fused import check_fused, residual
from conformance.legacy.fused_ops import NormalizedLayer

NODES = dict(zip(PASSES, ["FORWARD", "BACKWARD_DATA", "BACKWARD_FILTER"], strict=True))
MOST_WEIGHTS, MOST_ELEMENTS, MOST_PRODUCTS = 400_000, 400_000, 2e8
# A dilated window needs an input far larger than its outputs suggest: unchecked, up to billions of elements.
MOST_INPUT_ELEMENTS = 20_000_000


def draw_axis(draw, rank, ordinary):
    """(taps, padding, stride, dilation)"""
    if ordinary:
        taps = draw.one_of(1, 1, 3, 3, 2, 4, 5, 7) if rank < 3 else draw.one_of(1, 3)
        return taps, draw.one_of(0, taps // 2, taps // 2), draw.one_of(1, 1, 2), 1
    taps, dilation = draw.randint(1, (16, 9, 4)[rank - 1]), draw.one_of(1, 1, 1, 2, 3, 6)
    window = (taps - 1) * dilation + 1
    padding = draw.one_of(0, window // 2, window - 1, draw.randint(0, window + 1))
    return taps, padding, draw.one_of(1, 1, 2, 2, 3, 4), dilation


def draw_channels(draw, most_pairs, fewest):
    """(groups, channels of a group, filters of a group)"""
    kind = draw.choices(
        ["dense", "wide", "grouped", "depthwise"], [4, 2, 2, 1] if fewest == 1 else [3, 1, 0, 0]
    )[0]
    if kind == "depthwise":
        return draw.size(min(1100, most_pairs)), 1, draw.one_of(1, 1, 1, 2)
    groups = draw.one_of(2, 3, 4, 8, 32) if kind == "grouped" else 1
    first = (
        draw.one_of(1024, 1025, 2048, draw.randint(1024, 2200))
        if kind == "wide"
        else draw.size(512 // groups)
    )
    first = max(first, fewest + draw.size(64) - 1) if first < fewest else first
    second = draw.size(min(512, most_pairs // first) // groups)
    second = fewest + draw.size(64) - 1 if second < fewest else second
    return groups, *draw.sample([first, second], 2)


def draw_shape(draw, ordinary=False, fewest_channels=1, unit=1):
    """A group has a multiple of `unit` channels and filters."""
    wishes = ordinary, fewest_channels, unit
    rank = draw.one_of(1, 2, 2, 2, 2) if ordinary else draw.one_of(1, 2, 2, 2, 3)
    ordinary = ordinary or draw.chance(0.4)
    axes = [draw_axis(draw, rank, ordinary) for _ in range(rank)]
    taps, padding, stride, dilation = zip(*(axes if draw.chance(0.4) else axes[:1] * rank), strict=True)
    groups, channels, filters = draw_channels(
        draw, int(MOST_WEIGHTS * draw.most_work) // prod(taps), fewest_channels
    )
    channels, filters = (count + -count % unit for count in (channels, filters))
    widest = groups * max(channels * prod(stride), filters)
    most_pixels = min(MOST_ELEMENTS // widest, MOST_PRODUCTS // (groups * channels * filters * prod(taps)))
    pixels = max(1, draw.one_of(int(most_pixels * draw.most_work), draw.budget(most_pixels)))
    batch = draw.size(min(pixels, draw.one_of(2, 2, 40)))
    outputs = [draw.size(round(2 * (pixels / batch) ** (1 / rank))) for _ in range(rank - 1)]
    outputs.insert(draw.randrange(rank), max(1, pixels // batch // prod(outputs)))
    if draw.chance(0.05):  # A fully connected layer.
        batch, outputs, padding = min(pixels, 300), [1] * rank, (0,) * rank
    sizes = [
        max(1, (count - 1) * s + (k - 1) * d + 1 - 2 * p + draw.randrange(s))
        for count, k, p, s, d in zip(outputs, taps, padding, stride, dilation, strict=True)
    ]
    x, w = (batch, groups * channels, *sizes), (groups * filters, channels, *taps)
    if prod(x) > MOST_INPUT_ELEMENTS:
        return draw_shape(draw, *wishes)
    return shape(x, w, padding, stride, dilation, flip=draw.chance(0.2))


def draw_long_window(draw):
    """Few channels under a window of up to a thousand taps: filter banks, sentences and patches."""
    long, short = draw.size(1024), draw.one_of(1, 1, draw.size(7))
    stride = draw.one_of(1, draw.size(long), long)
    groups = draw.one_of(1, 1, 1, 3, draw.size(40))
    channels, filters = draw.one_of(1, 1, draw.size(4)), draw.one_of(1, draw.size(max(1, 200 // groups)))
    padding = draw.one_of(0, 0, long // 2, draw.randrange(long))
    pixels = draw.budget(min(MOST_PRODUCTS // 20 // (groups * channels * filters * long * short), 3000))
    batch, rows = draw.size(min(pixels, 8)), draw.one_of(1, draw.size(min(pixels, 30)))
    most_columns = min(pixels, MOST_ELEMENTS // (groups * channels * short * stride)) // batch // rows
    columns = draw.one_of(1, max(1, most_columns))
    length = max(1, (columns - 1) * stride + long - 2 * padding + draw.randrange(stride))
    axes = draw.sample(
        [(rows + short - 1, short, draw.randrange(short), 1), (length, long, padding, stride)], 2
    )
    sizes, taps, paddings, strides = zip(*axes, strict=True)
    x, w = (batch, groups * channels, *sizes), (groups * filters, channels, *taps)
    return shape(x, w, paddings, strides, flip=draw.chance(0.2))


def draw_layouts(draw):
    """A filter descriptor has no strides."""
    x, w, y = draw.layouts(3)
    return x, w if w is x is y else draw.packed_layout(), y


def check_sums(call):
    """A sum may nearly cancel, so its error is held to the size that such sums reach."""
    call.check(scale=4 * call.terms**0.5, roundings=max(call.terms, 1024))


def check_forward(cudnn, draw, call):
    """Alone, or with a bias, a residual and an activation."""
    if draw.chance(0.4):
        z = residual(cudnn, call) if draw.chance(0.5) else call.output
        check_fused(cudnn, call, z, draw.one_of("RELU", "IDENTITY"))
    else:
        call.run_and_check(draw.one_of(0, 1))


def check_through_any_api(cudnn, draw, layer, dtype):
    direction, api = draw.choice(PASSES), draw.one_of("legacy", "legacy", "graph")
    may_use_winograd = api == "graph" and layer.w[2:] == (3, 3)
    call = Call(cudnn, direction, layer, dtype, draw_layouts(draw), *draw.blend(), exact=not may_use_winograd)
    if api == "graph":
        graph = Graph(cudnn)
        convolve(graph, layer.conv, *call.tensors.values(), NODES[direction], call.alpha, call.beta)
        graph.run()
        check_sums(call)
    elif direction == "Forward":
        check_forward(cudnn, draw, call)
    else:
        call.run_and_check(draw.one_of(0, 1))


def check_any(cudnn, draw):
    check_through_any_api(cudnn, draw, draw_shape(draw), draw.float_type())


def check_long_window(cudnn, draw):
    check_through_any_api(cudnn, draw, draw_long_window(draw), draw.float_type())


def check_in_place(cudnn, draw):
    """oneDNN takes plain f32 channels-last tensors where they lie, so its stray reads meet the fences.

    These are layers that it often gets: with groups, with three dimensions or with few channels.
    """
    layer = draw_shape(draw)
    while layer.conv.groups == 1 and len(layer.x) < 5 and layer.x[1] >= 8:
        layer = draw_shape(draw)
    if draw.chance(0.3):  # It also computes these tails itself.
        call = Call(cudnn, "Forward", layer, FLOAT, (nhwc,) * 3, *draw.blend(), exact=True)
        check_forward(cudnn, draw, call)
        return
    # Inexact sums show whether an aged process adds in the same order as a fresh one.
    call = Call(
        cudnn, draw.choice([*PASSES, "BackwardData"]), layer, FLOAT, (nhwc,) * 3, exact=draw.chance(0.5)
    )
    call.run()
    check_sums(call)


def check_bf16(cudnn, draw):
    """The layers that some processors compute without widening."""
    check_through_any_api(
        cudnn, draw, draw_shape(draw, ordinary=True, fewest_channels=16, unit=draw.one_of(1, 2, 2)), BFLOAT16
    )


def check_int8(cudnn, draw):
    layer = draw_shape(draw, unit=draw.one_of(1, 4))
    dtype, output_type = draw.one_of(INT8, INT8, UINT8), draw.one_of(INT8, FLOAT)
    call = Call(cudnn, "Forward", layer, dtype, draw_layouts(draw), *draw.blend(), output_type=output_type)
    if draw.chance(0.5):
        lowest = 0 if dtype is UINT8 else -128
        call.first.write(cudnn.random.integers(call.first.dims, lowest, lowest + 255))
        call.second.write(cudnn.random.integers(call.second.dims, -128, 127))
        # Scaling and blending such sums rounds in float.
        call.alpha, call.beta = 1.0, 0.0
    call.run_and_check()


def check_winograd(cudnn, draw):
    channels, filters = 7 + draw.size(300), 7 + draw.size(200)
    pixels = draw.budget(
        min(MOST_ELEMENTS // max(channels, filters), MOST_PRODUCTS // (9 * channels * filters))
    )
    batch = draw.size(3)
    height = 2 + draw.size(int(2 * pixels**0.5))
    x = (batch, channels, height, 3 + pixels // height)
    layer = shape(
        x, (filters, channels, 3, 3), draw.one_of(1, 1, 0, 2), draw.one_of(1, 1, 2), flip=draw.chance(0.2)
    )
    dtype = draw.one_of(FLOAT, FLOAT, HALF, BFLOAT16)
    call = Call(cudnn, draw.choice(PASSES), layer, dtype, draw_layouts(draw), exact=False)
    uneven_images.check_each_output(call, draw.choice(list(uneven_images.KINDS)))


def check_fused_ops(cudnn, draw):
    parts = [draw.chance(0.7) for _ in range(3)]
    layer = NormalizedLayer(
        cudnn, draw_shape(draw), draw.one_of(FLOAT, BFLOAT16), draw.packed_layout(), parts
    )
    layer.check_forward()
    layer.check_weight_gradient()
