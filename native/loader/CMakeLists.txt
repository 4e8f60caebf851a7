# The dynamic linker's audit module, by which `zdnn run` redirects a program's libraries.
add_library(zdnn_loader MODULE loader.cpp)
set_target_properties(zdnn_loader PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET default)
target_compile_options(zdnn_loader PRIVATE
  -ffreestanding -fno-exceptions -fno-rtti -fno-stack-protector -fno-sanitize=all)
target_link_options(zdnn_loader PRIVATE -nostdlib -fno-sanitize=all LINKER:-z,defs)
install(TARGETS zdnn_loader LIBRARY DESTINATION "${ZDNN_HOME}/lib")

# The `zdnn` command of a wheel. In a checkout, .ci/setup_venv.py builds it.
if(SKBUILD)
  add_executable(zdnn_launcher launcher.c)
  set_target_properties(zdnn_launcher PROPERTIES OUTPUT_NAME zdnn)
  install(TARGETS zdnn_launcher RUNTIME DESTINATION "${SKBUILD_SCRIPTS_DIR}")
endif()
