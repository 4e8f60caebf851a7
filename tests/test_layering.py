"""Includes point down the list of layers, and each outside library stays in its own layers."""

import re
from pathlib import Path

import pytest

NATIVE = Path(__file__).parent.parent / "native"
LAYERS = ["abi", "legacy", "backend", "graph", "providers", "ops", "plan", "kernels", "runtime", "base"]
APART = ["emulated_cuda", "hostcuda", "loader", "include"]
CONFINED = {
    r"(oneapi/)?dnnl|onednn_functions": {"ops", "plan", "runtime"},
    r"cuda|sycl/|level_zero/|ze_api": {"runtime", "hostcuda"},
    r"api\.hpp|entry_points\.hpp": {"abi", "legacy", "backend"},
}


def may_include(layer, header):
    target = header.partition("/")[0]
    if target in APART:
        return target == layer
    if target in LAYERS:
        crosses_front_ends = layer == "legacy" and target in ("backend", "graph")
        return layer in LAYERS and LAYERS.index(target) >= LAYERS.index(layer) and not crosses_front_ends
    return ".." not in header and all(layer in homes for p, homes in CONFINED.items() if re.match(p, header))


def test_every_folder_has_its_place():
    assert {path.name for path in NATIVE.iterdir() if path.is_dir()} <= {*LAYERS, *APART}


def test_includes_point_down():
    includes = [
        (path.relative_to(NATIVE), header)
        for path in NATIVE.glob("*/**/*.[ch]*")
        for header in re.findall(r'^#include ["<](.+)[">]', path.read_text(), re.MULTILINE)
    ]
    assert len(includes) > 50
    assert [f"{path}: {header}" for path, header in includes if not may_include(path.parts[0], header)] == []


@pytest.mark.parametrize(
    ("layer", "header"),
    [
        ("plan", "ops/convolution.hpp"),
        ("legacy", "graph/graph.hpp"),
        ("kernels", "oneapi/dnnl/dnnl.h"),
        ("ops", "sycl/sycl.hpp"),
        ("ops", "../legacy/tensor.hpp"),
        ("hostcuda", "base/status.hpp"),
    ],
)
def test_the_rule_catches(layer, header):
    assert not may_include(layer, header)
