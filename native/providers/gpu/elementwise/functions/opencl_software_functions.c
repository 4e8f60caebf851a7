// What a kernel printed in OpenCL C calls if it computes in double on a device without f64.
#include "providers/gpu/elementwise/functions/opencl_functions.c"
#include "providers/gpu/kernel/software_doubles.h"

EXPORTED PassedDouble mod_f64(PassedDouble a, PassedDouble b) { return double_remainder(a, b); }
EXPORTED int to_s8_f64(PassedDouble a) { return integer_of_double(a, CHAR_MIN, CHAR_MAX); }
EXPORTED int to_u8_f64(PassedDouble a) { return integer_of_double(a, 0, UCHAR_MAX); }
EXPORTED int to_s32_f64(PassedDouble a) { return integer_of_double(a, INT_MIN, INT_MAX); }
EXPORTED i64 to_s64_f64(PassedDouble a) { return integer_of_double(a, LONG_MIN, LONG_MAX); }
