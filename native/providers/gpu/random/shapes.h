// What the host tells the kernels of this folder.
#pragma once

#include "providers/gpu/kernel/integers.h"

enum { kValuesOfDraw = 4 };

// In the order of Distribution::Kind.
enum { kBernoulli, kUniform, kNormal };

typedef struct {
  i64 first, count;  // The indices of the values that are wanted.
  u64 fixed_seed;
  int distribution, type;
  float first_parameter, second_parameter;
} RandomShape;

typedef struct {
  i64 first, count;  // The elements' indices in the mask.
  int type;
} DropoutShape;
