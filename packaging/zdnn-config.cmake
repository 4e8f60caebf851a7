# find_package(zdnn) gives the target zdnn::cudnn.
if(NOT TARGET zdnn::cudnn)
  # This file is in lib/cmake/zdnn of a system's prefix, or of zdnn's own folder (`zdnn path --root`).
  get_filename_component(zdnn_HOME "${CMAKE_CURRENT_LIST_DIR}/../../zdnn" ABSOLUTE)
  if(NOT EXISTS "${zdnn_HOME}/lib/libcudnn.so.9")
    get_filename_component(zdnn_HOME "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  endif()
  add_library(zdnn::cudnn SHARED IMPORTED)
  set_target_properties(zdnn::cudnn PROPERTIES
    IMPORTED_LOCATION "${zdnn_HOME}/lib/libcudnn.so.9"
    IMPORTED_SONAME libcudnn.so.9
    INTERFACE_INCLUDE_DIRECTORIES "${zdnn_HOME}/include")
endif()
