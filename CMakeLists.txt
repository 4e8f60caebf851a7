cmake_minimum_required(VERSION 3.20)
project(zdnn LANGUAGES C CXX)

option(ZDNN_WERROR "Treat compiler warnings as errors" OFF)
option(ZDNN_USE_SYSTEM_ONEDNN "Use the system's oneDNN 3 instead of shipping onednn-cpu-gomp's" OFF)

# The build folder has the layout of the installed package: lib/ and include/.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
add_compile_options(-Wall -Wextra -Wno-psabi $<$<BOOL:${ZDNN_WERROR}>:-Werror>)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_C_COMPILER_LAUNCHER "${CCACHE}")
  set(CMAKE_CXX_COMPILER_LAUNCHER "${CCACHE}")
endif()

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
find_package(OpenMP REQUIRED COMPONENTS CXX)

include(native/onednn.cmake)
include(native/libcudnn.cmake)

# Parts that stand apart from libcudnn have their own build file.
file(GLOB_RECURSE parts CONFIGURE_DEPENDS native/*/CMakeLists.txt)
foreach(part IN LISTS parts)
  cmake_path(GET part PARENT_PATH folder)
  add_subdirectory("${folder}")
endforeach()

install(DIRECTORY "${PROJECT_BINARY_DIR}/include" DESTINATION .)
install(FILES "${PROJECT_BINARY_DIR}/lib/implemented.json" DESTINATION lib)
if(SKBUILD)
  install(DIRECTORY api_spec DESTINATION . FILES_MATCHING PATTERN "*.json" PATTERN __pycache__ EXCLUDE)
endif()
