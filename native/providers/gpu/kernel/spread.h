// Shares independent items of work among the threads, or the warps, of a launch that gpu::spread made.
#pragma once

enum { kSpreadThreads = 256 };

#define FOR_EACH_ITEM(item, count)                                                  \
  for (i64 item = (i64)block_x() * kSpreadThreads + thread_index(); item < (count); \
       item += (i64)blocks_x() * kSpreadThreads)

// The whole warp takes each item, so the launch is for kWarp times as many.
#define FOR_EACH_ITEM_OF_WARP(item, count)                                                    \
  for (i64 item = ((i64)block_x() * kSpreadThreads + thread_index()) / kWarp; item < (count); \
       item += (i64)blocks_x() * (kSpreadThreads / kWarp))
