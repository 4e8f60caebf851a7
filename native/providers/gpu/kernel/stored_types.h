// The floating-point types among which a kernel chooses while it runs. The numbers are those of DataType.
#pragma once

enum { kStoredF32, kStoredF64, kStoredF16, kStoredBf16 };
