# The dynamic linker's audit module, by which `zdnn run` redirects a program's libraries.
add_library(zdnn_loader MODULE loader.cpp)
set_target_properties(zdnn_loader PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET default)
# It enters every process of a launch, so it depends on the C library alone.
target_compile_options(zdnn_loader PRIVATE -fno-exceptions -fno-rtti)
target_link_options(zdnn_loader PRIVATE LINKER:--as-needed)
install(TARGETS zdnn_loader LIBRARY DESTINATION lib)
