# The libraries of `zdnn run --host-cuda`: CUDA's driver and runtime on host memory, a cuBLAS whose products
# libcudnn computes, and a cuRAND and a cuFFT that refuse all work. Of libcudnn's code they share only the
# summary's counters.

set(output "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/hostcuda")
set(destination "${ZDNN_HOME}/lib/hostcuda")

# Turns exports/STEM.txt into the list that unimplemented.cpp expands.
function(write_export_list stem)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/exports/${stem}.txt)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(STRINGS ${source} lines REGEX "^[^#]")
  string(REPLACE " " ";" names "${lines}")
  set(text "")
  foreach(name IN LISTS names)
    if(name MATCHES "^(.+)_pt(sz|ds)$")
      string(APPEND text "PER_THREAD_STREAM(${name}, ${CMAKE_MATCH_1})\n")
    else()
      string(APPEND text "REFUSED(${name})\n")
    endif()
  endforeach()
  file(CONFIGURE OUTPUT ${stem}/exports.inc CONTENT "${text}")
endfunction()

# Builds libSTEM.so.VERSION from the remaining arguments. As in NVIDIA's libraries, the symbol version is the
# file name, except that the driver has none.
function(add_host_cuda_library stem version)
  string(REGEX MATCH "^[0-9]+" major ${version})
  set(target host_${stem}_${major})
  set(file lib${stem}.so.${version})
  set(symbol_version ${file})
  if(stem STREQUAL "cuda")
    set(symbol_version "")
  endif()
  write_export_list(${stem})
  file(CONFIGURE OUTPUT ${file}.map CONTENT "${symbol_version} { global: cu*; __cuda*; zdnn*; local: *; };\n")

  add_library(${target} SHARED ${ARGN} unimplemented.cpp $<TARGET_OBJECTS:host_cuda_refusal>)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${stem} SUFFIX .so.${version} CXX_VISIBILITY_PRESET default INSTALL_RPATH "$ORIGIN:$ORIGIN/.."
    LIBRARY_OUTPUT_DIRECTORY "${output}")
  target_include_directories(${target} PRIVATE .. ${CMAKE_CURRENT_BINARY_DIR}/${stem})
  target_compile_definitions(${target} PRIVATE LIBRARY_MAJOR=${major})
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS})
  target_link_options(${target} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/${file}.map
    LINKER:-Bsymbolic LINKER:-z,nodelete LINKER:-z,defs)
  install(TARGETS ${target} LIBRARY DESTINATION "${destination}")
endfunction()

# Code that is the same in every version of a library, and is therefore compiled once.
function(add_host_cuda_objects target)
  add_library(${target} OBJECT ${ARGN})
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET default)
  target_include_directories(${target} PRIVATE ..)
endfunction()

add_host_cuda_objects(host_cuda_refusal refusal.cpp ../base/summary.cpp ../base/platform/linux/system.cpp)
target_compile_definitions(host_cuda_refusal PRIVATE ZDNN_HOST_CUDA)
add_host_cuda_objects(host_cuda_runtime runtime.cpp runtime_kernel.cpp python_hook.cpp)
add_host_cuda_objects(host_cuda_blas blas/handle.cpp blas/gemm.cpp blas/vectors.cpp)
add_host_cuda_objects(host_cuda_blas_lt blas/lt_descriptors.cpp blas/lt_matmul.cpp)
add_host_cuda_objects(host_cuda_product blas/product.cpp blas/cudnn_graph.cpp blas/status.cpp)
add_dependencies(host_cuda_product zdnn_generated)
target_include_directories(host_cuda_product PRIVATE "${PROJECT_BINARY_DIR}/include")
target_compile_definitions(host_cuda_product PRIVATE ZDNN_NO_CUDA_HEADERS)

add_host_cuda_library(cuda 1 driver_device.cpp driver_memory.cpp driver_stream.cpp)
add_host_cuda_library(curand 10 curand.cpp)
foreach(version 10 11 12)
  add_host_cuda_library(cufft ${version} cufft.cpp)
endforeach()
foreach(runtime_version 11.0 12 13)
  string(REGEX MATCH "^[0-9]+" major ${runtime_version})
  add_host_cuda_library(cudart ${runtime_version} runtime_device.cpp)
  add_host_cuda_library(cublas ${major} blas/version.cpp)
  add_host_cuda_library(cublasLt ${major} blas/lt_version.cpp)
  target_link_libraries(host_cudart_${major} PRIVATE host_cuda_1 host_cuda_runtime)
  target_link_libraries(host_cublas_${major} PRIVATE host_cuda_1 host_cuda_product host_cuda_blas)
  target_link_libraries(host_cublasLt_${major} PRIVATE host_cuda_1 host_cuda_product host_cuda_blas_lt)
endforeach()

file(MAKE_DIRECTORY "${output}/torch_fallback")
file(GLOB python_files CONFIGURE_DEPENDS torch_fallback/*.py)
foreach(file IN LISTS python_files)
  configure_file("${file}" "${output}/torch_fallback/" COPYONLY)
endforeach()
install(FILES ${python_files} DESTINATION "${destination}/torch_fallback")
