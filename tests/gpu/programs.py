"""Small programs against zdnn.h and zdnn.level_zero. `python -m tests.gpu.programs NAME` runs one."""

from __future__ import annotations

import os
import sys
from typing import Any

import numpy as np

from conformance.harness import Array
from zdnn import CudnnError, Library, level_zero
from zdnn.diagnosis import findings

from .spy import spying

DIMS = (2, 8, 4, 4)
STREAM = 0x5EA
BYTES = 4 * int(np.prod(DIMS))


def tanh(cudnn: Library, handle: Any, x: int | Array, y: int | Array, batch: int = DIMS[0]) -> None:
    """y = 2 tanh(x) + y / 2, which takes scalars and a printed kernel."""
    desc, activation = cudnn.create("TensorDescriptor"), cudnn.create("ActivationDescriptor")
    cudnn.cudnnSetTensor4dDescriptor(desc, cudnn.CUDNN_TENSOR_NCHW, cudnn.CUDNN_DATA_FLOAT, batch, *DIMS[1:])
    cudnn.cudnnSetActivationDescriptor(activation, cudnn.CUDNN_ACTIVATION_TANH, cudnn.CUDNN_PROPAGATE_NAN, 0)
    cudnn.cudnnActivationForward(handle, activation, np.float32(2), desc, x, np.float32(0.5), desc, y)


def tanh_of_doubles(cudnn: Library, handle: Any, x: int | Array, y: int | Array) -> None:
    """y = tanh(x), which is a host kernel on a GPU without f64."""
    desc, activation = cudnn.tensor(np.zeros(DIMS)), cudnn.create("ActivationDescriptor")
    cudnn.cudnnSetActivationDescriptor(activation, cudnn.CUDNN_ACTIVATION_TANH, cudnn.CUDNN_PROPAGATE_NAN, 0)
    cudnn.cudnnActivationForward(handle, activation, np.float64(1), desc, x, np.float64(0), desc, y)


def create() -> None:
    """Prints the engine of a new handle, or why there is none."""
    print(next(finding.text for finding in findings() if finding.subject == "Engine"))


def fail_silently() -> None:
    """Creates a handle and convolves, of which one must fail. Nothing may reach stdout."""
    assert any(finding.failed for finding in findings())


def chosen_gpus() -> None:
    """For each value of ZDNN_DEVICE among the arguments, prints which GPUs' memory it uses in place."""
    cudnn = Library()
    addresses = [level_zero.Context(device).allocate(BYTES) for device in level_zero.devices()]
    for os.environ["ZDNN_DEVICE"] in sys.argv[2:]:
        try:
            handle = cudnn.create()
        except CudnnError as error:
            print(error.reason)
            continue
        for number, address in enumerate(addresses):
            with spying() as events:
                tanh(cudnn, handle, address, address + BYTES // 2, batch=1)
            if all(event.kind != "copy" for event in events):
                print(f"{os.environ['ZDNN_DEVICE']} is GPU {number}")


def compute() -> None:
    cudnn = Library()
    tanh(cudnn, cudnn.create(), np.zeros(DIMS, np.float32), np.zeros(DIMS, np.float32))


def contexts_come_and_go() -> None:
    """Takes every path that allocates, in contexts that it then destroys."""
    cudnn = Library()
    for _ in range(int(sys.argv[2])):
        with level_zero.Context(level_zero.devices()[0]) as context:
            lists = [context.command_list() for _ in range(2)]
            x, y = (context.allocate(BYTES * 4096) for _ in range(2))
            level_zero.bind_stream(cudnn, None, lists[0])
            handle = cudnn.create()
            tanh(cudnn, handle, x, y)
            tanh(cudnn, handle, x + 4, y + 4)
            tanh(cudnn, handle, x, y, batch=8192)  # Outgrows the scratch memory.
            tanh(cudnn, handle, np.zeros(DIMS, np.float32), y)
            level_zero.bind_handle(cudnn, handle, lists[1])
            tanh_of_doubles(cudnn, handle, x, y)
            del handle
            level_zero.bind_stream(cudnn, None, None)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
