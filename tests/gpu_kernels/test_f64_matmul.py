"""Matrix products in f64."""

import pytest

from conformance.backend.matmul import check_matmul, transposed
from conformance.harness import DOUBLE, nchw, pitched


@pytest.mark.parametrize("profile", ["zluda"])
@pytest.mark.parametrize(
    "layouts", [(nchw,) * 3, (transposed, transposed, pitched)], ids=["packed", "strided"]
)
@pytest.mark.parametrize("batches", [((1,), (1,), (1,)), ((2, 1), (1, 3), (2, 3))], ids=["one", "broadcast"])
def test_ragged_tiles(cudnn, batches, layouts):
    check_matmul(cudnn, batches, (65, 70, 19), (DOUBLE,) * 3, layouts)
    assert "product_f64" in cudnn.kernels
