"""Strides, in elements, for the ways a caller can lay a tensor out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

Layout = Callable[[Sequence[int]], tuple[int, ...]]
"""Gives the strides for some dimensions."""


def strides_in_order(
    dims: Sequence[int], order: Sequence[int], pitches: Sequence[int] = (), step: int = 1
) -> tuple[int, ...]:
    """`order` lists axes from the outermost in; `pitches[axis]` unused slots follow an axis."""
    strides = [0] * len(dims)
    for axis in reversed(order):
        strides[axis] = step
        step *= dims[axis] + (pitches[axis] if pitches else 0)
    return tuple(strides)


def nchw(dims: Sequence[int]) -> tuple[int, ...]:
    """Packed, row-major, at any rank."""
    return strides_in_order(dims, range(len(dims)))


def nhwc(dims: Sequence[int]) -> tuple[int, ...]:
    """Packed, with axis 1 innermost, at any rank."""
    return strides_in_order(dims, [0, *range(2, len(dims)), 1]) if len(dims) > 1 else nchw(dims)


def pitched(dims: Sequence[int]) -> tuple[int, ...]:
    """Row-major with a gap after every axis, like a slice of a larger tensor."""
    return strides_in_order(dims, range(len(dims)), [1] * len(dims))


def mirrored(dims: Sequence[int]) -> tuple[int, ...]:
    """Row-major, with every odd axis running backwards."""
    return tuple(-stride if axis % 2 else stride for axis, stride in enumerate(nchw(dims)))


@dataclass(frozen=True)
class Strided:
    """Any axis order, with gaps. It fits every rank up to the length of `priority`."""

    priority: tuple[int, ...]
    """Axes with a lower priority lie further out."""
    pitches: tuple[int, ...]
    step: int = 1
    unit_stride: int | None = None
    """The stride of every dimension of size 1, where it must not matter."""

    def __call__(self, dims: Sequence[int]) -> tuple[int, ...]:
        order = sorted(range(len(dims)), key=self.priority.__getitem__)
        strides = strides_in_order(dims, order, self.pitches, self.step)
        return tuple(
            self.unit_stride if size == 1 and self.unit_stride else stride
            for size, stride in zip(dims, strides, strict=True)
        )
