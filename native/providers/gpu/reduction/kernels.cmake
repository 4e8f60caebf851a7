include("${CMAKE_CURRENT_LIST_DIR}/sweep_forms.cmake")

add_sweep_kernels(sum sum.c)
add_sweep_kernels(extreme extreme.c)
add_single_kernel(sum sum.c 64)
add_single_kernel(extreme extreme.c 64)
add_single_kernel(product product.c 64)
