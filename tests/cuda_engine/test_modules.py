"""The PTX that ships."""

import ctypes
import re

import pytest

from zdnn import library_dir

MODULES = sorted((library_dir() / "kernels").glob("*.ptx"))


def test_the_build_has_kernels():
    assert len(MODULES) > 10


@pytest.mark.parametrize("module", MODULES, ids=lambda path: path.stem)
def test_a_module_is_within_zludas_subset(emulator, module):
    text, reason = module.read_text(), ctypes.create_string_buffer(512)
    assert emulator.testCudaCheckModule(text.encode(), reason, ctypes.c_size_t(len(reason))) == 0, (
        reason.value
    )
    # ZLUDA compiles a whole module at once, and must be told the size of a block.
    assert re.findall(r"\.entry (\w+)", text) in ([], [module.stem])
    assert text.count(".maxntid") == text.count(".entry")
