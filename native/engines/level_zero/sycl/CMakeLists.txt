# The SYCL module ships as source: `zdnn install-gpu` compiles it against the runtime that it downloads.

foreach(file module.cpp module.h)
  configure_file(${file} "${PROJECT_BINARY_DIR}/share/sycl/${file}" COPYONLY)
endforeach()
install(DIRECTORY "${PROJECT_BINARY_DIR}/share/sycl" DESTINATION "${ZDNN_HOME}/share")
