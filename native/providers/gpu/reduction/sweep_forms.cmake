include_guard()

# Adds the kernels NAME_FORM_BITS, in the three forms that kernel/sweep_shape.h describes, for 16 and 32 bits.
function(add_sweep_kernels name source)
  foreach(bits 16 32)
    add_device_kernel(${name}_rows_${bits} ${source} ELEMENT_BITS=${bits} WIDE=1 COLUMNS=0)
    add_device_kernel(${name}_columns_${bits} ${source} ELEMENT_BITS=${bits} WIDE=1 COLUMNS=1)
    add_single_kernel(${name} ${source} ${bits})
  endforeach()
endfunction()

function(add_single_kernel name source bits)
  add_device_kernel(${name}_single_${bits} ${source} ELEMENT_BITS=${bits} WIDE=0 COLUMNS=0)
endfunction()
