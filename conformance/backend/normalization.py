"""Runs the normalization nodes, beside their reference."""

from dataclasses import dataclass

import numpy as np

from ..harness import FLOAT, Layout, nchw
from ..harness.graphs import Graph
from ..reference.normalization import Normalized

EPSILON, FACTOR = 2**-10, 0.25


@dataclass(frozen=True)
class Shape:
    mode: str
    x: tuple[int, ...]
    statistics: tuple[int, ...]
    parameters: tuple[int, ...] | None
    layout: Layout = nchw

    def grouped(self, values):
        """With the groups of channels on an axis of their own."""
        if self.mode != "GROUP":
            return values
        return values.reshape(len(values), min(self.statistics[1], values.shape[1]), -1, *values.shape[2:])


class Norm:
    def __init__(self, cudnn, shape, dtype=FLOAT, has_bias=True):
        self.cudnn, self.shape, self.dtype = cudnn, shape, dtype
        self.x, self.dy = (cudnn.input(cudnn.random.normal(shape.x), dtype, shape.layout) for _ in range(2))
        self.scale = self.small(cudnn.random.normal(shape.parameters)) if shape.parameters else None
        self.bias = self.small(cudnn.random.normal(shape.parameters)) if self.scale and has_bias else None

    def small(self, values):
        return self.cudnn.input(values, self.dtype.compute, self.shape.layout)

    def small_output(self, dims):
        return self.cudnn.output(dims, self.dtype.compute, self.shape.layout)

    def values_of(self, parameter, absent):
        return self.shape.grouped(parameter.values if parameter else np.full([1] * len(self.shape.x), absent))

    @property
    def reference(self):
        shape = self.shape
        return Normalized(
            shape.grouped(self.x.values),
            shape.grouped(np.empty(shape.statistics)).shape,
            EPSILON,
            shape.mode != "RMS",
        )

    def expected_y(self):
        y = self.reference.values * self.values_of(self.scale, 1.0) + self.values_of(self.bias, 0.0)
        return y.reshape(self.shape.x)

    def add_forward(self, graph, y, phase="TRAINING", **replaced):
        """Returns the statistics that the node is to write."""
        statistics = {}
        if phase == "TRAINING":
            names = ["inv_variance_desc", "mean_desc"][: 1 if self.shape.mode == "RMS" else 2]
            statistics = {name: self.small_output(self.shape.statistics) for name in names}
        attributes = {
            "mode": f"CUDNN_{self.shape.mode}_NORM",
            "phase": f"CUDNN_NORM_FWD_{phase}",
            "xdesc": self.x,
            "ydesc": y,
            "scale_desc": self.scale,
            "bias_desc": self.bias,
            "epsilon_desc": graph.by_value(EPSILON, self.dtype.compute, len(self.shape.x)),
        }
        graph.add("NORM_FORWARD", **(attributes | statistics | replaced))
        return list(statistics.values())

    def check_forward(self, layout=None, phase="TRAINING"):
        cudnn, graph, reference = self.cudnn, Graph(self.cudnn), self.reference
        y = cudnn.output(self.shape.x, self.dtype, layout or self.shape.layout)
        statistics = self.add_forward(graph, y, phase)
        graph.run()
        magnitude = reference.magnitude.max()
        cudnn.check(y, self.expected_y(), scale=3 * magnitude + 3)
        for output, expected in zip(statistics, (reference.inverse_deviation, reference.mean), strict=False):
            cudnn.check(output, expected.reshape(output.dims), scale=magnitude * max(1, expected.max()))
        return y.read()

    def check_backward(self, layout=None, saved=True):
        cudnn, graph, reference, shape = self.cudnn, Graph(self.cudnn), self.reference, self.shape
        dx = cudnn.output(shape.x, self.dtype, layout or shape.layout)
        dscale, dbias = (self.small_output(p.dims) if p else None for p in (self.scale, self.bias))
        known = {"inv_variance_desc": self.small(reference.inverse_deviation.reshape(shape.statistics))}
        if not saved:
            known["epsilon_desc"] = graph.by_value(EPSILON, self.dtype.compute, len(shape.x))
        elif shape.mode != "RMS":
            known["mean_desc"] = self.small(reference.mean.reshape(shape.statistics))
        tensors = {"xdesc": self.x, "dydesc": self.dy, "scale_desc": self.scale, "dxdesc": dx}
        graph.add(
            "NORM_BACKWARD",
            mode=f"CUDNN_{shape.mode}_NORM",
            dscale_desc=dscale,
            dbias_desc=dbias,
            **tensors,
            **known,
        )
        graph.run()
        given = shape.grouped(self.dy.values), self.values_of(self.scale, 1.0)
        outputs = [output for output in (dx, dscale, dbias) if output]
        for output, result, size in zip(
            outputs, reference.backward(*given), reference.backward_magnitudes(*given), strict=False
        ):
            cudnn.check(output, result.reshape(output.dims), scale=size.max() * reference.magnitude.max())
        return [output.read() for output in outputs]
