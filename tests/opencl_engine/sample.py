"""A pytest plugin (-p tests.opencl_engine.sample) for drivers that build programs slowly.

--sample keeps the tests in each_kernel.txt, and a seeded share of the others. With --launch-log, each test
appends the kernels that it launched to a file, which this module checks when it is run as a program:

    python -m tests.opencl_engine.sample LOG [--rewrite]
"""

import json
import random
import sys
from pathlib import Path

import pytest

from zdnn import library_dir

_EACH_KERNEL = Path(__file__).with_name("each_kernel.txt")
_SHARE = 0.02
# The first two are no kernels, and the others belong to no step. test_binding.py launches the third, and the
# Level Zero engine's tests the fourth.
_UNTRACED = {"functions", "software_functions", "copy_bytes", "unpack_small_parcel"}


def pytest_addoption(parser):
    parser.addoption("--sample", type=int, metavar="SEED", help="run a sample that launches every kernel")
    parser.addoption("--launch-log", type=Path, help="append each test's kernels to this file")


def pytest_collection_modifyitems(config, items):
    if (seed := config.getoption("sample")) is not None:
        listed = set(_EACH_KERNEL.read_text().splitlines())
        items[:] = [
            item
            for item in items
            if item.nodeid in listed or random.Random(f"{seed} {item.nodeid}").random() < _SHARE
        ]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    kernels = getattr(getattr(item, "funcargs", {}).get("cudnn"), "kernels", None)
    if call.when == "call" and report.passed and kernels and (log := item.config.getoption("launch_log")):
        with log.open("a") as file:
            file.write(json.dumps([item.nodeid, sorted(kernels), len(item.funcargs["cudnn"].steps)]) + "\n")
    return report


def _cheap_cover(tests, wanted):
    """Takes, each time, the test with the most new kernels for its steps."""
    chosen = []
    while wanted:
        name, kernels, _ = max(tests, key=lambda test: len(wanted.intersection(test[1])) / (test[2] + 5))
        chosen.append(name)
        wanted = wanted.difference(kernels)
    return sorted(chosen)


def main(log, *options):
    tests = sorted(map(json.loads, Path(log).read_text().splitlines()))
    shipped = {source.stem for source in (library_dir() / "opencl").glob("*.cl")} - _UNTRACED
    if missed := shipped.difference(*(kernels for _, kernels, _ in tests)):
        sys.exit(
            f"No test launched these kernels: {', '.join(sorted(missed))}. After `make test-opencl FULL=1`, "
            f"`python -m {__spec__.name} {log} --rewrite` renews {_EACH_KERNEL.name}."
        )
    if "--rewrite" in options:
        _EACH_KERNEL.write_text("".join(f"{name}\n" for name in _cheap_cover(tests, shipped)))
    print(f"All {len(shipped)} kernels were launched.")


if __name__ == "__main__":
    main(*sys.argv[1:])
