// A product over a window that is a dense 3x3 with stride 1 in each of its planes, on the warps' matrix
// instructions.
//
// product_mma.c brings each source pixel to shared memory nine times, and its speed is bound by that traffic.
// Here a block's positions are a rectangle, and the patch of source under it is brought once. A fragment is
// 16 neighbours in one row of the patch, and serves the three rows of positions whose windows hold it.
//
// A block computes ROWS x COLUMNS sums, and a warp PART_ROWS x PART_COLUMNS of them.
#include "providers/gpu/matmul/strips.h"
#include "providers/gpu/matmul/swizzle.h"
#include "providers/gpu/matmul/warp_sums.h"

enum {
  kHeight = ROWS / kPatchWidth,
  kPatchPixels = (kHeight + kHalo) * kPatchPitch,
  kPatchBytes = kPatchPixels * kPixelBytes,
  // Shared memory holds a stage for each column of the window, with its three taps' weights, then two
  // patches.
  kTapBytes = COLUMNS * kPixelBytes,
  kStageBytes = kPatchTaps * kTapBytes,
  kLineStep = kThreads / kPatchChunks,
  kThreadPixels = (kPatchPixels + kLineStep - 1) / kLineStep,
  kThreadColumns = COLUMNS / kLineStep,
  kPadding = -__INT32_MAX__ - 1,  // In the place of the offset of a pixel or a column that does not exist.
};

// The offset of the chunk that belongs at `slot` in one of the patch's pixels.
FUNCTION int offset_in_source(const Factors* factors, const Strips* strips, const Rectangle* rectangle,
                              int depth_tap, u32 number, int slot) {
  const SlidingAxis *vertical = &factors->axes[1], *horizontal = &factors->axes[2];
  const int across = number % kPatchPitch;
  const Pixel pixel = pixel_in(strips, rectangle, number / kPatchPitch, across);
  const u32 y = pixel.y + vertical->origin, x = pixel.x + horizontal->origin;
  const bool exists = number < kPatchPixels && pixel.image < strips->images && y < (u32)vertical->size &&
                      x < (u32)horizontal->size;
  const Plane plane = plane_of(factors, pixel.image);
  const u32 z = first_source_depth(factors, plane) + depth_tap * factors->axes[0].dilation.value;
  const u32 offset = plane.image * factors->source_image_stride + z * factors->axes[0].source_stride +
                     y * vertical->source_stride + x * horizontal->source_stride +
                     (slot ^ swizzle_key(across, kPatchChunks));
  return exists ? (int)offset : kPadding;
}

FUNCTION void fetch_patch(bool fetches, LOCAL char* patch, GLOBAL const u32x4* source, const int* offsets,
                          int begin, int end) {
  LOCAL u32x4* first = (LOCAL u32x4*)patch + thread_index();
  REPEAT(i, end - begin) {
    const int offset = offsets[begin + i];
    start_copy_if(fetches & (offset != kPadding), first + (begin + i) * kThreads, source + offset);
  }
}

FUNCTION void fetch_weights(bool fetches, LOCAL char* stages, GLOBAL const u32x4* partner,
                            const Factors* factors, const int* offsets, int window_column) {
  const u32 thread = thread_index();
  LOCAL char* first = stages + swizzled(thread / kPatchChunks, thread % kPatchChunks, kPatchChunks);
  REPEAT(window_row, kPatchTaps) REPEAT(i, kThreadColumns) {
    const int tap =
        window_row * factors->axes[1].partner_stride + window_column * factors->axes[2].partner_stride;
    start_copy_if(fetches & (offsets[i] != kPadding),
                  first + window_column * kStageBytes + window_row * kTapBytes + i * kThreads * kChunkBytes,
                  partner + (int)((u32)offsets[i] + tap));
  }
}

// Adds one column of the window, for the 16 channels that are fragment `depth` of the step's.
FUNCTION void multiply_column(Sums sums, LOCAL const char* stages, LOCAL const char* patch, int window_column,
                              int depth) {
  const int lane = thread_index() & 31;
  const int column = first_column_of_warp() + (lane >> 4) * 8 + (lane & 7);
  LOCAL const char* weights =
      stages + moved(swizzled(column, lane >> 3 & 1, kPatchChunks), 0, depth * 2, kPatchChunks);
  u32x4 taps[kPatchTaps][kColumnFragments];
  REPEAT(window_row, kPatchTaps) REPEAT(j, kColumnFragments) {
    taps[window_row][j] =
        load_matrices(weights + window_column * kStageBytes + window_row * kTapBytes + j * 16 * kPixelBytes);
  }
  const int top = first_row_of_warp() / kPatchWidth * kPatchPitch * kPixelBytes;
  LOCAL const char* pixels =
      patch + (top + swizzled(window_column + (lane & 15), depth * 2 + (lane >> 4), kPatchChunks));
  REPEAT(y, kRowFragments + kHalo) {
    const u32x4 fragment = load_matrices(pixels + y * kPatchPitch * kPixelBytes);
    REPEAT(window_row, kPatchTaps) {
      const int row = y - window_row;
      if (row >= 0 && row < kRowFragments) multiply_fragments(sums, row, fragment, taps[window_row]);
    }
  }
}

FUNCTION void locate_rectangle(const Tables* tables, const Factors* factors, const Strips* strips,
                               const Rectangle* rectangle, const Result* result, const BlockPlace* place) {
  const int height = factors->axes[1].positions.value, width = factors->axes[2].positions.value;
  NO_UNROLL for (u32 row = thread_index(); row < ROWS; row += kThreads) {
    const Pixel pixel = pixel_in(strips, rectangle, row / kPatchWidth, row % kPatchWidth);
    const bool exists = pixel.image < strips->images && pixel.y < height && pixel.x < width;
    tables->row_offsets[row] =
        exists ? offset_of_row(result, place, (pixel.image * height + pixel.y) * width + pixel.x) : NOWHERE;
  }
}

RESIDENT_KERNEL(kThreads, RESIDENT)
(GLOBAL const u32x4* source, GLOBAL const u32x4* partner, Factors factors, Grid grid, Strips strips,
 DESTINATION_PARAMETERS) {
  LAUNCH_SHARED(all_shared);
  const Tables tables = tables_in(all_shared, ROWS, COLUMNS);
  LOCAL char* shared = all_shared + TABLES_BYTES(ROWS, COLUMNS);
  const Destination destination = DESTINATION;
  LOCAL char* patches = shared + kPatchTaps * kStageBytes;
  const BlockPlace place = place_of_block(&grid, ROWS, COLUMNS);
  const Rectangle rectangle = rectangle_at(&strips, place.first_row / (u32)ROWS, kHeight);
  // A slice is a range of channels, with all their taps. A step is one tap of the depth for kPatchChunks of
  // them.
  const int first_chunk = place.slice * factors.slice_length;
  const int slice_chunks = least(factors.slice_length, factors.channel_chunks.value - first_chunk);
  // The depth's taps that lie in the padding are skipped. They are the same for all of a strip.
  const SlidingAxis* depth = &factors.axes[0];
  const int front = first_source_depth(&factors, plane_of(&factors, rectangle.strip));
  const int first_tap = taps_within(depth, -front),
            taps = taps_within(depth, depth->size - front) - first_tap;
  const int steps = taps * slice_chunks / (u32)kPatchChunks;
  source += batch_offset(&place, factors.source_batch_strides) + first_chunk;
  partner += batch_offset(&place, factors.partner_batch_strides) + factors.partner_origin +
             first_tap * depth->partner_stride + first_chunk;

  const int line = thread_index() / (u32)kPatchChunks, slot = thread_index() % (u32)kPatchChunks;
  // What does not exist is cleared once, since no copy ever overwrites it.
  int column_offsets[kThreadColumns], pixel_offsets[kThreadPixels];
  REPEAT(i, kThreadColumns) {
    const int column = place.first_column + line + i * kLineStep;
    column_offsets[i] =
        column < factors.columns ? column * factors.partner_outer_stride + slot : (int)kPadding;
    REPEAT(tap, kPatchTaps * kPatchTaps) {
      clear_if(column_offsets[i] == kPadding,
               shared + tap * kTapBytes + i * kThreads * kChunkBytes + swizzled(line, slot, kPatchChunks));
    }
  }
  fetch_weights(steps > 0, shared, partner, &factors, column_offsets, 0);
  REPEAT(i, kThreadPixels) {
    const int number = line + i * kLineStep;
    pixel_offsets[i] = offset_in_source(&factors, &strips, &rectangle, first_tap, number, slot);
    REPEAT(patch, 2) {
      clear_if(pixel_offsets[i] == kPadding && number < kPatchPixels,
               patches + patch * kPatchBytes + (thread_index() + i * kThreads) * kChunkBytes);
    }
  }
  fetch_patch(steps > 0, patches, source, pixel_offsets, 0, kThreadPixels);
  end_copy_group();
  fetch_weights(steps > 0, shared, partner, &factors, column_offsets, 1);
  end_copy_group();

  locate_rectangle(&tables, &factors, &strips, &rectangle, &result, &place);
  locate_columns(&tables, &destination, &place, kThreads);

  // Weights are fetched two columns of the window ahead, and the next patch during the first two columns.
  Sums sums = {};
  int chunk = 0;
  NO_UNROLL for (int step = 0; step < steps; ++step) {
    const bool has_next = step + 1 < steps;
    LOCAL char *patch = patches + (step & 1) * kPatchBytes, *next_patch = patches + (~step & 1) * kPatchBytes;
    REPEAT(window_column, kPatchTaps) {
      WAIT_FOR_COPIES(1);
      block_barrier();
      multiply_column(sums, shared, patch, window_column, 0);
      if (window_column == 0) {
        fetch_weights(true, shared, partner, &factors, column_offsets, 2);
        chunk = chunk + kPatchChunks < slice_chunks ? chunk + kPatchChunks : 0;
        source += kPatchChunks + (chunk == 0 ? depth->source_tap_stride - slice_chunks : 0);
        partner += kPatchChunks + (chunk == 0 ? depth->partner_stride - slice_chunks : 0);
        fetch_patch(has_next, next_patch, source, pixel_offsets, 0, kThreadPixels / 2);
      } else {
        fetch_weights(has_next, shared, partner, &factors, column_offsets, window_column - 1);
        if (window_column == 1) {
          fetch_patch(has_next, next_patch, source, pixel_offsets, kThreadPixels / 2, kThreadPixels);
        }
      }
      end_copy_group();
      multiply_column(sums, shared, patch, window_column, 1);
    }
  }
  WAIT_FOR_COPIES(0);
  store_sums(shared, &tables, &destination, sums);
}
