// A loaded DLL's table of imported functions, through which its calls can be led elsewhere.
#pragma once

namespace zdnn::platform {

// Where the loader has put the address of a function that `library` imports, or NULL. The page is made
// writable, and stays so: cudnn64_8.dll and cudnn64_9.dll may change one library at the same time.
void** import_slot(void* library, const char* function);

}  // namespace zdnn::platform
