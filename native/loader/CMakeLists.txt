# The dynamic linker's audit module, by which `zdnn run` redirects a program's libraries.
add_library(zdnn_loader MODULE loader.cpp)
set_target_properties(zdnn_loader PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET default)
target_compile_options(zdnn_loader PRIVATE
  -ffreestanding -fno-exceptions -fno-rtti -fno-stack-protector -fno-sanitize=all)
target_link_options(zdnn_loader PRIVATE -nostdlib -fno-sanitize=all LINKER:-z,defs)
install(TARGETS zdnn_loader LIBRARY DESTINATION "${ZDNN_HOME}/lib")
