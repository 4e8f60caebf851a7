"""What threads do together: shuffles, votes, matrices, barriers, atomics and asynchronous copies."""

import numpy as np
import pytest

LANES = np.arange(32, dtype="u4")
VALUES = np.random.default_rng(0).integers(-99, 99, 32, "i4")
TILE = ".shared .align 16 .b8 tile[1024];"


@pytest.mark.parametrize(
    ("shuffle", "source", "valid"),
    [
        ("bfly.b32 %r1|%p1, %r1, 5, 31", LANES ^ 5, LANES >= 0),
        ("down.b32 %r1|%p1, %r1, 3, 31", LANES + 3, LANES < 29),
        ("up.b32 %r1|%p1, %r1, 3, 0", LANES - 3, LANES >= 3),
        ("idx.b32 %r1|%p1, %r1, %r2, 31", 31 - LANES, LANES >= 0),
        ("down.b32 %r1|%p1, %r1, 2, 0x181f", LANES + 2, LANES % 8 < 6),
        ("up.b32 %r1|%p1, %r1, 2, 0x1800", LANES - 2, LANES % 8 >= 2),
        ("idx.b32 %r1|%p1, %r1, 9, 0x181f", LANES // 8 * 8 + 1, LANES >= 0),
    ],
)
def test_shuffles(gpu, shuffle, source, valid):
    body = f"shfl.sync.{shuffle}, -1; @!%p1 add.s32 %r1, %r1, 1000; mov.b32 %r0, %r1;"
    want = np.where(valid, VALUES[source % 32], VALUES + 1000)
    np.testing.assert_array_equal(gpu.apply(body, "i4", VALUES, 31 - LANES), want)


@pytest.mark.parametrize("lanes", [32, 21])
def test_votes_and_reductions_leave_out_exited_lanes(gpu, lanes):
    values = VALUES[:lanes]
    ballot = sum(1 << lane for lane in range(lanes) if values[lane] > 0)
    cases = {
        "setp.gt.s32 %p1, %r1, 0; vote.sync.ballot.b32 %r0, %p1, -1;": ballot,
        "setp.gt.s32 %p1, %r1, 0; vote.sync.any.pred %p1, %p1, -1; selp.b32 %r0, 1, 0, %p1;": 1,
        "setp.gt.s32 %p1, %r1, 0; vote.sync.all.pred %p1, %p1, -1; selp.b32 %r0, 1, 0, %p1;": 0,
        f"setp.ge.u32 %p1, %t, {lanes}; vote.sync.all.pred %p1, !%p1, -1; selp.b32 %r0, 1, 0, %p1;": 1,
        "redux.sync.add.s32 %r0, %r1, -1;": values.sum(),
        "redux.sync.min.s32 %r0, %r1, -1;": values.min(),
        "redux.sync.max.u32 %r0, %r1, -1;": values.view("u4").max(),
        "activemask.b32 %r0;": (1 << lanes) - 1,
    }
    for body, want in cases.items():
        assert gpu.apply(body, "u4", values).tolist() == [int(want) % 2**32] * lanes, body
    got = gpu.apply("match.any.sync.b32 %r0, %r1, -1;", "u4", LANES[:lanes] % 2)
    assert got.tolist() == [(0x55555555 << lane % 2) % (1 << lanes) for lane in range(lanes)]


def fragments(matrix):
    """Each lane's registers, from 8-row blocks of 16 bytes, which are taken down and then across."""
    words = np.ascontiguousarray(matrix).view("u4")
    blocks = [
        words[i : i + 8, j : j + 4] for j in range(0, words.shape[1], 4) for i in range(0, len(words), 8)
    ]
    return np.stack([block.ravel() for block in blocks], 1)


@pytest.mark.parametrize("name", ["f16", "bf16", "s8"])
def test_mma(gpu, name):
    depth, total, dtype = (32, "s32", "i4") if name == "s8" else (16, "f32", "f4")
    generator = np.random.default_rng(1)
    a, b, c = (generator.integers(-128, 128, shape) for shape in [(16, depth), (depth, 8), (16, 8)])

    def encode(x):
        return (
            (x.astype("f4").view("u4") >> 16).astype("u2")
            if name == "bf16"
            else x.astype({"f16": "f2", "s8": "i1"}[name])
        )

    def accumulators(x):
        return x.reshape(2, 8, 4, 2).transpose(1, 2, 0, 3).reshape(32, 4).astype(dtype)

    body = f"""
        mad.wide.u32 %a0, %t, 16, %a0; ld.global.v4.b32 {{%r0, %r1, %r2, %r3}}, [%a0];
        mad.wide.u32 %a1, %t, 16, %a1; ld.global.v4.b32 {{%r4, %r5, %r6, %r7}}, [%a1];
        mad.wide.u32 %a2, %t, 8, %a2; ld.global.v2.b32 {{%r8, %r9}}, [%a2];
        mma.sync.aligned.m16n8k{depth}.row.col.{total}.{name}.{name}.{total}
            {{%r0, %r1, %r2, %r3}}, {{%r4, %r5, %r6, %r7}}, {{%r8, %r9}}, {{%r0, %r1, %r2, %r3}};
        st.global.v4.b32 [%a0], {{%r0, %r1, %r2, %r3}};"""
    got = gpu.run(body, accumulators(c), fragments(encode(a)), fragments(encode(b.T)))
    np.testing.assert_array_equal(got, accumulators(a @ b + c))


@pytest.mark.parametrize("form", ["x2", "x4", "x4.trans"])
def test_ldmatrix(gpu, form):
    count = int(form[1])
    rows = np.arange(256, dtype="u2").reshape(32, 8)
    registers = "{" + ", ".join(f"%r{i}" for i in range(count)) + "}"
    body = f"""
        mov.u32 %r9, tile; mad.lo.u32 %r8, %t, 16, %r9; mad.wide.u32 %a1, %t, 16, %a1;
        cp.async.cg.shared.global [%r8], [%a1], 16; cp.async.wait_all; bar.warp.sync -1;
        xor.b32 %r8, %t, 9; mad.lo.u32 %r8, %r8, 16, %r9;
        ldmatrix.sync.aligned.m8n8.{form}.shared.b16 {registers}, [%r8];
        mad.wide.u32 %a0, %t, {4 * count}, %a0; st.global.v{count}.b32 [%a0], {registers};"""
    matrices = rows[LANES ^ 9].reshape(4, 8, 8)[:count]
    if "trans" in form:
        matrices = matrices.transpose(0, 2, 1)
    got = gpu.run(body, np.zeros((32, count), "u4"), rows, outside=TILE)
    np.testing.assert_array_equal(got, fragments(matrices.reshape(-1, 8)))


@pytest.mark.parametrize(
    ("wait", "landed"), [("", 0), ("wait_group 2", 1), ("wait_group 0", 3), ("wait_all", 4)]
)
def test_asynchronous_copies_land_at_their_wait(gpu, wait, landed):
    copies = "cp.async.commit_group;".join(
        f"cp.async.ca.shared.global [tile+{i}], [%a1+{i}], 4;" for i in (0, 4, 8, 12)
    )
    body = f"""
        st.shared.v4.b32 [tile], {{7, 7, 7, 7}}; {copies} {wait and f"cp.async.{wait};"}
        ld.shared.v4.b32 {{%r0, %r1, %r2, %r3}}, [tile]; st.global.v4.b32 [%a0], {{%r0, %r1, %r2, %r3}};"""
    got = gpu.run(body, np.zeros(4, "i4"), np.int32([1, 2, 3, 4]), outside=TILE, block=(1, 1, 1))
    assert got.tolist() == [1, 2, 3, 4][:landed] + [-1] * (4 - landed)


@pytest.mark.parametrize("barrier", ["bar.sync 0;", "barrier.sync.aligned 1;", ""])
def test_only_a_barrier_orders_warps(gpu, barrier):
    body = f"""
        mov.u32 %r2, %tid.x; mov.u32 %r9, tile; mad.lo.u32 %r3, %r2, 4, %r9; st.shared.b32 [%r3], %r1;
        {barrier}
        xor.b32 %r2, %r2, 32; mad.lo.u32 %r3, %r2, 4, %r9; ld.shared.b32 %r0, [%r3];"""
    x = np.arange(128, dtype="i4")
    want = x ^ 32
    if not barrier:  # The first warp runs first in even blocks, and last in odd ones.
        want[:32] = want[96:] = -1
    np.testing.assert_array_equal(gpu.apply(body, "i4", x, outside=TILE, threads=64), want)


def test_barrier_reductions(gpu):
    body = """
        setp.ne.u32 %p1, %r1, 0; bar.red.or.pred %p2, 0, %p1; bar.red.and.pred %p3, 0, %p1;
        selp.u32 %r0, 1, 0, %p2; @%p3 add.u32 %r0, %r0, 2;"""
    x = np.uint32([0] * 64 + [0] * 63 + [1] + [1] * 40)
    assert gpu.apply(body, "u4", x, threads=64).tolist() == [0] * 64 + [1] * 64 + [3] * 40


@pytest.mark.parametrize(
    ("operation", "dtype", "update"),
    [
        ("add.u32 %r0, [%a0], %r1", "u4", lambda old, x: old + x),
        ("min.s32 %r0, [%a0], %r1", "i4", min),
        ("max.u64 %d0, [%a0], %d1", "u8", max),
        ("xor.b32 %r0, [%a0], %r1", "u4", lambda old, x: old ^ x),
        ("inc.u32 %r0, [%a0], 9", "u4", lambda old, x: 0 if old >= 9 else old + 1),
        ("dec.u32 %r0, [%a0], 9", "u4", lambda old, x: 9 if old == 0 or old > 9 else old - 1),
        ("cas.b32 %r0, [%a0], %r1, 77", "u4", lambda old, x: 77 if old == x else old),
        ("add.f32 %r0, [%a0], %r1", "f4", lambda old, x: old + x),
        ("add.f64 %d0, [%a0], %d1", "f8", lambda old, x: old + x),
        ("add.noftz.f16 %h0, [%a0], %h1", "f2", lambda old, x: old + x),
    ],
)
def test_atomics(gpu, operation, dtype, update):
    x = (np.arange(70) % 13).astype(dtype)
    size, register = x.itemsize, {2: "%h1", 4: "%r1", 8: "%d1"}[x.itemsize]
    body = f"""
        mad.wide.u32 %a1, %t, {size}, %a1; ld.b{8 * size} {register}, [%a1];
        atom.global.{operation}; membar.gl;"""
    want = 5
    for value in x.tolist():
        want = update(want, value)
    assert gpu.run(body, np.array([5], dtype), x, grid=(2, 1, 1), block=(35, 1, 1)).tolist() == [want]
