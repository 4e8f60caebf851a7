// Gives each element of a list a key: the row that it names, and then its position. Those that name no row
// sort last.
#include "providers/gpu/kernel/dialect.h"
#include "providers/gpu/kernel/spread.h"

KERNEL(kSpreadThreads)(GLOBAL const u64* indices, GLOBAL u64* keys, i64 count, u64 rows) {
  FOR_EACH_ITEM(i, count) keys[i] = (indices[i] < rows ? indices[i] : rows) << 32 | i;
}
