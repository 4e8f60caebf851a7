"""Makes and reads descriptors, for the tests of several families."""

from .convolution import convolution_descriptor, filter_descriptor


def read(cudnn, name, desc, requested):
    """Calls an Nd getter. Its arrays (the parameters that end in A) lose their unwritten tails."""
    parameters = cudnn.library.api.functions[name].params[2:]
    results = [
        cudnn.ffi.new("int[]", [-7] * 12) if p.name.endswith("A") else cudnn.ffi.new(p.type)
        for p in parameters
    ]
    cudnn.call(name, desc, requested, *results)
    return [
        [value for value in result if value != -7] if parameter.name.endswith("A") else result[0]
        for parameter, result in zip(parameters, results, strict=True)
    ]


def read_tensor(cudnn, desc, requested=8):
    """The type, rank, dimensions and strides."""
    return read(cudnn, "cudnnGetTensorNdDescriptor", desc, requested)


def shape_descriptors(cudnn, case):
    return (
        convolution_descriptor(cudnn, case.conv),
        cudnn.tensor_descriptor(case.x),
        filter_descriptor(cudnn, case.w),
    )
