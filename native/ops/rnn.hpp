#pragma once

#include "kernels/rnn.hpp"
#include "plan/problem.hpp"

namespace zdnn {

class PlanBuilder;
struct Engine;

// The lengths of the sequences are read when the plan runs.
struct RnnProblem {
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
  Flag is_uniform;  // On a GPU: every sequence fills all the steps, and nothing is clipped or dropped.
  Flag overwrites;  // The weights' gradient, instead of adding to it.
};

// Enough for any way in which this engine trains the network.
int64_t reserve_bytes(const Engine& engine, const RnnNetwork& network, int64_t rows);

void lower(const RnnProblem& problem, PlanBuilder& builder);

}  // namespace zdnn
