include("${CMAKE_CURRENT_LIST_DIR}/../reduction/sweep_forms.cmake")

add_sweep_kernels(normalize normalize.c)
add_single_kernel(merge_statistics merge_statistics.c 32)
foreach(bits 16 32)
  set(form ELEMENT_BITS=${bits} WIDE=1 COLUMNS=0)
  add_device_kernel(row_gradients_rows_${bits} row_gradients.c ${form} ROW_SHARE=kShortRowShare)
  add_device_kernel(row_gradients_long_rows_${bits} row_gradients.c ${form} ROW_SHARE=kLongRowShare)
endforeach()
