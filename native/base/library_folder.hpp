#pragma once

#include <string>

namespace zdnn {

// The folder that holds libcudnn itself, in UTF-8 and with a trailing slash.
std::string library_folder();

}  // namespace zdnn
