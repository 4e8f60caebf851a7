// One pass of a merge sort within each of `rows` rows of distinct keys, which are already sorted in runs of
// `run`. A key's new place is the number of smaller keys in the runs that are merged with its own.
#include "providers/gpu/kernel/spread.h"
#include "providers/gpu/sampling/shapes.h"
#include "providers/gpu/sampling/sorted_keys.h"

KERNEL(kSpreadThreads)(GLOBAL const u64* keys, GLOBAL u64* merged, i64 rows, i64 length, i64 run) {
  FOR_EACH_ITEM(item, rows * length) {
    const i64 column = item % length, row = item - column, first = column - column % (kMergedRuns * run);
    const u64 key = keys[item];
    i64 place = first;
    for (i64 start = first; start < first + kMergedRuns * run && start < length; start += run)
      place += count_below(keys + row + start, length - start < run ? length - start : run, key);
    merged[row + place] = key;
  }
}
