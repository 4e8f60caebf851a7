#include "base/status.hpp"

namespace zdnn {

void fail(cudnnStatus_t status, std::initializer_list<Text> reason) { throw Error{status, cat(reason)}; }

}  // namespace zdnn
