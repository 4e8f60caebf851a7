// The map kernel for inputs that run along another axis than the output. A block has one tile of those two
// axes. It copies the inputs' part to shared memory, reading along axis 1, and then computes along axis 0.
#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "providers/gpu/elementwise/map.hpp"

namespace zdnn::gpu {
namespace {

struct Tiling {
  Tiling(const Walk& walk, int output_width) {
    choose_turned_inputs(walk);
    const auto all_have_vectors = [&](int width) {
      const auto has_vectors = [&](int input) {
        return walk.has_vectors_along(1, walk.streams[input], width);
      };
      return std::all_of(turned.begin(), turned.end(), has_vectors);
    };
    widths = {output_width, widest_group(largest_element, kVectorBytes, all_have_vectors)};

    // A side is a whole axis or a multiple of every group's width, and a short axis lengthens the other side.
    const int64_t square_side = capacity >= 64 * 64 ? 64 : 32;
    const auto side_beside = [&](int64_t other_side) { return capacity / other_side / 32 * 32; };
    sides[0] = std::min(walk.dims[0], side_beside(std::min(walk.dims[1], square_side)));
    sides[1] = std::min(walk.dims[1], std::max(side_beside(sides[0]), square_side));

    // Neighbouring threads read from neighbouring bands. An odd number of vectors, or of banks, between them
    // spreads those reads over the banks.
    const int64_t unit = std::max<int64_t>(widths[1], 4 / largest_element), band = widths[0] * sides[1];
    band_padding = (ceil_div(band, unit) | 1) * unit - band;
    shared_elements = round_up(sides[0] / widths[0] * (band + band_padding), kVectorBytes);
  }

  void choose_turned_inputs(const Walk& walk) {
    constexpr int64_t kTileBytes = 16384, kSmallestTile = 1024, kLargestTile = 4096;
    int64_t bytes = 0;  // For one position.
    for (int input = 0; input < walk.input_count; ++input) {
      const Stream& stream = walk.streams[input];
      if (!walk.runs_along(1, stream) || (bytes + stream.size()) * kSmallestTile > kTileBytes) continue;
      turned.push_back(input);
      bytes += stream.size();
      largest_element = std::max(largest_element, stream.size());
    }
    for (capacity = kLargestTile; capacity * bytes > kTileBytes;) capacity /= 2;
  }

  bool turns(int stream) const { return std::count(turned.begin(), turned.end(), stream) > 0; }

  std::vector<int> vector_widths(const Walk& walk) const {
    std::vector<int> result;
    for (const Stream& stream : walk.streams) {
      const int axis = turns(result.size()) ? 1 : 0;
      result.push_back(walk.has_vectors_along(axis, stream, widths[axis]) ? widths[axis] : 1);
    }
    return result;
  }

  std::vector<int> turned;      // The inputs that pass through shared memory.
  int64_t largest_element = 1;  // Of those, in bytes.
  int64_t capacity;             // The most elements of a tile.
  std::array<int, 2> widths;    // Of a group along each axis.
  std::array<int64_t, 2> sides;
  // Shared memory has a row along axis 1 for each position on axis 0. The rows of one group make a band.
  int64_t band_padding, shared_elements;
};

class TiledMap {
 public:
  TiledMap(const PlanBuilder& builder, const Walk& walk, const ElementwiseProgram& program)
      : walk_(walk),
        share_(walk, program,
               [&](int width) { return walk.has_vectors_along(0, walk.first_output(), width); }),
        tiling_(walk, share_.width),
        printer_(builder, walk, program, tiling_.vector_widths(walk)),
        writer_(printer_.writer),
        index_(printer_.index),
        band_padding_(index_.parameter(tiling_.band_padding)),
        shared_bases_(walk.input_count) {}

  MapKernel print() && {
    Dims tiles = walk_.dims;
    for (int axis : {0, 1}) tiles[axis] = ceil_div(tiles[axis], tiling_.sides[axis]);
    locate_tile(tiles);
    int shared_bytes = 0;
    for (int input : tiling_.turned) {
      shared_bases_[input] = index_.address(writer_.shared_memory(), index_.parameter(shared_bytes), 1);
      shared_bytes += tiling_.shared_elements * walk_.streams[input].size();
    }
    fill_shared_memory();
    writer_.perform("bar.sync 0");
    compute_tile();
    return {"map_tiled", std::move(writer_), tiles.product(), shared_bytes};
  }

 private:
  using Pair = std::array<Value, 2>;

  // A group, and where it starts in the tile.
  struct TileGroup {
    Group group;
    Value shared_offset;
  };

  void locate_tile(const Dims& tiles) {
    origin_ = index_.coordinates(index_.block(), index_.extents(tiles));
    for (int axis : {0, 1}) {
      sides_[axis] = index_.parameter(tiling_.sides[axis]);
      origin_[axis] = index_.compute("mul.lo", {origin_[axis], sides_[axis]});
      const Value left = index_.compute("sub", {index_.parameter(walk_.dims[axis]), origin_[axis]});
      filled_[axis] = index_.compute("min", {left, sides_[axis]});
      groups_in_row_[axis] = index_.small_extent(tiling_.sides[axis] / tiling_.widths[axis]);
    }
  }

  // The tile's groups along `axis` are numbered row by row.
  TileGroup group_along(int axis, const Value& number) {
    const int width = tiling_.widths[axis];
    const auto [row, column] = index_.divide(number, groups_in_row_[axis]);
    Pair within;
    within[axis] = index_.times(column, width);
    within[1 - axis] = row;
    const Value guard =
        index_.both(index_.is_below(within[0], filled_[0]), index_.is_below(within[1], filled_[1]));
    const auto position = [this, within, axis](int element) {
      Position position{{within[0], within[1]}, {}, origin_};
      position.coordinates[axis] = index_.plus(position.coordinates[axis], element);
      return position;
    };
    const Value band = index_.compute("shr", {within[0], std::to_string(__builtin_ctz(tiling_.widths[0]))});
    const Value unpadded = index_.multiply_add(within[0], sides_[1], within[1]);
    return {{width, guard, position}, index_.multiply_add(band, band_padding_, unpadded)};
  }

  Place in_shared_memory(int input, const Value& offset, const Value& guard) {
    const int64_t size = walk_.streams[input].size();
    return {"shared", index_.address(shared_bases_[input], offset, size), size, guard};
  }

  // All loads come first, so that they overlap.
  void fill_shared_memory() {
    std::vector<std::pair<Place, std::vector<Value>>> stores;
    for (int64_t first = 0; first * tiling_.widths[1] < tiling_.capacity; first += kMapThreads) {
      const auto [group, offset] = group_along(1, index_.plus(index_.thread(), first));
      for (int input : tiling_.turned) {
        stores.emplace_back(in_shared_memory(input, offset, group.guard), printer_.load(input, group));
      }
    }
    for (const auto& [place, elements] : stores) store_elements(writer_, place, elements);
  }

  void compute_tile() {
    const Value end =
        index_.compute("neg", {index_.compute("mul.lo", {groups_in_row_[0].negated, filled_[1]})});
    const Value number = index_.compute("mov", {index_.thread()});
    writer_.label("NEXT_GROUPS");
    std::vector<Group> groups;
    std::vector<Value> offsets;
    for (int i = 0; i < share_.groups; ++i) {
      const auto [group, offset] = group_along(0, index_.plus(number, i * kMapThreads));
      groups.push_back(group);
      offsets.push_back(offset);
    }
    printer_.run(groups, [&](int input, int i) {
      return tiling_.turns(input) ? load_column(input, groups[i], offsets[i])
                                  : printer_.load(input, groups[i]);
    });
    const Value next = index_.plus(number, share_.groups * kMapThreads);
    writer_.perform(cat({"mov.", index_.type(), " ", number, ", ", next}));
    writer_.perform("bra NEXT_GROUPS", index_.is_below(next, end));
  }

  std::vector<Value> load_column(int input, const Group& group, Value offset) {
    std::vector<Value> elements;
    for (int i = 0; i < group.width; ++i) {
      if (i > 0) offset = index_.compute("add", {offset, sides_[1]});
      elements.push_back(load_elements(writer_, in_shared_memory(input, offset, group.guard), 1)[0]);
    }
    return elements;
  }

  const Walk& walk_;
  const ThreadShare share_;
  const Tiling tiling_;
  MapPrinter printer_;
  PtxWriter& writer_;
  Indexing& index_;
  const Value band_padding_;
  std::vector<Value> shared_bases_;  // By input.
  std::vector<Value> origin_;        // The coordinates of the tile's first element.
  Pair sides_, filled_;              // The tile's, and how much of them lies inside the tensors.
  std::array<Indexing::SmallExtent, 2> groups_in_row_;
};

}  // namespace

MapKernel print_tiled_map(const PlanBuilder& builder, const Walk& walk, const ElementwiseProgram& program) {
  return TiledMap(builder, walk, program).print();
}

}  // namespace zdnn::gpu
