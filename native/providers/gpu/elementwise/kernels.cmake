# Not kernels, but the functions that printed kernels call. Their sums of exact parts must not be fused.
add_cuda_kernel(functions_f32 functions/functions.c REAL_BITS=32 -ffp-contract=off)
add_cuda_kernel(functions_f64 functions/functions.c REAL_BITS=64 -ffp-contract=off)
add_opencl_kernel(functions functions/opencl_functions.c REAL_BITS=32 -ffp-contract=off)
add_opencl_kernel(software_functions functions/opencl_software_functions.c REAL_BITS=32 -ffp-contract=off)
