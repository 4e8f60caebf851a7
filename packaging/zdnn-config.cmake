# find_package(zdnn) gives the target zdnn::cudnn.
if(NOT TARGET zdnn::cudnn)
  get_filename_component(zdnn_HOME "${CMAKE_CURRENT_LIST_DIR}/../../zdnn" ABSOLUTE)
  add_library(zdnn::cudnn SHARED IMPORTED)
  set_target_properties(zdnn::cudnn PROPERTIES
    IMPORTED_LOCATION "${zdnn_HOME}/lib/libcudnn.so.9"
    IMPORTED_SONAME libcudnn.so.9
    INTERFACE_INCLUDE_DIRECTORIES "${zdnn_HOME}/include")
endif()
