"""cudnnDropoutForward, cudnnDropoutBackward and the generator's states. Masks differ from NVIDIA's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ..harness import DOUBLE, FLOAT, FLOAT_TYPES, HALF, assert_gradient, nchw, nhwc, pitched, strategies
from ..harness.faults import check_bad_call, described, fault_cases, nulls, unset
from .dropout import backward, check_both_passes, forward, no_dropout, seeded_dropout, tensors

DIMS = (2, 5, 3, 7)
LARGE = (4, 8, 64, 64)


def next_mask(cudnn, desc, dims=DIMS):
    y = cudnn.output(dims)
    forward(cudnn, desc, cudnn.input(np.ones(dims)), y)
    return y.read() != 0


@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
@pytest.mark.parametrize("layout", [nchw, nhwc, pitched])
def test_both_passes_share_a_mask(cudnn, layout, dtype):
    check_both_passes(cudnn, 0.25, *tensors(cudnn, DIMS, dtype, [layout] * 4))


@given(
    dims=strategies.shapes(),
    dtype=strategies.float_types,
    layouts=st.lists(strategies.layouts, min_size=4, max_size=4),
    probability=st.sampled_from([0, 0.125, 0.5, 0.875]),
)
def test_any_tensor(cudnn, dims, dtype, layouts, probability):
    check_both_passes(cudnn, probability, *tensors(cudnn, dims, dtype, layouts))


def test_in_place(cudnn):
    x, dy = (cudnn.inout(cudnn.random.uniform(LARGE, 1, 2)) for _ in range(2))
    check_both_passes(cudnn, 0.5, x, x, dy, dy)


@pytest.mark.parametrize("probability", [0.0, 1.0])
def test_nothing_or_everything_is_dropped(cudnn, probability):
    desc, _ = seeded_dropout(cudnn, probability)
    x, y, dy, dx = tensors(cudnn, DIMS, FLOAT, [nchw] * 4)
    backward(cudnn, desc, dy, dx, forward(cudnn, desc, x, y))
    cudnn.check(y, x.values * (1 - probability), exact=True)
    cudnn.check(dx, dy.values * (1 - probability), exact=True)


def test_a_dropped_nan_becomes_zero(cudnn):
    y = cudnn.output(DIMS)
    forward(cudnn, seeded_dropout(cudnn, 0.5)[0], cudnn.input(np.full(DIMS, np.nan)), y)
    cudnn.check_value(np.unique(y.read()).astype(str), ["0.0", "nan"])


@pytest.mark.zdnn_only
@pytest.mark.parametrize("probability", [-0.1, 1.1, np.nan])
def test_a_bad_probability_is_refused_when_it_is_used(cudnn, probability):
    desc, _ = seeded_dropout(cudnn, probability)
    with cudnn.refused(naming="probability"):
        next_mask(cudnn, desc)


@pytest.mark.parametrize("probability", [0.01, 0.3, 0.9])
def test_elements_and_calls_are_independent(cudnn, probability):
    desc, _ = seeded_dropout(cudnn, probability)
    first, second = (~next_mask(cudnn, desc, LARGE).ravel() for _ in range(2))
    both = [first & second, *(first & np.roll(first, lag) for lag in (1, 16, 64, 4096))]
    for events, chance in [(first, probability), *((pair, probability**2) for pair in both)]:
        assert abs(events.mean() - chance) < 5 * np.sqrt(chance / events.size)


def test_the_seed_decides_the_masks(cudnn):
    first, same, other = (next_mask(cudnn, seeded_dropout(cudnn, 0.5, seed)[0]) for seed in (7, 7, 7 + 2**40))
    assert np.array_equal(first, same)
    assert not np.array_equal(first, other)


@pytest.mark.zdnn_only
def test_the_mask_does_not_depend_on_the_layout(cudnn):
    y = cudnn.output(DIMS, HALF, nhwc)
    forward(cudnn, seeded_dropout(cudnn, 0.5)[0], cudnn.input(np.ones(DIMS), HALF, nhwc), y)
    cudnn.check(y, 2.0 * next_mask(cudnn, seeded_dropout(cudnn, 0.5)[0]), exact=True)


def test_restored_states_carry_on(cudnn):
    desc, states = seeded_dropout(cudnn, 0.5)
    next_mask(cudnn, desc)
    copy, restored = cudnn.workspace(states.size), cudnn.create("DropoutDescriptor")
    copy.write_bytes(states.read_bytes())
    cudnn.cudnnRestoreDropoutDescriptor(restored, cudnn.handle, 0.5, copy, copy.size, 0)
    assert np.array_equal(next_mask(cudnn, restored), next_mask(cudnn, desc))


def test_getter_and_a_new_probability(cudnn):
    desc, states = seeded_dropout(cudnn, 0.25, seed=2**63 + 5)

    def described_now():
        probability, address, seed = cudnn.query("cudnnGetDropoutDescriptor", desc, cudnn.handle)
        return [probability, int(cudnn.ffi.cast("uintptr_t", address)) == states.address, seed]

    cudnn.check_value(described_now(), [0.25, True, 2**63 + 5])
    cudnn.cudnnSetDropoutDescriptor(desc, cudnn.handle, 0.5, None, 0, 9)
    cudnn.check_value(described_now(), [0.5, True, 9])


@pytest.mark.parametrize("count", [1, 33, 1000, 100_000])
def test_reserve_space_size(cudnn, count):
    size = cudnn.query("cudnnDropoutGetReserveSpaceSize", cudnn.tensor_descriptor((1, count, 1, 1)))
    cudnn.check_value(size, -(-count // 32) * 4)


@pytest.mark.unrecorded
def test_finite_differences(cudnn):
    x, y, dy, dx = tensors(cudnn, DIMS, DOUBLE, [nchw] * 4)
    desc, _ = seeded_dropout(cudnn, 0.3)
    backward(cudnn, desc, dy, dx, forward(cudnn, desc, x, y))

    def function(values):
        forward(cudnn, seeded_dropout(cudnn, 0.3)[0], cudnn.input(values, DOUBLE), y)
        return y.read()

    assert_gradient(function, x.values, dy.values, dx.read())


@pytest.mark.zdnn_only
def test_stored_states_keep_their_meaning(cudnn):
    """Threefry4x32-13's published answer for zeros is 531c7e4f 39491ee5 2c855a92 3d6abf9a."""
    stored = np.frombuffer(b"zdnndrop" + np.array([1, 0, 0], "<u8").tobytes(), np.uint8)
    desc, states = seeded_dropout(cudnn, 0.23, seed=0)
    assert np.array_equal(states.read_bytes(), stored)
    assert next_mask(cudnn, desc).ravel()[:64:16].tolist() == [True, False, False, True]


@pytest.mark.zdnn_only
def test_states_of_a_later_format_are_refused(cudnn):
    desc, states = seeded_dropout(cudnn, 0.5)
    states.write_bytes(np.where(np.arange(states.size) == 8, 2, states.read_bytes()))
    x, y, _, _ = tensors(cudnn, DIMS, FLOAT, [nchw] * 4)
    with cudnn.refused("NOT_SUPPORTED", naming="format 2"):
        forward(cudnn, desc, x, y)


@pytest.mark.zdnn_only
def test_foreign_states_become_a_seed(cudnn):
    masks = []
    for byte in (1, 1, 2):
        desc, states = seeded_dropout(cudnn, 0.5)
        states.write_bytes(np.full(states.size, byte, np.uint8))
        masks.append(next_mask(cudnn, desc))
        assert not np.array_equal(masks[-1], next_mask(cudnn, desc))
    assert np.array_equal(masks[0], masks[1])
    assert not np.array_equal(masks[0], masks[2])


def good_arguments(cudnn, function):
    desc, states = seeded_dropout(cudnn, 0.5)
    if "Descriptor" in function:
        return cudnn.named(function, desc, cudnn.handle, 0.5, states, states.size, 1)
    x, y, _, _ = tensors(cudnn, DIMS, FLOAT, [nchw] * 4)
    reserve = forward(cudnn, desc, x, y)
    return cudnn.named(function, cudnn.handle, desc, x.desc, x, y.desc, y, reserve, reserve.size)


def pass_faults(source, target):
    return {
        **nulls("handle", "dropoutDesc", f"{source}desc", source, f"{target}desc", target, "reserveSpace"),
        f"{source}desc-unset": unset("TensorDescriptor"),
        f"{target}desc-shape": described((2, 4, 3, 7)),
        f"{target}desc-type": described(DIMS, HALF),
        "reserveSpaceSizeInBytes-small": 4,
    }


SETTER_FAULTS = {**nulls("dropoutDesc", "handle"), "stateSizeInBytes-small": 4}
BAD_CALLS = {
    "cudnnSetDropoutDescriptor": SETTER_FAULTS,
    "cudnnRestoreDropoutDescriptor": SETTER_FAULTS,
    "cudnnDropoutForward": {
        **pass_faults("x", "y"),
        "dropoutDesc-unset": unset("DropoutDescriptor"),
        "dropoutDesc-stateless": no_dropout,
    },
    "cudnnDropoutBackward": pass_faults("dy", "dx"),
}


@pytest.mark.parametrize(
    ("function", "fault"), fault_cases(BAD_CALLS, nulls("xdesc", "ydesc", "dydesc", "dxdesc"))
)
def test_bad_call(cudnn, function, fault):
    check_bad_call(cudnn, function, good_arguments(cudnn, function), fault, BAD_CALLS[function][fault])
