// The kernels of a product. kernels.cmake compiles each line, and tile_choice.cpp chooses among them.
//
// method     mma: product_mma.c with asynchronous copies, and held: the same through registers, for f16 only.
//            patch: product_patch_*.c. fma and dot, for f32: product_fma.c and product_dot.c.
// sum        What the sum runs over.
// Then come ROWS, COLUMNS, DEPTH, PART_ROWS, PART_COLUMNS, STAGES and PASSES, as the kernels describe them, and how
// many blocks a multiprocessor holds at once. The last three are nanoseconds: for one step of a block among others,
// for one step of a block alone, and for the rest of a block.
// clang-format off
TILE(mma, taps, 128, 128, 64, 64, 64, 3, 1, 2, 624, 799, 3000)
TILE(mma, taps, 128, 64, 64, 64, 32, 3, 1, 3, 364, 487, 3000)
TILE(mma, taps, 64, 64, 64, 32, 32, 3, 1, 4, 243, 341, 3000)
TILE(mma, taps, 128, 32, 32, 32, 32, 4, 1, 4, 182, 268, 3000)
TILE(mma, positions, 128, 128, 64, 64, 64, 3, 1, 2, 624, 799, 3000)
TILE(mma, positions, 128, 64, 64, 64, 32, 3, 1, 3, 397, 527, 3000)
TILE(mma, positions, 64, 64, 64, 32, 32, 3, 1, 4, 273, 378, 3000)
TILE(patch, taps, 256, 64, 32, 64, 64, 2, 1, 2, 2185, 2671, 3000)
TILE(patch, taps, 128, 64, 32, 64, 32, 2, 1, 3, 1229, 1525, 3000)
TILE(patch, taps, 128, 32, 32, 32, 32, 2, 1, 4, 702, 893, 3000)
TILE(patch, taps, 256, 32, 32, 64, 32, 2, 1, 3, 1229, 1525, 3000)
TILE(patch, positions, 32, 64, 128, 16, 32, 3, 1, 2, 1092, 1361, 3000)
TILE(held, taps, 128, 64, 32, 64, 32, 2, 1, 3, 243, 341, 3000)
TILE(held, taps, 64, 64, 32, 32, 32, 2, 1, 4, 182, 268, 3000)
TILE(held, taps, 128, 32, 32, 32, 32, 2, 1, 4, 218, 312, 3000)
TILE(held, positions, 128, 64, 32, 64, 32, 2, 1, 3, 273, 378, 3000)
TILE(held, positions, 64, 64, 32, 32, 32, 2, 1, 4, 182, 268, 3000)
TILE(fma, taps, 128, 128, 16, 16, 8, 2, 2, 2, 1489, 1837, 3000)
TILE(fma, taps, 128, 64, 16, 8, 8, 2, 1, 3, 784, 991, 3000)
TILE(fma, taps, 64, 64, 16, 8, 4, 2, 1, 4, 438, 576, 3000)
TILE(fma, taps, 128, 32, 16, 8, 4, 2, 1, 4, 465, 609, 3000)
TILE(dot, taps, 128, 4, 32, 8, 4, 1, 1, 4, 248, 348, 3000)
TILE(fma, positions, 128, 128, 16, 16, 8, 2, 2, 2, 1489, 1837, 3000)
TILE(fma, positions, 128, 64, 16, 8, 8, 2, 1, 3, 794, 1003, 3000)
TILE(fma, positions, 64, 64, 16, 8, 4, 2, 1, 4, 451, 592, 3000)
