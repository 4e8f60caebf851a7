#pragma once

#include <string>

namespace zdnn {

// The folder that holds libcudnn itself, with a trailing slash.
std::string library_folder();

}  // namespace zdnn
