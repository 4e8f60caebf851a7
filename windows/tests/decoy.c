// Another vendor's cudnn64_9.dll, which zdnn must replace and bring back.
#include <stddef.h>

__declspec(dllexport) size_t cudnnGetVersion(void) { return 1; }
__declspec(dllexport) int cudnnCreate(void) { return 1; }
