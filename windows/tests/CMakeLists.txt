# What `make test-windows` runs beside the DLLs. The target for_tests builds it all.

# Two drivers under the name of NVIDIA's. native/emulated_cuda/CMakeLists.txt explains the flags of the first.
glob_layers(sources *.cpp emulated_cuda)
list(FILTER sources EXCLUDE REGEX "/platform/linux.cpp$")
add_library(emulated-cuda SHARED ${sources} "${native}/base/platform/windows/cpu_model.cpp")
target_compile_options(emulated-cuda PRIVATE
  -fno-strict-aliasing -fwrapv -ffp-contract=off -fno-math-errno -fvisibility=hidden)
target_precompile_headers(emulated-cuda PRIVATE ${standard_headers})
add_library(test-cuda SHARED ../../conformance/harness/cuda_driver.c)
foreach(driver emulated-cuda test-cuda)
  set_target_properties(${driver} PROPERTIES
    OUTPUT_NAME nvcuda RUNTIME_OUTPUT_DIRECTORY "${LINUX_BUILD}/${driver}" ARCHIVE_OUTPUT_DIRECTORY ${driver})
endforeach()

# Callers, which know only the public headers and the shipped import library.
add_executable(edges ../../examples/edges.c)
add_library(client SHARED client.c)
add_library(framework SHARED framework.c)
foreach(caller edges client framework)
  add_dependencies(${caller} cudnn64_9)
  target_include_directories(${caller} PRIVATE "${LINUX_BUILD}/include")
  target_link_libraries(${caller} PRIVATE "${shipped}/cudnn.lib")
endforeach()

add_library(decoy SHARED decoy.c)
set_target_properties(decoy PROPERTIES
  OUTPUT_NAME cudnn64_9 RUNTIME_OUTPUT_DIRECTORY decoy ARCHIVE_OUTPUT_DIRECTORY decoy)

add_custom_target(for_tests)
add_dependencies(for_tests emulated-cuda test-cuda edges client framework decoy)
