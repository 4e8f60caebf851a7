#pragma once

#include "providers/gpu/kernel/integers.h"

enum { kParcelWords = 1000 };  // A kernel's parameters may have 4,096 bytes in all.

typedef struct {
  u32 words[kParcelWords];
} Parcel;
