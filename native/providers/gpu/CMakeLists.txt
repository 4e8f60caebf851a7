# Compiles the device kernels to PTX, a file in lib/kernels for each. Every family lists its own in a
# kernels.cmake.

set(ZDNN_CLANG "" CACHE STRING "A clang with the NVPTX target, to use instead of the one in zig")
if(ZDNN_CLANG)
  set(clang "${ZDNN_CLANG}")
else()
  execute_process(COMMAND "${Python_EXECUTABLE}" -c "import ziglang; print(ziglang.__path__[0])"
    OUTPUT_VARIABLE wheel OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_program(ZDNN_ZIG zig HINTS "${wheel}")
  if(NOT ZDNN_ZIG)
    message(WARNING "This build has no GPU kernels: install ziglang for ${Python_EXECUTABLE}, or zig, or set ZDNN_CLANG.")
    return()
  endif()
  set(clang "${ZDNN_ZIG}" clang)
endif()

# Later PTX versions and jump tables would bring instructions that ZLUDA refuses.
set(flags -x cuda --cuda-device-only --cuda-gpu-arch=sm_80 --cuda-feature=+ptx70 -fno-jump-tables
  -nocudainc -nocudalib -nostdinc -O3 -S -fno-verbose-asm -Wall -Wextra -Wno-unused-function -Wno-unknown-cuda-version
  "-I${PROJECT_SOURCE_DIR}/native")
if(ZDNN_WERROR)
  list(APPEND flags -Werror)
endif()
set(folder "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/kernels")
file(MAKE_DIRECTORY "${folder}")

# add_device_kernel(NAME SOURCE [MACRO=VALUE...] [-FLAG...]). SOURCE lies beside the calling file.
function(add_device_kernel name source)
  list(TRANSFORM ARGN PREPEND -D REGEX "^[^-]" OUTPUT_VARIABLE macros)
  set(module "${folder}/${name}.ptx")
  set(headers "${CMAKE_CURRENT_BINARY_DIR}/${name}.d")
  add_custom_command(OUTPUT "${module}" DEPFILE "${headers}" DEPENDS "${CMAKE_CURRENT_LIST_DIR}/${source}"
    COMMAND ${clang} ${flags} ${macros} -DKERNEL_NAME=${name} -MD -MF "${headers}"
      "${CMAKE_CURRENT_LIST_DIR}/${source}" -o "${module}"
    COMMENT "Compiling device kernel ${name}" VERBATIM)
  set_property(DIRECTORY APPEND PROPERTY modules "${module}")
endfunction()

file(GLOB families CONFIGURE_DEPENDS */kernels.cmake)
foreach(family IN LISTS families)
  include("${family}")
endforeach()

get_property(modules DIRECTORY PROPERTY modules)
add_custom_target(device_kernels ALL DEPENDS ${modules})
install(FILES ${modules} DESTINATION "${ZDNN_HOME}/lib/kernels")

# A build folder keeps no module of a kernel that has been removed.
file(GLOB outdated "${folder}/*.ptx")
list(REMOVE_ITEM outdated "" ${modules})
if(outdated)
  file(REMOVE ${outdated})
endif()
