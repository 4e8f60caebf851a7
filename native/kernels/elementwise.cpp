#include "kernels/elementwise.hpp"

#include <algorithm>

#include "base/cpu.hpp"
#include "kernels/block.hpp"
#include "kernels/convert.hpp"
#include "kernels/operator_chain.hpp"
#include "kernels/schedule.hpp"
#include "kernels/thread_scratch.hpp"
#include "kernels/tiling.hpp"

namespace zdnn {
namespace {

using Tile = Tiling::Tile;

// A copy between 8-byte integers must not pass through arithmetic, so it moves them as the doubles that their
// bits spell.
void reinterpret_wide_copy(ElementwiseProgram& program) {
  if (program.code.size() != 1 || program.inputs.size() != 1 || program.outputs.size() != 1) return;
  DataType &from = program.inputs[0].type, &to = program.outputs[0].layout.type;
  if (from == DataType::s64 && to == DataType::s64) from = to = DataType::f64;
}

// The tensors that the tiling follows: inputs, outputs, and for each index a layout whose offsets are that
// index. Points the index instructions at theirs.
std::vector<Layout> tiled_layouts(ElementwiseProgram& program) {
  std::vector<Layout> layouts = program.inputs;
  for (const auto& output : program.outputs) layouts.push_back(output.layout);
  const Dims dims = layouts.back().dims;
  for (Instruction& instruction : program.code) {
    if (instruction.op != Op::index) continue;
    layouts.push_back({DataType::s64, dims, Dims::filled(dims.size(), 0).with(instruction.source, 1)});
    instruction.source = layouts.size() - 1;
  }
  return layouts;
}

template <class T>
class Interpreter {
 public:
  explicit Interpreter(ElementwiseProgram program)
      : program_(std::move(program)),
        layouts_(tiled_layouts(program_)),
        tiling_(layouts_, program_.inputs.size()),
        schedule_(program_, std::is_same_v<T, float>) {}

  void operator()(KernelArgs args) const {
    const int64_t grain = grain_for(tiling_.tile_size() * (program_.code.size() + 1) / 4);
    parallel_for(tiling_.tile_count(), grain,
                 [&](int64_t begin, int64_t end, int) { run(args, begin, end); });
  }

 private:
  // Where an instruction's values are, and for a leaf the block that they came from.
  struct Value {
    const T* values = nullptr;
    const void* first = nullptr;
    int64_t rows = 0, columns = 0;
    bool is_uniform = false;
  };

  Block block(KernelArgs args, int tensor, const Tile& tile) const {
    const DataType type = layouts_[tensor].type;
    return {type,
            args.get<char>(tensor) + tiling_.offset(tensor, tile) * size_of(type),
            tile.rows,
            tile.columns,
            tiling_.row_stride(tensor),
            tiling_.column_stride(tensor)};
  }

  void run(KernelArgs args, int64_t begin, int64_t end) const {
    const int64_t pitch = round_up(tiling_.tile_size(), 16);
    const ThreadScratch<T> scratch((schedule_.register_count + 2) * pitch);
    T* const spare = scratch.data() + schedule_.register_count * pitch;
    std::vector<Value> values(program_.code.size());
    const int first_output = program_.inputs.size();
    const int last = program_.code.size() - 1;

    Tile tile = tiling_.tile(begin);
    for (int i : schedule_.once)
      evaluate(i, args, tile, values, scratch.data() + schedule_.registers[i] * pitch, spare);
    for (int64_t number = begin; number < end; ++number, tiling_.advance(tile)) {
      const Block output = block(args, first_output, tile);
      T* const direct = program_.outputs.size() == 1 && output.type == kTypeOf<T> && output.column_stride == 1
                            ? static_cast<T*>(output.first)
                            : nullptr;
      if (direct && program_.code[last].op == Op::load) {
        read_block(block(args, 0, tile), direct, output.row_stride);
        continue;
      }
      const bool last_is_direct = direct && output.is_contiguous() && program_.code[last].op >= Op::cast;
      for (int i : schedule_.each_tile) {
        T* const target =
            i == last && last_is_direct ? direct : scratch.data() + schedule_.registers[i] * pitch;
        evaluate(i, args, tile, values, target, spare);
      }
      for (size_t i = 0; !last_is_direct && i < program_.outputs.size(); ++i) {
        write_block(values[program_.outputs[i].instruction].values, tile.columns,
                    block(args, first_output + i, tile));
      }
    }
  }

  void evaluate(int i, KernelArgs args, const Tile& tile, std::vector<Value>& values, T* target,
                T* spare) const {
    if constexpr (std::is_same_v<T, float>) {
      if (schedule_.continued[i] >= 0) return evaluate_chain(i, args, tile, values, target);
    }
    const Instruction& instruction = program_.code[i];
    const auto operand = [&](int k) {
      return instruction.operands[k] < 0 ? nullptr : values[instruction.operands[k]].values;
    };
    const int64_t count = tile.rows * tile.columns;
    switch (instruction.op) {
      case Op::load:
        return load(block(args, instruction.source, tile), values[i], target, schedule_.is_read_whole[i]);
      case Op::constant:
        fill_block<T>(instruction.value, 1, tiling_.tile_size(), target, 0);
        values[i].is_uniform = true;
        break;
      case Op::index: write_indices(instruction.source, tile, target); break;
      case Op::cast:
        store_row(operand(0), instruction.type, spare, 1, count);
        load_row(instruction.type, spare, 1, target, count);
        break;
      default: apply_operator(instruction.op, target, operand(0), operand(1), operand(2), count);
    }
    values[i].values = target;
  }

  // What follows a tensor's part of the tile, which is the next tile's part if the tensor is contiguous.
  Upcoming after(KernelArgs args, int tensor, const Tile& tile) const {
    const int64_t size = size_of(layouts_[tensor].type);
    return {args.get<char>(tensor) + (tiling_.offset(tensor, tile) + tile.rows * tile.columns) * size, size};
  }

  void evaluate_chain(int last, KernelArgs args, const Tile& tile, std::vector<Value>& values,
                      float* target) const {
    ChainLink links[kLongestChain];
    ChainLink* first = std::end(links);
    const float* start = nullptr;
    for (int i = last; i >= 0; i = schedule_.continued[i]) {
      const Instruction& instruction = program_.code[i];
      const bool swapped = schedule_.continued[i] >= 0 && instruction.operands[1] == schedule_.continued[i];
      const int other = instruction.operands[!swapped];
      *--first = {instruction.op, swapped, other < 0 ? nullptr : values[other].values,
                  other >= 0 && values[other].is_uniform};
      start = values[instruction.operands[0]].values;
    }
    apply_chain(first, std::end(links) - first, start, target, tile.rows * tile.columns,
                after(args, schedule_.widest_input, tile), after(args, program_.inputs.size(), tile));
    values[last].values = target;
  }

  void load(const Block& wanted, Value& value, T* target, bool is_read_whole) const {
    // A single repeated number is written out once, and then serves tiles of every shape.
    const bool is_uniform = wanted.column_stride == 0 && (wanted.rows == 1 || wanted.row_stride == 0);
    const int64_t uniform_length =
        is_read_whole ? tiling_.tile_size() : std::min<int64_t>(tiling_.tile_size(), kUniformLength);
    const Block source = is_uniform ? Block{wanted.type, wanted.first, 1, uniform_length, 0, 0} : wanted;
    if (value.first == source.first && value.rows == source.rows && value.columns == source.columns) return;
    // With several outputs, storing the first could overwrite an input that a later one copies.
    const bool in_place = source.type == kTypeOf<T> && source.is_contiguous() && program_.outputs.size() == 1;
    if (!in_place) read_block(source, target, source.columns);
    value = {in_place ? static_cast<T*>(source.first) : target, source.first, source.rows, source.columns,
             is_uniform};
  }

  void write_indices(int tensor, const Tile& tile, T* target) const {
    const int64_t first = tiling_.offset(tensor, tile), step = tiling_.column_stride(tensor);
    for (int64_t r = 0; r < tile.rows; ++r) {
      const int64_t start = first + r * tiling_.row_stride(tensor);
      for (int64_t c = 0; c < tile.columns; ++c) *target++ = static_cast<T>(start + c * step);
    }
  }

  ElementwiseProgram program_;
  std::vector<Layout> layouts_;
  Tiling tiling_;
  Schedule schedule_;
};

}  // namespace

DataType arithmetic_type(const ElementwiseProgram& program) {
  const auto wide = [](DataType type) {
    return type == DataType::f64 || type == DataType::s32 || type == DataType::s64;
  };
  bool needs_double = false;
  for (const Layout& input : program.inputs) needs_double |= wide(input.type);
  for (const auto& output : program.outputs) needs_double |= wide(output.layout.type);
  for (const Instruction& instruction : program.code) {
    needs_double |= instruction.op == Op::cast && wide(instruction.type);
    needs_double |=
        instruction.op == Op::index && program.outputs[0].layout.dims[instruction.source] > 1 << 24;
  }
  return needs_double ? DataType::f64 : DataType::f32;
}

HostKernel elementwise_kernel(const ElementwiseProgram& original) {
  ElementwiseProgram program = original;
  reinterpret_wide_copy(program);
  return with_real_type(arithmetic_type(program), [&](auto zero) -> HostKernel {
    return Interpreter<decltype(zero)>(std::move(program));
  });
}

}  // namespace zdnn
