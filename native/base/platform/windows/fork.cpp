// Windows has no fork.
#include "base/fork.hpp"

namespace zdnn {

ForkGuard::ForkGuard() = default;
ForkGuard::~ForkGuard() = default;

int fork_generation() { return 0; }

}  // namespace zdnn
