# Finds oneDNN's headers and library. libcudnn does not link the library: it opens it by path.

if(ZDNN_USE_SYSTEM_ONEDNN)
  find_path(ZDNN_ONEDNN_INCLUDE oneapi/dnnl/dnnl.h REQUIRED)
  find_library(ZDNN_ONEDNN_LIBRARY NAMES libdnnl.so.3 REQUIRED)
  return()
endif()

function(find_in_wheel variable package ending)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c
      "import importlib.metadata as m; print(next(f for f in m.files('${package}') if f.match('${ending}')).locate())"
    OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE failed ERROR_QUIET)
  if(failed)
    message(FATAL_ERROR "${Python_EXECUTABLE} lacks ${package}. Install it, or set ZDNN_USE_SYSTEM_ONEDNN=ON.")
  endif()
  cmake_path(NORMAL_PATH path)
  set(${variable} "${path}" PARENT_SCOPE)
endfunction()

find_in_wheel(header onednn-devel-cpu-gomp include/dnnl.h)
cmake_path(GET header PARENT_PATH ZDNN_ONEDNN_INCLUDE)
find_in_wheel(library onednn-cpu-gomp libdnnl.so.3)
find_in_wheel(license onednn-cpu-gomp doc/onednn/LICENSE)
find_in_wheel(notices onednn-cpu-gomp doc/onednn/THIRD-PARTY-PROGRAMS)

file(COPY "${library}" "${license}" "${notices}" DESTINATION "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/onednn")
install(DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/onednn" DESTINATION lib)
