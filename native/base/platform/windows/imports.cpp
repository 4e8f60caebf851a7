#include "base/platform/windows/imports.hpp"

#include <cstring>

#include "base/platform/windows/win32.hpp"

namespace zdnn::platform {

void** import_slot(void* library, const char* function) {
  char* const base = static_cast<char*>(library);
  const auto* headers =
      reinterpret_cast<IMAGE_NT_HEADERS*>(base + static_cast<IMAGE_DOS_HEADER*>(library)->e_lfanew);
  const DWORD table = headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress;
  for (auto* from = reinterpret_cast<IMAGE_IMPORT_DESCRIPTOR*>(base + table); table && from->Name; ++from) {
    const auto* names = reinterpret_cast<ULONGLONG*>(base + from->OriginalFirstThunk);
    for (int i = 0; from->OriginalFirstThunk && names[i]; ++i) {
      if (IMAGE_SNAP_BY_ORDINAL(names[i])) continue;
      if (std::strcmp(reinterpret_cast<IMAGE_IMPORT_BY_NAME*>(base + names[i])->Name, function)) continue;
      void** const slot = reinterpret_cast<void**>(base + from->FirstThunk) + i;
      DWORD earlier_protection;
      return VirtualProtect(slot, sizeof *slot, PAGE_READWRITE, &earlier_protection) ? slot : nullptr;
    }
  }
  return nullptr;
}

}  // namespace zdnn::platform
