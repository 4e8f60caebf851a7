"""Runs the fused operations of a normalized layer, beside their references."""

import numpy as np

from ..harness import HALF, nhwc
from .convolution import convolution_descriptor, filter_descriptor, shape

CONV_STATS, WGRAD, TRAINING, INFERENCE, CONV_ADD = range(5)
LAYER = shape((2, 32, 6, 6), (32, 32, 3, 3), 1)
# The descriptor of each pointer.
DESCRIPTORS = {
    **{f"{name}DATA": f"{name}DESC" for name in ["X", "Y", "Z", "W", "DY", "DW"]},
    **dict.fromkeys(["YSUM", "YSQSUM"], "YSTATS_DESC"),
    **dict.fromkeys(["BN_EQSCALE", "BN_EQBIAS"], "BN_EQSCALEBIAS_DESC"),
    **dict.fromkeys(["BN_Z_EQSCALE", "BN_Z_EQBIAS"], "BN_Z_EQSCALEBIAS_DESC"),
}


class Fusion:
    def __init__(self, cudnn, ops):
        self.cudnn = cudnn
        kinds = ["ConstParamPack", "VariantParamPack", "Plan"]
        self.constants, self.variants, self.plan = (self._create(kind, ops) for kind in kinds)
        if ops != CONV_ADD:
            self.set("BN_MODE", np.int32(cudnn.CUDNN_BATCHNORM_SPATIAL))

    def _create(self, kind, ops):
        created = self.cudnn.ffi.new(f"cudnnFusedOps{kind}_t*")
        self.cudnn.call(f"cudnnCreateFusedOps{kind}", created, ops)
        self.cudnn.cleanup.callback(self.cudnn.call, f"cudnnDestroyFusedOps{kind}", created[0])
        return created[0]

    def set(self, label, value):
        self.cudnn.cudnnSetFusedOpsConstParamPackAttribute(self.constants, f"CUDNN_PARAM_{label}", value)

    def bind(self, label, value):
        self.cudnn.cudnnSetFusedOpsVariantParamPackAttribute(self.variants, f"CUDNN_{label}", value)

    def give(self, **tensors):
        for name, tensor in tensors.items():
            if tensor is not None:
                self.set(DESCRIPTORS.get(name, "BN_SCALEBIAS_MEANVAR_DESC"), tensor.desc)
                self.set(f"{name}_PLACEHOLDER", np.int32(self.cudnn.CUDNN_PTR_16B_ALIGNED))
                self.bind(f"PTR_{name}", tensor)

    def convolve(self, conv, compute, relu):
        desc = convolution_descriptor(self.cudnn, conv, compute)
        self.cudnn.cudnnSetConvolutionMathType(desc, "CUDNN_TENSOR_OP_MATH")
        self.set("CONV_DESC", desc)
        if relu:
            activation = self.cudnn.create("ActivationDescriptor")
            self.cudnn.cudnnSetActivationDescriptor(activation, "CUDNN_ACTIVATION_RELU", 0, 0.0)
            self.set("ACTIVATION_DESC", activation)

    def make(self):
        size = self.cudnn.query("cudnnMakeFusedOpsPlan", self.cudnn.handle, self.plan, self.constants)
        self.bind("PTR_WORKSPACE", self.cudnn.workspace(size))
        self.bind("SCALAR_SIZE_T_WORKSPACE_SIZE_IN_BYTES", np.uint64(size))

    def execute(self):
        self.cudnn.cudnnFusedOpsExecute(self.cudnn.handle, self.plan, self.variants)

    def run(self):
        self.make()
        self.execute()


def per_channel(dims):
    return 1, dims[1], *[1] * (len(dims) - 2)


class NormalizedLayer:
    """A convolution of relu(x scale + bias). `parts` says which of those three there are."""

    def __init__(self, cudnn, layer=LAYER, dtype=HALF, layout=nhwc, parts=(True, True, True)):
        self.cudnn, self.layer, self.dtype, self.layout, self.relu = cudnn, layer, dtype, layout, parts[2]
        self.x, self.w, self.dy = (self.draw(dims) for dims in (layer.x, layer.w, layer.y))
        self.scale, self.bias = (self.draw(per_channel(layer.x)) if wanted else None for wanted in parts[:2])
        self.w.desc = filter_descriptor(cudnn, layer.w, dtype, layout)

    def draw(self, dims):
        return self.cudnn.input(self.cudnn.random.integers(dims, -2, 2), self.dtype, self.layout)

    def activations(self):
        x = self.x.values * (self.scale.values if self.scale else 1) + (self.bias.values if self.bias else 0)
        return np.maximum(x, 0) if self.relu else x

    def fusion(self, ops, **tensors):
        fusion = Fusion(self.cudnn, ops)
        fusion.convolve(self.layer.conv, self.dtype.compute, self.relu)
        fusion.give(XDATA=self.x, BN_EQSCALE=self.scale, BN_EQBIAS=self.bias, **tensors)
        return fusion

    def check_forward(self):
        cudnn, dims = self.cudnn, self.layer.y
        y = cudnn.output(dims, self.dtype, self.layout)
        sums = [cudnn.output(per_channel(dims), self.dtype.compute, self.layout) for _ in range(2)]
        self.fusion(CONV_STATS, WDATA=self.w, YDATA=y, YSUM=sums[0], YSQSUM=sums[1]).run()
        cudnn.check(y, self.layer.conv.forward(self.activations(), self.w.values))
        for power, output in enumerate(sums, 1):
            terms, axes = y.read() ** power, (0, *range(2, len(dims)))
            cudnn.check(output, terms.sum(axes, keepdims=True), scale=np.abs(terms).sum(axes, keepdims=True))
        return y.read()

    def weight_fusion(self):
        dw = self.cudnn.output(self.layer.w, self.dtype, self.layout)
        dw.desc = self.w.desc
        return self.fusion(WGRAD, DYDATA=self.dy, DWDATA=dw), dw

    def check_weight_gradient(self):
        fusion, dw = self.weight_fusion()
        fusion.run()
        self.cudnn.check(dw, self.layer.conv.backward_filter(self.activations(), self.dy.values, dw.dims))
        return dw.read()
