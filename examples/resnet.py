"""ResNet-18 inference in which every layer is a cuDNN call. NumPy only holds the memory."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

import zdnn

Tensor = NDArray[np.float32]

ONE, ZERO = np.float32(1), np.float32(0)
BATCH_NORM_EPSILON = 1e-5


class Layers:
    """cuDNN's layers, on float32 arrays whose axes are N, C, H, W."""

    def __init__(self) -> None:
        self.cudnn = zdnn.Library()
        self.handle = self.cudnn.create()

    def convolve(self, x: Tensor, w: Tensor, stride: int = 1) -> Tensor:
        cudnn = self.cudnn
        padding = w.shape[2] // 2
        convolution = cudnn.create("ConvolutionDescriptor")
        cudnn.cudnnSetConvolutionNdDescriptor(
            convolution,
            2,
            [padding] * 2,
            [stride] * 2,
            [1, 1],
            cudnn.CUDNN_CROSS_CORRELATION,
            cudnn.CUDNN_DATA_FLOAT,
        )
        x_desc, w_desc = cudnn.tensor(x), cudnn.filter(w)
        shape = np.empty(4, np.int32)
        cudnn.cudnnGetConvolutionNdForwardOutputDim(convolution, x_desc, w_desc, 4, shape)
        y = np.empty(shape, np.float32)
        # This algorithm needs no workspace.
        algorithm = cudnn.CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM
        cudnn.cudnnConvolutionForward(
            self.handle, ONE, x_desc, x, w_desc, w, convolution, algorithm, None, 0, ZERO, cudnn.tensor(y), y
        )
        return y

    def batch_norm(self, x: Tensor, scale: Tensor, bias: Tensor, mean: Tensor, variance: Tensor) -> Tensor:
        cudnn = self.cudnn
        y = np.empty_like(x)
        desc, channel_desc = cudnn.tensor(x), cudnn.tensor(scale.reshape(1, -1, 1, 1))
        parameters = (channel_desc, scale, bias, mean, variance, BATCH_NORM_EPSILON)
        cudnn.cudnnBatchNormalizationForwardInference(
            self.handle, cudnn.CUDNN_BATCHNORM_SPATIAL, ONE, ZERO, desc, x, desc, y, *parameters
        )
        return y

    def relu_in_place(self, x: Tensor) -> Tensor:
        cudnn = self.cudnn
        relu, desc = cudnn.create("ActivationDescriptor"), cudnn.tensor(x)
        cudnn.cudnnSetActivationDescriptor(relu, cudnn.CUDNN_ACTIVATION_RELU, cudnn.CUDNN_PROPAGATE_NAN, 0.0)
        cudnn.cudnnActivationForward(self.handle, relu, ONE, desc, x, ZERO, desc, x)
        return x

    def add_in_place(self, x: Tensor, addend: Tensor) -> Tensor:
        cudnn = self.cudnn
        cudnn.cudnnAddTensor(self.handle, ONE, cudnn.tensor(addend), addend, ONE, cudnn.tensor(x), x)
        return x

    def max_pool(self, x: Tensor) -> Tensor:
        return self._pool(x, self.cudnn.CUDNN_POOLING_MAX, (3, 3), padding=1, stride=2)

    def global_average(self, x: Tensor) -> Tensor:
        mode = self.cudnn.CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING
        return self._pool(x, mode, x.shape[2:], padding=0, stride=1)

    def softmax(self, x: Tensor) -> Tensor:
        cudnn = self.cudnn
        y, desc = np.empty_like(x), cudnn.tensor(x)
        algorithm, mode = cudnn.CUDNN_SOFTMAX_ACCURATE, cudnn.CUDNN_SOFTMAX_MODE_INSTANCE
        cudnn.cudnnSoftmaxForward(self.handle, algorithm, mode, ONE, desc, x, ZERO, desc, y)
        return y

    def _pool(self, x: Tensor, mode: int, window: tuple[int, ...], padding: int, stride: int) -> Tensor:
        cudnn = self.cudnn
        pooling, x_desc = cudnn.create("PoolingDescriptor"), cudnn.tensor(x)
        cudnn.cudnnSetPoolingNdDescriptor(
            pooling, mode, cudnn.CUDNN_PROPAGATE_NAN, 2, window, [padding] * 2, [stride] * 2
        )
        shape = np.empty(4, np.int32)
        cudnn.cudnnGetPoolingNdForwardOutputDim(pooling, x_desc, 4, shape)
        y = np.empty(shape, np.float32)
        cudnn.cudnnPoolingForward(self.handle, pooling, ONE, x_desc, x, ZERO, cudnn.tensor(y), y)
        return y


class ResNet18:
    """The network, with weights under the names that timm and torchvision give them."""

    def __init__(self, layers: Layers, weights: Mapping[str, Tensor]) -> None:
        self._layers = layers
        self._weights = weights

    def __call__(self, images: Tensor) -> Tensor:
        """The logits, with shape N, 1000, 1, 1."""
        layers, weights = self._layers, self._weights
        x = layers.max_pool(
            layers.relu_in_place(self._convolve_and_normalise(images, "conv1", "bn1", stride=2))
        )
        for stage in (1, 2, 3, 4):
            x = self._block(x, f"layer{stage}.0", stride=1 if stage == 1 else 2)
            x = self._block(x, f"layer{stage}.1", stride=1)
        # A linear layer is a 1x1 convolution of a 1x1 image.
        logits = layers.convolve(layers.global_average(x), weights["fc.weight"][:, :, None, None])
        return layers.add_in_place(logits, weights["fc.bias"].reshape(1, -1, 1, 1))

    def _block(self, x: Tensor, name: str, stride: int) -> Tensor:
        layers = self._layers
        y = layers.relu_in_place(self._convolve_and_normalise(x, f"{name}.conv1", f"{name}.bn1", stride))
        y = self._convolve_and_normalise(y, f"{name}.conv2", f"{name}.bn2", stride=1)
        if stride != 1:
            x = self._convolve_and_normalise(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return layers.relu_in_place(layers.add_in_place(y, x))

    def _convolve_and_normalise(self, x: Tensor, convolution: str, norm: str, stride: int) -> Tensor:
        y = self._layers.convolve(x, self._weights[f"{convolution}.weight"], stride)
        parts = ("weight", "bias", "running_mean", "running_var")
        return self._layers.batch_norm(y, *(self._weights[f"{norm}.{part}"] for part in parts))
