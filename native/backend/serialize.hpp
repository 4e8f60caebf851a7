// The JSON form of plans, kernel caches and device properties. docs/graph-api.md describes the format.
#pragma once

#include <string_view>

#include "backend/descriptor.hpp"

namespace zdnn::backend {

// Writes `roots` and all that they refer to. Handles and device properties belong to a process, and are
// left out. `format` says what the document is.
std::string serialize(const char* format, const std::vector<DescriptorRef>& roots);

// Sets and finalizes each descriptor as a caller would, so a document gets every check that calls get.
// The roots must be of `kind`.
std::vector<DescriptorRef> deserialize(const char* format, Kind kind, std::string_view text);

}  // namespace zdnn::backend
