// Windows's API, and the UTF-16 in which it takes text.
#pragma once

#define NOMINMAX
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <string>

namespace zdnn::platform {

std::wstring to_utf16(const std::string& text);
std::string to_utf8(const std::wstring& text);

// True once ExitProcess has ended the other threads, and calls each DllMain.
bool is_process_ending();

// The result of a call that fills a buffer with a path or a variable, and returns the length. No such text is
// longer than 32,767 characters.
template <class Call>
std::wstring text_from(const Call& call) {
  std::wstring text(32768, L'\0');
  const DWORD length = call(text.data(), static_cast<DWORD>(text.size()));
  return text.substr(0, length < text.size() ? length : 0);
}

}  // namespace zdnn::platform
