#include "base/platform/windows/win32.hpp"

// Windows documents this call of ntdll.dll, but has no header for it.
extern "C" BOOLEAN NTAPI RtlDllShutdownInProgress();

namespace zdnn::platform {

bool is_process_ending() { return RtlDllShutdownInProgress(); }

std::wstring to_utf16(const std::string& text) {
  std::wstring wide(text.size(), L'\0');
  wide.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), text.size(), wide.data(), wide.size()));
  return wide;
}

std::string to_utf8(const std::wstring& text) {
  std::string narrow(3 * text.size(), '\0');
  narrow.resize(WideCharToMultiByte(CP_UTF8, 0, text.data(), text.size(), narrow.data(), narrow.size(),
                                    nullptr, nullptr));
  return narrow;
}

}  // namespace zdnn::platform
