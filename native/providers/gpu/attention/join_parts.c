// Joins the outputs and statistics that parts of the keys gave for each query. A block takes one query, and a
// thread two of its features.
#include "providers/gpu/attention/shape.h"
#include "providers/gpu/kernel/dialect.h"

KERNEL(128)(RowSteps steps, int heads, int queries, int parts, int is_bf16, GLOBAL const float2* part_outputs,
            GLOBAL const float* part_maxima, GLOBAL const float* part_totals, GLOBAL void* output,
            GLOBAL float* maxima, GLOBAL float* totals) {
  const int row = block_x(), pair = thread_index(), pairs = steps.features / 2;
  const i64 rows = blocks_x();
  if (pair >= pairs) return;
  float maximum = -__builtin_inff();
  for (int part = 0; part < parts; ++part) maximum = larger(maximum, part_maxima[part * rows + row]);
  const float shift = maximum == -__builtin_inff() ? 0 : maximum;
  float total = 0;
  float2 sum = {0, 0};
  for (int part = 0; part < parts; ++part) {
    const i64 place = part * rows + row;
    const float share = part_totals[place] * power_of_two((part_maxima[place] - shift) * 1.44269504f);
    total += share;
    sum += part_outputs[place * pairs + pair] * share;
  }
  if (total != 0) sum /= total;
  const int head_number = row / queries;
  const i64 offset =
      head_number / heads * steps.batch + head_number % heads * steps.head + row % queries * steps.token;
  if (steps.is_f32) {
    ((GLOBAL float2*)output)[offset / 2 + pair] = sum;
  } else {
    ((GLOBAL u32*)output)[offset / 2 + pair] =
        is_bf16 ? narrow_pair_bf16(sum.x, sum.y) : narrow_pair_f16(sum.x, sum.y);
  }
  if (pair == 0) maxima[row] = maximum, totals[row] = total;
}
