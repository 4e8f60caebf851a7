#include "base/float_mode.hpp"

#include <xmmintrin.h>

namespace zdnn {
namespace {

thread_local unsigned set_aside = DefaultFloatMode::kDefault;

}  // namespace

bool DefaultFloatMode::is_default(unsigned mode) { return (mode & ~_MM_EXCEPT_MASK) == kDefault; }

DefaultFloatMode::DefaultFloatMode() : found_(_mm_getcsr()) {
  if (is_default(found_)) return;
  set_aside = found_;
  _mm_setcsr(kDefault);
}

DefaultFloatMode::~DefaultFloatMode() {
  if (!is_default(found_)) set_aside = kDefault;
  if (_mm_getcsr() != found_) _mm_setcsr(found_);
}

unsigned DefaultFloatMode::callers() { return set_aside; }

}  // namespace zdnn
