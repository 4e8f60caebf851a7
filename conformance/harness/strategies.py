"""Hypothesis strategies that every family shares."""

from __future__ import annotations

from hypothesis import strategies as st

from .datatypes import FLOAT_TYPES
from .layouts import Layout, Strided, nchw, nhwc

_MAX_RANK = 8

float_types = st.sampled_from(FLOAT_TYPES)

packed_layouts: st.SearchStrategy[Layout] = st.sampled_from([nchw, nhwc])

layouts: st.SearchStrategy[Layout] = packed_layouts | st.builds(
    Strided,
    priority=st.permutations(range(_MAX_RANK)).map(tuple),
    pitches=st.sampled_from([(0,) * 8, (0, 1) * 4, (2, 0) * 4, (0, 0, 0, 3) * 2]),
    step=st.sampled_from([1, 1, 2]),
    unit_stride=st.sampled_from([None, 1, 7, 1000]),
)

blends = st.sampled_from([(1.0, 0.0), (1.0, 1.0), (-0.5, 0.0), (2.0, -0.25), (0.0, 0.5)])
"""(alpha, beta), in powers of two so that exact inputs still give exact results."""

channels = st.integers(1, 5) | st.sampled_from([8, 16, 17, 35])
"""Counts on both sides of the vector widths."""


def shapes(min_rank: int = 4, max_rank: int = 5) -> st.SearchStrategy[tuple[int, ...]]:
    """(N, C, spatial...) dimensions."""
    spatial = st.lists(st.integers(1, 6), min_size=min_rank - 2, max_size=max_rank - 2)
    return st.builds(lambda n, c, rest: (n, c, *rest), st.integers(1, 3), channels, spatial)
