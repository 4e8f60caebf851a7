#pragma once

#include "ops/rnn_network.hpp"
#include "plan/problem.hpp"

namespace zdnn {

// The lengths of the sequences are read when the plan runs.
struct RnnProblem {
  static constexpr char kName[] = "recurrent network";
  enum Pass : int64_t { inference, training, backward_data, backward_weights };
  // For the data gradient, kSrc is dy, kDst is dx, kHy is dhx and kCy is dcx.
  enum Slot {
    kSettings,  // An RnnSettings, on the host.
    kLengths,   // 32-bit integers, on the host.
    kWeights,   // Or their gradient.
    kReserve,
    kSrc,
    kHx,
    kCx,
    kDst,
    kHy,
    kCy,
    kDhy,
    kDcy,
    kDropoutStates,
    kDropoutProbability,
  };

  bool has(Slot slot) const { return given >> slot & 1; }

  RnnShape shape;
  Pass pass;
  int64_t given;    // A bit for each slot that is not NULL.
  Flag is_uniform;  // Every sequence fills all the steps, and nothing is clipped or dropped.
  Flag overwrites;  // The weights' gradient, instead of adding to it.
};

// Enough for any way in which the engine trains the network.
struct RnnReserveBytes {
  static constexpr char kName[] = "question about a reserve space";
  using Result = int64_t;

  RnnNetwork network;
  int64_t rows;
};

}  // namespace zdnn
