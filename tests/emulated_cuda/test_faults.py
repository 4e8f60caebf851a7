"""A kernel that breaks a rule is reported, and leaves a sticky error."""

import numpy as np
import pytest

from .driver import Error, module_text

OUTSIDE = ".shared .align 16 .b8 tile[64]; .extern .shared .align 16 .b8 more[];"
OWN = ".local .align 16 .b8 own[32];"


def outcome(cuda, body, address=None, **geometry):
    function = cuda.function(module_text(body, 1, OUTSIDE))
    assert cuda.launch(function, address or cuda.upload(np.zeros(128, "u1")), **geometry) == 0
    return cuda.result("cuCtxSynchronize")


@pytest.mark.parametrize(
    ("access", "last"),
    [
        ("mad.wide.u32 %a0, %t, 4, %a0; ld.global.b32 %r0, [%a0+{}];", 0),
        ("st.global.v2.b16 [%a0+{}], {{%h0, %h1}};", 124),
        ("atom.add.u32 %r0, [%a0+{}], 1;", 124),
        ("ld.shared.b32 %r0, [tile+{}];", 76),
        ("mov.u64 %d0, tile; cvta.shared.u64 %d0, %d0; st.b32 [%d0+{}], 0;", 76),
        ("mov.u32 %r0, more; st.shared.b32 [%r0+{}], 0;", 12),
        ("st.local.b32 [own+{}], 0;", 28),
        ("ld.param.b32 %r0, [p0+{}];", 4),
        ("cp.async.ca.shared.global [tile], [%a0+{}], 4;", 124),
        ("cp.async.ca.shared.global [tile+{}], [%a0], 4;", 76),
    ],
)
def test_bounds_and_alignment(load_driver, access, last):
    def after_a_good_access(offset):
        """The good access comes first, so that the tested one finds its allocation already looked up."""
        good, tested = access.format(last), access.format(offset)
        return outcome(load_driver(), f"{OWN} {good} ld.param.u64 %a0, [p0]; {tested}", shared=16)

    assert after_a_good_access(last) == 0
    assert after_a_good_access(last + 4) == Error.ILLEGAL_ADDRESS
    assert after_a_good_access(-4) == Error.ILLEGAL_ADDRESS
    assert after_a_good_access(last - 2 if last else 2) == Error.MISALIGNED_ADDRESS


def test_a_vector_needs_its_whole_alignment_and_extent(load_driver):
    body = "ld.global.v4.b32 {%r0, %r1, %r2, %r3}, [%a0+8];"
    assert outcome(load_driver(), body) == Error.MISALIGNED_ADDRESS
    cuda = load_driver()
    assert outcome(cuda, body, cuda.upload(np.zeros(28, "u1")) + 8) == Error.ILLEGAL_ADDRESS


def test_inactive_lanes_are_not_checked(cuda):
    body = "mad.wide.u32 %a0, %t, 64, %a0; setp.lt.u32 %p0, %t, 2; @%p0 st.global.b32 [%a0], 0;"
    assert outcome(cuda, body) == 0


@pytest.mark.parametrize(
    ("body", "error", "words"),
    [
        (
            "mov.u64 %d0, tile; cvta.shared.u64 %d0, %d0; ld.global.b32 %r0, [%d0];",
            Error.ILLEGAL_ADDRESS,
            "global",
        ),
        ("st.param.b32 [p0], 0;", Error.ILLEGAL_ADDRESS, "param write"),
        ("trap;", Error.LAUNCH_FAILED, "trap"),
        ("vote.sync.any.pred %p0, %p0, %t;", Error.ILLEGAL_INSTRUCTION, "member mask"),
        (
            "setp.lt.u32 %p0, %t, 9; @%p0 shfl.sync.idx.b32 %r0, %t, 0, 31, -1; bar.sync 0;",
            Error.ILLEGAL_INSTRUCTION,
            "wait",
        ),
        (
            "setp.lt.u32 %p0, %t, 32; @%p0 bar.sync 1; @!%p0 bar.sync 2;",
            Error.ILLEGAL_INSTRUCTION,
            "another barrier",
        ),
        (
            "setp.eq.u32 %p0, %t, 9; @%p0 ret; ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%r0, %r1}, [tile];",
            Error.ILLEGAL_INSTRUCTION,
            "all 32 lanes",
        ),
    ],
)
def test_other_faults(cuda, capfd, body, error, words):
    assert outcome(cuda, body, block=(64, 1, 1)) == error
    assert words in capfd.readouterr().err


def test_a_fault_is_described_and_lasts_until_a_reset(cuda, capfd):
    address = cuda.upload(np.zeros(20, "u1"))
    assert (
        outcome(cuda, "mad.wide.u32 %a0, %t, 4, %a0;\nst.global.b32 [%a0], 0;", address)
        == Error.ILLEGAL_ADDRESS
    )
    place = "kernel k, PTX line 8, block (0, 0, 0), thread 5"
    assert f"{place}: global write of 4 bytes at {address + 20:#x} is out of bounds" in capfd.readouterr().err
    assert cuda.failure("cuMemAlloc_v2", 4) == Error.ILLEGAL_ADDRESS
    cuda.call("cuDevicePrimaryCtxReset", 0)
    cuda.get("cuDevicePrimaryCtxRetain", 0)
    assert outcome(cuda, "ld.global.b32 %r0, [%a0];") == 0


@pytest.mark.parametrize("kind", ["pageable", "freed", "other context"])
def test_memory_that_a_kernel_cannot_see(cuda, kind):
    host = np.zeros(4, "u4")
    address = host.ctypes.data if kind == "pageable" else cuda.upload(host)
    if kind == "freed":
        cuda.call("cuMemFree_v2", address)
    if kind == "other context":
        cuda.get("cuCtxCreate_v2", 0, 1)
    assert outcome(cuda, "ld.global.b32 %r0, [%a0];", address) == Error.ILLEGAL_ADDRESS
