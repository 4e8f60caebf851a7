// The group of each row, by bisection of the groups' bounds.
#include "providers/gpu/kernel/spread.h"
#include "providers/gpu/sampling/sorted_keys.h"

KERNEL(kSpreadThreads)(GLOBAL const u64* bounds, GLOBAL i64* groups, int group_count, i64 rows) {
  FOR_EACH_ITEM(row, rows) {
    const int passed = count_below(bounds, group_count + 1, row + 1);
    groups[row] = passed > group_count ? -1 : passed - 1;
  }
}
