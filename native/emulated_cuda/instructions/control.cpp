// Branches, calls and barriers.
#include <algorithm>

#include "emulated_cuda/instructions/decoder.hpp"
#include "emulated_cuda/instructions/lanewise.hpp"

namespace emulated_cuda {
namespace {

void branch(Decoder& d) {
  d.take("uni");
  d.builder.branch(d.operand(0).name);
}

void call(Decoder& d) {
  d.take("uni");
  d.operand(std::max<size_t>(d.operand_count(), 1) - 1);
  d.builder.call(d.statement);
}

void leave(Decoder& d) {
  d.take("uni");
  d.builder.leave_function();
}

void exit_thread(Decoder& d) {
  if (!d.builder.in_kernel())
    d.refuse("ZLUDA has exit only in a kernel's own body; clang prints it for unreachable code");
  d.builder.leave_function();
}

void trap(Warp& warp, const Instruction& instruction) {
  warp.fault(instruction, __builtin_ctz(warp.active), Fault::failed, "trap");
}

void cast_votes(Warp& warp, const Instruction& instruction) {
  const u32 where = warp.lanes_where(instruction.in[0]);
  warp.block->votes_for |= warp.active & where;
  warp.block->votes_against |= warp.active & ~where;
}

template <bool Block::* verdict>
void read_verdict(Warp& warp, const Instruction& instruction) {
  std::fill_n(warp.row(instruction.out[0]), kLanes, to_stored(warp.block->*verdict));
}

void wait_for_block(Decoder& d, size_t number_index, size_t operands) {
  if (d.operand_count() > operands) d.refuse("ZLUDA waits for the whole block, whatever the thread count is");
  if (d.integer(number_index) > 15) d.refuse("there are only 16 barriers");
  d.emit(nullptr, {}, {}, Flow::barrier).detail = d.integer(number_index);
}

// bar and barrier.
void barrier(Decoder& d) {
  if (d.opcode() == "bar" && d.take("warp")) {
    d.require("sync");
    d.source(0, bits_type(32));
    const bool names_all =
        d.operand(0).kind == Operand::integer && static_cast<u32>(d.integer(0)) == kAllLanes;
    if (!names_all) d.refuse("the emulated driver needs a constant mask that names the whole warp");
    d.emit([](Warp&, const Instruction&) {}, {}, {}, Flow::collective);
    return;
  }
  d.take("cta");
  if (d.opcode() == "barrier") d.take("aligned");
  if (d.require(d.opcode() == "bar" ? "sync red" : "sync") == "sync") return wait_for_block(d, 0, 1);
  const bool needs_all = d.require("and or") == "and";
  const Type predicate = d.take_type("pred");
  d.emit(cast_votes, {}, {d.source(std::max<size_t>(d.operand_count(), 3) - 1, predicate)});
  wait_for_block(d, 1, 3);
  d.emit_uniform(needs_all ? read_verdict<&Block::all_voted_for> : read_verdict<&Block::any_voted_for>,
                 predicate, 0);
}

}  // namespace

void add_control_opcodes(Opcodes& opcodes) {
  opcodes.insert({{"bra", branch}, {"call", call}, {"ret", leave}, {"bar", barrier}, {"barrier", barrier}});
  opcodes["exit"] = exit_thread;
  opcodes["trap"] = [](Decoder& d) { d.emit(trap, {}, {}); };
}

}  // namespace emulated_cuda
