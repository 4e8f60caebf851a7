# The libraries of `zdnn run --host-cuda`: CUDA's driver and runtime on host memory, and a cuBLAS, a
# cuRAND and a cuFFT that refuse all work. They share nothing with libcudnn.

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

# Builds libSTEM.so.MAJOR from the remaining arguments. As in NVIDIA's libraries, the symbol version is the
# file name, except that the driver has none.
function(add_host_cuda_library stem major)
  set(target host_${stem}_${major})
  set(file lib${stem}.so.${major})
  set(symbol_version ${file})
  if(stem STREQUAL "cuda")
    set(symbol_version "")
  endif()
  write_export_list(${stem})
  file(CONFIGURE OUTPUT ${file}.map CONTENT "${symbol_version} { global: cu*; __cuda*; zdnn*; local: *; };\n")

  add_library(${target} SHARED ${ARGN} unimplemented.cpp $<TARGET_OBJECTS:host_cuda_refusal>)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${stem} SUFFIX .so.${major} CXX_VISIBILITY_PRESET default INSTALL_RPATH "$ORIGIN"
    LIBRARY_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/hostcuda")
  target_include_directories(${target} PRIVATE .. ${CMAKE_CURRENT_BINARY_DIR}/${stem})
  target_compile_definitions(${target} PRIVATE LIBRARY_MAJOR=${major})
  target_link_options(${target} PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/${file}.map LINKER:-Bsymbolic LINKER:-z,nodelete)
  install(TARGETS ${target} LIBRARY DESTINATION "${ZDNN_HOME}/lib/hostcuda")
endfunction()

add_library(host_cuda_refusal OBJECT refusal.cpp)
target_include_directories(host_cuda_refusal PRIVATE ..)

add_host_cuda_library(cuda 1 driver_device.cpp driver_memory.cpp driver_stream.cpp)
target_link_libraries(host_cuda_1 PRIVATE ${CMAKE_DL_LIBS})
add_host_cuda_library(curand 10 curand.cpp)
add_host_cuda_library(cufft 11 cufft.cpp)
add_host_cuda_library(cufft 12 cufft.cpp)
foreach(major 12 13)
  add_host_cuda_library(cudart ${major} runtime.cpp runtime_device.cpp runtime_kernel.cpp)
  target_link_libraries(host_cudart_${major} PRIVATE host_cuda_1)
  add_host_cuda_library(cublas ${major} cublas.cpp)
  add_host_cuda_library(cublasLt ${major} cublas_lt.cpp)
endforeach()
