# A libcuda.so.1 that runs PTX on the host, for tests. It shares nothing with libcudnn and is not installed.
file(GLOB sources CONFIGURE_DEPENDS driver/*.cpp ptx/*.cpp platform/linux.cpp)
file(GLOB hot_sources CONFIGURE_DEPENDS instructions/*.cpp machine/*.cpp)
add_library(emulated_cuda SHARED EXCLUDE_FROM_ALL ${sources} ${hot_sources})
set_target_properties(emulated_cuda PROPERTIES
  OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/emulated-cuda")
target_include_directories(emulated_cuda PRIVATE ..)

# Registers are read as any type, integers wrap, and each PTX instruction rounds by itself.
target_compile_options(emulated_cuda PRIVATE
  -fno-strict-aliasing -fwrapv -ffp-contract=off -fno-math-errno -fno-trapping-math)
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -O1)
set_source_files_properties(${hot_sources} PROPERTIES COMPILE_OPTIONS -O3)
set_property(SOURCE instructions/matrix.cpp APPEND PROPERTY COMPILE_OPTIONS -ffp-contract=fast)

file(CONFIGURE OUTPUT exports.map CONTENT "{ global: cu*; testCuda*; local: *; };\n")
target_link_options(emulated_cuda PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map LINKER:-Bsymbolic LINKER:-z,nodelete)
