include("${CMAKE_CURRENT_LIST_DIR}/../reduction/sweep_forms.cmake")

add_sweep_kernels(softmax forward.c)
add_sweep_kernels(softmax_gradient backward.c)
