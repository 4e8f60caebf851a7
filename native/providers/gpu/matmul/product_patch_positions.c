// The weights' gradient of a window that is a dense 3x3 with stride 1 in each of its planes, on the warps'
// matrix instructions.
//
// A block computes one plane's nine taps of ROWS channels by COLUMNS columns, so that it brings each source
// pixel to shared memory once. A step is a rectangle of DEPTH positions. A fragment is 16 neighbours in one
// row, and those of the source serve three rows of positions.
#include "providers/gpu/matmul/strips.h"
#include "providers/gpu/matmul/swizzle.h"
#include "providers/gpu/matmul/warp_sums.h"

enum {
  kTaps = kPatchTaps * kPatchTaps,
  kHeight = DEPTH / kPatchWidth,
  kPatchBytes = (kHeight + kHalo) * kPatchPitch * kPixelBytes,
  kPartnerChunks = COLUMNS / 8,  // Of a position.
  kStageBytes = kPatchBytes + DEPTH * kPartnerChunks * kChunkBytes,
};
static_assert(ROWS == kPatchChunks * 8 && kRowFragments == 1 && kThreads == kPatchWidth * kPartnerChunks, "");

// Starts to copy `count` chunks that lie one above another. Those outside rows 0 to `height` are zeros.
FUNCTION void fetch_column(LOCAL char* to, int pitch, GLOBAL const u32x4* tensor, u32 offset, int stride,
                           int top, u32 height, int count) {
  REPEAT(i, count) clear_if((u32)(top + i) >= height, to + i * pitch);
  REPEAT(i, count)
  start_copy_if((u32)(top + i) < height, to + i * pitch, tensor + (int)(offset + (u32)(top + i) * stride));
}

// A thread brings one chunk of each pixel in a column of the patch, and likewise of the partner's rectangle.
typedef struct {
  GLOBAL const u32x4 *source, *partner;  // At the thread's chunk.
  int depth_tap;
  bool has_columns;
} Reader;

FUNCTION void fetch_patch(LOCAL char* patch, const Reader* reader, const Factors* factors,
                          const Strips* strips, const Rectangle* rectangle) {
  const SlidingAxis *depth = &factors->axes[0], *vertical = &factors->axes[1],
                    *horizontal = &factors->axes[2];
  const u32 thread = thread_index();
  if (thread >= kPatchPitch * kPatchChunks) return;
  const Pixel pixel = pixel_in(strips, rectangle, 0, thread / kPatchChunks);
  const Plane plane = plane_of(factors, pixel.image);
  const u32 z = first_source_depth(factors, plane) + reader->depth_tap * depth->dilation.value;
  const u32 x = pixel.x + horizontal->origin;
  const bool exists = (pixel.image < strips->images) & (z < (u32)depth->size) & (x < (u32)horizontal->size);
  const u32 offset =
      plane.image * factors->source_image_stride + z * depth->source_stride + x * horizontal->source_stride;
  fetch_column(patch + swizzled(thread / kPatchChunks, thread % kPatchChunks, kPatchChunks),
               kPatchPitch * kPixelBytes, reader->source, offset, vertical->source_stride,
               pixel.y + vertical->origin, exists ? vertical->size : 0, kHeight + kHalo);
}

FUNCTION void fetch_partner(LOCAL char* tile, const Reader* reader, const Factors* factors,
                            const Strips* strips, const Rectangle* rectangle) {
  const SlidingAxis *depth = &factors->axes[0], *vertical = &factors->axes[1],
                    *horizontal = &factors->axes[2];
  const u32 thread = thread_index();
  const Pixel pixel = pixel_in(strips, rectangle, 0, thread / kPartnerChunks);
  const Plane plane = plane_of(factors, pixel.image);
  const bool exists =
      reader->has_columns & (pixel.image < strips->images) & (pixel.x < (int)horizontal->positions.value);
  const u32 offset = plane.image * factors->partner_outer_stride + plane.depth * depth->partner_stride +
                     (u32)pixel.x * horizontal->partner_stride;
  fetch_column(tile + swizzled(thread / kPartnerChunks, thread % kPartnerChunks, kPartnerChunks),
               kPatchWidth * kPartnerChunks * kChunkBytes, reader->partner, offset, vertical->partner_stride,
               pixel.y, exists ? vertical->positions.value : 0, kHeight);
}

// Adds a group of copies, which is empty if the rectangle lies beyond the slice's `end`.
FUNCTION void fetch_rectangle(LOCAL char* stage, const Reader* reader, const Factors* factors,
                              const Strips* strips, int number, int end) {
  if (number < end) {
    const Rectangle rectangle = rectangle_at(strips, number, kHeight);
    fetch_patch(stage, reader, factors, strips, &rectangle);
    fetch_partner(stage + kPatchBytes, reader, factors, strips, &rectangle);
  }
  end_copy_group();
}

// Keeps those of a source fragment's elements whose positions exist. The partner is zero at the others, but a
// source pixel that is not finite would still spoil taps that never meet it.
FUNCTION u32x4 mask_of_positions(const Factors* factors, const Strips* strips, const Rectangle* rectangle) {
  u32 pairs[2] = {0, 0};
  REPEAT(half, 2) REPEAT(i, 2) {
    const Pixel pixel = pixel_in(strips, rectangle, 0, half * 8 + (thread_index() & 3) * 2 + i);
    if (pixel.x < (int)factors->axes[2].positions.value) pairs[half] |= 0xffffu << i * 16;
  }
  return (u32x4){pairs[0], pairs[0], pairs[1], pairs[1]};
}

// Row `y` of the patch, shifted for each column of the window.
FUNCTION void load_patch_row(u32x4* fragments, LOCAL const char* stage, int y) {
  const int lane = thread_index() & 31, chunk = first_row_of_warp() / 8 + (lane >> 3 & 1);
  REPEAT(window_column, kPatchTaps) {
    const int offset = swizzled(window_column + (lane >> 4) * 8 + (lane & 7), chunk, kPatchChunks);
    fragments[window_column] = load_matrices_transposed(stage + offset + y * kPatchPitch * kPixelBytes);
  }
}

FUNCTION void load_partner_row(u32x4* fragments, LOCAL const char* stage, int y) {
  const int lane = thread_index() & 31;
  const int offset = swizzled(lane & 15, first_column_of_warp() / 8 + (lane >> 4), kPartnerChunks);
  REPEAT(j, kColumnFragments) {
    fragments[j] =
        load_matrices_transposed(stage + kPatchBytes + moved(offset, y * kPatchWidth, j * 2, kPartnerChunks));
  }
}

// Adds the rectangle's first `height` rows. Each row's fragments are loaded while the row before is
// multiplied.
FUNCTION void multiply_rectangle(Sums* sums, LOCAL const char* stage, u32x4 mask, int height) {
  u32x4 pixels[kHeight + kHalo][kPatchTaps], columns[kHeight][kColumnFragments];
  load_partner_row(columns[0], stage, 0);
  REPEAT(y, kPatchTaps) load_patch_row(pixels[y], stage, y);
  REPEAT(y, kHeight) {
    if (y > 0 && y >= height) break;
    if (y + 1 < kHeight) {
      load_partner_row(columns[y + 1], stage, y + 1);
      load_patch_row(pixels[y + 1 + kHalo], stage, y + 1 + kHalo);
    }
    REPEAT(tap, kTaps) {
      multiply_fragments(sums[tap], 0, pixels[y + tap / kPatchTaps][tap % kPatchTaps] & mask, columns[y]);
    }
  }
}

RESIDENT_KERNEL(kThreads, RESIDENT)
(GLOBAL const u32x4* source, GLOBAL const u32x4* partner, Factors factors, Grid grid, Strips strips,
 DESTINATION_PARAMETERS) {
  LAUNCH_SHARED(all_shared);
  const Tables tables = tables_in(all_shared, kTaps * ROWS, COLUMNS);
  LOCAL char* shared = all_shared + TABLES_BYTES(kTaps * ROWS, COLUMNS);
  const Destination destination = DESTINATION;
  const BlockPlace place = place_of_block(&grid, ROWS, COLUMNS);
  // A slice is a range of rectangles.
  const int begin = place.slice * factors.slice_length;
  const int end =
      least(begin + factors.slice_length, strips.count * strips.tiles_down.value * strips.tiles_across.value);
  const int column_chunk = place.first_column / 8 + thread_index() % (u32)kPartnerChunks;
  u32 depth_tap = place.first_row / 8;
  const int first_chunk = take_digit(&depth_tap, factors.channel_chunks);
  Reader reader;
  reader.source = source + batch_offset(&place, factors.source_batch_strides) + first_chunk +
                  thread_index() % (u32)kPatchChunks;
  reader.partner = partner + batch_offset(&place, factors.partner_batch_strides) + column_chunk;
  reader.depth_tap = depth_tap;
  reader.has_columns = column_chunk * 8 < factors.columns;

  NO_UNROLL for (int step = 0; step < STAGES - 1; ++step) {
    fetch_rectangle(shared + step * kStageBytes, &reader, &factors, &strips, begin + step, end);
  }
  NO_UNROLL for (u32 row = thread_index(); row < kTaps * ROWS; row += kThreads) {
    const int chunk = (depth_tap * kTaps + row / ROWS) * factors.channel_chunks.value + first_chunk;
    tables.row_offsets[row] = offset_of_row(&result, &place, chunk * 8 + row % ROWS);
  }
  locate_columns(&tables, &destination, &place, kThreads);

  Sums sums[kTaps] = {};
  int read_stage = 0, written_stage = (STAGES - 1) * kStageBytes;
  NO_UNROLL for (int number = begin; number < end; ++number) {
    const Rectangle rectangle = rectangle_at(&strips, number, kHeight);
    const u32x4 mask = mask_of_positions(&factors, &strips, &rectangle);
    WAIT_FOR_COPIES(STAGES - 2);
    block_barrier();
    fetch_rectangle(shared + written_stage, &reader, &factors, &strips, number + STAGES - 1, end);
    multiply_rectangle(sums, shared + read_stage, mask, factors.axes[1].positions.value - rectangle.top);
    written_stage = read_stage;
    read_stage = read_stage == (STAGES - 1) * kStageBytes ? 0 : read_stage + kStageBytes;
  }

  // Each tap is a tile of its own.
  LOCAL float* staged = (LOCAL float*)shared;
  const Tables first_tap = some_rows(tables, 0, ROWS);
  block_barrier();
  if (result.runs_along_rows) {
    REPEAT(tap, kTaps) stage_sums(staged + tap * STAGED_FLOATS(ROWS, COLUMNS), &first_tap, true, sums[tap]);
  } else {
    REPEAT(tap, kTaps) stage_sums(staged + tap * STAGED_FLOATS(ROWS, COLUMNS), &first_tap, false, sums[tap]);
  }
  block_barrier();
  NO_UNROLL for (int tap = 0; tap < kTaps; ++tap) {
    const Tables part = some_rows(tables, tap * ROWS, ROWS);
    store_staged(staged + tap * STAGED_FLOATS(ROWS, COLUMNS), &part, &destination, kThreads);
  }
}
