# Finds oneDNN's headers and library. libcudnn does not link the library: it opens it by path.

if(ZDNN_USE_SYSTEM_ONEDNN)
  find_path(ZDNN_ONEDNN_INCLUDE oneapi/dnnl/dnnl.h REQUIRED)
  find_library(ZDNN_ONEDNN_LIBRARY NAMES libdnnl.so.3 REQUIRED)
  return()
endif()

find_in_wheel(header onednn-devel-cpu-gomp include/dnnl.h)
cmake_path(GET header PARENT_PATH ZDNN_ONEDNN_INCLUDE)
find_in_wheel(library onednn-cpu-gomp libdnnl.so.3)
find_in_wheel(license onednn-cpu-gomp doc/onednn/LICENSE)
find_in_wheel(notices onednn-cpu-gomp doc/onednn/THIRD-PARTY-PROGRAMS)

file(COPY "${license}" "${notices}" DESTINATION "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/onednn")
execute_process(
  COMMAND "${Python_EXECUTABLE}" "${CMAKE_CURRENT_LIST_DIR}/private_onednn.py"
    "${library}" "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/onednn" "${CMAKE_NM}"
  OUTPUT_VARIABLE offsets OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
set_property(SOURCE "${CMAKE_CURRENT_LIST_DIR}/providers/onednn/kernel_store.cpp"
  APPEND PROPERTY COMPILE_DEFINITIONS ${offsets})
install(DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/onednn" DESTINATION "${ZDNN_HOME}/lib")
