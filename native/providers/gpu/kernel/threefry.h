// Threefry4x32-13 (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3"). A stream's values are those
// that providers/cpu/random gives, index for index.
#pragma once

#include "providers/gpu/kernel/dialect.h"

// The generator's key. For a graph's random tensor, `number` is the offset.
typedef struct {
  u64 seed, number;
} RandomStream;

// One draw gives four values, whose indices lie kDrawSpacing apart in an aligned group of kRandomGroup.
enum { kDrawSpacing = 16, kRandomGroup = 4 * kDrawSpacing };

FUNCTION u64 draw_of_index(u64 index) { return index / kRandomGroup * kDrawSpacing + index % kDrawSpacing; }
FUNCTION u64 first_index_of_draw(u64 draw) {
  return draw / kDrawSpacing * kRandomGroup + draw % kDrawSpacing;
}

FUNCTION u32 rotated(u32 bits, int count) { return bits << count | bits >> (32 - count); }

FUNCTION u32x4 random_draw(RandomStream stream, u64 draw) {
  const int rotations[8][2] = {{10, 26}, {11, 21}, {13, 27}, {23, 5}, {6, 20}, {17, 11}, {25, 10}, {18, 20}};
  u32 key[5] = {(u32)stream.seed, (u32)(stream.seed >> 32), (u32)stream.number, (u32)(stream.number >> 32)};
  key[4] = 0x1BD11BDA ^ key[0] ^ key[1] ^ key[2] ^ key[3];
  u32 words[4] = {(u32)draw, (u32)(draw >> 32), 0, 0};
  UNROLL for (int round = 0; round < 13; ++round) {
    if (round % 4 == 0) {
      UNROLL for (int i = 0; i < 4; ++i) words[i] += key[(round / 4 + i) % 5];
      words[3] += round / 4;
    }
    UNROLL for (int pair = 0; pair < 2; ++pair) {
      const int sum = 2 * pair, other = (round + pair) % 2 ? 3 : 1;
      words[sum] += words[other];
      words[other] = rotated(words[other], rotations[round % 8][pair]) ^ words[sum];
    }
  }
  return (u32x4){words[0], words[1], words[2], words[3]};
}

// One value, for the price of four.
FUNCTION u32 random_bits(RandomStream stream, u64 index) {
  const u32x4 four = random_draw(stream, draw_of_index(index));
  const u32 place = index % kRandomGroup / kDrawSpacing;
  return place == 0 ? four.x : place == 1 ? four.y : place == 2 ? four.z : four.w;
}

// In [0, 1). A Bernoulli value is 1 where this is below its probability, taken as a float.
FUNCTION float random_fraction(u32 bits) { return (float)(int)(bits >> 8) * 0x1p-24f; }
