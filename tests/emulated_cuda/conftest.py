import pytest

from .driver import Driver


@pytest.fixture
def load_driver(tmp_path_factory, monkeypatch):
    """Gives a driver with no history, which has read these environment variables."""

    def load(**environment):
        for name in ("DEVICE", "MULTIPROCESSORS", "LAUNCH_LOG"):
            monkeypatch.delenv(f"EMULATED_CUDA_{name}", raising=False)
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        return Driver(tmp_path_factory.mktemp("driver"))

    return load


@pytest.fixture
def cuda(load_driver):
    return load_driver()


@pytest.fixture(scope="session", params=["native", "baseline"])
def gpu(request, tmp_path_factory):
    """A shared driver for running kernels, with and without the instructions that x86-64 may lack."""
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "baseline":
            patch.setenv("EMULATED_CUDA_BASELINE", "1")
        driver = Driver(tmp_path_factory.mktemp("driver"))
        driver.run("ret;")  # The driver reads the variable once, now.
    return driver
