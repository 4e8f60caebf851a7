// Leads cudnn_ops64_9.dll and the like to the real DLL, REAL_DLL, in the same folder.
//
// Windows's own forwarders find a DLL by its name alone. That could be NVIDIA's small cudnn64_9.dll, which
// some programs bundle, and which would call the sub-library again.
#include <stdio.h>
#include <wchar.h>
#include <windows.h>

extern IMAGE_DOS_HEADER __ImageBase;

enum { kLongestPath = 32768 };

static HMODULE open_real_dll(void) {
  wchar_t* path = calloc(kLongestPath + sizeof REAL_DLL, sizeof *path);
  HMODULE library = NULL;
  if (path && GetModuleFileNameW((HMODULE)&__ImageBase, path, kLongestPath)) {
    wcscpy(wcsrchr(path, L'\\') + 1, L"" REAL_DLL);
    library = LoadLibraryExW(path, NULL, LOAD_WITH_ALTERED_SEARCH_PATH);
  }
  free(path);
  return library && GetProcAddress(library, "zdnnGetVersion") ? library : NULL;
}

// It is called at each function's first use, and so never from DllMain.
void* real_function(const char* name) {
  const HMODULE library = open_real_dll();
  if (library) return (void*)GetProcAddress(library, name);
  fprintf(stderr, "zdnn: %s: cannot load zdnn's " REAL_DLL " from the sub-library's folder\n", name);
  return NULL;
}
