"""Booleans stored eight to a byte."""

import numpy as np
import pytest

from conformance.harness import UINT8, nchw
from conformance.harness.graphs import Graph
from conformance.harness.small_types import BOOLEAN


@pytest.mark.parametrize("profile", ["zluda"])
def test_every_byte_is_unpacked_and_packed(cudnn):
    dims, graph = (1, 1, 32, 64), Graph(cudnn)
    x, y = cudnn.input(np.arange(256), UINT8), cudnn.output([256], UINT8)
    ports = [graph.declare(dims, BOOLEAN, nchw(dims)) for _ in range(2)]
    graph.pointers.update({port.uid: tensor.address for port, tensor in zip(ports, (x, y), strict=True)})
    graph.pointwise("LOGICAL_NOT", ports[0], out=ports[1], compute=BOOLEAN)
    graph.run()
    cudnn.check(y, 255 - x.values, exact=True)
