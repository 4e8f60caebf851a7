"""`make test-gpu`. Each test starts a process on a rig; the longest come first."""

import os
import re
import subprocess
import sys
import warnings
from pathlib import Path

import pytest

import zdnn

from . import rigs
from .rigs.debian import Unavailable

TARGETS = ["bmg", "acm-g10", "mtl-h", "tgllp"]
VALIDATED = {"ZE_ENABLE_VALIDATION_LAYER": "1", "ZE_ENABLE_PARAMETER_VALIDATION": "1"}
PLUGIN = ("-p", "tests.gpu.plugin", "--memory=usm")
# One test of drawn examples compiles as many kernels as thirty others.
NOT_DRAWN = () if os.environ.get("FULL") else ("-m", "not hypothesis")


def from_debian(make, *arguments):
    try:
        return make(*arguments)
    except Unavailable as reason:
        message = (
            f"THE DRIVER RIG DID NOT RUN: Debian's packages of Intel's driver cannot be fetched: {reason}"
        )
        warnings.warn(message, stacklevel=1)
        pytest.skip(message)


def driver_rig(target="bmg"):
    return from_debian(rigs.driver_rig, target)


def run(rig, *command, **settings):
    """The output of a command that must succeed."""
    done = subprocess.run(
        rig.command(command),
        env=rig.environment(**settings),
        cwd=Path(__file__).parents[2],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=3600,
        check=False,
    )
    if done.returncode:
        pytest.fail(
            f"{' '.join(command)} ended with status {done.returncode}:\n{done.stdout[-20000:]}", False
        )
    return done.stdout


def run_tests(rig, *arguments, **settings):
    output = run(rig, sys.executable, "-m", "pytest", "-q", "--tb=short", *arguments, **settings)
    print(output.splitlines()[-1])
    return output


def run_program(rig, *arguments, **settings):
    return run(rig, sys.executable, "-m", "tests.gpu.programs", *arguments, **settings)


def sample(cases, variant=0):
    """Options that run no more than `cases`, unless FULL is set. Each variant draws others."""
    seed = int(os.environ.get("SAMPLE_SEED") or 0) * len(TARGETS) + variant
    options = ["-p", "tests.gpu.sampling", f"--most-cases={cases}", f"--sample-seed={seed}"]
    return [] if os.environ.get("FULL") else options


def run_on_driver(target, *arguments):
    run_tests(driver_rig(target), *arguments, *PLUGIN, "--rig=driver", **VALIDATED)


def test_sycl_cpu_rig_conformance_on_usm():
    """The plugin fails a case that stages more than the CUDA engine would."""
    run_tests(
        rigs.sycl_cpu_rig(),
        "conformance",
        "--memory=usm",
        "-p",
        "tests.gpu.cuda_plugin",
        *NOT_DRAWN,
        *sample(500),
    )


@pytest.mark.parametrize("target", TARGETS)
def test_driver_rig_every_family(target):
    """Never a sample on the first two, of which one has f64 and one has not."""
    cases = [] if target in TARGETS[:2] else sample(8, TARGETS.index(target))
    run_on_driver(target, "conformance", "--sample", *cases)


def test_opencl_cpu_rig_numbers_from_gpu_kernels():
    run_tests(rigs.opencl_cpu_rig(), "conformance", *PLUGIN, "--rig=opencl-cpu", "--sample", *sample(40))


def test_sycl_cpu_rig_conformance_on_host_memory():
    run_tests(
        rigs.sycl_cpu_rig(), "conformance", "tests/staging", "--memory=host", *NOT_DRAWN, *sample(60, 1)
    )


@pytest.mark.parametrize("target", TARGETS)
def test_driver_rig_resnet50(target):
    run_on_driver(target, "tests/gpu/on_driver/test_resnet50.py", *sample(12, TARGETS.index(target)))


@pytest.mark.parametrize("target", TARGETS)
def test_driver_rig_compiles_shipped_kernels(target):
    run_on_driver(target, "tests/gpu/on_driver/test_kernels.py", *sample(8, TARGETS.index(target)))


@pytest.mark.parametrize("target", TARGETS)
def test_driver_rig_compiles_printed_kernels(target):
    """Every operator of the graph API, in f32, f16 and bf16."""
    modes = ["conformance/backend/test_pointwise.py", "-k", "test_mode and not f64"]
    run_on_driver(target, *modes, *sample(10, TARGETS.index(target)))


def test_opencl_cpu_rig_work_in_parts():
    rig = rigs.opencl_cpu_rig()
    run_tests(rig, "tests/gpu/on_device/test_partial_gradients.py", "--memory=usm")
    run_tests(rig, "tests/gpu/on_device/test_slabs.py", "--memory=usm", RIG_LARGEST_ALLOCATION=str(1 << 20))


def test_driver_rig_large_work():
    run_tests(driver_rig("acm-g10"), "tests/gpu/on_driver/test_large_work.py", *PLUGIN, "--rig=driver")


def test_driver_rig_command_lists():
    run_tests(driver_rig(), "tests/gpu/on_driver/test_lists.py", CreateMultipleRootDevices="2", **VALIDATED)


def test_driver_rig_copies():
    run_tests(
        driver_rig("acm-g10"),
        "tests/gpu/on_driver/test_copies.py",
        ExperimentalForceCopyThroughLock="1",
    )


def test_sycl_cpu_rig_asynchrony():
    # A stall holds one of the threads that run host tasks.
    run_tests(rigs.sycl_cpu_rig(), "tests/gpu/on_queue", "--memory=usm", SYCL_QUEUE_THREAD_POOL_SIZE="2")


@pytest.mark.parametrize("target", TARGETS)
def test_driver_rig_leaks_nothing(target):
    report = run_program(
        driver_rig(target), "contexts_come_and_go", "2", ZEL_ENABLE_BASIC_LEAK_CHECKER="1", **VALIDATED
    )
    assert re.search(r"zeKernelCreate = [1-9]", report), report
    assert "LEAK" not in report, report


def test_driver_rig_second_run_compiles_nothing(tmp_path):
    """The driver adds a file to its default cache for every kernel that it compiles."""

    def cached_kernels():
        run_program(
            driver_rig(), "compute", NEO_CACHE_DIR="", ZDNN_CACHE_DIR="", XDG_CACHE_HOME=str(tmp_path)
        )
        return {path: path.stat().st_ino for path in tmp_path.glob("neo_compiler_cache/**/*_cache")}

    first = cached_kernels()
    assert first
    assert cached_kernels() == first


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, r"^gpu: Intel"),
        ({"ZDNN_DEVICE": "Auto"}, r"^gpu: Intel"),
        ({"ZDNN_DEVICE": "CPU"}, r"^cpu: "),
        ({"ZE_ENABLE_ALT_DRIVERS": os.devnull}, r"'gpu', but .* libze-intel-gpu1"),
        ({"RIG_OLD_DRIVER": "1"}, r"'gpu', but .* too old: .* 24.48 or later, from https://"),
        ({"OCL_ICD_FILENAMES": ""}, r"'gpu', but .* intel-opencl-icd"),
        ({"ZDNN_DEVICE": "auto", "OCL_ICD_FILENAMES": ""}, r"^cpu: "),
        ({"ZDNN_DEVICE": "auto", "ZDNN_GPU_DIR": os.devnull}, r"^cpu: "),
    ],
    ids=["gpu", "auto", "cpu", "no-gpu", "old-driver", "no-opencl", "auto-no-opencl", "auto-no-module"],
)
def test_driver_rig_choice_of_device(settings, message):
    assert re.search(message, run_program(driver_rig(), "create", **settings), re.MULTILINE)


def test_driver_rig_old_loader():
    rig, old = driver_rig(), {"LD_PRELOAD": str(from_debian(rigs.old_loader))}
    refusal = "loader is too old: install libze1 1.18 or later, from https://"
    assert refusal in run_program(rig, "create", **old)
    assert run_program(rig, "fail_silently", **old) == ""
    doctor = run(rig, sys.executable, "-m", "zdnn", "doctor", ZDNN_DEVICE="auto", OCL_ICD_FILENAMES="", **old)
    assert re.search(f"Engine +cpu: .*\nChoice .*{refusal}", doctor)
    assert re.search("Intel GPUs +gpu:0 Intel.*\nLevel Zero .* too old", doctor)


def test_opencl_cpu_rig_onednn_prints_only_when_asked():
    rig, broken = rigs.opencl_cpu_rig(), {"RIG_BROKEN_COMPILER": "1"}
    assert run_program(rig, "fail_silently", **broken) == ""
    assert "onednn_verbose" in run_program(rig, "fail_silently", ONEDNN_VERBOSE="error", **broken)


def test_driver_rig_numbers_gpus_whatever_sycl_offers():
    settings = {"CreateMultipleRootDevices": "3", "ONEAPI_DEVICE_SELECTOR": "level_zero:1,2"}
    lines = run_program(
        driver_rig(), "chosen_gpus", "gpu", "gpu:1", "gpu:2", "gpu:0", **settings
    ).splitlines()
    assert lines[:3] == ["gpu is GPU 1", "gpu:1 is GPU 1", "gpu:2 is GPU 2"]
    assert "'gpu:0', but SYCL does not offer that GPU" in lines[3]


def test_sample_takes_every_file_in_turn_until_its_limit():
    files = ["conformance/legacy/test_softmax.py", "conformance/legacy/test_pooling.py"]
    cpu, sample = rigs.Rig({"ZDNN_DEVICE": "cpu"}), [*files, "-p", "tests.gpu.sampling", "-rp"]
    passed = re.findall(r"PASSED (\S+)::", run_tests(cpu, *sample, "--most-cases=4"))
    assert passed == 2 * files
    assert "no tests ran" in run_tests(cpu, *sample, "--most-seconds=0")


def test_driver_rig_is_skipped_loudly_without_debian(tmp_path, monkeypatch):
    monkeypatch.setattr(rigs, "_RIGS", tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.warns(match="THE DRIVER RIG DID NOT RUN.*no apt-get"), pytest.raises(pytest.skip.Exception):
        driver_rig()


def test_installed_engine_is_found_beside_the_library(tmp_path):
    """With no setting but the device, and no Python."""
    subprocess.run(["cp", "-r", zdnn.library_dir(), tmp_path / "lib"], check=True)
    rig = rigs.Rig({"ZDNN_DEVICE": "SYCL-CPU", "ZDNN_GPU_DIR": ""})
    rigs.sycl_cpu_rig()
    (tmp_path / "lib/gpu").symlink_to(rigs.ENGINE)
    assert "destroyed with status 0" in run(rig, late_destroy(tmp_path, tmp_path / "lib"))


def test_driver_rig_handle_destroyed_at_exit(tmp_path):
    assert "destroyed with status 0" in run(driver_rig(), late_destroy(tmp_path, zdnn.library_dir()))


def late_destroy(folder, libraries):
    source, program = Path(__file__).with_name("late_destroy.c"), folder / "late_destroy"
    flags = ["-Wall", "-Wextra", "-Werror", f"-I{zdnn.include_dir()}", f"-Wl,-rpath,{libraries}"]
    subprocess.run(["cc", *flags, source, libraries / "libcudnn.so.9", "-o", program], check=True)
    return str(program)
