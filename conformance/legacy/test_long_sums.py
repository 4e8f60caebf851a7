"""No sum loses its digits by being long."""

import pytest

from ..harness import nchw, nhwc
from .long_sums import SUMS

pytestmark = pytest.mark.zdnn_only


@pytest.mark.parametrize("layout", [nchw, nhwc])
@pytest.mark.parametrize("name", SUMS)
def test_long_sum(cudnn, name, layout):
    SUMS[name](cudnn, 1 << 19, layout)
