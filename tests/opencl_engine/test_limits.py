"""Devices that have less than PoCL's. What one cannot do goes to the host, and the results stay right."""

from conformance.legacy.softmax import check_forward

from .work import Relu, convolve, ran_on_device, ran_on_host, relu

MIB = 1 << 20


def test_a_kernel_whose_work_group_is_too_large_goes_to_the_host(in_child):
    trace = in_child(relu, "64-work-items")
    assert ran_on_host(trace)
    assert any("needs work-groups of 256, and the device allows 64" in line for line in trace)


def softmax(cudnn):
    x = cudnn.input(cudnn.random.normal((3, 8, 1, 1)))
    check_forward(cudnn, x, cudnn.output(x.dims), "ACCURATE")


def test_kernels_that_pocl_would_miscompile_are_not_run(in_child):
    trace = in_child(softmax, POCL_WORK_GROUP_METHOD="loopvec")
    assert any("unless POCL_WORK_GROUP_METHOD is cbs" in line for line in trace)
    assert not any("gpu softmax" in line for line in trace)


def many_filters(cudnn):
    convolve(cudnn, size=16, filters=128)


def test_tiles_fit_the_local_memory(in_child):
    assert ran_on_device(in_child(many_filters, "32-KiB-local"))


def two_tensors_that_just_fit(cudnn):
    Relu(cudnn, MIB // 4).run().check()


def tensors_that_do_not_fit(cudnn):
    Relu(cudnn, MIB // 4 + 4).run().check()


def test_the_largest_allocation_bounds_each_tensor_and_not_their_sum(in_child):
    assert ran_on_device(in_child(two_tensors_that_just_fit, "1-MiB-allocations own-memory"))
    trace = in_child(tensors_that_do_not_fit, "1-MiB-allocations own-memory")
    assert ran_on_host(trace)
    assert any(f"largest allocation is {MIB}" in line for line in trace)


def test_host_memory_is_shared_only_where_the_device_allows(in_child):
    shared = f"shared {MIB} bytes of host memory with the device"
    assert in_child(two_tensors_that_just_fit).count(shared) == 2
    assert shared not in in_child(two_tensors_that_just_fit, "own-memory no-svm")
