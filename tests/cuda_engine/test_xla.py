"""XLA records cuDNN's work into CUDA graphs, which only the CUDA engine can serve."""

import pytest

from conformance.harness.memory import EMULATED_DRIVER
from tests.launching import output_of

DRIVER = {"LD_LIBRARY_PATH": str(EMULATED_DRIVER.parent)}


@pytest.mark.parametrize(
    ("options", "keeps_graphs"),
    [([], True), (["--device", "cuda"], True), (["--device", "cpu"], False), (["--host-cuda"], False)],
)
def test_its_graphs_stay_on_where_the_engine_serves(options, keeps_graphs):
    flags = output_of(
        "run", *options, "printenv", "XLA_FLAGS", environment={**DRIVER, "XLA_FLAGS": "--other"}
    )
    assert flags.split() == ["--other"] + ["--xla_gpu_enable_command_buffer="] * (not keeps_graphs)
