"""Times zdnn against its peers in turns, so that noise on the machine hits all of them alike."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

import zdnn

Run = Callable[[], object]

PYTORCH = "PyTorch"
_ROUNDS = range(5, 200)


class Race:
    def __init__(self, benchmark: Any, seconds: float, clock: Callable[[], float]) -> None:
        self._benchmark = benchmark
        self._clock = clock
        self._seconds = seconds

    def __call__(self, group: str, ours: Run, peers: Mapping[str, Run], calls: int = 1) -> None:
        """Records median times. The report gives each group a row of ratios, and a geometric mean.

        Every timed run follows an untimed one of its own. `calls` is how many calls one run makes.
        """
        times: dict[str, list[float]] = {name: [] for name in peers}

        def before_our_turn() -> None:
            for name, peer in peers.items():
                peer()
                times[name].append(self._seconds_of(peer))
            ours()

        before_our_turn()
        rounds = int(np.clip(self._seconds / self._seconds_of(before_our_turn), _ROUNDS.start, _ROUNDS.stop))
        self._benchmark.group = group
        self._benchmark.pedantic(ours, setup=before_our_turn, rounds=rounds)
        medians = {name: statistics.median(seconds[-rounds:]) for name, seconds in times.items()}
        self._benchmark.extra_info.update(peers=medians, calls=calls)

    def note(self, **figures: float | str) -> None:
        """Adds figures that are not times, such as `extra_megabytes`, to this race's row."""
        self._benchmark.extra_info.setdefault("notes", {}).update(figures)

    def _seconds_of(self, run: Run) -> float:
        start = self._clock()
        run()
        return self._clock() - start


def bound(cudnn: zdnn.Library, function: str, *arguments: Any) -> Run:
    """A cuDNN call whose arguments are converted once, outside the timing. It is run once here, checked.

    Tensors, arrays and NumPy scalars stand for pointers to their data.
    """
    held = [np.array(value) if isinstance(value, np.generic) else value for value in arguments]
    plain = [value.data_ptr() if isinstance(value, torch.Tensor) else value for value in held]
    getattr(cudnn, function)(*plain)
    raw = getattr(cudnn.raw, function)
    types = cudnn.ffi.typeof(raw).args
    call = partial(raw, *(_as_c(cudnn, value, ctype) for value, ctype in zip(plain, types, strict=True)))
    call.held = held  # type: ignore[attr-defined]
    return call


def describe(cudnn: zdnn.Library, tensor: torch.Tensor) -> Any:
    """A tensor descriptor with a PyTorch tensor's shape, strides and type."""
    descriptor = cudnn.create("TensorDescriptor")
    cudnn.cudnnSetTensorNdDescriptor(
        descriptor, data_type(cudnn, tensor), tensor.dim(), list(tensor.shape), list(tensor.stride())
    )
    return descriptor


def data_type(cudnn: zdnn.Library, tensor: torch.Tensor) -> int:
    if tensor.dtype == torch.bfloat16:
        return int(cudnn.CUDNN_DATA_BFLOAT16)
    return cudnn.data_type(torch.empty(0, dtype=tensor.dtype).numpy().dtype)


def assert_agree(ours: torch.Tensor | NDArray[Any], theirs: torch.Tensor, tolerance: float = 2e-5) -> None:
    """A time counts only if the result is right: the relative error by norm is within `tolerance`."""
    expected = theirs.detach().double()
    error = float((torch.as_tensor(ours).double() - expected).norm() / expected.norm())
    assert error <= tolerance, f"relative error {error:.2g}"


def _as_c(cudnn: zdnn.Library, value: Any, ctype: Any) -> Any:
    if ctype.kind != "pointer" or isinstance(value, cudnn.ffi.CData | list):
        return value
    return cudnn.ffi.cast(ctype, value.ctypes.data if isinstance(value, np.ndarray) else value or 0)
