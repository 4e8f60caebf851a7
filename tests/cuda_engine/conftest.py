import pytest

from tests.cuda_fixtures import cudnn

from .driver import Driver

__all__ = ["cudnn"]


@pytest.fixture
def profile():
    return "auto"


@pytest.fixture
def cuda(cudnn):
    driver = Driver(cudnn.memory)
    yield driver
    driver.close()


@pytest.fixture
def emulator(cuda):
    """The emulated driver's controls, which are put back afterwards."""
    if not cuda.is_emulated:
        pytest.skip("needs the emulated driver's controls")
    yield cuda.library
    cuda.limit_memory(0)
    cuda.library.testCudaInterleave(0)
    cuda.library.testCudaRefuseModules(0)
