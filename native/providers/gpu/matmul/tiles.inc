// The kernels of a product. kernels.cmake compiles each line, and tile_choice.cpp chooses among them.
//
// method     mma: product_mma.c with asynchronous copies, and held: the same through registers, for f16 only.
//            patch: product_patch_*.c. fma and dot, for f32: product_fma.c and product_dot.c.
// sum        What the sum runs over.
// sizes      ROWS, COLUMNS, DEPTH, PART_ROWS, PART_COLUMNS, STAGES and PASSES, as the kernels describe them.
// resident   How many blocks a multiprocessor holds at once.
// times      In nanoseconds: a step of a block that is alone on its multiprocessor, what each further block there adds
//            to the step, and the rest of a block. They are a least-squares fit to timings of every tile, at several
//            numbers of slices, on the layers of image, audio and video networks on an H200.
// clang-format off
TILE(mma,   taps,      128, 128,  64, 64, 64, 3, 1,   2,    707,  493, 2908)
TILE(mma,   taps,      128,  64,  64, 64, 32, 3, 1,   3,    498,  324, 2684)
TILE(mma,   taps,       64,  64,  64, 32, 32, 3, 1,   4,    294,  216, 1960)
TILE(mma,   taps,      128,  32,  32, 32, 32, 4, 1,   4,    197,  127, 2279)
TILE(mma,   positions, 128, 128,  64, 64, 64, 3, 1,   2,    931,  539, 2821)
TILE(mma,   positions,  64,  64,  64, 32, 32, 3, 1,   4,    367,  248, 1788)

TILE(patch, taps,      256,  64,  32, 64, 64, 2, 1,   2,   2502, 2067, 2105)
TILE(patch, taps,      128,  64,  32, 64, 32, 2, 1,   3,   1436, 1118, 1600)
TILE(patch, taps,      128,  32,  32, 32, 32, 2, 1,   4,    749,  675, 1651)
TILE(patch, positions,  32,  64, 128, 16, 32, 3, 1,   2,   1651, 1086, 1839)

TILE(held,  taps,      128,  64,  32, 64, 32, 2, 1,   3,    450,  152, 2848)
TILE(held,  taps,      128,  32,  32, 32, 32, 2, 1,   4,    395,  124, 2166)
TILE(held,  positions, 128,  64,  32, 64, 32, 2, 1,   3,    532,  163, 2081)
TILE(held,  positions,  64,  64,  32, 32, 32, 2, 1,   4,    487,   91, 1741)

TILE(fma,   taps,      128, 128,  16, 16,  8, 2, 2,   2,   2562,  351, 3829)
TILE(fma,   taps,      128,  64,  16,  8,  8, 2, 1,   3,    902,  712, 2340)
TILE(fma,   taps,      128,  32,  16,  8,  4, 2, 1,   4,    556,  443, 1471)
TILE(dot,   taps,      128,   4,  32,  8,  4, 1, 1,   4,    360,  154, 2025)
TILE(fma,   positions, 128,  64,  16,  8,  8, 2, 1,   3,    863,  664, 2417)
TILE(fma,   positions,  64,  64,  16,  8,  4, 2, 1,   4,    540,  359, 1541)
