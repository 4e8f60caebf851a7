# The device kernels: as PTX in lib/kernels, and as OpenCL C in lib/opencl, a file for each. Every family lists
# its own in a kernels.cmake.

set(ZDNN_CLANG "" CACHE STRING "A clang with the NVPTX target, to use instead of the one in zig")
if(ZDNN_CLANG)
  set(clang "${ZDNN_CLANG}")
else()
  execute_process(COMMAND "${Python_EXECUTABLE}" -c "import ziglang; print(ziglang.__path__[0])"
    OUTPUT_VARIABLE wheel OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_program(ZDNN_ZIG zig HINTS "${wheel}")
  if(ZDNN_ZIG)
    set(clang "${ZDNN_ZIG}" clang)
  else()
    message(WARNING "This build has no CUDA kernels: install ziglang for ${Python_EXECUTABLE}, or zig, or set ZDNN_CLANG.")
  endif()
endif()

# Later PTX versions and jump tables would bring instructions that ZLUDA refuses.
set(flags -x cuda --cuda-device-only --cuda-gpu-arch=sm_80 --cuda-feature=+ptx70 -fno-jump-tables
  -nocudainc -nocudalib -nostdinc -O3 -S -fno-verbose-asm -Wall -Wextra -Wno-unused-function -Wno-unknown-cuda-version
  "-I${PROJECT_SOURCE_DIR}/native")
if(ZDNN_WERROR)
  list(APPEND flags -Werror)
endif()
set(folder "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/kernels")
if(clang)
  file(MAKE_DIRECTORY "${folder}")
endif()

# add_device_kernel(NAME SOURCE [MACRO=VALUE...] [-FLAG...]). SOURCE lies beside the calling file. NEEDS_F64=1
# marks a kernel that needs the device's own doubles, which ELEMENT_BITS=64 implies.
function(add_device_kernel)
  add_cuda_kernel(${ARGV})
  add_opencl_kernel(${ARGV})
endfunction()

function(add_opencl_kernel name source)
  list(JOIN ARGN "\t" arguments)
  set_property(DIRECTORY APPEND_STRING PROPERTY programs "${name}\t${CMAKE_CURRENT_LIST_DIR}/${source}\t${arguments}\n")
endfunction()

# For a kernel that OpenCL C cannot express: one on matrix units, for example.
function(add_cuda_kernel name source)
  if(NOT clang)
    return()
  endif()
  list(TRANSFORM ARGN PREPEND -D REGEX "^[^-]" OUTPUT_VARIABLE macros)
  set(module "${folder}/${name}.ptx")
  set(headers "${CMAKE_CURRENT_BINARY_DIR}/${name}.d")
  add_custom_command(OUTPUT "${module}" DEPFILE "${headers}" DEPENDS "${CMAKE_CURRENT_LIST_DIR}/${source}"
    COMMAND ${CMAKE_C_COMPILER_LAUNCHER} ${clang} ${flags} ${macros} -DKERNEL_NAME=${name}
      -MD -MF "${headers}" "${CMAKE_CURRENT_LIST_DIR}/${source}" -o "${module}"
    COMMENT "Compiling device kernel ${name}" VERBATIM)
  set_property(DIRECTORY APPEND PROPERTY modules "${module}")
endfunction()

file(GLOB families CONFIGURE_DEPENDS */kernels.cmake)
foreach(family IN LISTS families)
  include("${family}")
endforeach()

get_property(programs DIRECTORY PROPERTY programs)
file(CONFIGURE OUTPUT opencl_kernels.txt CONTENT "${programs}" @ONLY)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.h "${native}/base/polynomials/*.h")
set(opencl_folder "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/opencl")
set(listing "${CMAKE_CURRENT_BINARY_DIR}/opencl_kernels.txt")
add_custom_command(OUTPUT "${opencl_folder}/functions.cl" DEPENDS opencl_sources.py "${listing}" ${sources}
  COMMAND "${Python_EXECUTABLE}" "${CMAKE_CURRENT_LIST_DIR}/opencl_sources.py" "${native}" "${listing}" "${opencl_folder}"
  COMMENT "Writing the kernels as OpenCL C" VERBATIM)
install(DIRECTORY "${opencl_folder}" DESTINATION "${ZDNN_HOME}/lib")

get_property(modules DIRECTORY PROPERTY modules)
add_custom_target(device_kernels ALL DEPENDS ${modules} "${opencl_folder}/functions.cl")
install(FILES ${modules} DESTINATION "${ZDNN_HOME}/lib/kernels")

# A build folder keeps no module of a kernel that has been removed.
file(GLOB outdated "${folder}/*.ptx")
list(REMOVE_ITEM outdated "" ${modules})
if(outdated)
  file(REMOVE ${outdated})
endif()
