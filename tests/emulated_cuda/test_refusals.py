"""PTX that ZLUDA refuses or translates wrongly does not load. Each case has a near twin that does."""

import pytest

from .driver import HEADER, Error, module_text

MMA = "{%r0, %r1, %r2, %r3}, {%r4, %r5, %r6, %r7}, {%r8, %r9}, {%r0, %r1, %r2, %r3};"

# Each is a statement that loads, a part of it, what replaces that part, and words of the reason.
CASES = [
    (f"mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {MMA}", "k16", "k8", "m16n8k16"),
    (f"mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {MMA}", "f32", "f16", "f32"),
    (f"mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {MMA}", "f16", "tf32", "bf16"),
    (f"mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {MMA}", "col", "col.satfinite", ".satfinite"),
    ("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%r0, %r1}, [%r2];", "x2", "x2.trans", ".trans"),
    ("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%r0, %r1}, [%r2];", "x2", "x1", "x4"),
    ("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%r0, %r1}, [%r2];", "ldm", "stm", "instruction"),
    ("cp.async.cg.shared.global [%r0], [%d0], 16;", "16", "16, %r1", "every byte"),
    ("cp.async.cg.shared.global [%r0], [%d0], 16;", "16", "16, %p1", "every byte"),
    ("cp.async.ca.shared.global [%r0], [%d0], 8;", "ca", "cg", "many bytes"),
    ("ld.global.nc.b32 %r0, [%d0];", "nc", "L2::128B", ".L2::128B"),
    ("ld.global.nc.b32 %r0, [%d0];", "nc", "L1::evict_last", ".L1::evict_last"),
    ("ld.global.b32 %r0, [%d0];", "ld", "ldu", "instruction"),
    ("redux.sync.add.u32 %r0, %r1, -1;", "add.u32", "and.b32", "add min max"),
    ("shfl.sync.bfly.b32 %r0, %r1, 1, 31, 0xffffffff;", "0xffff", "0x", "member mask"),
    ("vote.sync.any.pred %p0, %p1, -1;", "-1", "15", "member mask"),
    ("atom.global.add.f32 %r0, [%d0], %r1;", "atom.global.add.f32 %r0,", "red.global.add.f32", "instruction"),
    ("membar.gl;", "membar.gl", "fence.acq_rel.gpu", "instruction"),
    ("cvt.rn.f16.f32 %h0, %r0;", "rn", "rn.relu", ".relu"),
    ("cvt.rn.f16x2.f32 %r0, %r1, %r2;", "rn", "rn.satfinite", ".satfinite"),
    ("cvt.rn.f16.f32 %h0, %r0;", "f32 %h0, %r0", "bf16 %h0, %h1", "copies the bits"),
    ("cvt.f32.f32 %r0, %r1;", "cvt.f32", "cvt.rna.tf32", "needs one of"),
    ("fma.rn.f16 %h0, %h1, %h2, %h3;", "f16", "bf16", "needs one of"),
    ("fma.rn.f16x2 %r0, %r1, %r2, %r3;", "rn", "rn.relu", ".relu"),
    ("ex2.approx.f32 %r0, %r1;", "f32", "f16x2", "needs one of"),
    ("dp4a.s32.s32 %r0, %r1, %r2, %r3;", "a.s32", "a.u32", "signedness"),
    ("prmt.b32 %r0, %r1, %r2, 0x80;", "prmt", "lop3", "instruction"),
    ("bfind.shiftamt.u32 %r0, %r1;", ".shiftamt", "", "shiftamt"),
    ("setp.lt.s32 %p0, %r0, %r1;", "%p0", "%p0|%p1", "second destination"),
    ("bar.sync 0;", "0", "1, 64", "whole block"),
    ("bar.sync 0;", "sync", "arrive", "sync red"),
    ("L: bra L;", "bra", "brx.idx %r0,", "instruction"),
    ("mov.b32 {%h0, %h1}, %r0;", "%h1", "_", "the _ operand"),
    ("mov.u32 %r0, %laneid;", "laneid", "warpid", "%warpid"),
    ("mov.u32 %r0, %lanemask_lt;", "lanemask_lt", "dynamic_smem_size", "%dynamic_smem_size"),
    ("mov.u32 %r0, 6;", "6", "2*3", "character *"),
    # These are not PTX at all.
    ("add.u32 %r0, %r1, %r2;", "%r2", "%d2", "%d2"),
    ("add.u32 %r0, %r1, %r19;", "19", "20", "not declared"),
    ("add.f32 %r0, %r1, 1.0;", "1.0", "1", "not a .f32"),
    ("add.u32 %r0, %r1, %r2;", ", %r2", "", "too few"),
    ("L: bra L;", "bra L", "bra M", "no label"),
]


@pytest.mark.parametrize(("statement", "part", "replacement", "reason"), CASES)
def test_statement(gpu, statement, part, replacement, reason):
    assert gpu.refusal(module_text(statement)) == ""
    refusal = gpu.refusal(module_text(statement.replace(part, replacement)))
    assert refusal.startswith("line 7: ")
    assert reason in refusal


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (".version 7.0\n.target sm_80\n.entry k() { ret; }", ".address_size"),
        (HEADER + ".func unused() { fence.sc.gpu; }", "fence"),
        (HEADER + ".func f() { exit; }", "exit"),
        (HEADER + ".extern .func f(); .entry k() { call f; }", "does not define"),
        (HEADER + ".entry k() .maxclusterrank 2 { ret; }", ".maxclusterrank"),
        (module_text(".shared .b8 tile[49153];"), "48 KiB"),
    ],
)
def test_module(gpu, text, reason):
    assert reason in gpu.refusal(text)


def test_text_that_is_cut_short_is_refused(gpu):
    text = module_text("{ L: @%p0 ld.global.v2.b32 {%r0, %r1}, [%a0+-8]; /* why */ }", 1).rstrip()
    assert gpu.refusal(text) == ""
    assert all(gpu.refusal(text[:end]) for end in range(text.index(".entry"), len(text)))


def test_loading_prints_the_reason(cuda, capfd):
    assert cuda.failure("cuModuleLoadData", module_text("fence.sc.gpu;").encode()) == Error.INVALID_PTX
    assert "line 7: fence.sc.gpu" in capfd.readouterr().err
