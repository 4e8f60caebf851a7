# Finds a file that a build requirement installed.

function(find_in_wheel variable package ending)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c
      "import importlib.metadata as m; print(next(f for f in m.files('${package}') if f.match('${ending}')).locate())"
    OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE failed ERROR_QUIET)
  if(failed)
    message(FATAL_ERROR "${Python_EXECUTABLE} lacks ${package}. Install it, or set a ZDNN_USE_SYSTEM_* option.")
  endif()
  cmake_path(NORMAL_PATH path)
  set(${variable} "${path}" PARENT_SCOPE)
endfunction()
