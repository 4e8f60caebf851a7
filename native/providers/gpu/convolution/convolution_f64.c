// Any convolution in f64, as a plain tiled product. A thread has four rows by four columns of the block's
// sums.
#include "providers/gpu/convolution/convolution_f64_shape.h"
#include "providers/gpu/matmul/block_place.h"

enum { kPart = 4, kSide = kWideTile / kPart };

// What a row or a term adds to an element's place.
typedef struct {
  int moved[kSpatialAxes];
  i64 source_offset, offset;
  bool exists;
} Place;

FUNCTION Place place_of(const Counting* counting, u32 number) {
  Place place = {{}, 0, 0, number < (u32)counting->count};
  int digits[kWideDigits];
  REPEAT(i, kWideDigits) {
    const int axis = kWideDigits - 1 - i;
    digits[axis] = take_digit(&number, counting->digits[axis]);
    place.offset += digits[axis] * counting->strides[axis];
  }
  const bool is_first = counting->is_spatial_first;
  REPEAT(i, kSpatialAxes)
  place.moved[i] = (is_first ? digits[i] : digits[i + 1]) * counting->spatial_steps[i];
  place.source_offset = (is_first ? digits[kSpatialAxes] : digits[0]) * counting->source_stride;
  return place;
}

FUNCTION double gathered(GLOBAL const double* source, const WideProduct* shape, const Place* row,
                         const Place* term) {
  bool exists = row->exists && term->exists;
  i64 offset = row->source_offset + term->source_offset;
  REPEAT(i, kSpatialAxes) {
    u32 index = shape->origins[i] + row->moved[i] + term->moved[i];
    exists &= index < (u32)shape->spaced_sizes[i];
    exists &= take_digit(&index, shape->spacings[i]) == 0;
    offset += (u64)index * shape->source_strides[i];
  }
  return exists ? source[offset] : 0;
}

KERNEL(kWideThreads)
(GLOBAL const double* source, GLOBAL const double* partner, GLOBAL double* result, WideProduct shape,
 Grid grid) {
  SHARED double row_values[kWideDepth][kWideTile + 1], column_values[kWideDepth][kWideTile + 1];
  const BlockPlace block = place_of_block(&grid, kWideTile, kWideTile);
  source += block.batch[1] * shape.source_group_stride;
  partner += block.batch[1] * shape.partner_group_stride;
  result += block.batch[1] * shape.result_group_stride + block.slice * shape.slice_stride;
  // A thread fetches term `across` of the rows that it also sums, and of as many columns.
  const int down = thread_index() / kSide, across = thread_index() % kSide;
  Place rows[kPart];
  REPEAT(i, kPart) rows[i] = place_of(&shape.rows, block.first_row + down + i * kSide);

  double sums[kPart][kPart] = {};
  const int begin = block.slice * shape.slice_length,
            end = least(begin + shape.slice_length, shape.terms.count);
  NO_UNROLL for (int first = begin; first < end; first += kWideDepth) {
    const Place term = place_of(&shape.terms, first + across);
    REPEAT(i, kPart) {
      const int line = down + i * kSide, column = block.first_column + line;
      row_values[across][line] = gathered(source, &shape, &rows[i], &term);
      const bool exists = term.exists && column < shape.columns;
      column_values[across][line] = exists ? partner[term.offset + column * shape.partner_column_stride] : 0;
    }
    block_barrier();
    NO_UNROLL for (int k = 0; k < least(kWideDepth, end - first); ++k) {
      REPEAT(i, kPart)
      REPEAT(j, kPart) sums[i][j] += row_values[k][down + i * kSide] * column_values[k][across + j * kSide];
    }
    block_barrier();
  }
  REPEAT(i, kPart) REPEAT(j, kPart) {
    const int column = block.first_column + across + j * kSide;
    if (rows[i].exists && column < shape.columns)
      result[rows[i].offset + column * shape.result_column_stride] = sums[i][j];
  }
}
