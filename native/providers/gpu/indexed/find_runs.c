// Where each row's keys (index_keys.c) begin once they are sorted, and where the last row's end.
#include "providers/gpu/kernel/spread.h"
#include "providers/gpu/sampling/sorted_keys.h"

KERNEL(kSpreadThreads)(GLOBAL const u64* keys, GLOBAL int* starts, int count, i64 rows) {
  FOR_EACH_ITEM(row, rows + 1) starts[row] = count_below(keys, count, (u64)row << 32);
}
