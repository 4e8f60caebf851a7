"""`time_convolutions WEIGHTS` prints the seconds of each of the demo's convolutions, as JSON.

bench.py runs it on both systems, with examples/ on the import path.
"""

from __future__ import annotations

import json
import sys
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from resnet import Layers, ResNet18, Tensor
from safetensors.numpy import load_file

_RUNS = 20


def convolutions(weights: dict[str, Tensor]) -> list[tuple[str, Callable[[], object]]]:
    """The name of each layer, and its call as the demo made it."""
    layers, calls = Layers(), []
    convolve = layers.cudnn.cudnnConvolutionForward

    def record(*arguments: Any) -> None:
        x, w, y = (argument for argument in arguments if isinstance(argument, np.ndarray))
        name = (
            f"{w.shape[2]}x{w.shape[3]}, {x.shape[1]} to {y.shape[1]} channels, {x.shape[2]} to {y.shape[2]}"
        )
        calls.append((name, partial(convolve, *arguments)))
        convolve(*arguments)

    vars(layers.cudnn)["cudnnConvolutionForward"] = record
    ResNet18(layers, weights)(np.random.default_rng(0).standard_normal((1, 3, 224, 224), np.float32))
    return list(calls)


def seconds(call: Callable[[], object]) -> float:
    """The fastest run, which other programs have disturbed least."""
    return min(timeit.repeat(call, number=1, repeat=_RUNS))


if __name__ == "__main__":
    print(json.dumps([(name, seconds(call)) for name, call in convolutions(load_file(sys.argv[1]))]))
