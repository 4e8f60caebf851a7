// The attention kernels, each compiled for f16 and bf16. kernels.cmake and variants.cpp both read this list, and
// tiles.h says what the numbers mean. The last for each job and width fits in 64 KiB of shared memory.
//
// job, WIDTH, WARPS, STRIPS, SHARERS, STEP, STAGES, HOLDS_OWN, blocks that a multiprocessor should hold
VARIANT(plain, 64, 2, 2, 1, 64, 2, 1, 4)
VARIANT(plain, 128, 4, 2, 1, 64, 1, 0, 2)
VARIANT(full, 64, 4, 1, 1, 64, 2, 1, 3)
VARIANT(full, 128, 4, 1, 1, 64, 1, 1, 2)
VARIANT(full, 256, 4, 1, 1, 32, 1, 0, 2)
VARIANT(queries, 64, 4, 2, 1, 32, 2, 1, 2)
VARIANT(queries, 128, 4, 1, 1, 64, 2, 1, 2)
VARIANT(queries, 128, 4, 1, 1, 32, 2, 1, 2)
VARIANT(queries, 256, 2, 1, 1, 16, 2, 0, 3)
VARIANT(keys, 64, 2, 2, 1, 32, 2, 0, 4)
VARIANT(keys, 128, 4, 1, 1, 32, 2, 0, 2)
VARIANT(keys, 256, 4, 1, 2, 16, 2, 0, 2)
