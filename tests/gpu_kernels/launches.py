"""What the tests of the kernels that are built on kernel/packs.h share."""

from contextlib import contextmanager

import pytest

from conformance.harness import BFLOAT16, FLOAT, HALF

KERNEL_TYPES = [FLOAT, HALF, BFLOAT16]
# These kernels, and the choices among them, are the same in every profile.
ONE_PROFILE = pytest.mark.parametrize("profile", ["zluda"])


@contextmanager
def launched(cudnn):
    """Gives a list that, after the block, names the kernel of each launch in it."""
    kernels, earlier = [], len(cudnn.steps)
    yield kernels
    kernels.extend(step.split()[-1] for step in cudnn.steps[earlier:] if "gpu" in step.split())


def variant(family, form, dtype):
    return f"{family}_{form}_{8 * dtype.size}"
