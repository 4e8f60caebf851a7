"""What `zdnn doctor` says of the CUDA engine, on the emulated driver."""

import json
import os
import subprocess
import sys

import pytest

from conformance.harness.memory import EMULATED_DRIVER


def doctor(*launcher, **settings):
    zdnn = [sys.executable, "-m", "zdnn"]
    environment = (
        os.environ | {"LD_LIBRARY_PATH": str(EMULATED_DRIVER.parent), "ZDNN_DEVICE": "cuda"} | settings
    )
    command = [*zdnn, *launcher, *zdnn] if launcher else zdnn
    result = subprocess.run([*command, "doctor", "--json"], env=environment, capture_output=True, check=False)
    return result.returncode, {
        found["subject"]: found["text"] for found in json.loads(result.stdout)["findings"]
    }


@pytest.mark.parametrize(
    ("settings", "engine"),
    [
        ({}, "cuda: Emulated GPU 0, profile nvidia"),
        ({"ZDNN_CUDA_PROFILE": "zluda"}, "cuda: Emulated GPU 0, profile zluda"),
        ({"EMULATED_CUDA_DEVICE": "zluda"}, "cuda: Emulated GPU 0 [ZLUDA], profile zluda"),
    ],
)
def test_device_profile_and_convolution(settings, engine):
    status, said = doctor(**{"ZDNN_CUDA_PROFILE": "auto"} | settings)
    assert (status, said["Engine"], said["Self-test"]) == (0, engine, "a convolution gave right values")


def test_a_driver_is_found_whatever_the_engine():
    status, said = doctor(ZDNN_DEVICE="cpu")
    assert status == 0 and said["CUDA driver"].startswith("device 0 is Emulated GPU 0")


def test_a_wrong_profile_is_named():
    status, said = doctor(ZDNN_CUDA_PROFILE="amd")
    assert status == 1 and "auto, nvidia, zluda" in said["Engine"]


def test_a_driver_that_runs_no_kernels_is_named():
    status, said = doctor("run", "--host-cuda", "--")
    assert status == 1 and "runs no kernels" in said["Engine"] and "--host-cuda" in said["CUDA driver"]
