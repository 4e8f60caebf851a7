"""zdnn implements the functions that real clients use."""

import ctypes
import re
from pathlib import Path

import pytest

from zdnn.codegen.spec import load_major
from zdnn.locate import implemented_functions, library_dir

_SECTIONS = re.findall(
    r"^\[(.+) on (\d)\]$([^[]*)", Path(__file__).with_name("client_imports.txt").read_text(), re.M
)
CLIENTS = {
    client: (int(major), {f"cudnn{name}" for name in names.split()}) for client, major, names in _SECTIONS
}


@pytest.mark.parametrize("client", [client for client in CLIENTS if not client.endswith("eager")])
def test_implemented(client):
    major, names = CLIENTS[client]
    # OpenCV's source uses some functions only when it is built for cuDNN 8.
    dropped = names - set(load_major(major).functions)
    missing = (names - dropped - implemented_functions(major)) | (dropped - implemented_functions(8))
    assert missing == set()


def test_cudarc_resolves_everything_that_it_looks_up_at_once():
    major, names = CLIENTS["cudarc-0.18.1 eager"]
    library = ctypes.CDLL(str(library_dir() / "libcudnn.so"))
    assert major == 9 and [name for name in names if not hasattr(library, name)] == []
