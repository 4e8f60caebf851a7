"""Whole kernels: what clang prints, and the PTX features that it does not use."""

import ctypes
import functools
import subprocess
import sys
from pathlib import Path

import numpy as np

FLAGS = """-x cuda --cuda-device-only --cuda-gpu-arch=sm_80 --cuda-feature=+ptx70 -fno-jump-tables
    -nocudainc -nocudalib"""


@functools.cache
def compiled(program):
    source = Path(__file__).with_name("programs.c")
    command = [
        sys.executable,
        "-m",
        "ziglang",
        "clang",
        *FLAGS.split(),
        "-O3",
        "-S",
        f"-D{program}",
        source,
        "-o-",
    ]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def test_lanes_part_and_join(gpu):
    def steps(n):
        count = 0
        while n not in (1, 40):
            if n % 2:
                n, count = 3 * n + 1, count + 1
            else:
                while n % 2 == 0:
                    n, count = n // 2, count + 1
        return count + 1000 * (n == 40)

    x = np.arange(1, 65, dtype="u4")
    got = gpu.run_function(gpu.function(compiled("DIVERGENCE")), np.zeros(64, "i4"), x, block=(64, 1, 1))
    assert got.tolist() == [steps(int(x[i ^ 1])) for i in range(64)]


def test_state_spaces_calls_and_structures(gpu):
    module = gpu.get("cuModuleLoadData", compiled("SPACES").encode())
    table = np.array(([-1, 2, -3, 4, -5], 0.5), np.dtype([("small", "i1", 5), ("scale", "f8")], align=True))
    t = np.arange(64)
    x, like = (t * t % 11).astype("i4"), np.zeros(64)
    out, function = gpu.upload(like), gpu.get("cuModuleGetFunction", module, b"k")
    assert gpu.launch(function, out, gpu.upload(x), table, block=(64, 1, 1), shared=256) == 0

    read = np.choose(t % 4, [x, 163 - t, 263 - t, (x - t) % 8])
    product = np.array([2, 3, 5, 7])[t % 4] * np.where(read, read, 1)
    np.testing.assert_array_equal(gpu.download(out, like), (read + table["small"][t % 5]) * 0.5 + product)
    size = ctypes.c_size_t()
    launches = gpu.get("cuModuleGetGlobal_v2", ctypes.byref(size), module, b"launches")
    assert (size.value, gpu.download(launches, np.zeros(1, "i4")).tolist()) == (4, [11])


def test_scopes_hide_registers_and_labels(gpu):
    body = """
        mov.u32 %r0, 0;
        { .reg .b32 %r0; mov.u32 %r0, 5; bra DONE; mov.u32 %r0, 6; DONE: add.u32 %r1, %r1, %r0; }
        { setp.gt.u32 %p1, %r1, 6; @%p1 bra DONE; add.u32 %r0, %r0, 100; DONE: add.u32 %r0, %r0, %r1; }"""
    assert gpu.apply(body, "u4", np.uint32([0, 1, 2, 3])).tolist() == [105, 106, 7, 8]


def test_guarded_call_with_register_parameters(gpu):
    double = ".func (.reg .b32 y) twice(.reg .b32 x) { add.u32 x, x, x; mov.u32 y, x; ret; }"
    body = "mov.u32 %r0, 0; setp.ne.u32 %p1, %r1, 2; @%p1 call (%r0), twice, (%r1); add.u32 %r0, %r0, %r1;"
    assert gpu.apply(body, "u4", np.uint32([1, 2, 3]), outside=double).tolist() == [3, 2, 9]


def test_loads_extend_by_their_type(gpu):
    x = np.int64([-3, 0x7F80, -(1 << 40) + 0x8081_8283])
    for name in ("s8", "u8", "s16", "u16", "s32", "u32"):
        got = gpu.apply(f"mad.wide.u32 %d2, %t, 8, %a1; ld.global.nc.{name} %d0, [%d2];", "i8", x)
        assert got.tolist() == x.astype(f"{name[0].replace('s', 'i')}{int(name[1:]) // 8}").tolist(), name


def test_grids_and_blocks_have_three_axes(gpu):
    grid, block = (2, 3, 2), (5, 4, 3)
    steps = [
        f"mov.u32 %r1, %n{level}.{axis}; mov.u32 %r2, %{level}.{axis}; mad.lo.u32 %r0, %r0, %r1, %r2;"
        for level in ("ctaid", "tid")
        for axis in "zyx"
    ]
    body = f"""
        mov.u32 %r0, 0; {"".join(steps)}
        mad.wide.u32 %a0, %r0, 4, %a0; mov.u32 %r1, %laneid; st.b32 [%a0], %r1;"""
    got = gpu.run(body, np.full((12, 60), -1, "i4"), grid=grid, block=block)
    np.testing.assert_array_equal(got, np.tile(np.arange(60) % 32, (12, 1)))
