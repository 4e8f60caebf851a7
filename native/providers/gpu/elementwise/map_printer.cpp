#include "providers/gpu/elementwise/map_printer.hpp"

#include <algorithm>

namespace zdnn::gpu {

MapPrinter::MapPrinter(const PlanBuilder& builder, const Walk& walk, const ElementwiseProgram& program,
                       std::vector<int> vector_widths)
    : writer(KernelWriter::create(profile_of(builder))),
      index(*writer, walk.needs_64_bits()),
      walk_(walk),
      arithmetic_(*writer, program, profile_of(builder).has_f64),
      vector_widths_(std::move(vector_widths)),
      parameters_(walk.streams.size()) {
  for (size_t i = 0; i < walk.streams.size(); ++i) {
    const Stream& stream = walk.streams[i];
    Parameters& parameters = parameters_[i];
    // Streams with equal strides share them, and so share their offsets too.
    const auto is_alike = [&](const Stream& other) { return other.strides == stream.strides; };
    parameters.strides =
        parameters_[std::find_if(walk.streams.begin(), walk.streams.end(), is_alike) - walk.streams.begin()]
            .strides;
    for (int axis = parameters.strides.size(); axis < walk.rank(); ++axis) {
      const int64_t stride = stream.strides[axis];
      parameters.strides.push_back(stride == 0 ? "" : stride == 1 ? "1" : index.parameter(stride));
    }

    if (!stream.tensor) continue;
    if (stream.is_uniform() && builder.is_by_value(stream.tensor)) {
      const Tensor scalar = stream.tensor.reinterpreted(Layout::packed(stream.tensor.type(), {1}));
      parameters.by_value = writer->parameter(passed(scalar), stream.size());
    } else {
      const Use use = static_cast<int>(i) < walk.input_count ? reads(stream.tensor) : writes(stream.tensor);
      const int width = vector_widths_[i];
      parameters.pointer = writer->parameter(width > 1 ? aligned(use, stream.alignment_for(width)) : use, 8);
    }
  }
}

// The origin and the slowest axes come first, since their part of the sum is often shared.
Value MapPrinter::offset(int stream, const Position& position) {
  if (!position.place.empty() && walk_.is_in_order(walk_.streams[stream])) return position.place;
  Value sum = index.zero();
  for (const std::vector<Value>* coordinates : {&position.origin, &position.coordinates}) {
    for (int axis = static_cast<int>(coordinates->size()) - 1; axis >= 0; --axis) {
      const Value& stride = parameters_[stream].strides[axis];
      if (!stride.empty()) sum = index.multiply_add((*coordinates)[axis], stride, sum);
    }
  }
  return sum;
}

Place MapPrinter::place(int stream, const Position& position, const Value& guard) {
  const int64_t size = walk_.streams[stream].size();
  return {"global", index.address(parameters_[stream].pointer, offset(stream, position), size), size, guard};
}

Value MapPrinter::load_one(int stream, const Position& position, const Value& guard) {
  if (!parameters_[stream].by_value.empty()) return parameters_[stream].by_value;
  return load_elements(*writer, place(stream, position, guard), 1)[0];
}

std::vector<Value> MapPrinter::load(int stream, const Group& group) {
  if (group.width == vector_widths_[stream] && group.width > 1)
    return load_elements(*writer, place(stream, group.position(0), group.guard), group.width);
  if (walk_.streams[stream].is_uniform()) return std::vector(group.width, load_one(stream, {}, group.guard));
  std::vector<Value> elements;
  for (int i = 0; i < group.width; ++i) elements.push_back(load_one(stream, group.position(i), group.guard));
  return elements;
}

void MapPrinter::store(int stream, const Group& group, const std::vector<Value>& elements) {
  if (group.width == vector_widths_[stream])
    return store_elements(*writer, place(stream, group.position(0), group.guard), elements);
  for (int i = 0; i < group.width; ++i) {
    store_elements(*writer, place(stream, group.position(i), group.guard), {elements[i]});
  }
}

void MapPrinter::run(const std::vector<Group>& groups, Source source) {
  using Elements = std::vector<std::vector<Value>>;  // By stream, then by element.
  std::vector<Elements> loaded(groups.size());
  for (size_t group = 0; group < groups.size(); ++group) {
    for (int input = 0; input < walk_.input_count; ++input) loaded[group].push_back(source(input, group));
  }
  for (size_t number = 0; number < groups.size(); ++number) {
    const Group& group = groups[number];
    Elements results(walk_.output_count);
    for (int element = 0; element < group.width; ++element) {
      const std::vector<Value> outputs =
          arithmetic_.evaluate([&](const Instruction& leaf) -> Arithmetic::Stored {
            if (leaf.op == Op::index) return {offset(leaf.source, group.position(element)), index.type()};
            return {loaded[number][leaf.source][element], walk_.streams[leaf.source].tensor.type()};
          });
      for (size_t output = 0; output < outputs.size(); ++output) results[output].push_back(outputs[output]);
    }
    for (int output = 0; output < walk_.output_count; ++output) {
      store(walk_.input_count + output, group, results[output]);
    }
  }
}

int widest_group(int64_t bytes, int most, FunctionRef<bool(int width)> fits) {
  int width = std::min<int64_t>(kVectorBytes / bytes, most);
  while (width > 1 && !fits(width)) width /= 2;
  return width;
}

// The program is printed once for each of a thread's elements, so a long one gets few.
ThreadShare::ThreadShare(const Walk& walk, const ElementwiseProgram& program,
                         FunctionRef<bool(int width)> fits) {
  constexpr int64_t kMostInstructions = 1024;
  constexpr int kMostGroups = 4;
  const int64_t bytes = walk.largest_element();
  int elements = bytes == 1 ? 16 : bytes == 8 ? 4 : 8;
  while (elements > 1 && elements * cost_of(program) > kMostInstructions) elements /= 2;
  width = widest_group(bytes, elements, fits);
  groups = std::min(elements / width, kMostGroups);
}

}  // namespace zdnn::gpu
