"""The CUDA of `zdnn run --host-cuda` works on memory, and refuses all computation aloud."""

from pathlib import Path

import pytest
from launching import build, zdnn

from zdnn import library_dir


@pytest.mark.parametrize("major", [12, 13])
def test_runtime(tmp_path, major):
    source = Path(__file__).with_name("host_cuda_program.c").read_text()
    libraries = [library_dir() / "hostcuda" / f"lib{name}.so.{major}" for name in ("cudart", "cublas")]
    result = zdnn(
        "run", "--host-cuda", build(tmp_path / "program", source, f"-DCUDA_MAJOR={major}", *libraries)
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert [line.partition(", but --host-cuda")[0] for line in result.stderr.splitlines()] == [
        "zdnn: the program launched the CUDA kernel scale(float*)",
        "zdnn: the program called cublasSgemm_v2",
        "zdnn: the program called cudaGraphInstantiate",
    ]
