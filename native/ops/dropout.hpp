#pragma once

#include "plan/expr.hpp"
#include "plan/problem.hpp"

namespace zdnn {

class PlanBuilder;

// An endless sequence of independent values.
struct RandomStream {
  uint64_t seed, number;
};

// The contents of a dropout descriptor's states buffer. Programs may keep it in files.
struct DropoutStates {
  char magic[8] = {'z', 'd', 'n', 'n', 'd', 'r', 'o', 'p'};
  uint64_t format = 1;
  RandomStream next = {};
};

// Refuses the states of a later zdnn. Another library's pass.
void require_known_format(const DropoutStates& states);

// One call's mask, as a recipe that a backward pass can keep.
struct DropoutDraw {
  RandomStream stream;
  double probability;
};

// The mask has a bit for each element, set if it is kept, in whole 32-bit words.
inline int64_t dropout_mask_bytes(int64_t count) { return (count + 31) / 32 * 4; }

// Advances the DropoutStates in slot `states_slot`, and returns the bytes of a DropoutDraw. The next slot
// holds the probability, a double on the host.
Tensor dropout_draw(PlanBuilder& builder, int states_slot);

// The work that dropout_draw offers.
struct DrawDropout {
  static constexpr char kName[] = "dropout states";

  Tensor states, probability, draw;
};

// Multiplies packed f32 or f64 values by a draw's mask.
struct DropInPlace {
  static constexpr char kName[] = "dropout in place";

  Tensor draw, values;
};

// Copies a DropoutStates from the host to the caller's buffer.
struct SeedDropoutProblem {
  enum Slot { kStates, kContents };

  int64_t bytes = sizeof(DropoutStates);
};

// An element's place in the mask is its row-major index, so the two passes may differ in layout.
struct DropoutProblem {
  static constexpr char kName[] = "dropout";
  enum Slot { kSrc, kDst, kMask, kStates, kProbability };

  Layout src, dst;
  Flag backward;
};

void lower(const SeedDropoutProblem& problem, PlanBuilder& builder);

}  // namespace zdnn
