// Message building without <sstream>, which is slow to compile and drags locales into the host process.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace zdnn {

// One part of a message: a string, a number, an address, or any type that has a to_text overload.
struct Text {
  Text(const char* text);
  Text(std::string_view text);
  Text(std::string text);
  Text(const void* address);
  Text(double number);
  template <class T, std::enable_if_t<std::is_integral_v<T>, int> = 0>
  Text(T number) : value(std::to_string(number)) {}
  template <class T, class = decltype(to_text(std::declval<const T&>()))>
  Text(const T& object) : value(to_text(object)) {}

  std::string value;
};

std::string cat(std::initializer_list<Text> parts);

}  // namespace zdnn
