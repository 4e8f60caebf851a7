// What a finished list of steps implies for its buffers.
#pragma once

#include "plan/plan.hpp"

namespace zdnn {

// Sets Buffer::download, unless the buffer is written whole before anything reads it.
void mark_downloads(const std::vector<Step>& steps, std::vector<Buffer>& buffers);

// Sets Buffer::arena_offset so that temporaries that are alive together do not overlap. Returns the arena's
// size.
int64_t place_temporaries(const std::vector<Step>& steps, std::vector<Buffer>& buffers);

// The strictest hazard of each pair of buffers, sorted by input. Outputs that overlap each other are the
// caller's fault, so only buffers that are never written count as inputs.
std::vector<Hazard> distinct_hazards(std::vector<Hazard> hazards, const std::vector<Buffer>& buffers);

// The runs of host steps, with what each must fetch from the device and send back.
std::vector<Excursion> find_excursions(const std::vector<Step>& steps, const std::vector<Buffer>& buffers);

// For each buffer that is the caller's, the progress through it at each step. Empty if those are too small
// for copies in parts to pay.
std::vector<std::vector<Progress>> find_progress(const std::vector<Step>& steps,
                                                 const std::vector<Buffer>& buffers);

}  // namespace zdnn
