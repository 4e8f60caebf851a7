# nlohmann/json, which reads and writes serialised plans. It is compiled in, so its licence is shipped.

if(ZDNN_USE_SYSTEM_JSON)
  find_path(ZDNN_JSON_INCLUDE nlohmann/json.hpp REQUIRED)
  return()
endif()

find_in_wheel(header nlohmann-json include/nlohmann/json.hpp)
cmake_path(GET header PARENT_PATH folder)
cmake_path(GET folder PARENT_PATH ZDNN_JSON_INCLUDE)
find_in_wheel(license nlohmann-json licenses/LICENSE)
install(FILES "${license}" DESTINATION "${ZDNN_HOME}/lib" RENAME LICENSE.nlohmann-json)
