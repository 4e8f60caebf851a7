// The SSE control register: rounding, flushing of subnormals, traps, and the flags of past exceptions.
#pragma once

namespace zdnn {

// A GPU's results do not depend on the host's mode, so a call computes in IEEE's default one. The caller's
// comes back afterwards, with its flags.
class DefaultFloatMode {
 public:
  static constexpr unsigned kDefault = 0x1f80;

  DefaultFloatMode();
  ~DefaultFloatMode();
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;

  // Whatever its flags say.
  static bool is_default(unsigned mode);
  // The mode that this thread's current call has set aside; kDefault if there was no need.
  static unsigned callers();

 private:
  const unsigned found_;
};

}  // namespace zdnn
