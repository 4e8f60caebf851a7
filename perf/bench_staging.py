"""Staging from an NVIDIA GPU, beside PyTorch's pinned copies. It needs the CUDA build of PyTorch."""

import numpy as np
import pytest
import torch

from .convolutions import Convolution, Layer
from .race import assert_agree, bound, describe

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


def test_64_megabytes(cudnn, handle, race):
    """The call reads only the first and the last element, so nearly all its time is the download."""
    source = torch.randn(16 << 20, device="cuda")
    ends, result = source[:: len(source) - 1].view(1, 2, 1, 1), torch.empty(1, 2, 1, 1)
    operands = (describe(cudnn, ends), ends, np.float32(0), describe(cudnn, result), result)
    ours = bound(cudnn, "cudnnAddTensor", handle, np.float32(1), *operands)
    assert_agree(result, ends.cpu())
    pinned = torch.empty_like(source, device="cpu", pin_memory=True)
    race("Staging", ours, {"pinned copies": lambda: pinned.copy_(source)})


def test_convolution_overlaps_its_copies(cudnn, handle, race):
    host = Convolution(
        Layer("large", dimensions=2, batch=64, channels=64, filters=64, size=112, window=3), "NHWC"
    )
    device = Convolution(host.layer, "NHWC")
    device.x, device.w, device.y = host.x.cuda(), host.w.cuda(), host.y.cuda()
    host.x, host.y = host.x.pin_memory(), host.y.pin_memory()
    ours, compute = device.on_zdnn(cudnn, handle), host.on_zdnn(cudnn, handle)
    assert_agree(device.y.cpu(), host.on_pytorch())
    race(
        "Staging",
        ours,
        {"copy, compute, copy": lambda: (host.x.copy_(device.x), compute(), device.y.copy_(host.y))},
    )
