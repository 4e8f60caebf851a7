#include "base/settings.hpp"

#include <charconv>

#include "base/platform/system.hpp"
#include "base/status.hpp"

namespace zdnn {

std::string setting_path(const char* name) {
  std::string value = platform::environment_variable(name).value_or("");
  constexpr const char* kSpaces = " \t\r\n";
  value.erase(0, value.find_first_not_of(kSpaces));
  value.erase(value.find_last_not_of(kSpaces) + 1);
  return value;
}

std::string setting(const char* name) {
  std::string value = setting_path(name);
  for (char& letter : value) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return value;
}

int setting_choice(const char* name, std::initializer_list<const char*> choices) {
  const std::string value = setting(name);
  if (value.empty()) return 0;
  std::string listed;
  int position = 0;
  for (const char* choice : choices) {
    if (value == choice) return position;
    listed += cat({position++ ? ", " : "", choice});
  }
  fail(CUDNN_STATUS_BAD_PARAM, {name, " is '", setting_path(name), "'; it must be one of: ", listed});
}

bool setting_switch(const char* name, bool when_unset) {
  if (setting(name).empty()) return when_unset;
  return setting_choice(name, {"0", "1", "off", "on", "false", "true", "no", "yes"}) % 2;
}

int64_t setting_number(const char* name, int64_t when_unset) {
  const std::string value = setting_path(name);
  if (value.empty()) return when_unset;
  int64_t number = 0;
  const char* end = value.data() + value.size();
  const auto [stop, error] = std::from_chars(value.data(), end, number);
  ZDNN_REQUIRE(error == std::errc() && stop == end && number >= 0, name, " is '", value,
               "'; it must be a whole number, 0 or more");
  return number;
}

int64_t slab_bytes() {
  static const int64_t bytes = Tuning().slab_bytes;
  return bytes;
}

}  // namespace zdnn
